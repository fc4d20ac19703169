"""From a fold's preprocessed matrix to the arrays that a network reads."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .layers import Array, Layers

# Scaled values this far out are slips of the pen, and their squares must still fit a float32.
_FARTHEST = 1e4


class Inputs(NamedTuple):
    numbers: Array  # (folds, rows, numbers), the continuous ones first
    codes: Array  # (folds, rows, codes), each an entry of one vocabulary for all columns


class Layout(NamedTuple):
    """Where one fold's columns go. Folds can differ in columns, so the narrower ones are padded with zeros."""

    number_columns: np.ndarray
    category_columns: np.ndarray
    bin_edges: np.ndarray  # (binned, bins - 1): the first `binned` numbers give a code as well
    first_entries: np.ndarray  # (categories + binned,): where each code's levels begin in the vocabulary
    padded_widths: np.ndarray  # of the numbers and of the codes

    def fill(self, matrix: np.ndarray, numbers: np.ndarray, codes: np.ndarray) -> None:
        values = matrix[:, self.number_columns].clip(-_FARTHEST, _FARTHEST)
        numbers[: len(matrix), : values.shape[1]] = values
        if len(self.first_entries):
            bins = (values[:, : len(self.bin_edges), None] > self.bin_edges).sum(axis=-1)
            levels = np.hstack([matrix[:, self.category_columns], bins])
            codes[: len(matrix), : levels.shape[1]] = levels + self.first_entries


def stack_inputs(layouts: Sequence[Layout], matrices: Sequence[np.ndarray], layers: Layers) -> Inputs:
    """Pads the shorter folds with rows of zeros."""
    folds, rows = len(matrices), max(1, *map(len, matrices))
    number_width, code_width = layouts[0].padded_widths
    numbers = np.zeros((folds, rows, number_width), np.float32)
    codes = np.zeros((folds, rows, code_width), np.int64)
    for fold, (layout, matrix) in enumerate(zip(layouts, matrices, strict=True)):
        layout.fill(matrix, numbers[fold], codes[fold])
    return Inputs(layers.from_numpy(numbers), layers.from_numpy(codes))

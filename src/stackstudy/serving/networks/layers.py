"""The layers that the networks are made of, each with one set of weights per fold.

These compute with NumPy, so that a served model needs no torch. The trainer's subclass computes the same with torch.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..combining import softmax

Array = Any  # NumPy's or torch's. The networks use only what the two spell alike, and ask `Layers` for the rest
# A network's name and parameters, with the table's `classes`, `continuous` numbers and `vocabulary` size.
Design = Mapping[str, Any]

NORM_EPSILON = 1e-5


class Layers:
    """Looks weights up by name. A call also says how its weight starts, so the forward pass alone defines a network:
    the trainer runs it once with a subclass that creates whatever is asked for.
    """

    chunk_cells = 2**16  # of the inputs, for one pass. On a CPU, chunks that fit the cache are the quickest
    library: Any = np

    def __init__(self, weights: dict[str, Array]) -> None:
        self.weights = weights

    def weight(self, name: str, *shape: int, spread: float = 0, centre: float = 0) -> Array:
        """(folds, *shape), first drawn from a normal distribution."""
        return self.weights[name]

    def dropout(self, x: Array) -> Array:
        """Only in training is anything dropped."""
        return x

    def linear(self, name: str, x: Array, width: int, gain: float = 1) -> Array:
        """(folds, ..., inputs) -> (folds, ..., width)."""
        inputs = x.shape[-1]
        matrix = self.weight(f"{name}.matrix", inputs, width, spread=gain / max(inputs, 1) ** 0.5)
        bias = self.weight(f"{name}.bias", 1, width)
        if x.ndim == 3:
            return self.affine(bias, x, matrix)
        return self.affine(bias, x.reshape(len(x), -1, inputs), matrix).reshape(*x.shape[:-1], width)

    def lookup(self, name: str, codes: Array, vocabulary: int, width: int, spread: float) -> Array:
        """(folds, rows, codes) -> (folds, rows, codes, width)."""
        table = self.weight(f"{name}.table", vocabulary, width, spread=spread)
        first_of_fold = vocabulary * self.library.arange(len(table), device=codes.device)
        return self.rows_of(codes + first_of_fold[:, None, None], table.reshape(-1, width))

    def periodic(self, name: str, numbers: Array, frequencies: int, scale: float) -> Array:
        """(folds, rows, numbers) -> (folds, rows, numbers, frequencies): waves that let a layer bend each number.

        A learned phase takes the place of the usual pair of sine and cosine, at half the cost.
        """
        shape = (1, numbers.shape[-1], frequencies)
        frequency = self.weight(f"{name}.frequency", *shape, spread=scale)
        phase = self.weight(f"{name}.phase", *shape, spread=np.pi)
        return self.library.cos(self.add_product(phase, numbers[..., None], frequency))

    def join(self, arrays: Sequence[Array], axis: int = -1) -> Array:
        return self.library.concatenate(arrays, axis)

    # The trainer replaces each of the rest with one of torch's kernels.

    def from_numpy(self, array: np.ndarray) -> Array:
        return array

    def to_numpy(self, x: Array) -> np.ndarray:
        return x

    def affine(self, bias: Array, x: Array, matrix: Array) -> Array:
        return x @ matrix + bias

    def add_product(self, x: Array, one: Array, other: Array) -> Array:
        return x + one * other

    def rows_of(self, indices: Array, table: Array) -> Array:
        return table[indices]

    def halves(self, x: Array, first: int) -> Sequence[Array]:
        return x[..., :first], x[..., first:]

    def steps(self, x: Array) -> Sequence[Array]:
        """(folds, rows, tokens, width) -> a (folds, rows, width) for each token."""
        return list(np.moveaxis(x, 2, 0))

    def relu(self, x: Array) -> Array:
        return np.maximum(x, 0)

    def sigmoid(self, x: Array) -> Array:
        return 0.5 + 0.5 * np.tanh(0.5 * x)  # which cannot overflow

    def silu(self, x: Array) -> Array:
        return x * self.sigmoid(x)

    def softmax(self, x: Array) -> Array:
        # NumPy is slow to reduce along a short last axis.
        return np.moveaxis(softmax(np.ascontiguousarray(np.moveaxis(x, -1, 0)), axis=0), 0, -1).copy()

    def normalise(self, x: Array) -> Array:
        """Layer norm with no gain or shift of its own: a linear layer always follows, and can learn both."""
        centred = x - np.einsum("...i->...", x)[..., None] / x.shape[-1]
        variance = np.einsum("...i,...i->...", centred, centred)[..., None] / x.shape[-1]
        return centred / np.sqrt(variance + NORM_EPSILON)

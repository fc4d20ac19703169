"""Fit the layouts that bring folds with different columns and levels to one shape."""

from collections.abc import Sequence

import numpy as np

from stackstudy.families.neural.parameters import Training
from stackstudy.outcomes.split import Split
from stackstudy.preprocessing.blurring import blurred_quantiles
from stackstudy.serving.networks.inputs import Layout

_SAMPLED_ROWS = 5000


def fit_layouts(splits: Sequence[Split], training: Training) -> tuple[list[Layout], dict[str, int]]:
    """A layout for each split, and the sizes that the network's design takes from them."""
    bins = training.bins_for(categories=min(sum(map(bool, split.levels)) for split in splits))
    layouts, continuous, vocabularies = zip(*(_fit_layout(split, bins) for split in splits), strict=True)
    widths = np.max([layout.padded_widths for layout in layouts], axis=0)
    sizes = {"continuous": max(continuous), "vocabulary": max(vocabularies)}
    return [layout._replace(padded_widths=widths) for layout in layouts], sizes


def _fit_layout(split: Split, bins: int) -> tuple[Layout, int, int]:
    levels = np.array(split.levels, dtype=np.int64)
    numbers, categories = np.flatnonzero(levels == 0), np.flatnonzero(levels)
    sample = split.train[:: 1 + len(split.train) // _SAMPLED_ROWS]

    # A column of two values, such as a one-hot level, has no curve for an embedding to learn.
    is_continuous = ((sample > sample.min(axis=0)) & (sample < sample.max(axis=0))).any(axis=0)[numbers]
    numbers = numbers[np.argsort(~is_continuous, kind="stable")]

    edges = np.empty((0, 0))
    if bins and len(numbers):
        # An edge is often a value that many rows share. Just above it, rounding cannot move them between bins.
        edges = blurred_quantiles(sample[:, numbers], np.arange(1, bins) / bins) + 1e-5
    # Entry 0 of the vocabulary is the padding.
    bounds = np.cumsum([1, *levels[categories], *[bins] * len(edges)])
    layout = Layout(numbers, categories, edges, bounds[:-1], np.array([len(numbers), len(bounds) - 1]))
    return layout, int(is_continuous.sum()), int(bounds[-1])

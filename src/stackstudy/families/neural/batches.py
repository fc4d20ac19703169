"""Shuffled mini-batches for all folds at once."""

from collections.abc import Iterator, Sequence

import numpy as np
from torch import Tensor

from stackstudy.outcomes.split import Split
from stackstudy.serving.networks.inputs import Inputs, Layout, stack_inputs
from stackstudy.serving.networks.layers import Layers

# Rows are gathered a block of batches at a time: few copies to the device, and no second copy of a large table.
_CELLS_PER_BLOCK = 2**16


def batches(
    splits: Sequence[Split], layouts: Sequence[Layout], batch_size: int, rng: np.random.Generator, layers: Layers
) -> Iterator[tuple[Inputs, Tensor]]:
    """Endless inputs with their (folds, rows) targets.

    Each fold runs through its own rows again and again, so every batch is full however the folds differ in length.
    """
    block_rows = batch_size * max(1, _CELLS_PER_BLOCK // (batch_size * max(32, splits[0].train.shape[1])))
    orders = [_shuffled(len(split.train), block_rows, rng) for split in splits]
    while True:
        picks = [(split, next(order)) for split, order in zip(splits, orders, strict=True)]
        numbers, codes = stack_inputs(layouts, [split.train[rows] for split, rows in picks], layers)
        stacked = np.stack([split.train_targets[rows] for split, rows in picks])
        targets = layers.from_numpy(stacked if stacked.dtype.kind == "f" else stacked.astype(np.int64))
        for start in range(0, block_rows, batch_size):
            batch = slice(start, start + batch_size)
            yield Inputs(numbers[:, batch], codes[:, batch]), targets[:, batch]


def _shuffled(rows: int, count: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    waiting = np.empty(0, np.int64)
    while True:
        while len(waiting) < count:
            waiting = np.concatenate([waiting, rng.permutation(rows)])
        yield waiting[:count]
        waiting = waiting[count:]

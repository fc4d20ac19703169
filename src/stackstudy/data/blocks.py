"""Columns taken many at a time, so that a wide table costs no more than a long one with as many cells."""

from collections.abc import Iterator, Sequence
from typing import TypeVar

import numpy as np

from stackstudy.serving.schema import in_blocks

EDGE_COLUMNS = 60

T = TypeVar("T")


def column_blocks(columns: Sequence[np.ndarray], rows: np.ndarray) -> Iterator[np.ndarray]:
    """(some columns, rows) for each run of columns, in their order."""
    for block in in_blocks(np.arange(len(columns)), len(rows)):
        yield np.array([columns[at][rows] for at in block.tolist()])


def at_the_edges(columns: Sequence[T]) -> list[T]:
    """For checks that compare columns with each other. A wide table has its clinical columns before or after assays."""
    return list(columns) if len(columns) <= 2 * EDGE_COLUMNS else [*columns[:EDGE_COLUMNS], *columns[-EDGE_COLUMNS:]]

"""What each column adds to one row's prediction: its Shapley value against a typical patient.

The typical patient is turned into the row a column at a time, and each column is credited with the step that it
makes. The steps add up exactly. They depend on the order, so they are averaged over orders that are the same for every
row. Each order is also taken backwards, which shares the interaction of any two columns evenly between them.
"""

import numpy as np
import pandas as pd

from .outcomes import Outcome
from .predictors import Predictor
from .schema import Schema

BASE, EFFECT = "base", "effect_"
PREDICTIONS_PER_ROW, MOST_ORDERS = 256, 8  # before each is reversed, and at least one however wide the table
BATCH_CELLS = 2**22


def effects(
    predict: Predictor,
    outcome: Outcome,
    schema: Schema,
    typical: np.ndarray,
    features: np.ndarray,
    predictions: np.ndarray,
) -> pd.DataFrame:
    """`base` and one `effect_<column>` for each column. Their sum is the row's prediction on the link scale."""
    turns = _turns(len(schema.columns))
    orders, columns = turns.shape
    explained, rows = outcome.explained(predictions), np.arange(len(features))
    base, own = outcome.link(predict(typical[None]))[0, explained], outcome.link(predictions)[rows, explained]
    turn_of_feature = turns[:, schema.sources]

    def part_way(points: np.ndarray) -> np.ndarray:
        row, order, step = np.unravel_index(points, (len(features), orders, columns - 1))
        mixed = np.where(turn_of_feature[order] <= step[:, None], features[row], typical)
        return outcome.link(predict(mixed))[np.arange(len(points)), explained[row]]

    found = np.empty((len(features), columns))
    batch, points_per_row = max(BATCH_CELLS // max(len(typical), predictions.shape[1]), 1), orders * (columns - 1)
    for block in _batches(rows, max(batch // max(points_per_row, 1), 1)):
        points = (block[:, None] * points_per_row + np.arange(points_per_row)).ravel()
        paths = np.empty((len(block), orders, columns + 1))
        paths[..., 0], paths[..., -1] = base[block, None], own[block, None]
        between = np.concatenate([np.empty(0), *map(part_way, _batches(points, batch))])
        paths[..., 1:-1] = between.reshape(len(block), orders, columns - 1)
        found[block] = np.take_along_axis(np.diff(paths), turns[None], axis=2).mean(axis=1)
    names = [BASE, *(EFFECT + column.name for column in schema.columns)]
    return pd.DataFrame(np.column_stack([base, found]), columns=names)


def _turns(columns: int) -> np.ndarray:
    """(orders, columns): when each column's turn comes."""
    random = np.random.RandomState(0)  # unlike a Generator's, its numbers are the same under every NumPy
    count = min(max(PREDICTIONS_PER_ROW // (2 * columns), 1), MOST_ORDERS)
    turns = np.array([random.permutation(columns) for _ in range(count)])
    return np.concatenate([turns, columns - 1 - turns])


def _batches(items: np.ndarray, size: int) -> list[np.ndarray]:
    return [items[start : start + size] for start in range(0, len(items), size)]

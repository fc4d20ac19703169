"""A vote among the nearest training `rows`, or their mean outcome. It holds them with their `labels`.

Where rows tie for the last place among the neighbours, the choice is repeatable but need not be scikit-learn's,
which itself differs between its algorithms.
"""

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from ..stored import Stored
from . import Predictor
from .batches import in_blocks
from .outputs import as_proba, loss_of

_MOST_COLUMNS_FOR_A_TREE = 15


def load(stored: Stored) -> Predictor:
    rows, labels = stored.arrays["rows"].astype(np.float64), stored.arrays["labels"]
    count, power = stored.settings["neighbours"], float(stored.settings["power"])
    tree = KDTree(rows) if rows.shape[1] <= _MOST_COLUMNS_FOR_A_TREE and power >= 1 else None
    squares = np.square(rows).sum(axis=1)

    def distances_to_all(features: np.ndarray) -> np.ndarray:
        if power != 2:
            return cdist(features, rows, "minkowski", p=power)
        lengths = np.square(features).sum(axis=1)[:, None] + squares
        squared = lengths - 2 * features @ rows.T
        # The product's last digits depend on the size of the batch, and must not decide a tie or a zero.
        squared[squared < 1e-13 * lengths] = 0
        return np.sqrt(squared.astype(np.float32))

    def find_neighbours(features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Distances and row numbers, each (rows, neighbours)."""
        if tree is not None:
            return tree.query(features, k=range(1, count + 1), p=power)
        distances = distances_to_all(features)
        nearest = np.argpartition(distances, count - 1, axis=1)[:, :count]
        return np.take_along_axis(distances, nearest, axis=1).astype(np.float64), nearest

    def predict(features: np.ndarray) -> np.ndarray:
        distances, nearest = find_neighbours(features.astype(np.float64))
        weights = np.ones_like(distances)
        if stored.settings["weights"] == "distance":
            same = distances == 0
            weights = np.where(same.any(axis=1, keepdims=True), same, 1 / np.where(same, 1, distances))
        if loss_of(stored) == "squared_error":
            return np.average(labels[nearest], axis=1, weights=weights, keepdims=True)
        votes = [(weights * (labels[nearest] == label)).sum(axis=1) for label in range(stored.settings["classes"])]
        return as_proba(np.column_stack(votes))

    return in_blocks(predict, 2**21 // len(rows)) if tree is None else predict

"""scikit-learn's trees, forests and boosted trees as plain arrays. A row's score is the sum of its leaves' values.

The nodes of all trees are numbered together, the splits first and then the leaves:

    roots (trees,)   children (splits, 2)   column, threshold, missing_goes_right (splits,)
    values (outputs, leaves)   baseline (outputs,)

The setting `link` turns scores into outputs: `share` divides by their sum, `softmax` takes them as logits and
`identity` leaves them. Under `median` nothing is summed: a row gets the median of its leaves under `weights` (trees,).
"""

import numpy as np

from ..combining import softmax
from ..stored import Stored
from . import Predictor
from .batches import in_blocks
from .outputs import as_proba

# Pairs of a row and a tree that descend together: few enough to stay in the processor's cache.
_PAIRS_PER_BLOCK = 2**16
_STEPS_BETWEEN_SWEEPS = 3
_LINKS: dict[str, Predictor] = {"share": as_proba, "softmax": softmax, "identity": np.asarray}


def weighted_median(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(trees, rows), (trees,) -> (rows, 1): each row's lowest value with half the weight at or below it."""
    order = values.argsort(axis=0)
    below = weights[order].cumsum(axis=0)
    middle = np.take_along_axis(order, (below >= below[-1] / 2).argmax(axis=0)[None], axis=0)
    return np.take_along_axis(values, middle, axis=0).T.astype(np.float64)


def load(stored: Stored) -> Predictor:
    arrays = stored.arrays
    roots, values = arrays["roots"].astype(np.intp), arrays["values"]
    splits, leaves = len(arrays["column"]), values.shape[1]
    # A leaf is made a split that leads to itself, so that a step needs no test for having arrived.
    children = np.concatenate([arrays["children"].ravel(), np.arange(splits, splits + leaves).repeat(2)], dtype=np.intp)
    column = np.pad(arrays["column"], (0, leaves)).astype(np.intp)
    threshold = np.pad(arrays["threshold"], (0, leaves))
    missing_goes_right = np.pad(arrays["missing_goes_right"], (0, leaves))
    link = stored.settings["link"]

    def find_leaves(features: np.ndarray) -> np.ndarray:
        """(rows, columns) -> (trees, rows)."""
        rows, columns = features.shape
        cells = features.astype(np.float32).ravel()  # the precision at which scikit-learn compares
        has_gaps = np.isnan(cells).any()
        reached = np.empty(len(roots) * rows, dtype=np.intp)
        pair, node = np.arange(len(reached)), roots.repeat(rows)
        row_start = np.tile(np.arange(rows) * columns, len(roots))
        while len(pair):
            for _ in range(_STEPS_BETWEEN_SWEEPS):
                cell = cells.take(column.take(node) + row_start)
                right = cell > threshold.take(node)
                if has_gaps:
                    right |= np.isnan(cell) & missing_goes_right.take(node)
                node = children.take(2 * node + right)
            reached[pair] = node
            descending = np.flatnonzero(node < splits)
            pair, node, row_start = pair.take(descending), node.take(descending), row_start.take(descending)
        return reached.reshape(len(roots), rows) - splits

    def predict(features: np.ndarray) -> np.ndarray:
        reached = values.take(find_leaves(features), axis=1)  # (outputs, trees, rows)
        if link == "median":
            return weighted_median(reached[0], arrays["weights"])
        return _LINKS[link](reached.sum(axis=1, dtype=np.float64).T + arrays["baseline"])

    return in_blocks(predict, _PAIRS_PER_BLOCK // len(roots))

"""A support vector machine, with Platt's sigmoids if it predicts classes. Its `vectors` are training rows.

`weights` (vectors, pairs) and `intercepts` (pairs,) give a margin for each pair of classes. As in scikit-learn, it is
positive for the first of the pair, but for the second when there are only two classes. A regression has one
margin, which is its prediction.
"""

from itertools import combinations

import numpy as np
from scipy.special import expit

from ..stored import Stored
from . import Predictor
from .batches import in_blocks
from .outputs import as_proba, loss_of


def gram(rows: np.ndarray, vectors: np.ndarray, kernel: str, gamma: float, degree: int, coef0: float) -> np.ndarray:
    """libsvm's kernels: (rows, columns), (vectors, columns) -> (rows, vectors)."""
    if kernel == "rbf":
        # Two more columns make one product give -gamma * |row - vector|^2, with no further passes over the result.
        left = np.column_stack([2 * rows, -np.square(rows).sum(axis=1), np.ones(len(rows))])
        right = np.column_stack([vectors, np.ones(len(vectors)), -np.square(vectors).sum(axis=1)])
        exponents = (gamma * left) @ right.T
        return np.exp(exponents, out=exponents)
    products = rows @ vectors.T
    if kernel == "linear":
        return products
    products = gamma * products + coef0
    return products**degree if kernel == "poly" else np.tanh(products)


def load_margins(stored: Stored) -> Predictor:
    arrays = stored.arrays

    def margins(features: np.ndarray) -> np.ndarray:
        similarity = gram(features.astype(np.float64), arrays["vectors"], **stored.settings["kernel"])
        return similarity @ arrays["weights"] + arrays["intercepts"]

    return in_blocks(margins, 2**20 // max(len(arrays["vectors"]), 1))


def load_scores(stored: Stored) -> Predictor:
    """scikit-learn's `decision_function`: a column for each class, or one for the second of two."""
    find_margins, classes = load_margins(stored), stored.settings["classes"]
    first, second = np.eye(classes)[np.array(list(combinations(range(classes), 2))).T]  # each (pairs, classes)

    def score(features: np.ndarray) -> np.ndarray:
        margins = find_margins(features)
        if classes == 2:
            return margins
        # Votes, with the margins squeezed so that they only break ties.
        votes = (margins >= 0) @ first + (margins < 0) @ second
        confidence = margins @ (first - second)
        return votes + confidence / (3 * (np.abs(confidence) + 1))

    return score


def load(stored: Stored) -> Predictor:
    if loss_of(stored) == "squared_error":
        return load_margins(stored)
    score, slopes, offsets = load_scores(stored), stored.arrays["slopes"], stored.arrays["offsets"]

    def predict(features: np.ndarray) -> np.ndarray:
        shares = expit(-(slopes * score(features) + offsets))
        return as_proba(shares[:, 0] if len(slopes) == 1 else shares)

    return predict

"""A support vector machine with Platt's sigmoids. Its `vectors` are training rows.

`weights` (vectors, pairs) and `intercepts` (pairs,) give a margin for each pair of classes, positive for the first.
"""

from itertools import combinations

import numpy as np
from scipy.special import expit

from ..stored import Stored
from . import Predictor
from ._batches import as_proba, in_blocks


def gram(rows: np.ndarray, vectors: np.ndarray, kernel: str, gamma: float, degree: int, coef0: float) -> np.ndarray:
    """libsvm's kernels: (rows, columns), (vectors, columns) -> (rows, vectors)."""
    products = rows @ vectors.T
    if kernel == "linear":
        return products
    if kernel == "rbf":
        products *= 2
        products -= np.square(rows).sum(axis=1)[:, None]
        products -= np.square(vectors).sum(axis=1)
        products *= gamma
        return np.exp(products, out=products)
    products = gamma * products + coef0
    return products**degree if kernel == "poly" else np.tanh(products)


def load(stored: Stored) -> Predictor:
    arrays, classes = stored.arrays, stored.settings["classes"]
    first, second = np.eye(classes)[np.array(list(combinations(range(classes), 2))).T]  # each (pairs, classes)

    def predict(features: np.ndarray) -> np.ndarray:
        similarity = gram(features.astype(np.float64), arrays["vectors"], **stored.settings["kernel"])
        margins = similarity @ arrays["weights"] + arrays["intercepts"]
        if classes == 2:
            return as_proba(expit(arrays["slopes"] * margins[:, 0] - arrays["offsets"]))
        # scikit-learn's score against the rest: votes, with the margins squeezed so that they only break ties.
        votes = (margins >= 0) @ first + (margins < 0) @ second
        confidence = margins @ (first - second)
        scores = votes + confidence / (3 * (np.abs(confidence) + 1))
        return as_proba(expit(-(arrays["slopes"] * scores + arrays["offsets"])))

    return in_blocks(predict, 2**20 // len(arrays["vectors"]))

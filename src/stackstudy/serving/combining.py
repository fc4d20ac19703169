"""How members' risks become one. Fitting an ensemble goes through these same functions."""

import numpy as np

# Forests and neighbours say exactly 0, whose logarithm would overrule every other member.
RISK_FLOOR = 1e-4


def log_risks(risks: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(risks, RISK_FLOOR))


def softmax(logits: np.ndarray, axis: int = -1) -> np.ndarray:
    odds = np.exp(logits - logits.max(axis=axis, keepdims=True))
    return odds / odds.sum(axis=axis, keepdims=True)


def blend(risks: np.ndarray, weights: np.ndarray, intercepts: np.ndarray) -> np.ndarray:
    """(members, rows, classes), (members,), (classes,) -> (rows, classes): a weighted sum of log risks."""
    return softmax(np.tensordot(weights, log_risks(risks), axes=1) + intercepts)


def meta_features(risks: np.ndarray, passthrough: np.ndarray | None) -> np.ndarray:
    """(members, rows, classes) -> (rows, columns), laid out as scikit-learn's StackingClassifier does."""
    columns = list(risks[:, :, 1:] if risks.shape[2] == 2 else risks)
    return np.hstack(columns if passthrough is None else [*columns, passthrough])


def decide(risks: np.ndarray, positive: int | None, threshold: float | None) -> np.ndarray:
    """(rows, classes) -> (rows,): the most probable class, or the positive one from `threshold` upward."""
    if threshold is None or positive is None:
        return risks.argmax(axis=1)
    return np.where(risks[:, positive] >= threshold, positive, 1 - positive)

"""The arithmetic of risks. Fitting an ensemble goes through these same functions."""

import numpy as np

# Forests and neighbours say exactly 0, whose logarithm would overrule every other member.
RISK_FLOOR = 1e-4
ODDS_CLIP = 1e-6


def log_risks(risks: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(risks, RISK_FLOOR))


def log_odds(risks: np.ndarray) -> np.ndarray:
    clipped = np.clip(risks.astype(float), ODDS_CLIP, 1 - ODDS_CLIP)
    return np.log(clipped / (1 - clipped))


def softmax(logits: np.ndarray, axis: int = -1) -> np.ndarray:
    odds = np.exp(logits - logits.max(axis=axis, keepdims=True))
    return odds / odds.sum(axis=axis, keepdims=True)


def blend_risks(risks: np.ndarray, weights: np.ndarray, intercepts: np.ndarray) -> np.ndarray:
    """(members, rows, classes), (members,), (classes,) -> (rows, classes): a weighted sum of log risks."""
    return softmax(np.tensordot(weights, log_risks(risks), axes=1) + intercepts)

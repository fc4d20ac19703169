"""The shape of every predictor's answer, which follows from the loss that trained it."""

from typing import Any, Literal

import numpy as np

from ..stored import Stored

Loss = Literal["log_loss", "squared_error", "partial_likelihood"]


def as_proba(shares: np.ndarray) -> np.ndarray:
    """(rows, classes), or the second class's (rows,) -> float64 (rows, classes) whose rows sum to 1."""
    shares = np.asarray(shares, dtype=np.float64)
    if shares.ndim == 1:
        return np.column_stack([1 - shares, shares])
    return shares / shares.sum(axis=1, keepdims=True)


def as_outputs(predicted: np.ndarray, loss: Loss) -> np.ndarray:
    """A library's predictions as float64 (rows, outputs)."""
    return np.asarray(predicted, dtype=np.float64).reshape(-1, 1) if loss == "squared_error" else as_proba(predicted)


def estimator_outputs(estimator: Any, features: np.ndarray, loss: Loss) -> np.ndarray:
    """It gets a copy of the rows, because a user's estimator may write to what it is given."""
    predict = estimator.predict if loss == "squared_error" else estimator.predict_proba
    return as_outputs(predict(np.array(features)), loss)


def loss_of(stored: Stored) -> Loss:
    """Format 1 had only classes, and names no loss."""
    return stored.settings.get("loss", "log_loss")

"""A regression: `weights` (columns, outputs) and `intercepts` (outputs,), under a softmax if it is logistic."""

from ..combining import softmax
from ..stored import Stored
from . import Predictor
from .outputs import loss_of


def load(stored: Stored) -> Predictor:
    weights, intercepts = stored.arrays["weights"], stored.arrays["intercepts"]
    if loss_of(stored) == "squared_error":
        return lambda features: features @ weights + intercepts
    return lambda features: softmax(features @ weights + intercepts)

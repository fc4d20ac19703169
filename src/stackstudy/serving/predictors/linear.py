"""A logistic regression: `weights` (columns, classes) and `intercepts` (classes,) under a softmax."""

from ..combining import softmax
from ..stored import Stored
from . import Predictor


def load(stored: Stored) -> Predictor:
    weights, intercepts = stored.arrays["weights"], stored.arrays["intercepts"]
    return lambda features: softmax(features @ weights + intercepts)

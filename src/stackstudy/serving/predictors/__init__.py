"""One module for each kind of stored model. Each has `load(stored) -> Predictor`."""

from collections.abc import Callable
from importlib import import_module

import numpy as np

from ..stored import Stored

# (rows, columns) -> (rows, outputs): one column for a number, or one for every class even when there are two.
Predictor = Callable[[np.ndarray], np.ndarray]


def load(stored: Stored) -> Predictor:
    return import_module(f".{stored.kind}", __name__).load(stored)

"""A Cox regression for each event.

`weights` is (columns, events): the log hazard ratios. In each interval they move by `drifts`, of the same shape, times
that interval's entry in `clock`. `baseline` is (intervals, events): the log rate of a patient whose columns are all 0.
"""

import numpy as np

from ..stored import Stored
from ..timeline import as_predictions
from . import Predictor

MAX_LOG_RATE = 30.0  # the event is certain long before this


def load(stored: Stored) -> Predictor:
    weights, drifts, clock, baseline = (stored.arrays[name] for name in ("weights", "drifts", "clock", "baseline"))

    def predict(features: np.ndarray) -> np.ndarray:
        log_rates = baseline + (features @ weights)[:, None] + (features @ drifts)[:, None] * clock[:, None]
        return as_predictions(np.exp(np.minimum(log_rates, MAX_LOG_RATE)))

    return predict

"""A classifier of what happens in one interval of follow-up, asked about each interval in turn.

`clock` is (intervals, columns): the columns that tell it which interval a row is. Its intervals are its own fold's,
and `overlap`, which is (the study's intervals, its own), carries their rates over to the study's.
"""

import numpy as np

from .. import predictors
from ..stored import Stored
from ..timeline import as_predictions, as_rates


def expand(features: np.ndarray, clock: np.ndarray, wanted: np.ndarray | None = None) -> np.ndarray:
    """A row for each patient and interval, or for those that `wanted`, which is (rows, intervals), marks."""
    rows, intervals = np.nonzero(np.ones((len(features), len(clock)), dtype=bool) if wanted is None else wanted)
    # The clock comes first, since a network looks for the categories at the end.
    return np.concatenate([clock[intervals], features[rows]], axis=1, dtype=features.dtype)


def gather(outputs: np.ndarray, overlap: np.ndarray) -> np.ndarray:
    """The classifier's probabilities for all the expanded rows, as a prediction for each patient."""
    return as_predictions(overlap @ as_rates(outputs.reshape(-1, overlap.shape[1], outputs.shape[1])))


def load(stored: Stored) -> predictors.Predictor:
    classifier, clock, overlap = predictors.load(stored.parts[0]), stored.arrays["clock"], stored.arrays["overlap"]
    return lambda features: gather(classifier(expand(features, clock)), overlap)

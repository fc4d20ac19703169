"""Whether predicted numbers are as large as those observed. Intervals allow for a patient's rows being alike."""

import numpy as np
from scipy.special import stdtrit

from stackstudy.evaluation.estimate import Interval

UNDEFINED = Interval(np.nan, np.nan, np.nan)


def _around(value: float, influence: np.ndarray, patients: np.ndarray) -> Interval:
    """`influence` is what each row adds to the figure's error."""
    by_patient = np.bincount(np.unique(patients, return_inverse=True)[1], influence)
    if (count := len(by_patient)) < 2:
        return Interval(value, np.nan, np.nan)
    margin = float(stdtrit(count - 1, 0.975) * np.sqrt(by_patient @ by_patient * count / (count - 1)))
    return Interval(value, value - margin, value + margin)


def mean_of(values: np.ndarray, patients: np.ndarray) -> Interval:
    return _around(float(values.mean()), (values - values.mean()) / len(values), patients)


def slope(observed: np.ndarray, predicted: np.ndarray, patients: np.ndarray) -> Interval:
    """Of the least-squares line of observed on predicted. Ideally 1; below it, the predictions are too extreme."""
    if not np.ptp(predicted):
        return UNDEFINED
    across, up = predicted - predicted.mean(), observed - observed.mean()
    value = float(across @ up / (across @ across))
    return _around(value, across * (up - value * across) / (across @ across), patients)


def observed_over_expected(observed: np.ndarray, predicted: np.ndarray, patients: np.ndarray) -> Interval:
    """The ratio of their sums, with an interval on the log scale."""
    if min(observed.sum(), predicted.sum()) <= 0:
        return UNDEFINED
    influence = observed / observed.sum() - predicted / predicted.sum()
    logs = _around(float(np.log(observed.sum() / predicted.sum())), influence, patients)
    return Interval(*(float(np.exp(one)) for one in (logs.value, logs.low, logs.high)))

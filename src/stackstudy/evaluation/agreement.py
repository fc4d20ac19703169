"""Whether predicted numbers are as large as those observed. Intervals allow for a patient's rows being alike."""

import numpy as np

from stackstudy.evaluation.estimate import Interval, around

UNDEFINED = Interval(np.nan, np.nan, np.nan)


def mean_of(values: np.ndarray, patients: np.ndarray) -> Interval:
    return around(float(values.mean()), (values - values.mean()) / len(values), patients)


def slope(observed: np.ndarray, predicted: np.ndarray, patients: np.ndarray) -> Interval:
    """Of the least-squares line of observed on predicted. Ideally 1; below it, the predictions are too extreme."""
    if not np.ptp(predicted):
        return UNDEFINED
    across, up = predicted - predicted.mean(), observed - observed.mean()
    value = float(across @ up / (across @ across))
    return around(value, across * (up - value * across) / (across @ across), patients)


def observed_over_expected(observed: np.ndarray, predicted: np.ndarray, patients: np.ndarray) -> Interval:
    """The ratio of their sums, with an interval on the log scale."""
    if min(observed.sum(), predicted.sum()) <= 0:
        return UNDEFINED
    influence = observed / observed.sum() - predicted / predicted.sum()
    logs = around(float(np.log(observed.sum() / predicted.sum())), influence, patients)
    return Interval(*(float(np.exp(one)) for one in (logs.value, logs.low, logs.high)))

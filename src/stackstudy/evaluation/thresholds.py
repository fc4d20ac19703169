"""What follows from calling a row positive when its risk is at or above a threshold."""

from dataclasses import dataclass

import numpy as np

from stackstudy.evaluation.bands import count_patients
from stackstudy.evaluation.estimate import Interval
from stackstudy.outcomes.class_metrics import wilson

UNDEFINED = Interval(np.nan, np.nan, np.nan)
MAX_CURVE_POINTS = 200
ROWS_PER_CURVE_POINT = 5  # so that no step of a curve is one patient


@dataclass(frozen=True, eq=False)
class Curve:
    """ROC and precision-recall points, from the highest threshold down."""

    sensitivity: np.ndarray
    false_positive_rate: np.ndarray
    precision: np.ndarray


def proportion(hits: np.ndarray, groups: np.ndarray) -> Interval:
    """With Wilson's interval. A patient counts once in it, since their rows may be all alike."""
    if not len(hits):
        return UNDEFINED
    share, patients = float(hits.mean()), count_patients(groups)
    low, high = wilson(share, patients)
    return Interval(share, min(float(low), share), max(float(high), share))


def at_threshold(is_event: np.ndarray, risk: np.ndarray, groups: np.ndarray, threshold: float) -> dict[str, Interval]:
    is_called = risk >= threshold
    among = {"sensitivity": is_event, "specificity": ~is_event, "PPV": is_called, "NPV": ~is_called}
    return {name: proportion((is_called == is_event)[rows], groups[rows]) for name, rows in among.items()}


def called(is_event: np.ndarray, risk: np.ndarray, thresholds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The true and the false positives at each threshold."""
    events, others = np.sort(risk[is_event]), np.sort(risk[~is_event])
    return len(events) - np.searchsorted(events, thresholds), len(others) - np.searchsorted(others, thresholds)


def net_benefit(is_event: np.ndarray, risk: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    """True positives per row, less false positives weighted by the threshold's odds (Vickers and Elkin 2006)."""
    true, false = called(is_event, risk, thresholds)
    return (true - false * thresholds / (1 - thresholds)) / len(risk)


def curve(is_event: np.ndarray, risk: np.ndarray) -> Curve:
    """Needs rows of both kinds."""
    points = int(np.clip(len(risk) // ROWS_PER_CURVE_POINT, 1, MAX_CURVE_POINTS))
    # Half the points follow the events, or a rare outcome's whole curve would lie within the first step.
    shares = np.linspace(0, 1, points // 2 + 1, endpoint=False)
    event_shares = np.linspace(0, 1, min(is_event.sum() // ROWS_PER_CURVE_POINT, len(shares)), endpoint=False)
    thresholds = np.concatenate([np.quantile(risk, shares), np.quantile(risk[is_event], event_shares)])
    true, false = called(is_event, risk, np.unique(thresholds))
    rows, kept = true + false, [0]  # the first threshold is the lowest risk, which calls every row
    for index in range(1, len(rows)):
        if min(rows[index], rows[kept[-1]] - rows[index]) >= ROWS_PER_CURVE_POINT:
            kept.append(index)
    true, false = true[kept[::-1]], false[kept[::-1]]
    return Curve(true / is_event.sum(), false / (~is_event).sum(), true / (true + false))

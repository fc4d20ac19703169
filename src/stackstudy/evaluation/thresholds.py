"""What follows from calling a row positive when its risk is at or above a threshold."""

from dataclasses import dataclass

import numpy as np

from stackstudy.evaluation.bands import count_patients
from stackstudy.evaluation.estimate import Interval
from stackstudy.outcomes.class_metrics import wilson
from stackstudy.outcomes.event import Event

UNDEFINED = Interval(np.nan, np.nan, np.nan)
MAX_CURVE_POINTS = 200
ROWS_PER_CURVE_POINT = 5  # so that no step of a curve is one patient


@dataclass(frozen=True, eq=False)
class Curve:
    """ROC and precision-recall points, from the highest threshold down."""

    sensitivity: np.ndarray
    false_positive_rate: np.ndarray
    precision: np.ndarray


def proportion(share: float, count: float) -> Interval:
    """With Wilson's interval."""
    low, high = wilson(share, count)
    return Interval(share, min(float(low), share), max(float(high), share))


def observed_risk(event: Event, groups: np.ndarray) -> Interval:
    """A patient counts once in its interval, since their rows may be all alike."""
    return proportion(event.rate, count_patients(groups) * event.effective_share) if len(groups) else UNDEFINED


def at_threshold(event: Event, groups: np.ndarray, threshold: float) -> dict[str, Interval]:
    is_called = event.risk >= threshold

    def correct_among(rows: np.ndarray) -> Interval:
        if not (weights := event.weights[rows]).any():
            return UNDEFINED
        share = float(np.average((is_called == event.happened)[rows], weights=weights))
        # Unequal weights tell less than as many equal ones (Kish 1965).
        evenness = weights.sum() ** 2 / (weights @ weights) / len(weights)
        return proportion(share, count_patients(groups[rows]) * evenness)

    missed = observed_risk(event.among(~is_called), groups[~is_called])
    return {
        "sensitivity": correct_among(event.happened),
        "specificity": correct_among(~event.happened),
        "PPV": observed_risk(event.among(is_called), groups[is_called]),
        "NPV": Interval(1 - missed.value, 1 - missed.high, 1 - missed.low),
    }


def called(event: Event, thresholds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The true and the false positives at each threshold, as weighted counts."""
    order = np.argsort(event.risk)
    above = len(order) - np.searchsorted(event.risk[order], thresholds)
    true, false = (
        np.append(0, (event.weights * kind)[order[::-1]].cumsum()) for kind in (event.happened, ~event.happened)
    )
    return true[above], false[above]


def net_benefit(event: Event, thresholds: np.ndarray) -> np.ndarray:
    """True positives per row, less false positives weighted by the threshold's odds (Vickers and Elkin 2006).

    They come from the observed risk among those called positive, which allows for censoring (Vickers et al. 2008).
    """
    order = np.argsort(event.risk)
    passed_over = np.searchsorted(event.risk[order], thresholds)
    rates = {start: event.among(order[start:]).rate for start in np.unique(passed_over) if start < len(order)}
    rate = np.array([rates.get(start, 0) for start in passed_over])
    return (1 - passed_over / len(order)) * (rate - (1 - rate) * thresholds / (1 - thresholds))


def useful_ranges(thresholds: np.ndarray, benefit: np.ndarray, treating_all: np.ndarray) -> list[tuple[float, float]]:
    """The first and last threshold of each stretch over which a model beats both treating all and treating none."""
    is_useful = benefit > np.maximum(treating_all, 0) + 1e-9
    starts, ends = np.flatnonzero(np.diff(np.r_[False, is_useful, False])).reshape(-1, 2).T
    return list(zip(thresholds[starts].tolist(), thresholds[ends - 1].tolist(), strict=True))


def curve(event: Event) -> Curve:
    """Needs rows of both kinds."""
    is_event, risk = event.happened[event.weights > 0], event.risk[event.weights > 0]
    points = int(np.clip(len(risk) // ROWS_PER_CURVE_POINT, 1, MAX_CURVE_POINTS))
    # Half the points follow the events, or a rare outcome's whole curve would lie within the first step.
    shares = np.linspace(0, 1, points // 2 + 1, endpoint=False)
    event_shares = np.linspace(0, 1, min(is_event.sum() // ROWS_PER_CURVE_POINT, len(shares)), endpoint=False)
    thresholds = np.unique(np.concatenate([np.quantile(risk, shares), np.quantile(risk[is_event], event_shares)]))
    # The first threshold is the lowest risk, which calls every row.
    rows, kept = len(risk) - np.searchsorted(np.sort(risk), thresholds), [0]
    for index in range(1, len(rows)):
        if min(rows[index], rows[kept[-1]] - rows[index]) >= ROWS_PER_CURVE_POINT:
            kept.append(index)
    true, false = called(event, thresholds[kept[::-1]])
    return Curve(true / true[-1], false / false[-1], true / (true + false))

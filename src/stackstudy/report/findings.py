"""The judgements that several sections' opening sentences share."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
from scipy.special import chdtrc

from stackstudy.evaluation.estimate import Interval
from stackstudy.outcomes.class_metrics import Z_95
from stackstudy.report.blocks import listed, quoted

SLIGHT_SLOPE, WIDE_SLOPE = 0.1, 0.6
MOST_CLAUSES = 4


def calibration_verdict(shortfall: Interval, slope: Interval, slight: float, wide: float) -> str:
    """To follow "The predictions". `shortfall` is by how much they run low, and `slight` and `wide` are in its unit.

    An interval that holds the ideal is evidence of good calibration only if it is narrow.
    """
    faults = []
    if shortfall.low > 0 or shortfall.high < 0:
        degree = "slightly" if abs(shortfall.value) < slight else "too"
        faults.append(f"run {degree} {'low' if shortfall.value > 0 else 'high'}")
    if slope.low > 1 or slope.high < 1:
        degree = "slightly too" if abs(slope.value - 1) < SLIGHT_SLOPE else "too"
        faults.append(f"are {degree} {'close to the average' if slope.value > 1 else 'extreme'}")
    if faults:
        return listed(faults)
    is_precise = shortfall.high - shortfall.low < wide and slope.high - slope.low < WIDE_SLOPE
    return "are well calibrated" if is_precise else "are not shown to be miscalibrated (the intervals are wide)"


def by_event(verdicts: Mapping[str, str]) -> str:
    """Each verdict once, with the events that share it."""
    labels = defaultdict(list)
    for label, verdict in verdicts.items():
        labels[verdict].append(label)
    if len(labels) == 1 < len(verdicts):
        return f"{next(iter(labels))} for each of the {len(verdicts)} outcomes"
    clauses = [f"{verdict} for {quoted(names)}" for verdict, names in labels.items()]
    return "; ".join(clauses[:MOST_CLAUSES]) + "; the table has the rest" * (len(clauses) > MOST_CLAUSES)


def differ(intervals: Sequence[Interval]) -> bool:
    """Whether figures from separate patients vary more than chance explains: Cochran's Q, at the 5% level."""
    values = np.array([one.value for one in intervals])
    weights = np.array([(2 * Z_95 / (one.high - one.low)) ** 2 for one in intervals])
    return bool(chdtrc(len(values) - 1, weights @ np.square(values - np.average(values, weights=weights))) < 0.05)

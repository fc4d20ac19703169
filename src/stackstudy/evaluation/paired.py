"""Two sets of predictions for the same patients, side by side."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from stackstudy.data.cohort import Rows
from stackstudy.evaluation.estimate import Interval, Kind, estimate_untouched
from stackstudy.evaluation.thresholds import net_benefit
from stackstudy.evaluation.verdict import with_interval
from stackstudy.outcomes.metrics import as_loss, label
from stackstudy.outcomes.outcome import Outcome

THRESHOLDS = np.arange(1, 100) / 100


@dataclass(frozen=True)
class DecisionCurves:
    """Net benefit at each threshold."""

    event: str
    thresholds: Sequence[float]
    first: Sequence[float]
    second: Sequence[float]
    treat_all: Sequence[float]


@dataclass(frozen=True)
class Comparison:
    names: tuple[str, str]
    kind: Kind  # of the rows
    rows: int
    first: dict[str, Interval]
    second: dict[str, Interval]
    difference: dict[str, Interval]  # the first less the second
    decision_curves: Sequence[DecisionCurves]
    notes: Sequence[str] = ()

    @property
    def verdict(self) -> str:
        def judged(metric: str, gain: Interval) -> str:
            ends = as_loss(metric, gain.low), as_loss(metric, gain.high)
            finding = "better" if max(ends) < 0 else "worse" if min(ends) > 0 else "not shown to differ"
            return f"{finding} in {label(metric)}, by {with_interval(gain, '+')}"

        findings = "; ".join(judged(metric, gain) for metric, gain in self.difference.items())
        return f"Beside {self.names[1]}, {self.names[0]} is {findings}."

    def to_json(self) -> dict[str, Any]:
        return asdict(self) | {"verdict": self.verdict}


def compare(
    names: tuple[str, str], kind: Kind, rows: Rows, predictions: Sequence[np.ndarray], outcome: Outcome, seed: int
) -> Comparison:
    first, second = predictions
    own = estimate_untouched(kind, rows, first, second, outcome, seed)
    other = estimate_untouched(kind, rows, second, None, outcome, seed)
    curves = []
    for one, two in zip(outcome.events(rows.targets, first), outcome.events(rows.targets, second), strict=True):
        events = one, two, replace(one, risk=np.ones(len(rows)))
        benefits = (net_benefit(event, THRESHOLDS).tolist() for event in events)
        curves.append(DecisionCurves(one.label, THRESHOLDS.tolist(), *benefits))
    return Comparison(names, kind, len(rows), own.metrics, other.metrics, own.against_baseline, curves)

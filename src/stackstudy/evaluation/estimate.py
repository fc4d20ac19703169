"""Performance figures with 95% intervals, from resampling patients."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np

from stackstudy.data.cohort import Rows
from stackstudy.outcomes.metrics import Scores, by_metric, defined_mean, find_metric
from stackstudy.outcomes.outcome import Outcome

Kind = Literal["corrected", "nested", "sites", "temporal", "holdout", "test", "external", "apparent"]
DESCRIPTIONS: dict[Kind, str] = {
    "corrected": "cross-validated and corrected for selection",
    "nested": "from nested cross-validation of the whole search",
    "sites": "at sites that the search never saw",
    "temporal": "in later periods, from searches of earlier ones",
    "holdout": "on held-out rows",
    "test": "on the test file",
    "external": "on an external cohort",
    "apparent": "on the table that the model was tuned on, and so too good",
}
MIN_DRAWS = 40  # the fewest whose extremes span 95%
MAX_DRAWS = 500
RESAMPLED_CELLS = 4_000_000


@dataclass(frozen=True)
class Interval:
    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Estimate:
    kind: Kind
    rows: int
    metrics: dict[str, Interval]
    # Paired differences, the model's figure less that of the baseline on the same rows.
    against_baseline: dict[str, Interval]
    times_scored: int = 1  # how often this study has scored these untouched rows

    @property
    def description(self) -> str:
        return DESCRIPTIONS[self.kind]


def paired_scores(
    outcome: Outcome, targets: np.ndarray, predictions: np.ndarray, baseline: np.ndarray | None = None
) -> Scores:
    """A model's scores and, where there is a baseline, its `gain_<metric>` over that."""
    scores = outcome.score(targets, predictions)
    if baseline is not None:
        other = outcome.score(targets, baseline)
        scores |= {f"gain_{metric}": scores[metric] - other[metric] for metric in outcome.compared_metrics}
    return scores


def resample(groups: np.ndarray, seed: int, draws: range) -> Iterator[np.ndarray]:
    """For each draw, how often each row is drawn when patients are drawn with replacement."""
    patients, patient_of_row = np.unique(groups, return_inverse=True)
    for draw in draws:
        drawn = np.random.default_rng([seed, draw]).integers(len(patients), size=len(patients))
        yield np.bincount(drawn, minlength=len(patients))[patient_of_row]


def estimate_untouched(
    kind: Kind,
    rows: Rows,
    predictions: np.ndarray,
    baseline: np.ndarray | None,
    outcome: Outcome,
    seed: int,
    most_draws: int = MAX_DRAWS,
) -> Estimate:
    """For rows that played no part in any choice, so that a plain bootstrap is enough."""
    draws = int(np.clip(RESAMPLED_CELLS // predictions.size, MIN_DRAWS, most_draws))
    drawn_scores = []
    for counts in resample(rows.patients, seed, range(draws)):
        drawn = np.repeat(np.arange(len(rows)), counts)
        drawn_scores.append(
            paired_scores(
                outcome, rows.targets[drawn], predictions[drawn], None if baseline is None else baseline[drawn]
            )
        )
    return _summarise(
        kind, rows, outcome, by_metric(drawn_scores), paired_scores(outcome, rows.targets, predictions, baseline)
    )


def estimate_corrected(
    rows: Rows,
    outcome: Outcome,
    unseen: Mapping[str, np.ndarray],
    drawn: Mapping[str, np.ndarray],
    fold_variance: float = 0,
) -> Estimate:
    """Bootstrap bias correction (Tsamardinos et al. 2018), from each draw's scores on unseen and on drawn patients.

    The unseen patients are not quite independent: out of fold, each patient helped to predict the others. A pair's
    chance agreement counts once for each of the two, so a choice that exploits it on one carries over to the other.
    With bootstrap counts a third of such a gain carries over, which is half of the gap that shows between drawn and
    unseen. That half is taken off too, in proportion to how much of the drawn patients' discrimination above chance
    the gap is: nearly all on noise, and next to none on a real signal.
    """
    gaps = {metric: defined_mean(drawn[metric] - unseen[metric]) for metric in unseen}
    skill, gap = defined_mean(drawn[outcome.discrimination]) - outcome.chance, gaps[outcome.discrimination]
    overfitting = float(np.clip(gap / skill, 0, 1)) if skill > 0 and gap > 0 else 0.0
    corrected = {metric: unseen[metric] - overfitting * gaps[metric] / 2 for metric in unseen}
    corrected = outcome.centred(corrected, rows.targets, fold_variance)
    for metric in (name for name in corrected if not name.startswith("gain_")):
        corrected[metric] = corrected[metric].clip(*find_metric(metric).bounds)
    return _summarise("corrected", rows, outcome, corrected)


def _summarise(
    kind: Kind, rows: Rows, outcome: Outcome, draws: Mapping[str, np.ndarray], values: Scores | None = None
) -> Estimate:
    """Percentile intervals of the draws, around `values` or else around the draws' means."""
    intervals = {}
    for metric, drawn in draws.items():
        if not len(drawn := drawn[np.isfinite(drawn)]):
            continue
        value = float(drawn.mean()) if values is None else values[metric]
        bounds = [value, *np.quantile(drawn, [0.025, 0.975], method="weibull")]
        bounds += outcome.least_interval(metric, value, rows.targets, rows.patients)
        intervals[metric] = Interval(value, float(min(bounds)), float(max(bounds)))
    gains = {name.removeprefix("gain_"): intervals.pop(name) for name in list(intervals) if name.startswith("gain_")}
    return Estimate(kind, len(rows), intervals, gains)

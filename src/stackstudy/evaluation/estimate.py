"""Performance figures with 95% intervals, from resampling patients."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import islice
from typing import Literal

import numpy as np
from scipy.special import stdtrit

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
MIN_DRAWS = 40
MAX_DRAWS = 500
PERCENTILE_DRAWS = 200  # of fewer, the tails are a handful of draws, and the spread of all is the steadier guide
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


def around(value: float, influence: np.ndarray, patients: np.ndarray) -> Interval:
    """`influence` is what each row adds to the figure's error. The interval allows for a patient's alike rows."""
    by_patient = np.bincount(np.unique(patients, return_inverse=True)[1], influence)
    if (count := len(by_patient)) < 2:
        return Interval(value, np.nan, np.nan)
    margin = float(stdtrit(count - 1, 0.975) * np.sqrt(by_patient @ by_patient * count / (count - 1)))
    return Interval(value, value - margin, value + margin)


class PairedLoss:
    """A model's loss less the baseline's. The verdict rests on this figure, so its interval is not left to draws."""

    def __init__(self, outcome: Outcome, rows: Rows, predictions: np.ndarray, baseline: np.ndarray) -> None:
        self._outcome, self._patients = outcome, rows.patients
        self._losses = np.array([outcome.row_losses(rows.targets, one) for one in (predictions, baseline)], float)

    def among(self, rows: np.ndarray | slice) -> float:
        own, other = self._outcome.mean_loss(self._losses[:, rows])
        return float(own - other)

    def interval(self) -> Interval:
        """By the delta method, since an RMSE is the root of a mean."""
        means, mean_loss, step = self._losses.mean(axis=1, keepdims=True), self._outcome.mean_loss, 1e-6
        slopes = (mean_loss(means * (1 + step)) - mean_loss(means))[:, None] / np.where(means, step * means, 1)
        own, other = slopes * (self._losses - means) / len(self._patients)
        return around(self.among(slice(None)), own - other, self._patients)

    def steadied(self, gains: np.ndarray, seed: int) -> Interval:
        """The mean and spread that the corrected estimate's draws would have, were there no end of them.

        The draws differ in the patients whom they score, and in the champion that they choose. This model on the same
        patients is a control variate for the first, and its mean and variance over all possible draws are known.
        """
        unseen = (counts == 0 for counts in resample(self._patients, seed, range(2 * len(gains))))
        control = np.array([self.among(rows) for rows in islice(filter(np.any, unseen), len(gains))])
        whole, centred = self.interval(), control - control.mean()
        slope = centred @ gains / (centred @ centred) if np.ptp(control) else 0.0
        value = float(gains.mean() - slope * (control.mean() - whole.value))
        # A patient goes undrawn with chance 1/e, and a mean over so few has e - 1 times the variance of the whole.
        sampling = slope * (whole.high - whole.value) * math.sqrt(math.e - 1)
        margin = math.hypot(sampling, _margin(gains - slope * control))
        return Interval(value, value - margin, value + margin)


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
    values = paired_scores(outcome, rows.targets, predictions, baseline)
    found = _summarise(kind, rows, outcome, by_metric(drawn_scores), values)
    if baseline is None:
        return found
    return _with_gain(found, outcome, PairedLoss(outcome, rows, predictions, baseline).interval())


def estimate_corrected(
    rows: Rows,
    outcome: Outcome,
    unseen: Mapping[str, np.ndarray],
    drawn: Mapping[str, np.ndarray],
    fold_variance: float = 0,
    paired: PairedLoss | None = None,
    seed: int = 0,
) -> Estimate:
    """Bootstrap bias correction (Tsamardinos et al. 2018), from each draw's scores on unseen and on drawn patients.

    The unseen patients are not quite independent: out of fold, each patient helped to predict the others. A pair's
    chance agreement counts once for each of the two, so a choice that exploits it on one carries over to the other.
    With bootstrap counts a third of such a gain carries over, which is half of the gap that shows between drawn and
    unseen. That half is taken off too, in proportion to how much of the drawn patients' discrimination above chance
    the gap is: nearly all on noise, and next to none on a real signal.

    `paired` is for the champion of all rows, and `seed` is that of the draws.
    """
    gaps = {metric: defined_mean(drawn[metric] - unseen[metric]) for metric in unseen}
    skill, gap = defined_mean(drawn[outcome.discrimination]) - outcome.chance, gaps[outcome.discrimination]
    overfitting = float(np.clip(gap / skill, 0, 1)) if skill > 0 and gap > 0 else 0.0
    corrected = {metric: unseen[metric] - overfitting * gaps[metric] / 2 for metric in unseen}
    corrected = outcome.centred(corrected, rows.targets, fold_variance)
    for metric in (name for name in corrected if not name.startswith("gain_")):
        corrected[metric] = corrected[metric].clip(*find_metric(metric).bounds)
    found = _summarise("corrected", rows, outcome, corrected)
    return _with_gain(found, outcome, paired.steadied(corrected[f"gain_{outcome.loss}"], seed)) if paired else found


def _with_gain(estimate: Estimate, outcome: Outcome, gain: Interval) -> Estimate:
    """A lone patient gives no interval, and so no verdict."""
    gains = estimate.against_baseline | {outcome.loss: gain}
    return replace(estimate, against_baseline={name: one for name, one in gains.items() if np.isfinite(one.low)})


def _margin(draws: np.ndarray) -> float:
    return float(stdtrit(len(draws) - 1, 0.975) * draws.std(ddof=1)) if len(draws) > 1 else 0.0


def _ends(metric: str, draws: np.ndarray, count: int) -> np.ndarray:
    """Of the middle 95%. `count` draws were made, and these are the ones in which the metric is defined."""
    if count >= PERCENTILE_DRAWS:
        return np.asarray(np.quantile(draws, [0.025, 0.975], method="weibull"))
    bounds = (-np.inf, np.inf) if metric.startswith("gain_") else find_metric(metric).bounds
    return np.asarray(np.clip(draws.mean() + _margin(draws) * np.array([-1, 1]), *bounds))


def _summarise(
    kind: Kind, rows: Rows, outcome: Outcome, draws: Mapping[str, np.ndarray], values: Scores | None = None
) -> Estimate:
    """Intervals from the draws, around `values` or else around the draws' means."""
    intervals = {}
    for metric, drawn in draws.items():
        if not len(drawn := drawn[np.isfinite(drawn)]):
            continue
        value = float(drawn.mean()) if values is None else values[metric]
        bounds = [value, *_ends(metric, drawn, len(draws[metric]))]
        bounds += outcome.least_interval(metric, value, rows.targets, rows.patients)
        intervals[metric] = Interval(value, float(min(bounds)), float(max(bounds)))
    gains = {name.removeprefix("gain_"): intervals.pop(name) for name in list(intervals) if name.startswith("gain_")}
    return Estimate(kind, len(rows), intervals, gains)

"""Performance figures with 95% intervals, from resampling patients."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np

from stackstudy.data.cohort import Rows
from stackstudy.evaluation.bands import count_patients
from stackstudy.evaluation.metrics import LABELS, LOWER_IS_BETTER, Scores, by_metric, defined_mean, score

Kind = Literal["corrected", "nested", "holdout", "test", "external", "apparent"]
DESCRIPTIONS: dict[Kind, str] = {
    "corrected": "cross-validated and corrected for selection",
    "nested": "from nested cross-validation of the whole search",
    "holdout": "on held-out rows",
    "test": "on the test file",
    "external": "on an external cohort",
    "apparent": "on the table that the model was tuned on, and so too good",
}
Z_95 = 1.959964
MIN_DRAWS = 40  # the fewest whose extremes span 95%
MAX_DRAWS = 500
RESAMPLED_CELLS = 4_000_000
FEW_PATIENTS = 30  # in a class, below which resampling them shows too little of how an AUC varies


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
    # Paired differences, the model's figure less that of plain logistic regression on the same rows.
    against_logistic: dict[str, Interval]
    times_scored: int = 1  # how often this study has scored these untouched rows

    @property
    def description(self) -> str:
        return DESCRIPTIONS[self.kind]


@dataclass(frozen=True)
class Judge:
    """Scores a model and, where there is one, the baseline beside it."""

    positive: int | None
    threshold: float | None = None

    def __call__(self, labels: np.ndarray, risks: np.ndarray, baseline: np.ndarray | None = None) -> Scores:
        scores = score(labels, risks, self.positive, self.threshold)
        if labels.min() == labels.max():  # a mean over one class would pass for a perfect score
            scores |= dict.fromkeys(("balanced_accuracy", "precision", "recall", "f1"), np.nan)
        if baseline is not None:
            other = score(labels, baseline, self.positive, self.threshold)
            scores |= {f"gain_{metric}": scores[metric] - other[metric] for metric in ("log_loss", "roc_auc")}
        return scores


def resample(groups: np.ndarray, seed: int, draws: range) -> Iterator[np.ndarray]:
    """For each draw, how often each row is drawn when patients are drawn with replacement."""
    patients, patient_of_row = np.unique(groups, return_inverse=True)
    for draw in draws:
        drawn = np.random.default_rng([seed, draw]).integers(len(patients), size=len(patients))
        yield np.bincount(drawn, minlength=len(patients))[patient_of_row]


def estimate_untouched(
    kind: Kind, rows: Rows, risks: np.ndarray, baseline: np.ndarray | None, judge: Judge, seed: int
) -> Estimate:
    """For rows that played no part in any choice, so that a plain bootstrap is enough."""
    draws = int(np.clip(RESAMPLED_CELLS // risks.size, MIN_DRAWS, MAX_DRAWS))
    drawn_scores = []
    for counts in resample(rows.patients, seed, range(draws)):
        drawn = np.repeat(np.arange(len(rows)), counts)
        drawn_scores.append(judge(rows.targets[drawn], risks[drawn], None if baseline is None else baseline[drawn]))
    return _summarise(kind, rows, judge, by_metric(drawn_scores), judge(rows.targets, risks, baseline))


def estimate_corrected(
    rows: Rows, judge: Judge, unseen: Mapping[str, np.ndarray], drawn: Mapping[str, np.ndarray]
) -> Estimate:
    """Bootstrap bias correction (Tsamardinos et al. 2018), from each draw's scores on unseen and on drawn patients.

    The unseen patients are not quite independent: out of fold, each patient helped to predict the others. A pair's
    chance agreement counts once for each of the two, so a choice that exploits it on one carries over to the other.
    With bootstrap counts a third of such a gain carries over, which is half of the gap that shows between drawn and
    unseen. That half is taken off too, in proportion to how much of the drawn patients' AUC above chance the gap is:
    nearly all on noise, and next to none on a real signal.
    """
    gaps = {metric: defined_mean(drawn[metric] - unseen[metric]) for metric in unseen}
    skill = defined_mean(drawn["roc_auc"]) - 0.5
    overfitting = float(np.clip(gaps["roc_auc"] / skill, 0, 1)) if skill > 0 and gaps["roc_auc"] > 0 else 0.0
    corrected = {metric: unseen[metric] - overfitting * gaps[metric] / 2 for metric in unseen}
    for metric in corrected.keys() & LABELS.keys():
        corrected[metric] = corrected[metric].clip(0, None if metric in LOWER_IS_BETTER else 1)
    return _summarise("corrected", rows, judge, corrected)


def _summarise(
    kind: Kind, rows: Rows, judge: Judge, draws: Mapping[str, np.ndarray], values: Scores | None = None
) -> Estimate:
    """Percentile intervals of the draws, around `values` or else around the draws' means."""
    events = others = 0
    if judge.positive is not None:
        is_event = rows.targets == judge.positive
        events, others = count_patients(rows.patients[is_event]), count_patients(rows.patients[~is_event])
    denominators = {"accuracy": count_patients(rows.patients), "sensitivity": events, "specificity": others}
    intervals = {}
    for metric, drawn in draws.items():
        if not len(drawn := drawn[np.isfinite(drawn)]):
            continue
        value = float(drawn.mean()) if values is None else values[metric]
        bounds = [value, *np.quantile(drawn, [0.025, 0.975], method="weibull")]
        if denominators.get(metric):
            # Resampling cannot invent an error that it never saw: 6 of 6 would come out as 1.00 to 1.00.
            bounds += wilson(value, denominators[metric])
        elif metric == "roc_auc" and 0 < min(events, others) < FEW_PATIENTS:
            bounds += newcombe(value, events, others)
        intervals[metric] = Interval(value, float(min(bounds)), float(max(bounds)))
    gains = {name.removeprefix("gain_"): intervals.pop(name) for name in list(intervals) if name.startswith("gain_")}
    return Estimate(kind, len(rows), intervals, gains)


def wilson(share: float, count: int) -> list[float]:
    centre = share + Z_95**2 / (2 * count)
    margin = Z_95 * np.sqrt(share * (1 - share) / count + Z_95**2 / (4 * count**2))
    return list(np.clip(np.array([centre - margin, centre + margin]) / (1 + Z_95**2 / count), 0, 1))


def newcombe(area: float, events: int, others: int) -> list[float]:
    """The score interval of an AUC (Newcombe 2006), which like Wilson's has a width even at 1."""
    true = np.linspace(0, 1, 10_001)
    pairs = 1 + ((events + others) / 2 - 1) * ((1 - true) / (2 - true) + true / (1 + true))
    plausible = true[np.square(true - area) <= Z_95**2 * true * (1 - true) * pairs / (events * others)]
    return [plausible.min(initial=area), plausible.max(initial=area)]

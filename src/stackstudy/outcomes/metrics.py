"""The names of all metrics, which way each is better, and their summaries over folds."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

Scores = dict[str, float]


class Metric(NamedTuple):
    label: str
    lower_is_better: bool = False
    bounds: tuple[float, float] = (0, 1)
    is_pooled: bool = False  # over sites. Taken over all their rows, it would mostly measure how sites differ


METRICS = {
    "log_loss": Metric("log loss", True, (0, np.inf)),
    "roc_auc": Metric("AUC", is_pooled=True),
    "accuracy": Metric("accuracy"),
    "balanced_accuracy": Metric("balanced accuracy"),
    "brier": Metric("Brier", True, (0, np.inf)),
    "precision": Metric("macro precision"),
    "recall": Metric("macro recall"),
    "f1": Metric("macro F1"),
    "sensitivity": Metric("sensitivity"),
    "specificity": Metric("specificity"),
    "c_index": Metric("C index", is_pooled=True),
    "integrated_brier": Metric("integrated Brier", True),
    "rmse": Metric("RMSE", True, (0, np.inf)),
    "mae": Metric("MAE", True, (0, np.inf)),
    "r2": Metric("R²", bounds=(-np.inf, 1), is_pooled=True),
    "coverage": Metric("coverage"),
    "slope": Metric("calibration slope", bounds=(-np.inf, np.inf), is_pooled=True),
    "observed_over_expected": Metric("observed over expected", bounds=(0, np.inf), is_pooled=True),
}
BLEND_LOSSES = ("log_loss", "rmse")  # each kind's `loss`. A trial is scored by only one of them


def find_metric(name: str) -> Metric:
    """Its name may end in a horizon, as `brier_365` does."""
    if name in METRICS:
        return METRICS[name]
    stem, _, horizon = name.rpartition("_")
    return METRICS[stem]._replace(label=f"{METRICS[stem].label} at {horizon}")


def label(metric: str) -> str:
    return find_metric(metric).label


def lower_is_better(metric: str) -> bool:
    return find_metric(metric).lower_is_better


def decimals(values: Iterable[float | None], usual: int = 3) -> int:
    """How many to show for figures that stand together. A number's unit can put them anywhere from 0.0001 to 10,000."""
    largest = max((abs(value) for value in values if isinstance(value, float) and np.isfinite(value)), default=0)
    if not largest or 0.01 <= largest < 100:
        return usual
    return max(usual - int(np.floor(np.log10(largest))) - (largest < 1), 0) if largest > 1e-9 else usual


def shown(value: float, usual: int = 3) -> str:
    return f"{value:,.{decimals([value], usual)}f}"


def as_loss(metric: str, value: float | None) -> float:
    """A value that is smaller when it is better, and worst when it is undefined."""
    if value is None or np.isnan(value):
        return np.inf
    return value if lower_is_better(metric) else -value


def defined_mean(values: Sequence[float] | np.ndarray) -> float:
    defined = [value for value in values if value == value]
    return float(sum(defined) / len(defined)) if defined else np.nan


def by_metric(scores: Sequence[Mapping[str, float]]) -> dict[str, np.ndarray]:
    """A list of scores, one per fold or draw, as one array per metric."""
    return {metric: np.array([one[metric] for one in scores]) for metric in scores[0]}


def mean_and_spread(fold_scores: Mapping[str, np.ndarray]) -> Scores:
    """`<metric>` and `<metric>_std` over the folds on which the metric is defined."""
    summary: Scores = {}
    for metric, values in fold_scores.items():
        if len(defined := values[np.isfinite(values)]):
            summary |= {metric: float(defined.mean()), f"{metric}_std": float(defined.std())}
    return summary

"""The metrics of every trial and ensemble.

They equal scikit-learn's, whose input checks would cost more than many trials do. NaN means undefined on these rows.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from stackstudy.serving.combining import decide

Scores = dict[str, float]
LABELS = {
    "log_loss": "log loss",
    "roc_auc": "AUC",
    "accuracy": "accuracy",
    "balanced_accuracy": "balanced accuracy",
    "brier": "Brier",
    "precision": "macro precision",
    "recall": "macro recall",
    "f1": "macro F1",
    "sensitivity": "sensitivity",
    "specificity": "specificity",
}
LOWER_IS_BETTER = ("log_loss", "brier")
_EPSILON = float(np.finfo(float).eps)


def as_loss(metric: str, value: float | None) -> float:
    """A value that is smaller when it is better, and worst when it is undefined."""
    if value is None or np.isnan(value):
        return np.inf
    return value if metric in LOWER_IS_BETTER else -value


def row_losses(labels: np.ndarray, risks: np.ndarray) -> np.ndarray:
    """(rows,), (..., rows, classes) -> (..., rows): each row's log loss."""
    return -np.log(np.maximum(risks[..., np.arange(len(labels)), labels], _EPSILON))


def auc(is_event: np.ndarray, risk: np.ndarray) -> float:
    """The chance that an event outranks a non-event, with ties counting half."""
    events, others = np.sort(risk[is_event]), np.sort(risk[~is_event])
    if not len(events) or not len(others):
        return np.nan
    outranked = np.searchsorted(others, events, side="left") + np.searchsorted(others, events, side="right")
    return float(outranked.mean() / 2 / len(others))


def confusion(labels: np.ndarray, predicted: np.ndarray, classes: int) -> np.ndarray:
    """(true class, predicted class) counts."""
    return np.bincount(labels.astype(np.intp) * classes + predicted, minlength=classes**2).reshape(classes, classes)


def score(labels: np.ndarray, risks: np.ndarray, positive: int | None, threshold: float | None = None) -> Scores:
    """With more than two classes, AUC, sensitivity and specificity are means of each class against the rest."""
    rows, classes = risks.shape
    counts = confusion(labels, decide(risks, positive, threshold), classes)
    hits, actual, called = counts.diagonal(), counts.sum(axis=1), counts.sum(axis=0)
    seen = actual + called > 0
    events = np.flatnonzero(actual).tolist() if positive is None else [positive]
    with np.errstate(invalid="ignore", divide="ignore"):
        recall = hits / actual
        specificity = 1 - (called - hits) / (rows - actual)
    squared_error = np.square(risks - np.eye(classes)[labels]).sum() / rows
    return {
        "log_loss": float(row_losses(labels, risks).mean()),
        "roc_auc": defined_mean([auc(labels == event, risks[:, event]) for event in events]),
        "accuracy": float(hits.sum() / rows),
        "balanced_accuracy": defined_mean(recall),
        "brier": float(squared_error / 2 if classes == 2 else squared_error),
        "precision": float((hits / np.maximum(called, 1))[seen].mean()),
        "recall": float(np.nan_to_num(recall)[seen].mean()),
        "f1": float((2 * hits[seen] / (actual + called)[seen]).mean()),
        "sensitivity": defined_mean(recall[events]),
        "specificity": defined_mean(specificity[events]),
    }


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

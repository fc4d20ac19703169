"""The metrics of classes. They equal scikit-learn's, whose input checks would cost more than many trials do."""

import numpy as np

from stackstudy.outcomes.metrics import Scores, defined_mean

Z_95 = 1.959964
_EPSILON = float(np.finfo(float).eps)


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


def weighted_auc(is_event: np.ndarray, risk: np.ndarray, weights: np.ndarray) -> float:
    """Under censoring weights, this is the cumulative/dynamic AUC."""
    ranks = np.unique(risk, return_inverse=True)[1]
    events, others = np.bincount(ranks, weights * is_event), np.bincount(ranks, weights * ~is_event)
    pairs = events.sum() * others.sum()
    return float(events @ (others.cumsum() - others / 2) / pairs) if pairs else np.nan


def confusion(labels: np.ndarray, predicted: np.ndarray, classes: int) -> np.ndarray:
    """(true class, predicted class) counts."""
    return np.bincount(labels.astype(np.intp) * classes + predicted, minlength=classes**2).reshape(classes, classes)


def score(labels: np.ndarray, risks: np.ndarray, predicted: np.ndarray, positive: int | None) -> Scores:
    """With more than two classes, AUC, sensitivity and specificity are means of each class against the rest."""
    rows, classes = risks.shape
    counts = confusion(labels, predicted, classes)
    hits, actual, called = counts.diagonal(), counts.sum(axis=1), counts.sum(axis=0)
    seen = actual + called > 0
    events = np.flatnonzero(actual).tolist() if positive is None else [positive]
    with np.errstate(invalid="ignore", divide="ignore"):
        recall = hits / actual
        specificity = 1 - (called - hits) / (rows - actual)
    squared_error = np.square(risks - np.eye(classes)[labels]).sum() / rows
    scores = {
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
    if np.count_nonzero(actual) == 1:  # a mean over one class would pass for a perfect score
        scores |= dict.fromkeys(("balanced_accuracy", "precision", "recall", "f1"), np.nan)
    return scores


def wilson(share: float, count: float) -> list[float]:
    centre = share + Z_95**2 / (2 * count)
    margin = Z_95 * np.sqrt(share * (1 - share) / count + Z_95**2 / (4 * count**2))
    return list(np.clip(np.array([centre - margin, centre + margin]) / (1 + Z_95**2 / count), 0, 1))


def newcombe(area: float, events: int, others: int) -> list[float]:
    """The score interval of an AUC (Newcombe 2006), which like Wilson's has a width even at 1."""
    true = np.linspace(0, 1, 10_001)
    pairs = 1 + ((events + others) / 2 - 1) * ((1 - true) / (2 - true) + true / (1 + true))
    plausible = true[np.square(true - area) <= Z_95**2 * true * (1 - true) * pairs / (events * others)]
    return [plausible.min(initial=area), plausible.max(initial=area)]

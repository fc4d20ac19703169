import numpy as np
import pytest
from cohorts import classes_of
from hypothesis import given
from hypothesis import strategies as st
from imblearn.metrics import specificity_score
from sklearn import metrics

from stackstudy.outcomes.metrics import mean_and_spread


@given(classes=st.integers(2, 4), rows=st.integers(8, 60), seed=st.integers(0, 1000))
def test_every_metric_equals_scikit_learns(classes, rows, seed):
    rng = np.random.default_rng(seed)
    labels = np.concatenate([np.arange(classes), rng.integers(classes, size=rows)])
    counts = rng.integers(1, 5, size=(len(labels), classes))  # few distinct risks, so that there are ties
    risks = counts / counts.sum(axis=1, keepdims=True)
    predicted, is_binary = risks.argmax(axis=1), classes == 2
    macro = {"average": "macro", "zero_division": 0}

    assert classes_of(classes).score(labels, risks) == pytest.approx(
        {
            "log_loss": metrics.log_loss(labels, risks),
            "roc_auc": metrics.roc_auc_score(labels, risks[:, 1] if is_binary else risks, multi_class="ovr"),
            "accuracy": metrics.accuracy_score(labels, predicted),
            "balanced_accuracy": metrics.balanced_accuracy_score(labels, predicted),
            "brier": metrics.brier_score_loss(labels, risks[:, 1] if is_binary else risks),
            "precision": metrics.precision_score(labels, predicted, **macro),
            "recall": metrics.recall_score(labels, predicted, **macro),
            "f1": metrics.f1_score(labels, predicted, **macro),
            "sensitivity": metrics.recall_score(labels, predicted, average="binary" if is_binary else "macro"),
            "specificity": specificity_score(labels, predicted, average="binary" if is_binary else "macro"),
        }
    )


def test_the_threshold_and_the_positive_class_decide_sensitivity():
    labels, first_risk = np.array([0, 0, 1, 1]), np.array([0.9, 0.3, 0.35, 0.1])
    risks = np.column_stack([first_risk, 1 - first_risk])
    usual, lowered = (classes_of(2, 0, threshold).score(labels, risks) for threshold in (None, 0.3))
    assert (usual["sensitivity"], usual["specificity"]) == (0.5, 1)
    assert (lowered["sensitivity"], lowered["specificity"]) == (1, 0.5)


def test_a_fold_without_events_is_left_out_of_the_mean_auc():
    undefined = classes_of().score(np.zeros(3, dtype=int), np.full((3, 2), 0.5))["roc_auc"]
    summary = mean_and_spread({"roc_auc": np.array([0.6, undefined, 0.8])})
    assert summary == pytest.approx({"roc_auc": 0.7, "roc_auc_std": 0.1})

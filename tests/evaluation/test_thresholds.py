import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.metrics import confusion_matrix, roc_auc_score, roc_curve

from stackstudy.evaluation.thresholds import at_threshold, curve, net_benefit, observed_risk
from stackstudy.outcomes.event import Event


def cohort(seed, rows=120, digits=1, shift=0.0):
    rng = np.random.default_rng(seed)
    risk = rng.beta(1, 2 + shift, rows)
    return rng.random(rows) < risk, risk.round(digits)  # rounded, so that risks tie with thresholds


def test_the_net_benefit_of_a_worked_example():
    # 902 patients, 87 with the outcome. At 10% the model calls 65 of those, and 225 of the rest.
    is_event = np.arange(902) < 87
    risk = np.r_[np.repeat([0.1, 0.05], [65, 22]), np.repeat([0.3, 0.05], [225, 590])]
    assert net_benefit(Event.known(is_event, risk), np.array([0.1])) == pytest.approx(40 / 902)
    assert net_benefit(Event.known(is_event, np.ones(902)), np.array([0.1])) == pytest.approx((87 - 815 / 9) / 902)


@given(st.integers(0, 10**6), st.sampled_from([0.1, 0.2, 0.5, 0.6]))
def test_figures_at_a_threshold_follow_from_scikit_learns_confusion_matrix(seed, threshold):
    is_event, risk = cohort(seed)
    tn, fp, fn, tp = confusion_matrix(is_event, risk >= threshold).ravel()
    found = at_threshold(Event.known(is_event, risk), np.arange(len(risk)), threshold)
    expected = {
        "sensitivity": tp / (tp + fn),
        "specificity": tn / (tn + fp),
        "PPV": tp / (tp + fp),
        "NPV": tn / (tn + fn),
    }
    assert {name: interval.value for name, interval in found.items()} == pytest.approx(expected)
    prevalence, odds = is_event.mean(), threshold / (1 - threshold)
    benefit = expected["sensitivity"] * prevalence - (1 - expected["specificity"]) * (1 - prevalence) * odds
    assert net_benefit(Event.known(is_event, risk), np.array([threshold])) == pytest.approx(benefit)


def test_wilsons_interval_counts_a_patient_once():
    for copies in (1, 4):
        groups = np.repeat(np.arange(10), copies)
        found = observed_risk(Event.known(groups < 8, np.zeros(len(groups))), groups)
        assert_allclose([found.value, found.low, found.high], [0.8, 0.4902, 0.9433], atol=1e-4)


def test_there_is_no_predictive_value_when_nobody_is_called():
    event = Event.known(np.array([True, False]), np.array([0.2, 0.1]))
    assert np.isnan(at_threshold(event, np.arange(2), 0.9)["PPV"].value)


@given(st.integers(0, 10**6), st.sampled_from([1, 6]))
def test_a_curves_points_are_on_the_exact_curve_and_several_rows_apart(seed, digits):
    is_event, risk = cohort(seed, digits=digits)
    found = curve(Event.known(is_event, risk))
    exact = set(zip(*roc_curve(is_event, risk, drop_intermediate=False)[:2], strict=True))
    assert set(zip(found.false_positive_rate, found.sensitivity, strict=True)) <= exact
    called = found.sensitivity * is_event.sum() + found.false_positive_rate * (~is_event).sum()
    assert np.diff(called, prepend=0).round().min() >= 5
    assert called[-1] == pytest.approx(len(risk))


def test_a_rare_outcomes_curve_keeps_its_area():
    is_event, risk = cohort(0, 20_000, 9, shift=100)
    found = curve(Event.known(is_event, risk))
    area = np.trapezoid(np.r_[0, found.sensitivity], np.r_[0, found.false_positive_rate])
    assert area == pytest.approx(roc_auc_score(is_event, risk), abs=0.003)

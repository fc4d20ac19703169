import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.optimize import brentq
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression

from stackstudy.evaluation.calibration import calibration, risk_groups, smoothed
from stackstudy.outcomes.event import Event


def cohort(seed, rows=400, slope=0.7, shift=-0.4):
    rng = np.random.default_rng(seed)
    odds = rng.normal(-0.5, 1.5, rows)
    return Event.known(rng.random(rows) < expit(shift + slope * odds), expit(odds)), np.arange(rows)


@given(st.integers(0, 10**6), st.floats(0.2, 2), st.floats(-1.5, 1.5))
def test_slope_and_intercept_equal_independent_fits(seed, slope, shift):
    event, groups = cohort(seed, slope=slope, shift=shift)
    found, odds, is_event = calibration(event, groups), logit(event.risk), event.happened
    reference = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-12).fit(odds[:, None], is_event)
    assert found.slope.value == pytest.approx(reference.coef_[0, 0], abs=1e-5)
    # With an offset, the likelihood is greatest where expected events equal those observed.
    intercept = brentq(lambda a: expit(a + odds).sum() - is_event.sum(), -9, 9)
    assert found.intercept.value == pytest.approx(intercept, abs=1e-5)


def test_a_worked_slope_with_its_interval():
    # With two risks the fit is a 2 by 2 table: the slope is its log odds ratio over the gap in log odds, and the
    # standard error is Woolf's.
    risk = np.repeat([0.2, 0.8], 100)
    is_event = np.r_[np.arange(100) < 30, np.arange(100) < 60]
    slope = calibration(Event.known(is_event, risk), np.arange(200)).slope
    gap, error = 2 * np.log(4), np.sqrt(1 / 30 + 1 / 70 + 1 / 60 + 1 / 40)
    expected = (np.log(3.5) + np.array([0, -1.959964, 1.959964]) * error) / gap
    assert_allclose([slope.value, slope.low, slope.high], expected, atol=1e-6)


def test_a_worked_intercept_with_its_interval():
    found = calibration(Event.known(np.arange(100) < 20, np.full(100, 0.5)), np.arange(100))
    assert found.intercept.value == pytest.approx(np.log(1 / 4))
    assert found.intercept.high - found.intercept.value == pytest.approx(1.959964 / np.sqrt(100 * 0.2 * 0.8))
    assert np.isnan(found.slope.value)


def test_copies_of_a_patient_do_not_narrow_the_interval():
    event, groups = cohort(0)
    copies = np.repeat(groups, 5)
    alone, copied = calibration(event, groups).slope, calibration(event.among(copies), copies).slope
    assert copied.high - copied.low == pytest.approx(alone.high - alone.low, rel=0.1)


@pytest.mark.parametrize("is_event", [[0, 0, 1, 1], [1, 1, 0, 0], [0, 0, 0, 0]])
def test_there_is_no_slope_without_overlap(is_event):
    event = Event.known(np.array(is_event, bool), np.array([0, 0.2, 0.7, 1]))
    assert np.isnan(calibration(event, np.arange(4)).slope.value)


@pytest.mark.parametrize(("rows", "expected"), [(9, 0), (15, 1), (2000, 10)])
def test_risk_groups_hold_ten_patients_or_more(rows, expected):
    found = risk_groups(*cohort(1, rows))
    assert len(found) == expected
    assert all(group.rows >= 10 for group in found)


def test_the_smooth_curve_follows_the_true_risk():
    predicted, observed = smoothed(cohort(2, 20_000)[0])
    assert_allclose(observed, expit(-0.4 + 0.7 * logit(predicted)), atol=0.03)

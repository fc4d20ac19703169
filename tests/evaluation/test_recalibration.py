import numpy as np
import pytest
import statsmodels.api as sm
from cohorts import classes_of
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import expit, logit

from stackstudy.data.cohort import Rows
from stackstudy.evaluation.recalibration import recalibrate
from stackstudy.outcomes.number import Number
from stackstudy.outcomes.time_to_event import TimeToEvent
from stackstudy.serving.timeline import Timeline

TIMELINE = Timeline((0.0, 1.0, 2.0, 4.0), (0.0, 1.0, 2.0, 3.0), 3)
COMPETING = TimeToEvent("status", "years", "0", ("1", "2"), None, ("1.5",), TIMELINE)


def site(rows, seed, odds=1.0, slope=1.0, visits=1):
    """A model's risks, and patients whose visits all end alike."""
    rng = np.random.default_rng(seed)
    linear = rng.normal(-1, 1.2, rows)
    happened = rng.random(rows) < expit(slope * linear + np.log(odds))
    patient = np.repeat(np.arange(rows), visits)
    risks = np.column_stack([expit(-linear), expit(linear)])[patient]
    return Rows(risks[:, :0], happened[patient].astype(int), patient, np.arange(len(patient))), risks


def test_the_fit_is_that_of_logistic_regression():
    rows, risks = site(3000, 0, odds=2, slope=0.5)
    reference = sm.Logit(rows.targets, sm.add_constant(logit(risks[:, 1]))).fit(disp=False)
    found = recalibrate(classes_of(), rows, risks)
    assert found.method == "intercept_and_slope"
    assert_allclose(found.apply(classes_of(), risks)[:, 1], reference.predict(), atol=1e-3)


@pytest.mark.parametrize(
    ("options", "method"), [({}, "none"), ({"visits": 5}, "none"), ({"odds": 2}, "intercept")], ids=str
)
def test_it_changes_no_more_than_the_patients_support(options, method):
    methods = [recalibrate(classes_of(), *site(300, seed, **options)).method for seed in range(40)]
    assert methods.count(method) >= 33


@pytest.mark.parametrize("unit", [0.001, 2, 1000])
def test_a_numbers_fit_is_that_of_least_squares_in_any_unit(unit):
    rng, outcome = np.random.default_rng(0), Number("cost", spread=3)
    predicted = rng.normal(20, 2, 300)
    observed = unit * (predicted + rng.normal(0, 2, 300))
    rows = Rows(np.empty((300, 0)), observed, np.arange(300), np.arange(300))
    found = recalibrate(outcome, rows, predicted[:, None]).apply(outcome, predicted[:, None])
    assert_allclose(found[:, 0], np.polyval(np.polyfit(predicted, observed, 1), predicted), rtol=2e-3)


def test_a_model_that_ranks_backwards_is_not_reversed():
    assert recalibrate(classes_of(), *site(500, 0, slope=-1)).slope == 0


@given(st.integers(0, 1000), st.sampled_from(["classes", "number", "time_to_event"]))
def test_each_outcomes_gradient_is_that_of_its_loss(seed, kind):
    rng = np.random.default_rng(seed)
    outcome, targets, shape = {
        "classes": (classes_of(3), rng.integers(3, size=20), (20, 1, 3)),
        "number": (Number("cost", spread=3), rng.normal(size=20), (20, 1, 1)),
        "time_to_event": (COMPETING, np.column_stack([rng.uniform(0, 5, 20), rng.integers(3, size=20)]), (20, 3, 2)),
    }[kind]
    loss, scaled, step = outcome.calibration_loss(targets), rng.normal(size=shape), 1e-6 * rng.normal(size=shape)
    change = (loss(scaled + step)[0] - loss(scaled - step)[0]) / 2
    assert_allclose(change, (loss(scaled)[1] * step).sum(axis=(1, 2)), atol=1e-11)

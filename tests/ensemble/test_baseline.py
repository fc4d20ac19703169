import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from cohorts import cohort_of, costs, followed_patients, patients

from stackstudy.ensemble.baseline import Equation, fit_baseline
from stackstudy.preprocessing.cache import FoldCache
from stackstudy.serving.stored import unpack

COLUMNS = ["age", "marker", "noise", "smoker"]


def equation_of(frame, **options):
    return Equation.of(unpack(fit_baseline(FoldCache(cohort_of(frame, **options), 0))))


def complete(frame, visits=1):
    frame = frame.drop(columns="site").fillna({"marker": 1})
    rng = np.random.default_rng(3)
    frame = frame.assign(smoker=rng.integers(2, size=len(frame)), patient=[f"P{one}" for one in frame.index])
    frame = frame.loc[frame.index.repeat(visits)].reset_index(drop=True)
    return frame.assign(noise=frame["noise"] + rng.normal(size=len(frame)).round(2))


def assert_agrees(equation, coefficients, interval, tolerance=1e-4):
    assert [term.column for term in equation.terms] == COLUMNS
    np.testing.assert_allclose(equation.effects.T.ravel(), np.ravel(coefficients), rtol=1e-4)
    np.testing.assert_allclose(equation.margins.T.ravel(), np.diff(interval).ravel() / 2, rtol=tolerance)


def by_patient(frame, visits):
    return {"cov_type": "cluster", "cov_kwds": {"groups": pd.factorize(frame["patient"])[0]}} if visits > 1 else {}


@pytest.mark.parametrize("visits", [1, 3])
@pytest.mark.parametrize("rows", [60, 300])
def test_odds_ratios_are_statsmodels(rows, visits):
    frame = complete(patients(rows), visits)
    equation = equation_of(frame, group="patient")
    fit = sm.Logit(frame["outcome"] == "yes", sm.add_constant(frame[COLUMNS])).fit(disp=0, **by_patient(frame, visits))

    assert_agrees(equation, fit.params[1:], fit.conf_int()[1:])
    assert equation.is_penalised == (rows == 60) == (not np.array_equal(equation.weights, equation.effects))


def test_multinomial_odds_ratios_are_statsmodels():
    frame = complete(patients(300, classes=3))
    fit = sm.MNLogit(frame["outcome"].str[-1].astype(int).to_numpy(), sm.add_constant(frame[COLUMNS].to_numpy()))
    fit = fit.fit(disp=0)
    assert_agrees(equation_of(frame, group="patient"), fit.params[1:].T, fit.conf_int()[:, 1:])


@pytest.mark.parametrize("visits", [1, 3])
def test_linear_coefficients_are_statsmodels(visits):
    frame = complete(costs(80), visits)
    fit = sm.OLS(frame["outcome"], sm.add_constant(frame[COLUMNS])).fit(use_t=True, **by_patient(frame, visits))
    assert_agrees(equation_of(frame, group="patient"), fit.params[1:], fit.conf_int()[1:])


@pytest.mark.parametrize("days_a_step", [0.001, 100])
def test_hazard_ratios_are_statsmodels(days_a_step):
    frame = complete(followed_patients(300))
    frame["days"] = np.ceil(frame["days"] / days_a_step) * days_a_step
    fit = sm.PHReg(frame["days"], frame[COLUMNS], frame["status"], ties="efron").fit()
    assert_agrees(equation_of(frame, target="status", follow_up="days", group="patient"), fit.params, fit.conf_int())


def test_hazard_ratios_allow_for_a_patients_rows():
    frame = complete(followed_patients(200), visits=2)
    frame["days"] *= np.random.default_rng(0).uniform(0.8, 1, len(frame))
    frame.loc[frame["days"].idxmin(), "status"] = 1  # statsmodels fails on a row that is censored before any event
    fit = sm.PHReg(frame["days"], frame[COLUMNS], frame["status"]).fit(groups=pd.factorize(frame["patient"])[0])
    equation = equation_of(frame, target="status", follow_up="days", group="patient")
    assert_agrees(equation, fit.params, fit.conf_int(), tolerance=0.01)  # theirs has no small-sample correction


def test_a_term_that_separates_or_repeats_has_no_interval_and_the_others_keep_theirs():
    frame = patients(400)
    frame["shock"] = ((frame["outcome"] == "yes") & (frame.index % 8 == 0)).astype(int)
    frame["sum"] = frame["age"] + frame["noise"]
    equation = equation_of(frame, keep="shock")

    undecided = {term.column for term, margin in zip(equation.terms, equation.margins, strict=True) if np.isnan(margin)}
    assert undecided == {"shock", "sum", "age", "noise"}
    assert equation.is_penalised and np.abs(equation.effects).max() < 8


def test_more_terms_than_events_get_a_penalty_and_no_intervals():
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 30))).add_prefix("x")
    equation = equation_of(patients(60).join(noise))
    assert equation.is_penalised and np.isnan(equation.margins).all()


def test_yes_is_set_against_no_even_where_it_is_commoner():
    frame = patients(200)
    frame["treated"] = np.where(frame.index % 5, "Yes", "No")
    frame["smoker"] = np.sign(frame.index % 3)
    assert [term.contrast for term in equation_of(frame).terms if term.column in ("smoker", "treated")] == [
        "yes (1) against no (0)",
        "Yes against No",
    ]


def test_a_cohort_with_no_level_to_publish_gets_an_intercept_alone():
    frame = pd.DataFrame({"ward": np.resize(list("abcdefg"), 42), "outcome": np.resize(["no", "no", "yes"], 42)})
    equation = equation_of(frame)
    assert not equation.terms and equation.constants["intercept"] == pytest.approx([np.log(1 / 2)], abs=1e-3)

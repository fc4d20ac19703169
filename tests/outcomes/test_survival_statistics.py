"""The statistics of censored times, against scikit-survival and against their definitions."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sksurv import metrics as reference
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.nonparametric import cumulative_incidence_competing_risks, kaplan_meier_estimator
from sksurv.util import Surv

from stackstudy.outcomes.class_metrics import weighted_auc
from stackstudy.outcomes.survival import metrics
from stackstudy.outcomes.survival.cox import PartialLikelihood, fit_cox
from stackstudy.outcomes.survival.curves import LifeTable

SEEDS = st.integers(0, 10_000)


def followed(seed, rows=150, events=1, tied=False):
    rng = np.random.default_rng(seed)
    columns = rng.normal(size=(rows, 3))
    latent = rng.exponential(size=(rows, events + 1))
    latent[:, 0] *= 2
    latent[:, 1] /= np.exp(columns @ [0.8, -0.4, 0])
    times = latent.min(axis=1)
    return columns, np.ceil(times * 4) if tied else times, latent.argmin(axis=1)


@given(seed=SEEDS, digits=st.sampled_from([1, 7]))
def test_scores_equal_scikit_survivals_on_untied_times(seed, digits):
    columns, times, statuses = followed(seed)
    table, outcomes = LifeTable(times, statuses), Surv.from_arrays(statuses > 0, times)
    horizons = np.quantile(times, [0.21, 0.47, 0.83])
    risks = (1 - np.exp(-np.outer(np.exp(columns[:, 0]), horizons))).round(digits)
    views = [((times <= at) & (statuses > 0), risks[:, index], table.weights(at)) for index, at in enumerate(horizons)]

    briers = [metrics.brier(*view) for view in views]
    assert_allclose(briers, reference.brier_score(outcomes, outcomes, 1 - risks, horizons)[1], atol=1e-9)
    assert metrics.integrated(briers, horizons) == pytest.approx(
        reference.integrated_brier_score(outcomes, outcomes, 1 - risks, horizons), abs=1e-9
    )
    areas = reference.cumulative_dynamic_auc(outcomes, outcomes, risks, horizons)[0]
    assert_allclose([weighted_auc(*view) for view in views], areas, atol=1e-9)
    assert metrics.concordance(times, statuses, *views[-1][:2], table.leaving_weights) == pytest.approx(
        reference.concordance_index_ipcw(outcomes, outcomes, risks[:, -1], tau=horizons[-1])[0], abs=1e-9
    )


@given(seed=SEEDS)
def test_concordance_with_ties_and_competing_events_equals_a_count_of_all_pairs(seed):
    columns, times, statuses = followed(seed, 60, events=2, tied=True)
    risk, weights = columns[:, 0].round(1), LifeTable(times, statuses).leaving_weights
    is_case = (statuses == 1) & (times <= 3)
    outlives = (times > times[:, None]) | ((times == times[:, None]) & (statuses != 1))
    pairs = np.where(outlives, weights[:, None] ** 2, np.outer(weights, weights) * (statuses == 2))[is_case]
    wins = (np.sign(risk[:, None] - risk)[is_case] + 1) / 2

    assert metrics.concordance(times, statuses, is_case, risk, weights) == pytest.approx(
        np.average(wins, weights=pairs)
    )


@given(seed=SEEDS, tied=st.booleans(), horizon=st.sampled_from([1, 2, 2.5]))
def test_the_weighted_share_of_cases_is_the_cumulative_incidence(seed, tied, horizon):
    _, times, statuses = followed(seed, events=2, tied=tied)
    table, horizon = LifeTable(times, statuses), horizon if tied else horizon / 4
    weights = table.weights(horizon)

    assert weights.mean() == pytest.approx(1)
    assert np.mean(weights * (statuses == 1) * (times <= horizon)) == pytest.approx(table.incidence(1, horizon))


def test_a_lone_event_has_kaplan_meiers_curve_and_greenwoods_variance():
    _, times, statuses = followed(1, tied=True)
    table = LifeTable(times, statuses)
    at, survival = (part[:6] for part in kaplan_meier_estimator(statuses > 0, times))
    at_risk, events = (times >= at[:, None]).sum(axis=1), (times == at[:, None]) @ statuses

    assert_allclose(table.survival(at), survival)
    assert_allclose(table.incidence(1, at), 1 - survival)
    assert_allclose(table.at_risk(at), at_risk)
    assert_allclose(table.incidence_variance(1, at), survival**2 * np.cumsum(events / (at_risk * (at_risk - events))))


def test_cumulative_incidence_on_mgus2_is_aalen_johansens(tables):
    frame = pd.read_csv(tables / "survival" / "mgus2.csv")
    times, statuses = frame["time"].to_numpy(float), frame["status"].map({"censored": 0, "progression": 1, "death": 2})
    at, incidences = cumulative_incidence_competing_risks(statuses.to_numpy(), times)
    table = LifeTable(times, statuses.to_numpy())

    assert_allclose([table.incidence(1, at), table.incidence(2, at)], incidences[1:], atol=1e-9)


def test_the_variance_of_a_competing_risk_is_that_seen_over_many_cohorts():
    tables = [LifeTable(*followed(seed, 200, events=2)[1:]) for seed in range(600)]
    stated = np.mean([table.incidence_variance(1, 0.6) for table in tables])

    assert stated == pytest.approx(np.var([table.incidence(1, 0.6) for table in tables]), rel=0.15)


@pytest.mark.parametrize("tied", [False, True])
def test_cox_regression_equals_scikit_survivals(tied):
    columns, times, statuses = followed(2, tied=tied)
    fit = fit_cox(columns, times, statuses > 0, ridge=1)
    other = CoxPHSurvivalAnalysis(alpha=1, ties="efron").fit(columns, Surv.from_arrays(statuses > 0, times))

    assert_allclose(fit, other.coef_, atol=1e-6)
    if not tied:
        baseline = PartialLikelihood(columns, times, statuses > 0).cumulative_hazard(fit, np.sort(times))
        assert_allclose(baseline, other.cum_baseline_hazard_.y, rtol=1e-5)


def test_the_information_is_the_slope_of_the_gradient():
    columns, times, statuses = followed(3, tied=True)
    likelihood, at = PartialLikelihood(columns, times, statuses > 0), np.array([0.5, -0.2, 0.1])
    slopes = [(likelihood.loss(at + step)[1] - likelihood.loss(at - step)[1]) / 2e-5 for step in 1e-5 * np.eye(3)]

    assert_allclose(likelihood.information(at), slopes, rtol=1e-5)


def test_cox_regression_stays_finite_without_events_and_on_a_column_that_orders_them_all():
    times = np.arange(1.0, 201)

    assert fit_cox(times[:, None], times, times < 0, ridge=1) == [0]
    assert -1e3 < fit_cox(times[:, None] / 50, times, times > 0, ridge=0.01)[0] < -10

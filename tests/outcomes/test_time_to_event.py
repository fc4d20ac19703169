"""Reading, cutting and predicting times to an event, in process."""

import numpy as np
import pandas as pd
import pytest
from cohorts import followed_patients
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.util import Surv

from stackstudy.data.preparation import make_cohort
from stackstudy.data.reading import read_table
from stackstudy.errors import InputError
from stackstudy.evaluation.calibration import calibration, risk_groups
from stackstudy.evaluation.incidence import incidence_curve
from stackstudy.evaluation.thresholds import net_benefit
from stackstudy.outcomes.split import Split
from stackstudy.outcomes.survival.cox import DriftingLikelihood, PartialLikelihood, fit_cox
from stackstudy.outcomes.survival.curves import LifeTable
from stackstudy.outcomes.survival.expansion import expand_split
from stackstudy.outcomes.survival.intervals import cut_follow_up, edges
from stackstudy.outcomes.survival.statuses import find_statuses
from stackstudy.preprocessing.cache import FoldCache
from stackstudy.serving import predictors
from stackstudy.serving.stored import unpack
from stackstudy.serving.timeline import as_predictions
from stackstudy.settings import Settings
from stackstudy.trials.training import Trainer, export

SEEDS = st.integers(0, 10_000)


def cohort_of(frame, **options):
    settings = Settings.from_options({"target": "status", "follow_up": "days"} | options)
    return make_cohort(read_table(frame, settings.reading), settings.columns, settings.validation)


def fitted_risks(cohort, family, params, times):
    folds, fits = Trainer(family).train(FoldCache(cohort, 0), [params], whole=True)
    predictions = predictors.load(unpack(export(folds, next(fits))))(cohort.train.features)
    return cohort.outcome.risks(predictions, np.array(times))


@pytest.mark.parametrize(
    ("name", "labels", "options", "expected"),
    [
        ("status", [1, 1, 1, 0], {}, ("0", ("1",), "1")),
        ("status", ["Dead", "Dead", "Alive"], {}, ("Alive", ("Dead",), "Dead")),
        ("status", ["0:LIVING", "1:DECEASED"], {}, ("0:LIVING", ("1:DECEASED",), "1:DECEASED")),
        ("status", ["relapse", "remission"], {}, ("remission", ("relapse",), "relapse")),
        ("status", [1, 1], {}, ("0", ("1",), "1")),
        ("status", [1, 2], {"positive": "2"}, ("1", ("2",), "2")),
        ("cnsr", [0, 1], {"censored": "1"}, ("1", ("0",), "0")),
        ("status", [0, 1, 2], {"censored": "0"}, ("0", ("1", "2"), None)),
        ("status", [1, 2], {"censored": "0", "positive": "2"}, ("0", ("1", "2"), "2")),
    ],
)
def test_the_event_is_what_the_labels_say_however_common_it_is(name, labels, options, expected):
    assert find_statuses(pd.Series(labels, name=name), options.get("positive"), options.get("censored")) == expected


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"status": lambda f: f.index % 3}, {}, "--censored '0'"),
        ({"status": lambda f: f.index}, {}, "--target is the status"),
        ({"status": 0}, {}, "No patient had an event"),
        ({"status": lambda f: 1 * (f.index < 9)}, {}, "9 events, too few"),
        ({"status": lambda f: f["status"].mask(f.index < 3, 2)}, {"censored": 0}, "'2' of 'status' has 3 rows"),
        ({"days": lambda f: f["days"].mask(f.index == 4, -1)}, {}, "negative in 1 row, first in row 5"),
        ({"days": lambda f: f["days"].astype(str).mask(f.index == 4, "lost")}, {}, "'lost' in 1 row"),
        ({"days": pd.Timestamp("2020-01-01")}, {}, "holds dates"),
        ({"days": 30}, {}, "the same for every patient"),
        ({}, {"horizon": "365,99999"}, "99999 is beyond the follow-up"),
        ({}, {"horizon": "0.00001"}, "No patient had an event by --horizon 0.00001"),
        ({}, {"horizon": "5y"}, "--horizon cannot be '5y'"),
        ({}, {"horizon": "0"}, "above 0"),
        ({}, {"follow_up": "status"}, "both name"),
        ({}, {"positive": 1, "censored": 1}, "both name"),
        ({}, {"censored": "lost"}, "has no status 'lost'"),
        ({}, {"follow_up": None, "horizon": 365}, "--horizon needs --follow-up"),
        ({}, {"follow_up": None, "censored": 0}, "--censored needs --follow-up"),
        ({}, {"outcome": "number"}, "--outcome number"),
    ],
)
def test_bad_input_is_refused_with_its_remedy(change, options, message):
    with pytest.raises(InputError, match=message):
        cohort_of(followed_patients(80).assign(**change), **options)


@pytest.mark.parametrize(
    ("name", "shift", "is_asked"), [("status", 0, False), ("status", 1, True), ("censored", 0, True)]
)
def test_codes_that_could_go_either_way_raise_a_doubt(name, shift, is_asked):
    frame = followed_patients(80)
    frame[name] = frame.pop("status") + shift

    assert bool(cohort_of(frame, target=name).findings.doubts) == is_asked
    assert not cohort_of(frame, target=name, positive=1).findings.doubts


def test_zeros_blanks_and_ties_are_counted():
    frame = followed_patients(200)
    frame["days"] = np.ceil(frame["days"] / 365).mask(frame.index < 4, 0).mask(frame.index >= 197)
    cohort = cohort_of(frame, horizon=2)
    notes = " ".join(cohort.findings.notes)

    assert len(cohort.train) == 197
    assert "3 rows with a blank" in notes and "zero in 4 rows" in notes and "heavily tied" in notes
    assert "days" not in cohort.schema.feature_names


@pytest.mark.parametrize("censored", [0, 1])
def test_a_cohort_needs_no_censored_patients(censored):
    frame = followed_patients(60)
    cohort = cohort_of(frame.assign(status=1 * (frame.index >= censored)), holdout=0.3)

    assert not any("smallest class" in text for text in cohort.findings.warnings)
    assert np.isfinite(fitted_risks(cohort, "logistic", {}, cohort.outcome.horizon_times)).all()


@given(seed=SEEDS, events=st.integers(1, 3), scale=st.sampled_from([1e-3, 1, 1e4]), digits=st.sampled_from([0, 1, 9]))
def test_risks_never_fall_and_competing_ones_add_up_to_at_most_one(seed, events, scale, digits):
    rng = np.random.default_rng(seed)
    times, statuses = scale * rng.exponential(size=80).round(digits), rng.integers(events + 1, size=80)
    timeline = cut_follow_up(times, statuses, 8)
    hazards = rng.dirichlet([0.2] * (events + 1), size=(30, timeline.intervals))
    hazards[:5] = np.eye(events + 1)[hazards[:5].argmax(axis=2)]
    risks = timeline.risks(hazards, np.linspace(0, timeline.end, 200))

    assert 0 < timeline.end <= times.max()
    assert (np.diff(edges(timeline)) > 0).all()
    assert (risks[:, 0] == 0).all() and (np.diff(risks, axis=1) >= 0).all() and (risks.sum(axis=2) <= 1).all()


@given(seed=SEEDS)
def test_no_patients_own_time_is_kept(seed):
    frame = followed_patients(120, seed)
    times, statuses = frame["days"].to_numpy(), frame["status"].to_numpy()
    curve = incidence_curve(times, statuses, np.arange(120), 1, 1500)

    assert not np.isin([*cut_follow_up(times, statuses, 8).times, *curve.times], times).any()
    assert np.diff(np.searchsorted(np.sort(times[statuses == 1]), curve.times, side="right")).min() >= 5


@given(seed=SEEDS)
def test_a_time_in_whole_days_is_kept_only_where_other_patients_are_close_to_it(seed):
    frame = followed_patients(120, seed)
    times = np.ceil(frame["days"].to_numpy() / 3)
    for mark in cut_follow_up(times, frame["status"].to_numpy(), 8).times:
        assert mark % 10 == 0 or np.count_nonzero(np.abs(times - mark) < 10) >= min(
            5, np.count_nonzero(times <= mark) + 2
        )


@pytest.mark.parametrize("family", ["logistic", "cox"])
@pytest.mark.parametrize("step", [1e-6, 365])
def test_with_nothing_to_learn_from_risks_are_aalen_johansens(family, step):
    frame = followed_patients(4000, events=2)
    frame = frame[["status"]].assign(days=np.ceil(frame["days"] / step) * step, coin=frame.index % 2)
    cohort, at = cohort_of(frame, censored=0), [365, 730, 1460]
    table = LifeTable(*cohort.train.targets.T)

    risks = fitted_risks(cohort, family, {}, at).mean(axis=0)
    assert_allclose(risks.T, [table.incidence(event, at) for event in (1, 2)], atol=0.015)


def test_the_baselines_risks_are_those_of_scikit_survivals_cox_model():
    frame = followed_patients(600)[["age", "marker", "days", "status"]]
    cohort, columns = cohort_of(frame), frame[["age", "marker"]]
    columns = (columns - columns.mean()) / columns.std(ddof=0)
    other = CoxPHSurvivalAnalysis(alpha=1).fit(columns, Surv.from_arrays(frame["status"] == 1, frame["days"]))
    at = np.array(cohort.outcome.timeline.times[5:25])

    risks = fitted_risks(cohort, "cox", cohort.outcome.baseline.params, at)[:, :, 0]
    assert_allclose(risks, [1 - curve(at) for curve in other.predict_survival_function(columns)], atol=0.01)


def test_drifting_hazard_ratios_follow_an_effect_that_fades():
    rng = np.random.default_rng(0)
    ill = np.arange(3000) % 2
    early = rng.exponential(np.where(ill, 0.5, 3))
    frame = pd.DataFrame({"ill": ill, "days": np.where(early < 1, early, 1 + rng.exponential(2, 3000)), "status": 1})
    cohort, observed = cohort_of(frame), np.mean(early[ill == 0] < 1)

    plain, drifting = (fitted_risks(cohort, "cox", {"drift": drift}, [1])[0, 0, 0] for drift in (0, 0.3))
    assert abs(drifting - observed) < abs(plain - observed) / 2


def test_the_information_of_drifting_ratios_is_the_slope_of_their_gradient():
    rng = np.random.default_rng(0)
    columns, times = rng.normal(size=(60, 2)), rng.random(60)
    stretches = [PartialLikelihood(columns[times > t], times[times > t], times[times > t] < t + 0.4) for t in (0, 0.4)]
    likelihood, at = DriftingLikelihood(stretches, np.array([-1, 0.5]), np.array([0.3, -1])), rng.normal(size=5) / 3
    slopes = [(likelihood.loss(at + step)[1] - likelihood.loss(at - step)[1]) / 2e-5 for step in 1e-5 * np.eye(5)]

    assert_allclose(likelihood.information(at), slopes, atol=1e-6)


def test_a_wide_cox_fit_reaches_the_same_minimum():
    rng = np.random.default_rng(0)
    columns, times = rng.normal(size=(50, 500)), rng.random(50)
    ratios = fit_cox(columns, times, times < 0.7, ridge=20)

    assert np.abs(PartialLikelihood(columns, times, times < 0.7).loss(ratios)[1] + 20 * ratios).max() < 0.01


def test_a_fold_learns_nothing_from_its_validation_rows_and_watches_only_those_at_risk():
    cohort = cohort_of(followed_patients(200))
    features, targets = cohort.train.features, cohort.train.targets
    other = cut_follow_up(
        targets[:, 0] * np.repeat([1, 0.1], [150, 50]), targets[:, 1], cohort.outcome.timeline.intervals
    )
    split = Split(features[:150], targets[:150], features[150:], targets[150:], cohort.schema.levels)
    one, two = expand_split(split, cohort.outcome.timeline), expand_split(split, other)

    assert np.array_equal(one.train, two.train) and np.array_equal(one.train_targets, two.train_targets)
    row, interval = np.divmod(one.watched, len(one.clock))
    starts = np.append(0, edges(cut_follow_up(*targets[:150].T, len(one.clock))))
    assert (targets[150:, 0][row] > starts[interval]).all() and len(one.watched) < len(one.valid)


def test_true_risks_look_calibrated_and_useful_under_heavy_censoring():
    rng = np.random.default_rng(0)
    rates = np.exp(rng.normal(size=8000))
    event_times, lost = rng.exponential(1 / rates), rng.exponential(size=8000)
    frame = pd.DataFrame({"x": rates, "days": np.minimum(event_times, lost), "status": 1 * (event_times < lost)})
    cohort = cohort_of(frame, horizon=1)
    lengths = np.diff(edges(cohort.outcome.timeline), prepend=0)
    (event,) = cohort.outcome.events(cohort.train.targets, as_predictions(np.outer(rates, lengths)[:, :, None]))
    fit, called = calibration(event, np.arange(8000)), event.risk >= 0.5

    assert fit.slope.low < 1 < fit.slope.high and fit.intercept.low < 0 < fit.intercept.high
    assert max(abs(one.predicted - one.observed.value) for one in risk_groups(event, np.arange(8000))) < 0.05
    assert net_benefit(event, np.array([0.5])) == pytest.approx(np.mean(called * np.sign(1 - event_times)), abs=0.02)

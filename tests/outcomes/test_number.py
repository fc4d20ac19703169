"""A number as an outcome: reading it, scoring, the blend, the log scale and the intervals."""

import json
from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest
from cohorts import cohort_of, costs, patients
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import mean_absolute_error, r2_score, root_mean_squared_error

from stackstudy.ensemble.averaging import fold_variance
from stackstudy.errors import InputError
from stackstudy.evaluation import agreement
from stackstudy.outcomes.metrics import by_metric
from stackstudy.outcomes.number import Number
from stackstudy.outcomes.number_values import MIN_BAND_ROWS, bands
from stackstudy.outcomes.sample_size import minimum_patients_for_number
from stackstudy.preprocessing.cache import FoldCache
from stackstudy.serving import predictors
from stackstudy.serving.stored import unpack
from stackstudy.trials.records import Proposal
from stackstudy.trials.training import Trainer, TrialBatch, fit_again, run_trials

WHOLE = np.arange(200) % 40


def cohort_with(values, **options):
    return cohort_of(patients(len(values), mixed=False).assign(outcome=values), **options)


def number_for(values):
    return Number("outcome").fitted(values)


@pytest.mark.parametrize(
    ("values", "options", "kind"),
    [
        (WHOLE, {}, "number"),
        (WHOLE % 12 / 2, {}, "number"),
        (WHOLE % 20, {}, "classes"),
        (WHOLE % 8 / 2, {}, "classes"),
        (WHOLE % 5, {"outcome": "number"}, "number"),
        (WHOLE, {"outcome": "classes"}, "classes"),
    ],
)
def test_many_values_make_a_number_unless_the_option_says_otherwise(values, options, kind):
    assert cohort_with(values, **options).outcome.kind == kind


@pytest.mark.parametrize("spelled", ["{:.2f}", "${:,.2f}", "{:.2f} days"])
def test_values_are_read_as_people_write_them_and_blanks_are_left_out(spelled):
    values = 37.25 * WHOLE
    cohort = cohort_with(["", "n/a", *map(spelled.format, values[2:])])
    assert_array_equal(cohort.train.targets, values[2:])


@pytest.mark.parametrize(
    ("values", "options", "message"),
    [
        (["many", *map(str, WHOLE)], {}, "other text in 1 row, such as 'many'"),
        ([np.inf, *WHOLE], {}, "infinite"),
        (["no", "yes"] * 50, {"outcome": "number"}, "--outcome classes"),
        ([3.5] * 50, {"outcome": "number"}, "the same in every row"),
        (WHOLE[:30], {"folds": 20}, "Pass --folds 15"),
        (WHOLE, {"positive": "1"}, "--positive is for two classes"),
    ],
)
def test_refusals(values, options, message):
    with pytest.raises(InputError, match=message):
        cohort_with(values, **options)


def test_a_code_far_from_all_values_is_a_gap_and_is_named():
    cohort = cohort_with([-999] * 4 + [*WHOLE[4:]])
    assert_array_equal(cohort.train.targets, WHOLE[4:])
    assert "'-999' counts as blank" in " ".join(cohort.findings.notes)


def test_a_few_patients_with_many_visits_still_fill_the_folds():
    visits = costs(300).assign(who=np.arange(300) % 6, outcome=np.arange(300) % 6 * 100 + np.arange(300) / 100)
    cohort = cohort_of(visits, group="who")
    assert set(cohort.folds[0]) == set(range(5))


@given(st.lists(st.sampled_from([0.0, 0.0, 0.0, 1.0, np.nan]) | st.floats(-9, 9), min_size=1, max_size=300))
def test_bands_follow_the_values_and_none_is_tiny(values):
    values = np.array(values)
    found, is_known = bands(values), ~np.isnan(values)
    assert_array_equal(found < 0, ~is_known)
    in_order = found[is_known][np.argsort(values[is_known])]
    assert (np.diff(in_order) >= 0).all()
    assert not np.diff(in_order)[np.diff(np.sort(values[is_known])) == 0].any()
    assert found.max() < 1 or np.bincount(in_order).min() >= MIN_BAND_ROWS


def test_scores_equal_scikit_learns_and_coverage_counts_the_ends():
    observed, predicted = np.random.default_rng(0).normal(50, 5, (2, 100))
    low = np.where(np.arange(100) < 7, observed + 1, observed)
    assert number_for(observed).score(observed, np.column_stack([predicted, low, observed + 2])) == pytest.approx(
        {
            "rmse": root_mean_squared_error(observed, predicted),
            "mae": mean_absolute_error(observed, predicted),
            "r2": r2_score(observed, predicted),
            "coverage": 0.93,
        }
    )


@pytest.mark.parametrize(("unit", "offset"), [(1, 0), (1e-7, 0), (1e6, 1e12)])
def test_the_blend_finds_the_best_mixture_in_any_unit(unit, offset):
    first, second, noise, error = np.random.default_rng(0).normal(size=(4, 5000))
    observed = offset + unit * (0.7 * first + 0.3 * second + 2 + 0.2 * error)
    outcome, members = number_for(observed), offset + unit * np.array([first + 2, second, noise, -first])[..., None]
    weights, intercepts, worth = outcome.fit_blend(members, observed, np.ones(5000), 5.0, None, np.array(list("abcd")))
    assert_allclose(weights, [0.7, 0.3, 0, 0], atol=0.02)
    assert worth[0] > worth[1] > 100 * worth[2]
    assert outcome.blend(members, weights, intercepts).mean() == pytest.approx(observed.mean(), abs=1e-3 * unit)


def linear_trial(cohort, **params):
    batch = TrialBatch(Trainer("logistic"), [Proposal("logistic", 0, params, True)])
    return run_trials(FoldCache(cohort, 0), batch)[0]


def test_a_skewed_cost_is_predicted_better_from_the_log_scale_and_without_its_bias():
    cohort = cohort_of(costs(3000))
    on_log, plain = linear_trial(cohort, outcome_scale="log"), linear_trial(cohort)
    assert cohort.outcome.searched == {"outcome_scale": ["log", "linear"]}
    assert on_log.trial.scores["rmse"] < 0.95 * plain.trial.scores["rmse"]
    assert on_log.trial.settled["smearing"] > 1.1
    assert plain.risks.min() == 0

    whole = predictors.load(unpack(fit_again(FoldCache(cohort, 0), Trainer("logistic"), on_log.trial, True)))
    assert whole(cohort.train.features).mean() == pytest.approx(cohort.train.targets.mean(), rel=0.02)
    assert whole(cohort.train.features * [1e6, 1, 1, 1]).max() == cohort.outcome.limits[1]


@pytest.mark.parametrize("change", [np.log, lambda cost: cost - 500, lambda cost: cost + 1e6])
def test_the_log_scale_is_not_tried_where_it_cannot_help(change):
    assert number_for(change(costs(500)["outcome"].to_numpy())).searched == {}


def test_the_variance_among_folds_is_what_averaging_them_gains_on_new_rows():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(20_400, 30))).add_prefix("x").assign(outcome=rng.normal(size=20_400))
    cohort = cohort_of(frame[:400])
    content, features = linear_trial(cohort).model, cohort.schema.encode(frame[400:])
    parts = [predictors.load(part) for part in unpack(content).parts]
    by_fold = np.array([model(scale(features))[:, 0] for scale, model in zip(parts[::2], parts[1::2], strict=True)])
    errors = by_fold - frame["outcome"][400:].to_numpy()
    gain = np.square(errors).mean() - np.square(errors.mean(axis=0)).mean()
    assert 0.6 * gain < fold_variance(FoldCache(cohort, 0), [(1.0, content)]) < gain


def test_draws_on_a_third_of_skewed_rows_are_centred_on_the_whole_cohort_s_figures():
    rng = np.random.default_rng(0)
    predicted = np.exp(rng.normal(size=(200, 1)))
    observed = predicted[:, 0] * rng.lognormal(-0.3, 0.8, 200)
    outcome, thirds = number_for(observed), (rng.permutation(200)[:70] for _ in range(3000))
    draws, whole = (
        by_metric([outcome.score(observed[one], predicted[one]) for one in thirds]),
        outcome.score(observed, predicted),
    )
    centred = outcome.centred(draws, observed, 0)
    assert draws["r2"].mean() < whole["r2"] - 0.02
    assert centred["r2"].mean() == pytest.approx(whole["r2"], abs=0.015)
    assert centred["rmse"].mean() == pytest.approx(whole["rmse"], rel=0.01)


def made_up_errors(rng, rows, spread):
    columns = rng.normal(size=(rows, 6))
    predicted = np.exp(3 + 0.6 * columns[:, 0])
    return predicted[:, None], predicted + spread(predicted, columns) * (rng.gamma(4, 0.5, rows) - 2), columns


SPREADS = {
    "constant": lambda predicted, columns: 2.0,
    "with the prediction": lambda predicted, columns: predicted / 2,
    "with a column": lambda predicted, columns: np.exp(0.7 * columns[:, 3]),
}


@pytest.mark.parametrize("name", SPREADS)
def test_intervals_cover_95_percent_of_patients_with_small_and_with_large_errors(name):
    rng = np.random.default_rng(1)
    predicted, observed, columns = made_up_errors(rng, 4000, SPREADS[name])
    interval = number_for(observed).fit_interval(observed, predicted, columns, 4000)
    assert len(json.dumps(asdict(interval))) < 600

    predicted, observed, columns = made_up_errors(rng, 40_000, SPREADS[name])
    _, low, high = interval.around(predicted, columns).T
    for column in (0, 3):
        by_quarter = pd.Series((low <= observed) & (observed <= high)).groupby(pd.qcut(columns[:, column], 4)).mean()
        assert_allclose(by_quarter, 0.95, atol=0.02)
    assert np.mean(observed < low) == pytest.approx(0.025, abs=0.01)


def test_where_zeros_are_common_the_interval_starts_at_zero_and_still_holds_95_percent():
    rng = np.random.default_rng(0)
    columns = rng.normal(size=(22_000, 3))
    predicted = np.exp(6 + 0.7 * columns[:, :1])
    observed = predicted[:, 0] * rng.lognormal(0.2, 1, 22_000) * (rng.random(22_000) < 0.5)
    interval = number_for(observed[:2000]).fit_interval(observed[:2000], predicted[:2000], columns[:2000], 2000)
    _, low, high = interval.around(predicted, columns).T
    assert not low.any()
    assert_allclose(pd.Series(observed <= high).groupby(pd.qcut(high, 4)).mean(), 0.95, atol=0.02)


@pytest.mark.parametrize("rows", [15, 60, 200])
def test_intervals_from_few_patients_still_cover_on_average(rows):
    rng, shares = np.random.default_rng(rows), []
    for _ in range(100):
        predicted, observed, columns = made_up_errors(
            rng, rows + 300, SPREADS["with a column" if rows > 50 else "constant"]
        )
        outcome = number_for(observed[:rows])
        interval = outcome.fit_interval(observed[:rows], predicted[:rows], columns[:rows], rows)
        shares.append(outcome.score(observed[rows:], interval.around(predicted, columns)[rows:])["coverage"])
    assert 0.925 < np.mean(shares) < 0.975


@pytest.mark.parametrize("is_exact", [False, True])
def test_constant_or_exact_predictions_get_an_interval_that_holds_them(is_exact):
    observed, columns = np.arange(100.0), np.zeros((100, 2))
    predicted = (observed if is_exact else np.full(100, 49.5))[:, None]
    answers = number_for(observed).fit_interval(observed, predicted, columns, 100).around(predicted, columns)
    assert (answers[:, 1] <= answers[:, 0]).all() and (answers[:, 0] <= answers[:, 2]).all()
    assert number_for(observed).score(observed, answers)["coverage"] >= 0.95


def test_copying_each_patient_s_row_does_not_narrow_the_interval_of_a_slope_or_a_mean():
    predicted, error = np.random.default_rng(0).normal(size=(2, 80))
    observed, everyone = 0.8 * predicted + error, np.arange(80)
    slope = agreement.slope(observed, predicted, everyone)
    copied = [np.tile(one, 5) for one in (observed, predicted, everyone)]
    assert slope.value == pytest.approx(np.polyfit(predicted, observed, 1)[0])
    assert asdict(agreement.slope(*copied)) == pytest.approx(asdict(slope))
    mean = agreement.mean_of(copied[0], copied[2])
    assert mean.high - mean.value == pytest.approx(1.9905 * observed.std(ddof=1) / np.sqrt(80), rel=1e-3)


def test_the_sample_size_is_the_most_that_any_criterion_asks():
    assert minimum_patients_for_number(5, r2=0.7) == 234 + 5
    assert minimum_patients_for_number(25, r2=0.2) == 918

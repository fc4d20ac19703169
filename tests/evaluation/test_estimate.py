import numpy as np
import pytest
from cohorts import classes_of
from scipy.stats import norm, ttest_rel

from stackstudy.data.cohort import Rows
from stackstudy.evaluation.estimate import (
    Estimate,
    Interval,
    PairedLoss,
    estimate_corrected,
    estimate_untouched,
    resample,
)
from stackstudy.evaluation.verdict import verdict
from stackstudy.outcomes.class_metrics import auc, newcombe


def estimate(labels, risk, groups, baseline=None):
    rows = Rows(np.empty((len(labels), 0)), labels, groups, np.arange(len(labels)))
    return estimate_untouched("holdout", rows, np.column_stack([1 - risk, risk]), baseline, classes_of(), seed=0)


def scored_patients(rows):
    rng = np.random.default_rng(0)
    risk = rng.uniform(0.05, 0.95, rows)
    return (rng.random(rows) < risk).astype(int), risk


def width(interval):
    return interval.high - interval.low


def test_a_patients_rows_are_drawn_together():
    groups = np.repeat([7, 3, 9, 4], 3)
    for counts in resample(groups, 0, range(5)):
        assert (counts.reshape(4, 3) == counts[::3, None]).all()
        assert counts.sum() == 12


def test_repeating_each_patients_row_does_not_narrow_the_interval():
    labels, risk = scored_patients(100)
    once = estimate(labels, risk, np.arange(100))
    repeated = estimate(labels.repeat(5), risk.repeat(5), np.arange(100).repeat(5))
    assert width(repeated.metrics["roc_auc"]) == pytest.approx(width(once.metrics["roc_auc"]))


def test_the_interval_of_a_mean_is_the_textbook_one():
    labels, risk = scored_patients(400)
    losses = -np.log(np.where(labels == 1, risk, 1 - risk))
    found = estimate(labels, risk, np.arange(400)).metrics["log_loss"]
    assert found.value == pytest.approx(losses.mean())
    assert width(found) == pytest.approx(2 * 1.96 * losses.std() / 20, rel=0.12)


def test_six_events_all_found_do_not_claim_perfect_sensitivity():
    labels = np.array([1] * 6 + [0] * 94)
    found = estimate(labels, 0.1 + 0.8 * labels, np.arange(100)).metrics["sensitivity"]
    assert (found.value, found.low) == pytest.approx((1, 0.6097), abs=1e-4)  # Wilson's bound for 6 of 6


def test_visits_do_not_count_as_patients_in_wilsons_interval():
    labels = np.repeat([1] * 6 + [0] * 20, 10)
    found = estimate(labels, 0.1 + 0.8 * labels, np.arange(260) // 10).metrics["sensitivity"]
    assert found.low == pytest.approx(0.6097, abs=1e-4)


def test_two_events_that_rank_top_do_not_claim_a_perfect_auc():
    labels = np.array([1] * 2 + [0] * 58)
    found = estimate(labels, 0.1 + 0.8 * labels, np.arange(60)).metrics["roc_auc"]
    assert found.value == found.high == 1
    assert 0.55 < found.low < 0.7


def test_newcombes_interval_covers_a_known_auc_with_four_events():
    rng = np.random.default_rng(0)
    is_event, true = np.arange(44) < 4, norm.cdf(1.8 / np.sqrt(2))
    bounds = np.array([newcombe(auc(is_event, rng.normal(1.8 * is_event)), 4, 40) for _ in range(500)])
    assert 0.93 < ((bounds[:, 0] <= true) & (true <= bounds[:, 1])).mean() < 0.995


def test_draws_without_events_do_not_count_as_perfect_balanced_accuracy():
    labels = np.array([1] * 2 + [0] * 58)
    assert estimate(labels, np.full(60, 0.1), np.arange(60)).metrics["balanced_accuracy"] == Interval(0.5, 0.5, 0.5)


def test_the_comparison_with_logistic_regression_is_paired():
    labels, risk = scored_patients(300)
    same = np.column_stack([1 - risk, risk])
    assert estimate(labels, risk, np.arange(300), same).against_baseline["log_loss"] == Interval(0, 0, 0)


@pytest.mark.parametrize(
    ("low", "high", "words"), [(-0.2, -0.1, "It beats"), (-0.1, 0.1, "not shown to beat"), (0.1, 0.2, "does worse")]
)
def test_the_verdict_says_whether_the_ensemble_is_worth_having(low, high, words):
    gain = {"log_loss": Interval((low + high) / 2, low, high)}
    text = verdict(
        Estimate("holdout", 80, {"roc_auc": Interval(0.8, 0.7, 0.9)}, gain, times_scored=3), classes_of(), "days"
    )
    assert words in text
    assert "on held-out rows, 80 rows, scored 3 times" in text
    assert "censoring was ignored" in text


@pytest.mark.parametrize(
    "drawn_auc, unseen_auc, share",
    [(0.9, 0.86, 0.1), (0.6, 0.55, 0.5), (0.6, 0.5, 1), (0.6, 0.4, 1), (0.7, 0.72, 0), (0.48, 0.4, 0)],
)
def test_the_correction_takes_off_half_of_each_gap_times_the_share_of_skill_that_did_not_last(
    drawn_auc, unseen_auc, share
):
    rows, wobble = (
        Rows(np.empty((200, 0)), np.arange(200) % 2, np.arange(200), np.arange(200)),
        np.linspace(-0.05, 0.05, 239),
    )
    unseen = {"roc_auc": unseen_auc + wobble, "log_loss": 0.6 + wobble, "gain_log_loss": -0.02 + wobble}
    drawn = {"roc_auc": drawn_auc - wobble, "log_loss": 0.5 - wobble, "gain_log_loss": -0.06 - wobble}
    found = estimate_corrected(rows, classes_of(), unseen, drawn)

    assert found.metrics["roc_auc"].value == pytest.approx(unseen_auc - share * (drawn_auc - unseen_auc) / 2)
    assert found.against_baseline["log_loss"].value == pytest.approx(-0.02 + share * 0.02)
    # Of 239 draws, the sixth and the sixth last cut off 2.5% each.
    expected = 0.6 + share * 0.05 + np.array([0, wobble[5], wobble[-6]])
    assert list(vars(found.metrics["log_loss"]).values()) == pytest.approx(expected)


def test_the_correction_keeps_a_metric_within_its_bounds_and_skips_draws_where_it_is_undefined():
    rows = Rows(np.empty((200, 0)), np.arange(200) % 2, np.arange(200), np.arange(200))
    unseen = {"roc_auc": np.array([0.5, np.nan, 0.5]), "f1": np.array([0.0, 0.1, 0.5])}
    found = estimate_corrected(rows, classes_of(), unseen, {"roc_auc": np.full(3, 0.7), "f1": np.full(3, 0.6)}).metrics
    assert (found["roc_auc"].value, found["f1"].value, found["f1"].low) == pytest.approx((0.4, 0.1, 0))


def two_models(count):
    labels, risk = scored_patients(count)
    blurred = np.clip(risk + np.random.default_rng(1).normal(0, 0.1, count), 0.02, 0.98)
    rows = Rows(np.empty((count, 0)), labels, np.arange(count), np.arange(count))
    return rows, np.column_stack([1 - risk, risk]), np.column_stack([1 - blurred, blurred])


def test_on_untouched_rows_the_verdict_is_the_paired_t_interval_whatever_the_seed():
    rows, own, other = two_models(150)
    expected = ttest_rel(*(classes_of().row_losses(rows.targets, one) for one in (own, other))).confidence_interval()
    for seed in (0, 1):
        found = estimate_untouched("test", rows, own, other, classes_of(), seed, 40).against_baseline["log_loss"]
        assert (found.low, found.high) == pytest.approx(expected)


def test_forty_draws_give_the_verdict_of_thousands_to_within_a_small_part_of_its_width():
    rows, own, other = two_models(1000)
    paired = PairedLoss(classes_of(), rows, own, other)

    def gains(seed, count):
        scored = np.array([paired.among(counts == 0) for counts in resample(rows.patients, seed, range(count))])
        return scored + np.random.default_rng(seed).normal(0, 0.002, count)  # as from choosing another champion

    ends = np.quantile(gains(99, 3000), [0.025, 0.975])
    found = np.array([[one.low, one.high] for one in (paired.steadied(gains(seed, 40), seed) for seed in range(12))])
    assert np.abs(found - ends).max() < 0.06 * np.ptp(ends)

"""Small seeded versions of benchmarks/simulation.py. Their bounds are wide enough for the few cohorts that they use."""

import numpy as np
import pandas as pd
import pytest
from cohorts import classes_of
from simulation import NOISE, one_cohort, random_labels

from stackstudy.ensemble.champion import MemberSelector
from stackstudy.ensemble.library import Library
from stackstudy.outcomes.class_metrics import row_losses
from stackstudy.trials.records import Trial


def test_the_estimate_is_near_the_truth_and_its_interval_covers_it(workers):
    found = pd.DataFrame([one_cohort(seed, workers, families="logistic,decision_tree", trials=6) for seed in range(12)])
    assert abs(found["error"].mean()) < 0.02
    assert found["covered"].sum() >= 10
    assert 1 < found["width ratio"].median() < 1.6


@pytest.mark.parametrize("setup", NOISE)
def test_random_labels_score_no_better_than_chance_although_the_best_trial_does(workers, setup):
    options = {"families": "logistic,decision_tree", "trials": 6}
    found = pd.DataFrame([random_labels(setup, seed, workers, **options) for seed in range(6)]).mean()
    assert found[["estimate", "stack", "super_learner"]].between(0.38, 0.6).all()
    assert found["estimate"] < found["uncorrected"] - 0.03


@pytest.mark.parametrize("strength, members", [(0.5, {0}), (2, {0, 1})])
def test_a_lone_tree_joins_only_where_it_is_the_best_trial(strength, members):
    random = np.random.default_rng(0)
    logits = random.normal(size=(2, 2000)) * [[1], [strength]]
    labels = (logits.sum(axis=0) + random.logistic(size=2000) > 0).astype(int)
    risks = 1 / (1 + np.exp(np.stack([logits, -logits], axis=-1)))
    trials = [Trial(family, 0, {}, True, "FINISHED") for family in ("logistic", "decision_tree")]
    selector = MemberSelector(Library(trials, risks, row_losses(labels, risks)), classes_of(), labels, np.arange(2000))
    assert set(selector.choose(np.ones(2000), 10_000).members) == members


@pytest.mark.parametrize("strength, is_slow, members", [(0.15, False, {0, 1}), (0.15, True, {0}), (1, True, {0, 1})])
def test_a_slow_member_must_add_more_than_a_quick_one(strength, is_slow, members):
    random = np.random.default_rng(0)
    logits = random.normal(size=(2, 20_000)) * [[1], [strength]]
    labels = (logits.sum(axis=0) + random.logistic(size=20_000) > 0).astype(int)
    risks = 1 / (1 + np.exp(np.stack([logits, -logits], axis=-1)))
    trials = [Trial(family, 0, {}, True, "FINISHED") for family in ("logistic", "rnn")]
    library = Library(trials, risks, row_losses(labels, risks), {trials[1].key} if is_slow else ())
    selector = MemberSelector(library, classes_of(), labels, np.arange(20_000))
    assert set(selector.choose(np.ones(20_000), 100_000).members) == members


def test_a_blend_from_a_sample_of_rows_stays_calibrated_on_a_rare_outcome():
    random = np.random.default_rng(0)
    logits = random.normal(-7, 1.5, 100_000)
    labels = (logits + random.logistic(size=len(logits)) > 0).astype(int)
    risks = 1 / (1 + np.exp(np.stack([logits, -logits], axis=-1)))[None]
    library = Library([Trial("logistic", 0, {}, True, "FINISHED")], risks, row_losses(labels, risks))
    everyone = np.arange(len(labels))
    blend = MemberSelector(library, classes_of(), labels, everyone).choose(np.ones(len(labels)), 4000)
    assert blend.weights[0] == pytest.approx(1, abs=0.1)
    assert blend.predict(classes_of(), library, everyone)[:, 1].mean() == pytest.approx(labels.mean(), rel=0.1)


def test_of_two_members_that_say_the_same_one_is_dropped():
    random = np.random.default_rng(0)
    logits = random.normal(size=(2, 40_000))
    labels = (logits.sum(axis=0) + random.logistic(size=40_000) > 0).astype(int)
    risks = 1 / (1 + np.exp(np.stack([logits, -logits], axis=-1)))[[0, 0, 1]]
    trials = [Trial("logistic", number, {}, True, "FINISHED") for number in range(3)]
    selector = MemberSelector(
        Library(trials, risks, row_losses(labels, risks)), classes_of(), labels, np.arange(40_000)
    )
    assert sorted(selector.choose(np.ones(40_000), 100_000).members) in ([0, 2], [1, 2])

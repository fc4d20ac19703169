"""Small seeded versions of benchmarks/simulation.py. Their bounds are wide enough for the few cohorts that they use."""

import pandas as pd
import pytest
from simulation import NOISE, one_cohort, random_labels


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

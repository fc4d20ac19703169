import time

import pytest
from cohorts import cohort_of, patients

from stackstudy.families.space import Space
from stackstudy.search.budget import Budget
from stackstudy.trials.family_spec import FamilySpec
from stackstudy.trials.records import Proposal, Trial


@pytest.fixture(scope="module")
def large():
    return cohort_of(patients(60_000))


def budget_of(cohort, seconds, *families, starts=2):
    space = Space(start=[{"random_state": number} for number in range(starts)])
    specs = [
        FamilySpec(name, space if name in ("logistic", "lightgbm") else Space(), False, False) for name in families
    ]
    return Budget(cohort, specs, time.monotonic() + seconds, lambda *_: 0)


def admit(budget, family, number=0, wait=0, **params):
    return budget.admit([Proposal(family, number, params)], is_grid=False, wait=wait)


@pytest.mark.parametrize("family", ["ft_transformer", "svm", "lightgbm"])
def test_a_first_trial_gets_no_more_seconds_than_are_left(large, family):
    assert admit(budget_of(large, 6, family), family)[1] <= 6


def test_a_trial_that_may_wait_for_a_worker_gets_that_much_less(large):
    assert admit(budget_of(large, 6, "mlp"), "mlp", wait=4)[1] <= 2


def test_with_no_time_left_only_one_small_trial_runs(large):
    budget = budget_of(large, -1, "svm")
    (proposal,), _ = admit(budget, "svm")
    assert proposal.params["max_rows"] < 2000
    assert admit(budget, "svm", 1) is None


def test_a_first_trial_that_can_stop_early_outlasts_the_budget_only_on_its_second_try(large):
    budget = budget_of(large, 0.5, "ft_transformer")
    assert admit(budget, "ft_transformer")[1] <= 2
    budget.observe(Trial("ft_transformer", 0, {}, False, "KILLED", seconds=2))
    assert admit(budget, "ft_transformer", 1)[1] > 2


def test_a_booster_takes_longer_steps_before_it_takes_fewer_rows(large):
    (proposal,), _ = admit(budget_of(large, 8, "lightgbm"), "lightgbm", learning_rate=0.01)
    assert proposal.params["learning_rate"] > 0.01 and "max_rows" not in proposal.params


def test_every_starting_point_of_a_promising_family_precedes_the_other_families():
    budget = budget_of(cohort_of(patients()), 100, "logistic", "adaboost", starts=4)
    for number in range(4):
        assert budget.order()[0] == "logistic"
        admit(budget, "logistic", number)
        budget.observe(Trial("logistic", number, {}, True, "FINISHED", seconds=5))
    assert budget.order()[0] == "adaboost"

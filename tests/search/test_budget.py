from types import SimpleNamespace

import pytest
from cohorts import cohort_of, patients

from stackstudy.ensemble.champion import QuickBlend
from stackstudy.families.space import Space
from stackstudy.search.budget import Budget
from stackstudy.search.costs import Costs
from stackstudy.trials.family_spec import FamilySpec
from stackstudy.trials.records import Proposal, Trial

START = 1000.0


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    """It moves only when a test moves it."""
    clock = SimpleNamespace(now=START, monotonic=lambda: clock.now)
    monkeypatch.setattr("stackstudy.search.budget.time", clock)
    return clock


@pytest.fixture
def one_second_each(monkeypatch):
    monkeypatch.setattr(Costs, "_guess", lambda *_: 1.0)


@pytest.fixture(scope="module")
def small():
    return cohort_of(patients())


@pytest.fixture(scope="module")
def large():
    return cohort_of(patients(60_000))


def budget_of(cohort, seconds, *families, starts=2, reserve=lambda *_: 0):
    space = Space(start=[{"random_state": number} for number in range(starts)])
    specs = [
        FamilySpec(name, space if name in ("logistic", "lightgbm") else Space(), False, False) for name in families
    ]
    return Budget(cohort, specs, START + seconds, reserve)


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


def finished(family, number=0, seconds=1.0):
    return Trial(family, number, {}, False, "FINISHED", seconds)


def test_the_seconds_left_are_the_deadline_less_the_reserve_and_the_clock(small, clock):
    budget = budget_of(small, 100, "logistic", reserve=lambda members, slowness, optional: 10 + 5 * len(members))
    clock.now += 30
    assert (budget.seconds, budget.seconds_left) == (90, 60)
    budget.review(QuickBlend([finished("logistic")] * 2, [0.5, 0.5], 1.0))
    assert (budget.seconds, budget.seconds_left) == (80, 50)


@pytest.mark.parametrize("seconds, slowness", [(0.2, 1), (2, 1.5), (9, 2)])
def test_the_reserve_allows_for_a_slow_machine_up_to_twofold(small, one_second_each, seconds, slowness):
    asked = []
    budget = budget_of(small, 100, "logistic", reserve=lambda *given: asked.append(given) or 0)
    budget.observe(finished("logistic", seconds=seconds))
    budget.review(QuickBlend([], [], 1.0))
    assert asked[-1] == ([], slowness, 20)


def test_reviews_fall_due_twelve_times_in_a_search(small, clock):
    budget, due = budget_of(small, 120, "logistic"), []
    for second in range(120):
        clock.now = START + second
        if budget.is_review_due:
            due.append(second)
            budget.review(QuickBlend([], [], 1.0))
    assert due == list(range(0, 120, 10))


@pytest.mark.parametrize("left, allowed", [(100, 12), (5.5, 5), (1.65, 1.5), (1.3, None)])
def test_a_trial_gets_ten_times_its_guess_and_two_seconds_or_what_is_left(small, one_second_each, clock, left, allowed):
    budget = budget_of(small, 100, "adaboost")
    budget.observe(finished("adaboost"))
    clock.now += 100 - left
    admitted = admit(budget, "adaboost", 1)
    assert (admitted and admitted[1]) == (allowed and pytest.approx(allowed))


@pytest.mark.parametrize("weights", [[0, 0], [1, 0], [0, 1]])
def test_seconds_are_shared_by_claim_and_by_weight_in_the_blend(small, one_second_each, weights):
    """The claims are 8 and 1, so 1 and 1/8, and being the whole blend adds 3."""
    budget, order = budget_of(small, 10**6, "catboost", "adaboost"), []
    members = [finished("catboost"), finished("adaboost")]
    for trial in members:
        budget.observe(trial)
    budget.review(QuickBlend(members, weights, 1.0))
    for number in range(1, 901):
        order.append(budget.order()[0])
        admit(budget, order[-1], number)
        budget.observe(finished(order[-1], number))
    shares = 1 + 3 * weights[0], 1 / 8 + 3 * weights[1]
    assert order.count("catboost") == pytest.approx(900 * shares[0] / sum(shares), abs=2)

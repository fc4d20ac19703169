from collections import Counter

import pytest
from cohorts import Notes, cohort_of, patients

from stackstudy.ensemble.champion import QuickBlend
from stackstudy.families.space import Space
from stackstudy.search.costs import Costs
from stackstudy.search.stopping import SelfEndingBudget
from stackstudy.study.running import run
from stackstudy.trials.family_spec import FamilySpec
from stackstudy.trials.records import Proposal, Trial

SECONDS = {"lightgbm": 1.0, "logistic": 1.0, "adaboost": 1.0, "rnn": 5.0, "transformer": 30.0}


@pytest.fixture
def search(monkeypatch):
    """Runs made-up trials one by one, on a clock of their own seconds. `loss_at` gives the blend's loss by then."""
    clock = [0.0]
    monkeypatch.setattr("stackstudy.search.budget.time", type("Clock", (), {"monotonic": lambda: clock[0]}))
    monkeypatch.setattr(Costs, "_guess", lambda _, family, params: SECONDS[family.name])
    space = Space(start=[{"random_state": number} for number in range(4)])
    specs = [FamilySpec(name, space, False, False) for name in SECONDS]

    def search(loss_at):
        budget, tried = SelfEndingBudget(cohort_of(patients()), specs, 120, lambda *_: 0), []
        while True:
            number = len(tried)
            admitted = (name for name in budget.order() if budget.admit([Proposal(name, number, {})], is_grid=False))
            if (name := next(admitted, None)) is None:
                return tried, clock[0], budget.ending
            tried.append(name)
            clock[0] += SECONDS[name]
            budget.observe(Trial(name, number, {}, False, "FINISHED", SECONDS[name]))
            if budget.is_review_due:
                budget.review(QuickBlend([], [], loss_at(clock[0])))

    return search


def test_a_search_that_gains_nothing_ends_one_round_after_the_trials_that_it_owes(search):
    tried, seconds, ending = search(lambda _: 0.5)
    assert Counter(tried[:10]) == {"lightgbm": 4, "logistic": 4, "adaboost": 1, "rnn": 1}
    assert 14 * 1.25 <= seconds <= 20 and "stopped early" in ending
    assert not {"rnn", "transformer"} & set(tried[10:])


def test_it_goes_on_while_rounds_gain_and_no_longer(search):
    _, seconds, ending = search(lambda now: 1 / min(now, 40))
    assert 40 * 1.25 <= seconds <= 42 * 1.25**2 and "stopped early" in ending


def test_a_search_that_keeps_gaining_ends_at_its_ceiling_and_says_so(search):
    _, seconds, ending = search(lambda now: 1 / now)
    assert 115 < seconds <= 120 and "more might improve" in ending


def test_a_study_with_no_budget_ends_by_itself_and_says_so(folder):
    notes, options = Notes(), {"target": "outcome", "families": "logistic,decision_tree", "no_report": True}
    study = run(patients(), options, notes, builds=False)
    assert "The search stopped early" in notes.text
    assert {line["model"] for line in study.to_json()["leaderboard"]} == {"logistic", "decision_tree"}

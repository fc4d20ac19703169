import numpy as np
import pandas as pd
import pytest
from cohorts import Notes

from stackstudy.ensemble.champion import fit_champion
from stackstudy.ensemble.library import load_library
from stackstudy.families.space import Space
from stackstudy.search.coordinator import Coordinator
from stackstudy.study.running import check
from stackstudy.trials.records import MemoryLedger

OPTIONS = {
    "classes": {"target": "stage", "positive": "1", "exclude": "size,days,died", "families": "logistic"},
    "number": {"target": "size", "exclude": "stage,days,died", "families": "logistic"},
    "time_to_event": {"target": "died", "follow_up": "days", "exclude": "stage,size", "families": "cox"},
}


@pytest.fixture(scope="module")
def genes():
    """Three of 1,000 genes matter. Nearly everyone dies, so only the times say which."""
    rng = np.random.default_rng(0)
    values = rng.normal(size=(150, 1000)).round(3)
    signal = values[:, [5, 500, 900]].sum(axis=1)
    outcomes = {
        "stage": (1.5 * signal + rng.logistic(size=150) > 0).astype(int),
        "size": (signal + rng.normal(size=150)).round(2),
        "days": (100 * rng.exponential(np.exp(-signal))).round(3),
        "died": (rng.random(150) < 0.9).astype(int),
    }
    return pd.concat([pd.DataFrame(values).add_prefix("gene"), pd.DataFrame(outcomes)], axis=1)


@pytest.mark.parametrize("kind, least", [("classes", 0.8), ("number", 0.55), ("time_to_event", 0.73)])
def test_the_first_starting_points_find_the_few_columns_that_matter(genes, workers, kind, least):
    intake, ledger = check(genes, OPTIONS[kind] | {"trials": 4}, Notes()), MemoryLedger()
    cohort, outcome = intake.cohort, intake.cohort.outcome
    Coordinator(cohort, intake.specs, intake.settings, ledger, workers, None).run(lambda _: None)
    library = load_library(cohort, ledger.trials, ledger, outcome.loss)
    by_fold = workers.submit(fit_champion, library).result()[1]
    scores = [
        outcome.score(cohort.train.targets[valid], predicted)[outcome.discrimination]
        for (_, _, valid), predicted in zip(cohort.splits(), by_fold, strict=True)
    ]
    assert np.mean(scores) > least


@pytest.mark.parametrize("kind", OPTIONS)
def test_every_family_starts_screened_and_can_move_how_much(genes, kind):
    for spec in check(genes, OPTIONS[kind] | {"families": None}, Notes()).specs:
        assert spec.space.starts(150)[0]["screen"] <= 150 and len(spec.space.ranges["screen"].choices) > 1


def test_the_usual_starting_points_take_the_added_choices_in_turn():
    starts = [{"C": 1}, {"C": 2, "rows": [1000, 2000]}, {"C": 3}, {"C": 4}]
    space = Space(start=starts, wide={"ranges": {"screen": [10, 20]}})
    assert [tuple(start.values()) for start in space.for_width(True, 100).starts(100)] == [(10, 1), (20, 3), (10, 4)]
    assert space.for_width(False, 100) == Space(start=starts)


@pytest.mark.parametrize("own", [{"select_k": 5}, {"pca": 0.9}, {"screen": 7}])
def test_a_design_that_narrows_the_table_itself_is_left_as_it_is(own):
    space = Space(start=[{"C": 1}], wide={"ranges": {"screen": [10, 20]}}).pinned(own)
    assert space.for_width(True, 100).starts(100) == [own | {"C": 1}]

import itertools

from cohorts import settings_of
from hypothesis import given, settings
from hypothesis import strategies as st

from stackstudy.families.space import Space
from stackstudy.search.proposers import make_proposer
from stackstudy.trials.family_spec import FamilySpec
from stackstudy.trials.records import Trial, params_key

SPACE = Space(
    ranges={
        "kind": ["a", "b"],
        "x": {"low": 0.0, "high": 1.0},
        "depth": {"low": 1, "high": 9, "step": 2, "when": {"kind": "b"}},
        "constant": [7],
    },
    grid={"n_estimators": [10, 20, 30], "x": [0.1, 0.5], "kind": ["a", None]},
    start=[{"kind": "a", "x": 2.0}, {"x": 0.9, "rows": [1000, 2000]}],
)


def search(space=SPACE, logged=(), at_once=1, choose=lambda running: 0, **options):
    proposer = make_proposer(FamilySpec("xgboost", space, False, False), settings_of(**options).search, 0, 100, logged)
    trials, running = list(logged), []
    while True:
        while len(running) < at_once and (batch := proposer.propose()):
            running += batch
        if not running:
            return sorted(trials, key=lambda trial: trial.number)
        one = running.pop(choose(running))
        loss = abs(one.params.get("x", 0) - 0.3)
        trials.append(Trial(one.family, one.number, one.params, one.is_start, "FINISHED", scores={"log_loss": loss}))
        proposer.tell(trials[-1])


@settings(max_examples=10)
@given(at_once=st.integers(2, 8), rng=st.randoms(), sampler=st.sampled_from(["tpe", "random", "grid"]))
def test_trials_do_not_depend_on_workers_or_on_which_finishes_first(at_once, rng, sampler):
    shuffled = search(at_once=at_once, choose=lambda running: rng.randrange(len(running)), trials=16, sampler=sampler)
    assert shuffled == search(trials=16, sampler=sampler)


@settings(max_examples=10)
@given(done=st.integers(0, 12), lost=st.sets(st.integers(0, 3)), sampler=st.sampled_from(["tpe", "grid"]))
def test_a_resumed_search_ends_as_an_unbroken_one(done, lost, sampler):
    unbroken = search(trials=18, sampler=sampler)
    logged = [trial for trial in unbroken[: done + 4] if trial.number - done not in lost]
    assert search(logged=logged, trials=18, sampler=sampler) == unbroken


def test_starting_points_that_suit_the_cohort_come_first_with_the_constants():
    first, second = search(trials=2)
    assert (first.params, first.is_start) == ({"kind": "a", "x": 2.0, "constant": 7}, True)
    assert not second.is_start


def test_a_conditional_range_is_sampled_only_when_it_applies():
    trials = search(trials=20)
    assert {("depth" in trial.params, trial.params["kind"]) for trial in trials} == {(False, "a"), (True, "b")}


def test_tpe_closes_in_on_the_optimum_and_random_search_does_not():
    def late_loss(sampler):
        return sum(trial.loss("log_loss") for trial in search(trials=60, sampler=sampler)[30:]) / 30

    assert late_loss("tpe") < 0.6 * late_loss("random")


def test_every_cell_is_proposed_once_and_tree_counts_share_a_fit():
    proposer = make_proposer(FamilySpec("xgboost", SPACE, False, False), settings_of(sampler="grid").search, 0, 100, [])
    batches = list(itertools.takewhile(bool, iter(proposer.propose, None)))
    assert [sorted(one.params["n_estimators"] for one in batch) for batch in batches] == [[10, 20, 30]] * 4
    assert {params_key(one.params) for batch in batches for one in batch} == set(map(params_key, SPACE.all_cells()))


def test_a_space_of_few_choices_is_not_tried_twice():
    assert sorted(trial.params["x"] for trial in search(Space(ranges={"x": [1, 2, 3]}), trials=10)) == [1, 2, 3]

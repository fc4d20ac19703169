import numpy as np
import pytest
from cohorts import classes_of
from numpy.testing import assert_allclose

from stackstudy.ensemble.blend import MAX_MEMBERS, Blend, earned_share
from stackstudy.ensemble.champion import MemberSelector
from stackstudy.ensemble.library import Library
from stackstudy.outcomes.number import Number
from stackstudy.trials.records import Trial

ROWS, FRESH = 200, 4000


def test_the_earned_share_is_what_a_gain_has_beyond_luck():
    gains, ones = np.tile([1.5, -0.5], 50), np.ones(100)  # a mean of 0.5, with a standard error of 0.1
    luck = 0.6 * np.sqrt(2 * np.log(100)) * 0.1
    assert earned_share(gains, ones, ones, 99) == pytest.approx(1 - luck / 0.5)
    assert earned_share(gains - 0.5 + 0.99 * luck, ones, ones, 99) == 0
    assert earned_share(gains, ones, 7 * ones, 99) == pytest.approx(1 - luck / 0.5)
    assert earned_share(gains, ones / 4, ones, 99) == pytest.approx(1 - 2 * luck / 0.5)  # four visits each


def test_a_blend_between_two_has_their_mixed_weights_and_no_more_members_than_either_may():
    first = Blend(np.array([3, 1]), np.array([0.6, 0.4]), np.array([1.0, 0.0]))
    mixed = first.toward(Blend(np.array([1, 7]), np.array([0.8, 0.4]), np.array([0.0, 2.0])), 0.25)
    assert mixed.members.tolist() == [1, 3, 7]
    assert_allclose([*mixed.weights, *mixed.intercepts], [0.5, 0.45, 0.1, 0.75, 0.5])
    crowded = first.toward(Blend(np.arange(10, 20), np.full(10, 0.1), np.zeros(2)), 0.5)
    assert len(crowded.members) == MAX_MEMBERS and crowded.weights.sum() == pytest.approx(1)


def searched(kind, seed, found):
    """On fresh rows: the loss of the champion of 300 searched trials, over that of the one starting point's.

    The searched trials are the start with noise of their own. One of them also has `found` of what the start missed.
    """
    rng = np.random.default_rng(seed)
    known, missed = rng.normal(size=(2, ROWS + FRESH))
    scores = known + 0.6 * rng.normal(size=(301, ROWS + FRESH)) * (np.arange(301) > 0)[:, None]
    scores[1] += found * missed
    if kind == "classes":
        outcome, targets = classes_of(), (known + 2 * missed + rng.logistic(size=len(known)) > 0).astype(int)
        predictions = 1 / (1 + np.exp(np.stack([scores, -scores], axis=-1)))
    else:
        targets, predictions = known + 2 * missed + rng.normal(size=len(known)), scores[..., None]
        outcome = Number("size").fitted(targets)
    trials = [Trial(f"family{number % 5}", number, {}, number == 0, "FINISHED") for number in range(301)]
    losses, fresh = [], np.arange(ROWS, ROWS + FRESH)
    for count in (301, 1):
        library = Library(trials[:count], predictions[:count], outcome.row_losses(targets, predictions[:count]))
        selector = MemberSelector(library, outcome, targets, np.arange(len(targets)))
        blend = selector.choose(1.0 * (np.arange(len(targets)) < ROWS), 10_000)
        losses.append(outcome.row_losses(targets[fresh], blend.predict(outcome, library, fresh)).mean())
    return losses[0] / losses[1]


@pytest.mark.parametrize("kind", ["classes", "number"])
def test_many_useless_trials_cost_next_to_nothing_and_one_useful_one_is_taken(kind):
    assert np.mean([searched(kind, seed, found=0) for seed in range(10)]) < 1.005
    assert np.mean([searched(kind, seed, found=2) for seed in range(3)]) < 0.85

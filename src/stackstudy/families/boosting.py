"""What XGBoost, LightGBM and CatBoost share: finding one number of rounds for all folds."""

import math
import time
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Protocol, TypeVar

import numpy as np

from stackstudy.families.family import FitRequest, Size, Trained
from stackstudy.families.growing import Grown, cut_at, train_to_counts
from stackstudy.outcomes.split import Split
from stackstudy.settings import Params

DEFAULT_ROUNDS = 100  # of XGBoost and LightGBM
MOST_ROUNDS = 5000
# Of the time until the deadline; the rest is left for scoring the folds and storing their models.
TRAINING_SHARE = 0.88
SECONDS_PER_TREE_AND_ROW = 6e-8  # to score
MIN_WATCHED_ROWS = 2000

Binned = TypeVar("Binned")


class Booster(Grown, Protocol):
    def add_round(self) -> None: ...

    def valid_loss(self) -> float:
        """The mean log loss, or the RMSE, of the validation rows so far."""


def names_rounds(params: Params) -> bool:
    return params.get("n_estimators") is not None


def can_stop_early(params: Params, request: FitRequest) -> bool:
    return not names_rounds(params) and all(len(split.watched) for split in request.splits)


def patience(learning_rate: float, rounds: int) -> int:
    """How many rounds without a gain end a run: slower and longer runs need more."""
    return math.ceil(10 + 0.8 / max(learning_rate, 0.005) + 0.1 * rounds)


def rounds_between_checks(learning_rate: float) -> int:
    """The loss costs as much as a small tree, and at a low rate one round hardly moves it."""
    return max(1, int(0.4 / max(learning_rate, 0.02)))


def is_gain(loss: float, over: float) -> bool:
    """On classes that separate the loss creeps down for ever, by amounts that are not worth the trees."""
    return loss < over * (1 - 5e-4) - 2e-5


def watched_rows(split: Split) -> tuple[np.ndarray, np.ndarray]:
    """The validation rows and targets that decide when to stop. Beside a small sample, all would cost more than it."""
    rows = split.watched[:: max(len(split.watched) // max(len(split.train) // 2, MIN_WATCHED_ROWS), 1)]
    return split.valid[rows], split.valid_targets[rows]


def pooled(loss_per_fold: Sequence[float] | Sequence[np.ndarray], request: FitRequest) -> np.ndarray:
    # One stopping round for all folds: a round chosen per fold would fit that fold's own labels.
    return np.average(loss_per_fold, axis=0, weights=[len(split.watched) for split in request.splits])


def stop_together(boosters: Sequence[Booster], learning_rate: float, request: FitRequest) -> int:
    """Advance all folds until their pooled loss stops falling or time is up, and return the best round."""
    stop_by = time.monotonic() + TRAINING_SHARE * request.seconds_left
    stride = rounds_between_checks(learning_rate)
    scored = sum(len(split.valid) for split in request.splits) * (1 if request.outputs == 2 else request.outputs)
    losses: dict[int, float] = {}
    last_gain, loss_to_beat = 0, math.inf
    for rounds in range(1, MOST_ROUNDS + 1):
        started = time.monotonic()
        for booster in boosters:
            booster.add_round()
        now = time.monotonic()
        no_time_for_another = now + (now - started) + rounds * scored * SECONDS_PER_TREE_AND_ROW > stop_by
        if rounds % stride == 0 or no_time_for_another:
            losses[rounds] = float(pooled([booster.valid_loss() for booster in boosters], request))
            if is_gain(losses[rounds], over=loss_to_beat):
                last_gain, loss_to_beat = rounds, losses[rounds]
            if no_time_for_another or rounds - last_gain >= patience(learning_rate, rounds):
                break
    return min(losses, key=losses.__getitem__)


def train_to_named_rounds(
    variants: Sequence[Params], request: FitRequest, start: Callable[[Split], Booster]
) -> Iterator[Trained]:
    def grow(split: Split, rounds: int) -> Booster:
        booster = start(split)
        for _ in range(rounds):
            booster.add_round()
        return booster

    counts = [params["n_estimators"] if names_rounds(params) else DEFAULT_ROUNDS for params in variants]
    return train_to_counts(counts, request, grow)


def train_until_best(
    request: FitRequest, start: Callable[[Split], Booster], learning_rate: float, settled: Params | None = None
) -> Trained:
    boosters = [start(split) for split in request.splits]
    rounds = stop_together(boosters, learning_rate, request)
    return cut_at(rounds, boosters, request, {"n_estimators": rounds} | (settled or {}))


def binned_once(split: Split, library: str, settings: Hashable, build: Callable[[], Binned]) -> Binned:
    """A library's binned rows, reused while the settings that shape them stay the same."""
    kept = split.derived.get(library)
    if kept is None or kept[0] != settings:
        kept = split.derived[library] = (settings, build())
    return kept[1]


def category_columns(split: Split) -> list[int]:
    return [column for column, levels in enumerate(split.levels) if levels]


def prediction_cost(params: Params, size: Size) -> float:
    """`SECONDS_PER_TREE_AND_ROW` guards a deadline, and is about twice the usual."""
    return (params.get("n_estimators") or DEFAULT_ROUNDS) * size.scores * SECONDS_PER_TREE_AND_ROW / 2


def expected_trees(params: Params, size: Size, learning_rate: float) -> float:
    """The trees of one fold. Left to stop by itself, a run goes on longer the more rows there are to learn from."""
    rounds = params.get("n_estimators") or min(MOST_ROUNDS, 15 + 1.5 * size.rows**0.25 / max(learning_rate, 1e-3))
    return rounds * size.scores

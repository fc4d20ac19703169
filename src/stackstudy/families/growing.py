"""Models that grow a tree at a time, so that one fit holds every smaller one."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Protocol

import numpy as np

from stackstudy.families.family import FitRequest, Trained
from stackstudy.families.pacing import paced_splits
from stackstudy.outcomes.split import Split
from stackstudy.serving.predictors.outputs import as_outputs
from stackstudy.serving.stored import Stored
from stackstudy.settings import Params


class Grown(Protocol):
    """One fold's model. A round adds one tree, or one for each class."""

    def valid_predictions(self, rounds: int) -> np.ndarray: ...

    def store(self, rounds: int) -> Stored: ...


def checked_rounds(rounds: object) -> int:
    if not isinstance(rounds, int | np.integer) or rounds < 1:
        raise ValueError(f"The number of trees must be a whole number from 1 up, not {rounds!r}.")
    return int(rounds)


def cut_at(rounds: int, models: Sequence[Grown], request: FitRequest, settled: Params | None = None) -> Trained:
    """The folds' models as they stood after `rounds`."""
    valid_predictions = [
        as_outputs(model.valid_predictions(rounds), request.loss)
        if len(split.valid)
        else np.empty((0, request.outputs))
        for model, split in zip(models, request.splits, strict=True)
    ]
    return Trained(valid_predictions, partial(_store_all, models, rounds), settled or {})


def _store_all(models: Sequence[Grown], rounds: int) -> list[Stored]:
    return [model.store(rounds) for model in models]


def train_to_counts(
    counts: Sequence[int], request: FitRequest, grow: Callable[[Split, int], Grown]
) -> Iterator[Trained]:
    """Grow each fold once, to the largest count, and give a result for every count."""
    most = max(map(checked_rounds, counts))
    models = [grow(split, most) for split in paced_splits(request)]
    return (cut_at(rounds, models, request) for rounds in counts)

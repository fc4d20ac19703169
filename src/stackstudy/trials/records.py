"""What is known of a trial, and which trials are worth keeping."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal, Protocol

import numpy as np

from stackstudy.outcomes.metrics import BLEND_LOSSES, Scores, as_loss
from stackstudy.settings import Params

Status = Literal["FINISHED", "FAILED", "KILLED"]
BEST_PER_FAMILY = 3  # with the starting points, these are the champion's candidates


@dataclass(frozen=True, slots=True)
class Proposal:
    family: str
    number: int  # counted within the family, from 0
    params: Params
    is_start: bool = False


@dataclass(frozen=True, slots=True)
class Trial:
    family: str
    number: int
    params: Params
    is_start: bool
    status: Status
    seconds: float = 0.0
    scores: Scores = field(default_factory=dict)  # mean and spread over the folds
    settled: Params = field(default_factory=dict)
    error: str | None = None
    is_lost: bool = False  # it failed because its workers crashed or ran out of memory

    @property
    def key(self) -> tuple[str, int]:
        return self.family, self.number

    @property
    def name(self) -> str:
        return f"{self.family}-{self.number}"

    @property
    def is_spent(self) -> bool:
        """Whether running it again would end the same way. Not if its time ran out, or its workers' memory."""
        return self.status != "KILLED" and not self.is_lost

    def loss(self, metric: str) -> float:
        return as_loss(metric, self.scores.get(metric))

    @property
    def blend_loss(self) -> float:
        """In the outcome's own loss."""
        return min(map(self.loss, BLEND_LOSSES))


@dataclass(frozen=True, eq=False)
class Result:
    """A trial with its bulk, on its way from a worker to the ledger."""

    trial: Trial
    fold_scores: dict[str, np.ndarray] = field(default_factory=dict)
    risks: np.ndarray | None = None  # (repeats, rows, width), each from a model that was not fitted on that row
    model: bytes | None = None
    versions: dict[str, str] = field(default_factory=dict)


def unscored(proposal: Proposal, status: Status, error: str, seconds: float = 0.0) -> Trial:
    return Trial(proposal.family, proposal.number, proposal.params, proposal.is_start, status, seconds, error=error)


def params_key(params: Params) -> str:
    return json.dumps(params, sort_keys=True)


def ranked(trials: Iterable[Trial], metric: str) -> list[Trial]:
    """Finished trials, the best first. Ties never depend on which one finished first."""
    finished = (trial for trial in trials if trial.status == "FINISHED")
    return sorted(finished, key=lambda trial: (trial.loss(metric), trial.blend_loss, trial.key))


def by_family(trials: Iterable[Trial]) -> dict[str, list[Trial]]:
    families: dict[str, list[Trial]] = {}
    for trial in sorted(trials, key=lambda trial: trial.key):
        families.setdefault(trial.family, []).append(trial)
    return families


def best_of_each_family(trials: Iterable[Trial], metric: str) -> list[Trial]:
    return [best for family in by_family(trials).values() for best in ranked(family, metric)[:1]]


def worth_keeping(family_trials: Sequence[Trial], metric: str) -> list[Trial]:
    """The trials of one family that an ensemble may ask for."""
    by_loss = sorted(ranked(family_trials, metric), key=lambda trial: (trial.blend_loss, trial.key))
    kept = [*ranked(family_trials, metric)[:1], *by_loss[:BEST_PER_FAMILY]]
    return list({trial.key: trial for trial in [*kept, *(t for t in by_loss if t.is_start)]}.values())


class Ledger(Protocol):
    """Where a search writes its trials, and where the ensemble job reads them."""

    trials: list[Trial]

    def add(self, result: Result) -> None: ...

    def drop_model(self, trial: Trial) -> None: ...

    def risks(self, trial: Trial) -> np.ndarray: ...

    def model(self, trial: Trial) -> bytes | None: ...


class MemoryLedger:
    """For a search that serves only to estimate, as in an outer fold."""

    def __init__(self) -> None:
        self.trials: list[Trial] = []
        self._risks: dict[tuple[str, int], np.ndarray] = {}
        self._models: dict[tuple[str, int], bytes | None] = {}

    def add(self, result: Result) -> None:
        self.trials.append(result.trial)
        if result.risks is not None:
            self._risks[result.trial.key], self._models[result.trial.key] = result.risks, result.model

    def drop_model(self, trial: Trial) -> None:
        self._models.pop(trial.key, None)

    def risks(self, trial: Trial) -> np.ndarray:
        return self._risks[trial.key]

    def model(self, trial: Trial) -> bytes | None:
        return self._models.get(trial.key)

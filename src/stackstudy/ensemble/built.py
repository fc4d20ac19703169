"""What the ensemble job hands to the registry."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from stackstudy.evaluation.estimate import Estimate, Kind
from stackstudy.outcomes.metrics import Scores
from stackstudy.serving.stored import unpack
from stackstudy.trials.records import Trial

META_LEARNER_FILE = "meta_learner.zst"
INTERVAL_FILE = "interval.zst"


def required_by(content: bytes) -> set[str]:
    return {name for node in unpack(content).walk() for name in node.requires}


@dataclass(frozen=True, eq=False)
class Member:
    trial: Trial
    content: bytes
    holds_rows: bool
    is_whole: bool = False  # fitted on all training rows, where the study's other models serve the trial's folds

    @property
    def file(self) -> str:
        return f"{self.trial.name}{'-whole' * self.is_whole}.zst"

    @cached_property
    def requires(self) -> set[str]:
        return required_by(self.content)


@dataclass(frozen=True, eq=False)
class BuiltModel:
    alias: str
    members: Sequence[Member]
    combiner: dict[str, Any]  # as the manifest holds it
    scores: Scores  # cross-validated: mean and spread over the folds
    files: dict[str, bytes] = field(default_factory=dict)  # the combiner's own
    may_store: bool = True

    @property
    def holds_rows(self) -> bool:
        return any(member.holds_rows for member in self.members)

    def with_interval(self, content: bytes) -> Self:
        combiner = self.combiner | {"interval": INTERVAL_FILE}
        return replace(self, combiner=combiner, files=self.files | {INTERVAL_FILE: content})

    @property
    def weights(self) -> Sequence[float | None]:
        return self.combiner.get("weights", [None] * len(self.members))


@dataclass(frozen=True, eq=False)
class Built:
    models: Sequence[BuiltModel]  # the champion last
    estimates: Sequence[Estimate]  # the champion's, the most trustworthy first
    # Kind of rows -> alias -> (rows, width). Under "corrected" each
    # training row's risks come from models and choices made without its fold.
    risks: dict[Kind, dict[str, np.ndarray]]
    targets: dict[Kind, np.ndarray]
    untouched_scores: dict[str, Scores]  # alias -> `holdout_<metric>` and `test_<metric>`
    chosen_columns: Sequence[str] | None  # under --max-columns, all that the models take, in the order of choosing

"""All that a report is written from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from stackstudy.data.cohort import Findings
from stackstudy.ensemble.baseline import Equation
from stackstudy.evaluation.bands import MIN_BAND_PATIENTS, Band
from stackstudy.evaluation.breakdown import Breakdown
from stackstudy.evaluation.estimate import Estimate, Kind
from stackstudy.evaluation.external import Validation
from stackstudy.evaluation.paired import Comparison
from stackstudy.families.space import Space
from stackstudy.outcomes.event import Event
from stackstudy.outcomes.outcome import Outcome
from stackstudy.settings import Params, Settings
from stackstudy.trials.records import Trial

ROWS_OF_KIND: dict[Kind, str] = {
    "corrected": "training rows, each predicted by a champion that was chosen and weighted without its fold",
    "nested": "training rows, each predicted by a whole search that never saw it",
    "sites": "training rows, each predicted by a whole search that never saw its site",
    "temporal": "later rows, each predicted by a whole search of earlier ones",
    "external": "rows of the external cohort",
    "apparent": "rows that the model was tuned on",
    "holdout": "held-out rows",
    "test": "rows of the test file",
}
FEW, HIDDEN = f"<{MIN_BAND_PATIENTS}", "hidden"  # in place of a small count, and of what would give one away


@dataclass(frozen=True)
class Flow:
    """What became of a file's rows."""

    name: str
    rows: int | None  # None if the file is no longer as it was
    exclusions: Mapping[str, int]  # by reason
    uses: Mapping[str, int]


@dataclass(frozen=True, eq=False)
class Characteristics:
    predictors: int  # how many are described
    by_outcome: pd.DataFrame  # of the training rows
    by_part: pd.DataFrame | None


@dataclass(frozen=True)
class Part:
    """The training rows, the held-out rows or the test file."""

    name: str
    patients: int
    counts: Mapping[str, int]  # the rows of each stratum

    @property
    def rows(self) -> int:
        return sum(self.counts.values())


@dataclass(frozen=True)
class Predictor:
    name: str
    kind: str
    parameters: int  # that a regression would spend on it
    missing: int  # among the training rows


@dataclass(frozen=True, eq=False)
class Scored:
    kind: Kind
    targets: np.ndarray
    patients: np.ndarray
    champion: np.ndarray  # (rows, width)
    baseline: np.ndarray | None = None  # the plain regression's

    @property
    def description(self) -> str:
        return f"the {len(self.targets):,} {ROWS_OF_KIND[self.kind]}"


@dataclass(frozen=True, eq=False)
class Subgroups:
    column: str
    scored: Scored
    bands: Sequence[tuple[Band, Estimate]]


@dataclass(frozen=True, eq=False)
class Performance:
    """One model on one set of rows: all that the sections which judge its predictions need."""

    outcome: Outcome
    scored: Scored
    estimate: Estimate  # from those rows. A section quotes any figure that this has, and does not compute it again
    subgroups: Sequence[Subgroups] = ()
    threshold: float | None = None  # of --threshold
    model: str = "Champion"

    @property
    def predictions(self) -> dict[str, np.ndarray]:
        """By the names of the models, the one under study first."""
        baseline = {} if self.scored.baseline is None else {self.outcome.baseline.title: self.scored.baseline}
        return {self.model: self.scored.champion} | baseline

    @cached_property
    def events(self) -> list[dict[str, Event]]:
        """Each event, with the risks of each model."""
        by_model = [self.outcome.events(self.scored.targets, one) for one in self.predictions.values()]
        return [dict(zip(self.predictions, one, strict=True)) for one in zip(*by_model, strict=True)]

    @property
    def own_events(self) -> list[Event]:
        return [by_model[self.model] for by_model in self.events]

    @property
    def beats_chance(self) -> bool:
        found = self.estimate.metrics.get(self.outcome.discrimination)
        return found is not None and found.low > self.outcome.chance

    @property
    def has_one_event(self) -> bool:
        return len(self.outcome.explained_outputs) == 1 and len(self.events) <= 1

    @property
    def subject(self) -> str:
        """The model, within a sentence."""
        return f"the {self.model.lower()}"

    @property
    def source(self) -> str:
        """A sentence on which rows are used."""
        text = f"The curves and tables from here on use {self.scored.description}."
        if self.scored.kind == "corrected":
            text += " A figure that is part of the corrected estimate is always quoted from there."
        return text


@dataclass(frozen=True, eq=False)
class Effect:
    """One column's SHAP values."""

    column: str
    values: np.ndarray  # (rows, width)
    bands: Sequence[Band]  # of those rows


@dataclass(frozen=True, eq=False)
class Explanation:
    rows: str  # which they are, in words
    is_in_sample: bool
    rises: Mapping[str, np.ndarray]  # column -> the rise in log loss under each permutation
    effects: Sequence[Effect]
    rest: np.ndarray | None  # the SHAP values of all other columns together


@dataclass(frozen=True, eq=False)
class ColumnCounts:
    """Under --max-columns."""

    times_chosen: Mapping[str, int]  # each column of the registered models -> the folds that chose it too
    folds: int
    losses: Mapping[int, float]  # a number of columns -> the baseline's loss with so many


@dataclass(frozen=True, eq=False)
class Selection:
    trials: Sequence[str]  # that all selected alike
    folds: int
    counts: Mapping[str, int]  # column -> the folds that selected it


@dataclass(frozen=True)
class Ensemble:
    members: Sequence[tuple[Trial, float | None]]  # each with its weight, in a blend
    combiner: Params
    whole_fits: int = 0  # members that were fitted on all training rows without --refit


@dataclass(frozen=True, eq=False)
class Contents:
    name: str
    settings: Settings
    samplers: Sequence[str]  # of all the study's searches
    was_timed: bool  # whether any earlier one ran against a clock
    versions: Mapping[str, str]
    fingerprint: str
    outcome: Outcome
    findings: Findings
    parts: Sequence[Part]  # the training rows first
    flows: Sequence[Flow]
    characteristics: Characteristics
    predictors: Sequence[Predictor]
    notes: Sequence[str]  # on what this report could not show, or shows out of date

    estimates: Sequence[Estimate]  # the champion's; the first is the headline
    correction_draws: int
    scored: Scored
    subgroups: Sequence[Subgroups]
    untouched: Mapping[Kind, Mapping[str, Estimate]]  # by model

    external: Sequence[Validation]  # by `evaluate`
    leaderboard: Sequence[Mapping[str, Any]]
    ensembles: Mapping[str, Ensemble]
    trials: Sequence[Trial]
    spaces: Mapping[str, Space]
    parameter_importance: Mapping[str, Mapping[str, float]]

    explanation: Explanation | None  # None if the champion has no members
    equation: Equation
    has_baseline: bool  # whether the model of that equation is registered
    column_counts: ColumnCounts | None
    selections: Sequence[Selection]
    breakdown: Breakdown | None = None  # by site or period
    against: Comparison | None = None

    @cached_property
    def performance(self) -> Performance:
        estimate = next(one for one in self.estimates if one.kind == self.scored.kind)
        return Performance(self.outcome, self.scored, estimate, self.subgroups, self.settings.ensembles.threshold)

"""The two JSON documents of a study: how it was set up, and what its latest ensemble job found."""

from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, PlainSerializer, PlainValidator

from stackstudy.data.cohort import Findings
from stackstudy.evaluation.breakdown import Breakdown
from stackstudy.evaluation.estimate import Estimate
from stackstudy.evaluation.paired import Comparison
from stackstudy.outcomes.kinds import load_outcome
from stackstudy.outcomes.metrics import Scores
from stackstudy.outcomes.outcome import Outcome
from stackstudy.settings import Params, Settings
from stackstudy.tracking.keys import STUDY_FORMAT
from stackstudy.trials.family_spec import FamilySpec


class Document(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


def settings_of(options: Params) -> Settings:
    """Records hold options by name. One that was added since has its default, and one that is gone is ignored."""
    return Settings.from_options({name: options[name] for name in Settings.option_names() if name in options})


def _as_outcome(stored: Any) -> Outcome:
    return stored if isinstance(stored, Outcome) else load_outcome(stored)


class StudyRecord(Document):
    format: int = STUDY_FORMAT
    heeds_display: bool = True  # as `Reading` did when the table was read
    table: str | None  # None for a frame that was passed from Python
    fingerprint: str
    fold_plan: str  # a hash of the folds, groups and held-out rows
    table_schema: dict[str, Any]
    outcome: Annotated[Outcome, PlainValidator(_as_outcome), PlainSerializer(lambda one: one.to_json())]
    counts: dict[str, int]  # the rows of each stratum
    findings: Findings
    options: Params  # of the latest search
    recipe: Params
    families: dict[str, FamilySpec]
    versions: dict[str, str]
    earlier_samplers: tuple[str, ...] = ()
    was_timed: bool = False  # whether an earlier search ran against a clock
    nested_file: str | None = None  # the outer folds' risks, if the latest search had any
    breakdown: Breakdown | None = None  # what they show

    @property
    def settings(self) -> Settings:
        return settings_of(self.options)

    @property
    def samplers(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys([*self.earlier_samplers, self.settings.search.sampler]))


class MemberRecord(Document):
    family: str
    trial: int
    params: Params
    weight: float | None  # in a blend
    is_whole: bool = False  # fitted on all training rows, although the study has no --refit

    @property
    def name(self) -> str:
        return f"{self.family}-{self.trial}"


class ModelRecord(Document):
    alias: str
    version: int | None  # None for a model that was scored but not stored
    run_id: str
    members: list[MemberRecord]
    combiner: Params
    scores: Scores  # `cv_`, `holdout_` and `test_` metrics
    holds_rows: bool


class ResultRecord(Document):
    format: int = STUDY_FORMAT
    models: dict[str, ModelRecord]
    estimates: list[Estimate]  # the champion's; the first is the headline
    trials: int  # how many had finished
    risks_file: str  # `<kind>/labels` and `<kind>/<alias>`
    options: Params | None = None  # that the job ran under, which a later search may change. None: the study's
    breakdown: Breakdown | None = None
    against: Comparison | None = None
    chosen_columns: Sequence[str] | None = None  # under --max-columns

    @property
    def identity(self) -> object:
        """The same for two jobs that gave the same models and scored them on the same rows."""
        return self.risks_file, {alias: model.version for alias, model in self.models.items()}

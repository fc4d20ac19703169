"""Every option of a study, one small model per concern, checked before any work starts."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from stackstudy.errors import InputError, suggest

Params = dict[str, Any]

DEFAULT_SECONDS = 120.0
ENSEMBLES = ("champion", "stack", "super_learner")


def _split_commas(value: Any) -> Any:
    return [part.strip() for part in value.split(",") if part.strip()] if isinstance(value, str) else value


def as_texts(value: Any) -> tuple[str, ...]:
    """From a comma list or, as Python and recipes can give them, from a number or several."""
    if isinstance(value, str):
        return tuple(_split_commas(value))
    return tuple(map(str, value if isinstance(value, Iterable) else [] if value is None else [value]))


def _to_seconds(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    match = re.fullmatch(r"(\d+(?:\.\d+)?)\s*(s|sec|m|min|h|)", value.strip().lower())
    if match is None:
        raise ValueError("give seconds, or a number with s, m or h, such as 90s, 5m or 2h")
    return float(match[1]) * {"m": 60, "h": 3600}.get(match[2][:1], 1)


Names = Annotated[tuple[str, ...], BeforeValidator(_split_commas)]
Text = Annotated[str, BeforeValidator(str)]
Share = Annotated[float, Field(gt=0, lt=1)]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


class Reading(Section):
    heeds_display: ClassVar[bool] = True  # merged cells, and custom formats of dates

    sheet: Text | None = None
    encoding: str | None = None
    no_header: bool = False
    header_row: int | None = Field(default=None, ge=1, le=10_000)
    date_order: Literal["day-first", "month-first"] | None = None
    decimal: Literal["point", "comma"] | None = None

    def overlaid(self, other: Self) -> Self:
        """With the options that were given for `other`."""
        return self.model_copy(update=other.model_dump(exclude_unset=True))


class Format1Reading(Reading):
    """Studies and models of format 1 learnt merged cells as gaps, and dates in a custom format as counts."""

    heeds_display = False


class Columns(Section):
    target: Text
    outcome: Literal["classes", "number", "time_to_event"] | None = None  # by default guessed from the values
    # A name may hold a comma, so only the table's own header can say where "a,b" splits.
    exclude: str | tuple[str, ...] = ()
    keep: str | tuple[str, ...] = ()
    group: Text | None = None
    positive: Text | None = None
    max_missing: float = Field(default=1, gt=0, le=1)
    max_columns: int | None = Field(default=None, ge=1)
    columns: Path | None = None  # a data dictionary
    site: Text | None = None
    order_by: Text | None = None
    against: Text | None = None
    follow_up: Text | None = None
    censored: Text | None = None
    horizon: Annotated[tuple[str, ...], BeforeValidator(as_texts)] = ()
    as_given: bool = False  # scikit-learn's conventions: every label is a class, and nothing is asked

    @model_validator(mode="before")
    @classmethod
    def _target_may_be_in_the_dictionary(cls, options: dict[str, Any]) -> dict[str, Any]:
        return {"target": ""} | options if options.get("columns") else options


class Validation(Section):
    folds: int = Field(default=5, ge=2, le=100)
    repeats: int = Field(default=1, ge=1, le=100)
    holdout: Share | None = None
    test: Path | None = None
    outer_folds: int | None = Field(default=None, ge=2, le=100)
    seed: int = Field(default=0, ge=0, lt=2**31)


class Search(Section):
    families: Names = ()
    search_spaces: Path | None = None
    sampler: Literal["tpe", "grid", "random"] = "tpe"
    metric: str = ""  # the outcome checks it, and fills it in
    preprocessing: Params = Field(default_factory=dict)
    spaces: dict[str, Params] = Field(default_factory=dict)
    time: Annotated[float, BeforeValidator(_to_seconds), Field(gt=0)] | None = None
    trials: int | None = Field(default=None, ge=1)

    @property
    def seconds(self) -> float | None:
        """The wall-clock budget, or None when only a count of trials ends the search."""
        open_ended = self.trials is None and self.sampler != "grid"
        return DEFAULT_SECONDS if self.time is None and open_ended else self.time


class Stacker(Section):
    """A meta-learner over each member family's best trial. No members means every family that may be stored."""

    members: Names = ()
    meta_learner: str
    params: Params = Field(default_factory=dict)
    passthrough: bool = False
    screen: bool = False  # for trees: hide the members that do not clearly beat chance


class Ensembles(Section):
    refit: bool = False
    threshold: Share | None = None
    stack: Stacker | None = None
    super_learner: Stacker | None = None
    metrics: Names = ()


class Compute(Section):
    workers: int | None = Field(default=None, ge=1, le=1024)
    scheduler: str | None = None
    device: Literal["auto", "cpu", "cuda"] = "auto"


class Output(Section):
    name: Text | None = None
    recipe: Text | None = None
    tracking_uri: str | None = None
    no_report: bool = False
    subgroups: str | tuple[str, ...] = ()


SectionT = TypeVar("SectionT", bound=Section)


def given(section: type[Section], options: Mapping[str, Any]) -> dict[str, Any]:
    """Those of the options that belong to the section and were set."""
    return {key: options[key] for key in section.model_fields if options.get(key) is not None}


def checked(section: type[SectionT], values: Mapping[str, Any], *, file: str | None = None) -> SectionT:
    """Build a section, turning pydantic's complaint into one about the user's own flag or YAML key."""
    try:
        return section(**values)
    except ValidationError as error:
        problem = error.errors()[0]
        keys = [str(key) for key in problem["loc"]]
        reason = problem["msg"].removeprefix("Value error, ")
        if not keys:
            raise InputError(f"{file}: {reason}.") from None
        where = f"{file}: key {'.'.join(keys)!r}" if file else f"--{keys[0].replace('_', '-')}"
        if problem["type"] == "missing":
            raise InputError(f"{where} is required.") from None
        if problem["type"] == "extra_forbidden":
            advice = suggest(keys[-1], section.model_fields) if len(keys) == 1 else "Remove it or mend its spelling."
            raise InputError(f"{where} is not known. {advice}") from None
        raise InputError(f"{where} cannot be {problem['input']!r}: {reason[0].lower()}{reason[1:]}.") from None


class Settings(Section):
    reading: Reading
    columns: Columns
    validation: Validation
    search: Search
    ensembles: Ensembles
    compute: Compute
    output: Output

    def options(self) -> dict[str, Any]:
        """Flat and in JSON's types, as `from_options` takes them."""
        return {key: value for section in self.model_dump(mode="json").values() for key, value in section.items()}

    @classmethod
    def option_names(cls) -> list[str]:
        sections: list[Any] = [field.annotation for field in cls.model_fields.values()]
        return [key for section in sections for key in section.model_fields]

    @classmethod
    def from_options(cls, options: Mapping[str, Any], *, file: str | None = None) -> Self:
        """Sort flat options, as flags, keyword arguments and recipes give them, into their sections."""
        sections: dict[str, Any] = {name: field.annotation for name, field in cls.model_fields.items()}
        known = cls.option_names()
        for key in options:
            if key not in known:
                where = f"{file}: key" if file else "The option"
                raise InputError(f"{where} {key!r} is not known. {suggest(key, known)}")
        if options.get("max_columns"):  # an average of fold models would need every fold's columns
            options = {**options, "refit": True}
        return cls(**{name: checked(section, given(section, options), file=file) for name, section in sections.items()})

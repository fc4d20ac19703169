"""The options of the verbs that use a finished study. The command line and Python check them here, once."""

from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator

from stackstudy.errors import InputError, suggest
from stackstudy.settings import Ensembles, Reading, Section, Share, Text, as_texts, checked, given

Listed = str | tuple[str, ...]  # a name may hold a comma, so only a table's header can say where a text splits


class _Options(Section):
    reading: Reading = Reading()
    tracking_uri: str | None = None

    @classmethod
    def of(cls, **options: Any) -> Self:
        """From flat options, as flags and keyword arguments give them. None leaves one at its default."""
        known = [name for name in (*cls.model_fields, *Reading.model_fields) if name != "reading"]
        for name in options:
            if name not in known:
                raise InputError(f"The option {name!r} is not known. {suggest(name, known)}")
        return checked(cls, given(cls, options) | {"reading": checked(Reading, given(Reading, options))})


class ReportOptions(_Options):
    output: Path | None = None
    subgroups: Listed = ()


class _ModelOptions(_Options):
    horizon: Annotated[tuple[str, ...], BeforeValidator(as_texts)] = ()
    threshold: Share | None = None
    exclude: Listed = ()
    keep: Listed = ()

    @property
    def ensembles(self) -> Ensembles:
        return Ensembles(threshold=self.threshold)


class PredictOptions(_ModelOptions):
    output: Path | None = None
    id: Text | None = None
    explain: bool = False


class CohortOptions(_ModelOptions):
    """The names are needed only where they differ from the study's."""

    target: Text | None = None
    follow_up: Text | None = None
    group: Text | None = None


class EvaluateOptions(CohortOptions):
    output: Path | None = None
    subgroups: Listed = ()
    against: Text | None = None


class UpdateOptions(CohortOptions):
    alias: Text = "updated"
    name: Text | None = None

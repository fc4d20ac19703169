"""The verb that writes a study's report."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from stackstudy.errors import StudyError
from stackstudy.settings import Output
from stackstudy.study.listener import Listener


def report(name: str, table: Any, options: Mapping[str, Any], listener: Listener) -> Path:
    raise StudyError("This release writes no report.")


def report_after_run(name: str, table: Any, output: Output, listener: Listener) -> Path | None:
    """The models are registered by now, so a report that fails costs only a note."""
    return None

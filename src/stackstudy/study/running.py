"""The edge of the verbs that train: it checks their options once, and starts the workers.

Only then is `pipeline` imported, so that its imports and the workers' overlap.
"""

import time
from collections.abc import Mapping
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from stackstudy.families import BUILT_IN
from stackstudy.search.recipes import settings_from
from stackstudy.settings import Compute, Reading, checked, given
from stackstudy.study.listener import Listener
from stackstudy.trials.starting import start_workers

if TYPE_CHECKING:
    from stackstudy.study.intake import Intake
    from stackstudy.study.summary import Study

SLOW_FILE_BYTES = 5_000_000


def check(source: Any, options: Mapping[str, Any], listener: Listener, output: Path | None = None) -> "Intake":
    """`output` is where the data dictionary is written."""
    settings, _ = settings_from(options)
    _announce(source, listener)
    from stackstudy.study.intake import take_in

    intake = take_in(source, settings, listener)
    if output is not None:
        intake.write_dictionary(output)
        listener.note(f"Wrote the data dictionary to {output}. Edit it, and pass it with --columns.")
    return intake


def run(
    source: Any,
    options: Mapping[str, Any],
    listener: Listener,
    *,
    started: float | None = None,
    builds: bool = True,
    continues: bool = True,
) -> "Study":
    """Search and, with `builds`, register the ensembles. A time budget counts from `started`, a time.monotonic()."""
    started = started or time.monotonic()
    settings, recipe = settings_from(options)
    _announce(source, listener)
    deadline = settings.search.seconds and started + settings.search.seconds
    with closing(start_workers(settings.compute, settings.search.families or BUILT_IN)) as workers:
        from stackstudy.study import pipeline

        resources = pipeline.Resources(workers, settings.compute, listener, deadline)
        return pipeline.run(source, settings, recipe, resources, builds=builds, continues=continues)


def ensemble(name: str, table: Any, options: Mapping[str, Any], listener: Listener) -> "Study":
    """`table` is needed only if it is no longer where the search read it."""
    compute, reading = checked(Compute, given(Compute, options)), checked(Reading, given(Reading, options))
    test = Path(options["test"]) if options.get("test") else None
    with closing(start_workers(compute)) as workers:
        from stackstudy.study import pipeline

        resources = pipeline.Resources(workers, compute, listener)
        return pipeline.ensemble(name, options.get("tracking_uri"), pipeline.Tables(table, test, reading), resources)


def _announce(source: Any, listener: Listener) -> None:
    """Or a log would stay empty for the seconds that a large file takes."""
    with suppress(TypeError, ValueError, OSError):  # not a file, which reading will explain
        if (size := Path(source).stat().st_size) >= SLOW_FILE_BYTES:
            listener.note(f"Reading {Path(source).name} ({size / 1e6:,.0f} MB).")

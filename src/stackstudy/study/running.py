"""The verbs that train: run, search and ensemble. And check, which stops just before.

Workers are started before the heavy imports, so that theirs and this process's overlap.
"""

import time
from collections.abc import Mapping
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from stackstudy.families import BUILT_IN
from stackstudy.search.recipes import settings_from
from stackstudy.settings import Compute, Reading, checked, given
from stackstudy.study.listener import Listener
from stackstudy.trials.workers import Workers, check_device, start_workers

if TYPE_CHECKING:
    from stackstudy.study.intake import Intake
    from stackstudy.study.summary import Study


def check(source: Any, options: Mapping[str, Any], listener: Listener) -> "Intake":
    settings, _ = settings_from(options)

    from stackstudy.search.lineup import line_up
    from stackstudy.study.intake import take_in

    line_up(settings.search, settings.ensembles)
    return take_in(source, settings, listener)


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
    deadline = settings.search.seconds and started + settings.search.seconds
    with closing(start_workers(settings.compute, settings.search.families or BUILT_IN)) as workers:
        from stackstudy.search.lineup import line_up
        from stackstudy.study.intake import take_in

        entrants = line_up(settings.search, settings.ensembles)
        listener.stage("Reading the table")
        intake = take_in(source, settings, listener)

        from stackstudy.study import naming
        from stackstudy.study.ensembling import build_and_register, untouched_rows
        from stackstudy.study.summary import summarise
        from stackstudy.study.tuning import Tuner, outer_cohorts, tell_of_grids
        from stackstudy.tracking.store.opening import open_store
        from stackstudy.tracking.studies.ledger import StoreLedger

        naming.check_name(settings.output.name)
        cohort, outer = intake.cohort, outer_cohorts(intake.cohort, settings)
        intake.tell(listener)
        _check_workers(workers, settings.compute, listener)
        listener.stage("Opening the store")
        wanted = naming.make_record(intake, settings, recipe, entrants)
        with (
            open_store(settings.output.tracking_uri, create=True) as store,
            naming.claim(store, intake, wanted, listener, continues) as stored,
        ):
            listener.study = stored.name
            record = naming.continued(stored.record, wanted, listener)
            tuner = Tuner([record.entrants[entrant.name] for entrant in entrants], settings, workers, listener)
            if outer:
                # The champion draws on every family of the study, not only on this command's.
                nested = replace(tuner, entrants=list(record.entrants.values())).nest(cohort, outer, deadline)
                nested_file = stored.write_arrays("nested.npz", nested)
                record = record.model_copy(update={"nested_file": nested_file})
            stored.save_record(record)
            stored.save_rows(cohort)

            with StoreLedger(stored, listener.note) as ledger:
                if ledger.trials:
                    listener.note(f"Continuing {stored.name!r}, which has {len(ledger.trials):,} trials.")
                listener.stage("Searching")
                scored_later = sum(map(len, untouched_rows(cohort, intake.test).values())) if builds else None
                tuner.tune(cohort, ledger, deadline, scored_later)
            tell_of_grids(tuner, ledger)
            if builds:
                build = partial(build_and_register, stored, record.settings, ledger, cohort, intake.test, workers)
                store.with_retry(lambda: build(settings.compute.device, listener, deadline), listener.note)
            study = summarise(stored, ledger.standings)
    if not builds or settings.output.no_report:
        return study

    from stackstudy.study.reporting import report_after_run

    return replace(study, report=report_after_run(study.name, source, settings.output, listener))


def ensemble(name: str, table: Any, options: Mapping[str, Any], listener: Listener) -> "Study":
    """`table` is needed only if it is no longer where the search read it."""
    compute, reading = checked(Compute, given(Compute, options)), given(Reading, options)
    with closing(start_workers(compute)) as workers:
        from stackstudy.study.ensembling import build_and_register, restore
        from stackstudy.study.intake import read_test
        from stackstudy.study.summary import summarise
        from stackstudy.tracking.store.opening import open_store
        from stackstudy.tracking.studies.lease import open_held
        from stackstudy.tracking.studies.ledger import StoreLedger

        _check_workers(workers, compute, listener)
        with open_store(options.get("tracking_uri")) as store, open_held(store, name) as stored:
            listener.study, settings = name, stored.record.settings
            test_file = options.get("test")
            training, cohort = restore(stored, table, {} if test_file and table is None else reading)
            if test_file:
                validation = settings.validation.model_copy(update={"test": Path(test_file).resolve()})
                of_test = checked(Reading, settings.reading.model_dump() | reading)
                settings = settings.model_copy(update={"validation": validation, "reading": of_test})
            test = read_test(settings.validation.test, settings.reading, training, cohort, listener)
            with StoreLedger(stored, listener.note) as ledger:
                pass  # opening it to write mends what a killed search left
            build = partial(build_and_register, stored, settings, ledger, cohort, test, workers)
            store.with_retry(lambda: build(compute.device, listener), listener.note)
            return summarise(stored, ledger.standings)


def _check_workers(workers: Workers, compute: Compute, listener: Listener) -> None:
    if not workers.count:
        listener.note("The Dask scheduler has no workers yet. The work starts when one joins.")
    check_device(workers, compute.device)

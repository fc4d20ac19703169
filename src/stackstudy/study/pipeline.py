"""A study's steps, in their order."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from stackstudy.settings import Params, Reading, Settings
from stackstudy.study import naming
from stackstudy.study.ensembling import build_and_register
from stackstudy.study.intake import Intake, read_test, take_in
from stackstudy.study.reporting import report_after_run
from stackstudy.study.restoring import restore
from stackstudy.study.summary import Study, summarise
from stackstudy.study.tuning import Resources, Tuner
from stackstudy.tracking.store.opening import open_store
from stackstudy.tracking.studies.lease import open_held
from stackstudy.tracking.studies.ledger import StoreLedger
from stackstudy.tracking.studies.records import StudyRecord
from stackstudy.tracking.studies.stored import StoredStudy


@dataclass(frozen=True)
class Tables:
    """What a later command says of a study's tables."""

    training: Any  # None unless it has moved
    test: Path | None
    reading: Reading


def run(
    source: Any, settings: Settings, recipe: Params, resources: Resources, *, builds: bool, continues: bool
) -> Study:
    intake = _take_in(source, settings, resources)
    with _open_study(intake, recipe, resources, continues) as (stored, record):
        ledger = _search(stored, record, intake, resources, builds)
        if builds:
            build_and_register(stored, ledger, replace(intake, settings=record.settings), resources)
        study = summarise(stored, ledger.standings)
    if not builds or settings.output.no_report:
        return study
    resources.workers.close()
    return replace(study, report=report_after_run(study.name, source, settings.output, resources.listener))


def ensemble(name: str, tracking_uri: str | None, tables: Tables, resources: Resources) -> Study:
    listener = resources.listener
    resources.check()
    with open_store(tracking_uri) as store, open_held(store, name) as stored:
        listener.study, settings = name, stored.record.settings
        # Beside --test alone, reading options are about the test file.
        training, cohort = restore(
            stored, tables.training, Reading() if tables.test and tables.training is None else tables.reading
        )
        if tables.test:
            validation = settings.validation.model_copy(update={"test": tables.test.resolve()})
            reading = settings.reading.overlaid(tables.reading)
            settings = settings.model_copy(update={"validation": validation, "reading": reading})
        test = read_test(settings.validation.test, settings.reading, training, cohort, listener)
        with StoreLedger(stored, listener.note) as ledger:
            pass  # opening it to write mends what a killed search left
        specs = list(stored.record.families.values())
        build_and_register(stored, ledger, Intake(training.path, settings, specs, cohort, test), resources)
        return summarise(stored, ledger.standings)


def _take_in(source: Any, settings: Settings, resources: Resources) -> Intake:
    naming.check_name(settings.output.name)
    resources.listener.stage("Reading the table")
    intake = take_in(source, settings, resources.listener)
    intake.tell(resources.listener)
    resources.check()
    return intake


@contextmanager
def _open_study(
    intake: Intake, recipe: Params, resources: Resources, continues: bool
) -> Iterator[tuple[StoredStudy, StudyRecord]]:
    """The study, continued or new, and its record under this command's options."""
    listener, wanted = resources.listener, naming.make_record(intake, recipe)
    listener.stage("Opening the store")
    with (
        open_store(intake.settings.output.tracking_uri, create=True) as store,
        naming.claim(store, intake, wanted, listener, continues) as stored,
    ):
        listener.study = stored.name
        yield stored, naming.continued(stored.record, wanted, listener)


def _search(
    stored: StoredStudy, record: StudyRecord, intake: Intake, resources: Resources, builds: bool
) -> StoreLedger:
    cohort, listener = intake.cohort, resources.listener
    tuner = Tuner([record.families[spec.name] for spec in intake.specs], intake.settings, resources)
    if intake.outer_splits:
        # The champion draws on every family of the study, not only on this command's.
        nested = replace(tuner, specs=list(record.families.values())).nest(cohort, intake.outer_splits)
        record = record.model_copy(update={"nested_file": stored.write_arrays("nested.npz", nested)})
    stored.save_record(record)
    stored.save_rows(cohort)
    with StoreLedger(stored, listener.note) as ledger:
        if ledger.trials:
            listener.note(f"Continuing {stored.name!r}, which has {len(ledger.trials):,} trials.")
        listener.stage("Searching")
        tuner.tune(cohort, ledger, resources.deadline, sum(map(len, intake.untouched.values())) if builds else None)
    tuner.tell_of_grids(ledger)
    return ledger

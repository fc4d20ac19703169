"""A study's steps, in their order."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from stackstudy.data.cohort import Cohort
from stackstudy.doubts import ask
from stackstudy.errors import InputError
from stackstudy.evaluation.breakdown import break_down
from stackstudy.serving.notes import counted
from stackstudy.settings import Params, Reading, Settings
from stackstudy.study import naming
from stackstudy.study.continuing import as_first_stored
from stackstudy.study.ensembling import build_and_register
from stackstudy.study.intake import BLANK_REMEDY, Intake, read_against, read_test, take_in
from stackstudy.study.reporting import report_after_run
from stackstudy.study.restoring import rebuild_rows, restore
from stackstudy.study.summary import Study, summarise
from stackstudy.study.tuning import Resources, Tuner
from stackstudy.tracking.store.opening import open_store
from stackstudy.tracking.studies.early_ledger import EarlyLedger
from stackstudy.tracking.studies.lease import open_held
from stackstudy.tracking.studies.ledger import StoreLedger
from stackstudy.tracking.studies.stored import StoredStudy
from stackstudy.trials.records import Ledger


@dataclass(frozen=True)
class Tables:
    """What a later command says of a study's tables."""

    training: Any  # None unless it has moved
    test: Path | None
    reading: Reading


def run(
    source: Any, settings: Settings, recipe: Params, resources: Resources, *, builds: bool, continues: bool
) -> Study:
    intake = _take_in(source, settings, resources, continues)
    with _claim_study(intake, recipe, resources, continues) as claim:
        ledger = _search(claim, intake, resources, builds)
        stored = ledger.study
        if builds:
            build_and_register(stored, ledger, replace(intake, settings=claim.record.settings), resources)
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
        if stored.has_lost_rows:
            rebuild_rows(stored, tables.training, listener)
        # Beside --test alone, reading options are about the test file.
        training, cohort = restore(
            stored, tables.training, Reading() if tables.test and tables.training is None else tables.reading
        )
        if tables.test:
            validation = settings.validation.model_copy(update={"test": tables.test.resolve()})
            reading = settings.reading.overlaid(tables.reading)
            settings = settings.model_copy(update={"validation": validation, "reading": reading})
        test, question = read_test(settings, training, cohort, listener, BLANK_REMEDY)
        if tables.test and question:  # the study's own test file was asked about when it was given
            raise InputError(f"In the test file: {question}")
        with _ledger(stored, cohort, resources) as ledger:
            pass  # opening it to write mends what a killed search left
        specs = list(stored.record.families.values())
        score = read_against(settings, training, cohort, test)
        build_and_register(stored, ledger, Intake(training.path, settings, specs, cohort, test, score=score), resources)
        return summarise(stored, ledger.standings)


def _take_in(source: Any, settings: Settings, resources: Resources, continues: bool) -> Intake:
    naming.check_name(settings.output.name)
    resources.listener.stage("Reading the table")
    stored = partial(as_first_stored, source, settings) if continues else lambda path: None
    intake = take_in(source, settings, resources.listener, stored)
    ask(intake.doubts)
    intake.tell(resources.listener)
    resources.check()
    return intake


@contextmanager
def _claim_study(intake: Intake, recipe: Params, resources: Resources, continues: bool) -> Iterator[naming.Claim]:
    listener, wanted = resources.listener, naming.make_record(intake, recipe)
    listener.stage("Opening the store")
    with (
        open_store(intake.settings.output.tracking_uri, create=True, table=intake.path) as store,
        naming.claim(store, intake, wanted, listener, continues) as claim,
    ):
        listener.study = claim.name
        yield claim


def _search(claim: naming.Claim, intake: Intake, resources: Resources, builds: bool) -> StoreLedger:
    cohort, listener = intake.cohort, resources.listener
    tuner = Tuner([claim.record.families[spec.name] for spec in intake.specs], intake.settings, resources)

    def tune(ledger: Ledger) -> None:
        listener.stage("Searching")
        scored_later = sum(map(len, intake.untouched.values())) if builds else None
        if ending := tuner.tune(cohort, ledger, resources.deadline, scored_later):
            listener.note(ending)

    prepare = partial(_prepare_search, claim, intake, tuner)
    if claim.store.database and not claim.continued and not intake.outer:
        with EarlyLedger(prepare) as early:
            tune(early)
        ledger = early.stored.result()
    else:
        with prepare() as ledger:
            if ledger.trials:
                listener.note(f"Continuing {claim.name!r}, which has {counted(len(ledger.trials), 'trial')}.")
            tune(ledger)
    tuner.tell_of_grids(ledger)
    return ledger


def _prepare_search(claim: naming.Claim, intake: Intake, tuner: Tuner) -> StoreLedger:
    """Stores the study, with what its outer folds find."""
    cohort, record = intake.cohort, claim.record
    stored = claim.open(cohort)
    stored.restrict(intake.path)
    if intake.outer:
        # The champion draws on every family of the study, not only on this command's.
        nested = replace(tuner, specs=list(record.families.values())).nest(cohort, intake.outer.splits)
        outcome, seed = cohort.outcome.under(record.settings.ensembles), intake.settings.validation.seed
        breakdown = break_down(intake.outer, cohort.train, nested, outcome, seed)
        record = record.model_copy(
            update={"nested_file": stored.write_arrays("nested.npz", nested), "breakdown": breakdown}
        )
    stored.save_record(record)
    stored.save_rows(cohort)
    return _ledger(stored, cohort, tuner.resources)


def _ledger(stored: StoredStudy, cohort: Cohort, resources: Resources) -> StoreLedger:
    return StoreLedger(stored, resources.listener.note, partial(resources.run_again, cohort, stored.record))

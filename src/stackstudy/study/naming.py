"""A name stands for one study. This finds the study that a command continues, or makes a new one."""

import itertools
import re
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from stackstudy.data.cohort import Cohort
from stackstudy.errors import InputError
from stackstudy.settings import Params
from stackstudy.study.intake import Intake
from stackstudy.study.listener import Listener
from stackstudy.tracking.store.opening import Store
from stackstudy.tracking.studies.lease import StudyBusy, hold
from stackstudy.tracking.studies.records import StudyRecord
from stackstudy.tracking.studies.stored import Confirm, NameTaken, StoredStudy, fold_plan, holds_no_lease
from stackstudy.tracking.studies.successors import record_latest
from stackstudy.trials.family_spec import FamilySpec
from stackstudy.versions import library_versions

# These have a meaning in `models:/NAME@alias`.
UNFIT_IN_NAME = re.compile(r"[/\\:@?#%\x00-\x1f]|^[.\s]+|\s+$")
MAX_NAME_LENGTH = 200
CREATION_SECONDS = 30.0  # to wait for another process that is creating a study of this name


def check_name(name: str | None) -> None:
    if name is not None and (UNFIT_IN_NAME.search(name) or not 0 < len(name) <= MAX_NAME_LENGTH):
        raise InputError(
            f"--name {name!r} cannot name a model in MLflow. Use 1 to {MAX_NAME_LENGTH} characters, none of "
            "/ \\ : @ ? # %, with no dot at the start and no space at either end."
        )


def default_name(path: Path | None) -> str:
    stem = "study" if path is None else Path(path.name.removesuffix(".gz")).stem
    return UNFIT_IN_NAME.sub("_", stem[:MAX_NAME_LENGTH])


def make_record(intake: Intake, recipe: Params) -> StudyRecord:
    cohort, test = intake.cohort, intake.settings.validation.test
    # Addresses can hold passwords, and mean nothing on the machine that reads the record.
    stored = {"tracking_uri": None, "scheduler": None, "test": test and str(test.resolve())}
    return StudyRecord(
        table=str(intake.path.resolve()) if intake.path else None,
        fingerprint=cohort.fingerprint(),
        fold_plan=fold_plan(cohort),
        table_schema=cohort.schema.to_json(),
        outcome=cohort.outcome,
        counts=cohort.counts,
        findings=cohort.findings,
        options=intake.settings.options() | stored,
        recipe=recipe,
        families={spec.name: spec for spec in intake.specs},
        versions=library_versions(),
    )


def differences(stored: StudyRecord, wanted: StudyRecord) -> list[str]:
    def identity(record: StudyRecord) -> dict[str, Any]:
        settings = record.settings
        return {
            **record.outcome.choices,
            "--group": record.findings.grouped_by,
            "--max-columns": record.findings.max_columns,
            "--metric": settings.search.metric,
            **{f"--{key}": getattr(settings.validation, key) for key in ("folds", "repeats", "holdout", "seed")},
        }

    def columns(record: StudyRecord) -> set[str]:
        return {column["name"] for column in record.table_schema["columns"]}

    was, now = identity(stored), identity(wanted)
    found = [
        f"{key} was {was.get(key)!r} and is now {now.get(key)!r}" for key in was | now if was.get(key) != now.get(key)
    ]
    if changed := columns(stored) ^ columns(wanted):
        found.append(f"the columns differ in {', '.join(map(repr, sorted(changed)[:10]))}")
    if (stored.recipe, stored.settings.search.preprocessing) != (wanted.recipe, wanted.settings.search.preprocessing):
        found.append("the recipe differs")
    for name, new in wanted.families.items():
        old = stored.families.get(name)
        if old and (old.is_own or new.is_own) and old.space != new.space:
            found.append(f"the search space of {name} differs")
    if not found and (stored.fingerprint, stored.outcome) != (wanted.fingerprint, wanted.outcome):
        found.append("the table's contents differ")
    if not found and stored.fold_plan != wanted.fold_plan:
        found.append("the folds differ")
    return found


@dataclass(frozen=True)
class Claim:
    """A name that this command holds."""

    store: Store
    name: str
    record: StudyRecord  # under this command's options
    continued: StoredStudy | None  # None if the study is new
    confirm_lease: Confirm

    def open(self, cohort: Cohort) -> StoredStudy:
        return self.continued or StoredStudy.create(self.store, self.name, self.record, cohort, self.confirm_lease)


@contextmanager
def claim(store: Store, intake: Intake, wanted: StudyRecord, listener: Listener, continues: bool) -> Iterator[Claim]:
    """The study, continued or new, which no other process can change during the block.

    Without `continues` it is always a new one, under the first free name.
    """
    given = wanted.settings.output.name
    base = given or default_name(intake.path)
    first_refusal = None
    for number in itertools.count(1):
        name = base if number == 1 else f"{base}-{number}"
        find = partial(_same_study, store, name, wanted, continues)
        with ExitStack() as held:
            try:
                confirm_lease = _take_lease(store, name, find, held)
                stored = find(confirm_lease)  # again: until now it could change
            except NameTaken as refusal:
                if given and continues:
                    raise InputError(f"{refusal} Pass another --name.") from None
                first_refusal = first_refusal or refusal
                continue
            if first_refusal:
                listener.note(f"{first_refusal} So this one is {name!r}.")
            if continues:
                record_latest(store, base, name, listener.note)
            record = continued(stored.record if stored else wanted, wanted, listener)
            yield Claim(store, name, record, stored, confirm_lease)
            return


def _same_study(
    store: Store, name: str, wanted: StudyRecord, continues: bool, confirm_lease: Confirm = holds_no_lease
) -> StoredStudy | None:
    stored = StoredStudy.find(store, name, confirm_lease)
    if stored and not continues:
        raise NameTaken(f"{name!r} is taken.")
    if stored:
        stored.mend_record(continued(wanted, wanted, Listener()))
    if stored and (found := differences(stored.record, wanted)):
        raise NameTaken(f"{name!r} is another study: {'; '.join(found)}.")
    return stored


def _take_lease(store: Store, name: str, find: Callable[[], StoredStudy | None], held: ExitStack) -> Confirm:
    """Whether a study that is still being created is this one can only be told once it is there."""
    give_up = time.monotonic() + CREATION_SECONDS
    while True:
        exists = find() is not None
        try:
            return held.enter_context(hold(store, name))
        except StudyBusy:
            if exists or time.monotonic() > give_up:
                raise
        time.sleep(0.2)


def continued(stored: StudyRecord, wanted: StudyRecord, listener: Listener) -> StudyRecord:
    """The stored study under the latest command's options. A family keeps the space that it began with.

    So does the threshold until another is given: it decides who is called positive.
    """
    options, threshold = wanted.options, stored.settings.ensembles.threshold
    if threshold and options["threshold"] is None:
        listener.note(f"The study keeps its --threshold {threshold:g}.")
        options = options | {"threshold": threshold}
    specs = dict(stored.families)
    for name, new in wanted.families.items():
        old = specs.get(name, new)
        specs[name] = FamilySpec(name, old.space, old.is_own, old.is_named or new.is_named)
    history = {
        "versions": stored.versions,
        "heeds_display": stored.heeds_display,
        "earlier_samplers": stored.samplers,
        "was_timed": stored.was_timed or stored.settings.search.seconds is not None,
    }
    return wanted.model_copy(update={"options": options, "families": specs, **history})

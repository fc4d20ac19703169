"""A stored study's cohort again, from its table."""

from pathlib import Path
from typing import Any

from stackstudy.data.cohort import Cohort, Rows
from stackstudy.data.preparation import make_cohort, restore_rows
from stackstudy.data.reading import Table, read_table
from stackstudy.errors import InputError
from stackstudy.serving.schema import Schema
from stackstudy.settings import Format1Reading, Reading
from stackstudy.study.listener import Listener
from stackstudy.tracking.keys import ROWS_FILE
from stackstudy.tracking.store.files import DamagedFile
from stackstudy.tracking.studies.stored import StoredStudy, fold_plan


def restore(stored: StoredStudy, source: Any = None, reading: Reading | None = None) -> tuple[Table, Cohort]:
    """The study's cohort from its table, with the stored roles and folds, whatever this release would choose.

    `reading` holds the reading options that differ from the study's.
    """
    record, arrays = stored.record, stored.read_arrays(ROWS_FILE)
    table = _read(stored, source, reading or Reading())
    schema = Schema.from_json(record.table_schema)
    changed = InputError(
        f"{table.path or 'This'} is not the table that {stored.name!r} was tuned on: its contents differ. "
        "Pass that one with --table, or run a new study."
    )

    def part(name: str) -> Rows:
        positions, groups = arrays[f"{name}_positions"].astype(int), arrays[f"{name}_groups"].astype(int)
        if positions.max() >= len(table.frame):
            raise changed
        return restore_rows(table, schema, record.outcome, positions, groups)

    holdout = part("holdout") if "holdout_positions" in arrays else None
    cohort = Cohort(schema, record.outcome, record.findings, part("train"), arrays["folds"].astype(int), holdout)
    if cohort.fingerprint() != record.fingerprint:
        raise changed
    return table, cohort


def rebuild_rows(stored: StoredStudy, source: Any, listener: Listener) -> None:
    """From the table, if this release draws the same folds from it."""
    record = stored.record
    cohort = make_cohort(_read(stored, source, Reading()), record.settings.columns, record.settings.validation)
    if (cohort.fingerprint(), fold_plan(cohort)) != (record.fingerprint, record.fold_plan):
        remedy = "The table no longer gives the same rows and folds. Restore it from a backup, or run a new study."
        raise DamagedFile(stored.files, ROWS_FILE, remedy)
    stored.save_rows(cohort)
    listener.note(f"The study's {ROWS_FILE} was missing or damaged, so it was made again from the table.")


def _read(stored: StoredStudy, source: Any, reading: Reading) -> Table:
    record = stored.record
    if source is None and (record.table is None or not Path(record.table).is_file()):
        where = f"is no longer at {record.table}" if record.table else "was passed from Python"
        raise InputError(f"The table of {stored.name!r} {where}, and the store keeps no copy. Pass --table FILE.")
    reading = record.settings.reading.overlaid(reading)
    if not record.heeds_display:
        reading = Format1Reading(**reading.model_dump())
    return read_table(record.table if source is None else source, reading)

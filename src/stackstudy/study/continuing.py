"""A study keeps the roles and folds that it began with, whatever later rules would make of its table."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from stackstudy.data.cohort import RULES, Cohort
from stackstudy.data.identifiers import patient_codes
from stackstudy.data.reading import Table
from stackstudy.data.targets import read_targets
from stackstudy.errors import InputError
from stackstudy.settings import Settings
from stackstudy.study.naming import default_name
from stackstudy.study.restoring import restore
from stackstudy.tracking.store.files import DamagedFile
from stackstudy.tracking.store.opening import NoStore, open_store
from stackstudy.tracking.studies.stored import StoredStudy


def as_first_stored(source: Any, settings: Settings, path: Path | None) -> tuple[Table, Cohort] | None:
    """The cohort of the study that this command continues, if earlier rules made it."""
    given = settings.output.name
    names = re.compile(re.escape(given) if given else rf"{re.escape(default_name(path))}(-\d+)?")
    with suppress(NoStore), open_store(settings.output.tracking_uri) as store:
        for name in sorted(study.name for study in store.read.studies() if names.fullmatch(study.name)):
            with suppress(InputError, DamagedFile):  # naming then says how it differs, or mends it
                stored = StoredStudy.open(store, name)
                if stored.record.findings.rules != RULES and _deciding(stored.record.settings) == _deciding(settings):
                    table, cohort = restore(stored, source)
                    if _is_whole(table, cohort):
                        return table, cohort
    return None


def _deciding(settings: Settings) -> dict[str, Any]:
    """The options that decide roles and folds."""
    plan = settings.validation.model_dump(include={"folds", "repeats", "holdout", "seed"})
    return settings.reading.model_dump() | settings.columns.model_dump() | plan


def _is_whole(table: Table, cohort: Cohort) -> bool:
    """Whether the table has gained no column or row since, and still has the same patients."""
    outcome, findings, train = cohort.outcome, cohort.findings, cohort.train
    known = {*outcome.columns, *findings.left_out, *(column.name for column in cohort.schema.columns)}
    labelled = np.count_nonzero(outcome.strata(read_targets(table, outcome)) >= 0)
    if known != set(table.frame.columns) or labelled != len(train) + len(cohort.holdout or ()):
        return False
    if findings.group is None:
        return True
    cells = table.frame[findings.group]
    is_written = cells.notna().to_numpy()[train.positions]
    pairs = np.unique([patient_codes(cells)[train.positions][is_written], train.patients[is_written]], axis=1)
    written = pairs[0][pairs[0] >= 0]
    return len(written) == len(np.unique(written))

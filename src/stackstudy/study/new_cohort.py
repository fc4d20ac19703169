"""Another labelled cohort as a finished model reads it, less the rows that the model has seen."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from stackstudy.data.cohort import Cohort, Rows
from stackstudy.data.overlap import find_overlap
from stackstudy.data.preparation import labelled_rows
from stackstudy.data.reading import Table, read_table
from stackstudy.ensemble.narrowing import narrowed_cohort, narrowed_rows
from stackstudy.errors import InputError
from stackstudy.evaluation.estimate import Kind
from stackstudy.outcomes.outcome import Outcome
from stackstudy.report.contents import Flow
from stackstudy.serving.parsing.names import match_names
from stackstudy.serving.schema import CellError, Schema
from stackstudy.study.listener import Listener
from stackstudy.study.models import LoadedModel
from stackstudy.study.options import CohortOptions
from stackstudy.study.report_inputs.flow import SEEN, flow_of_other
from stackstudy.study.restoring import restore
from stackstudy.study.screening import blanked, screen_encoded
from stackstudy.tracking.studies.stored import StoredStudy

UNCHECKED = "The study's own table is not at hand, so nothing has checked that these are new patients."
UNCHECKED_UPDATE = (
    "The model was updated on other rows than these. It keeps none of them, so nothing has checked that no patient "
    "is in both cohorts."
)


@dataclass(frozen=True, eq=False)
class NewCohort:
    table: Table
    outcome: Outcome  # under this table's names, and as the options ask for it
    rows: Rows
    notes: tuple[str, ...]
    fingerprint: str  # of all labelled rows, in any order
    kind: Kind = "external"
    cautions: tuple[str, ...] = ()  # on whether these are new patients
    development: Rows | None = None  # the training rows in the model's columns, where the study's table is at hand

    @classmethod
    def read(cls, source: object, loaded: LoadedModel, options: CohortOptions) -> Self:
        table = read_table(source, loaded.reading(options.reading))
        outcome = loaded.outcome.under(options.ensembles, options.horizon)
        if options.follow_up and len(outcome.columns) == 1:
            raise InputError("--follow-up is for a model of a time to an event, which this is not. Leave it out.")
        named = zip(outcome.columns, (options.target, options.follow_up), ("--target", "--follow-up"), strict=False)
        outcome = outcome.in_columns([table.column(other or own, flag) for own, other, flag in named])
        group = table.column(options.group, "--group") if options.group else loaded.served.manifest["group"]
        notes, screening = list(table.notes), loaded.screening(options.exclude, options.keep)
        rows = labelled_rows(blanked(table, screening), loaded.schema, outcome, group, notes)
        screen_encoded(rows.features, notes, screening)
        return cls(table, outcome, rows, tuple(notes), _fingerprint(rows))

    def unseen_by(self, loaded: LoadedModel, study: StoredStudy | None) -> Self:
        """The rows that the model has not seen or, if it has seen them all, all of them under their true name."""
        found = self._outside(study, loaded.schema)
        updated_on = [update["cohort"] for update in loaded.served.manifest["combiner"].get("updates", ())]
        if self.fingerprint in updated_on:
            return replace(found, kind="apparent")
        return replace(found, cautions=(*found.cautions, UNCHECKED_UPDATE)) if updated_on else found

    @property
    def flow(self) -> Flow:
        flow = flow_of_other("The new table", self.table, self.outcome, len(self.rows))
        if self.development is None:  # a count of 0 would claim that they were looked for
            return replace(
                flow, exclusions={reason: rows for reason, rows in flow.exclusions.items() if reason != SEEN}
            )
        return flow

    def tell(self, listener: Listener) -> None:
        for note in (*self.notes, *self.cautions):
            listener.note(note)

    def _outside(self, study: StoredStudy | None, schema: Schema) -> Self:
        if study is None or (restored := _restored(study, self.table)) is None:
            return replace(self, cautions=(UNCHECKED,))
        training, cohort = restored
        names, rows = self._comparable(cohort.schema, schema)
        overlap = find_overlap(training, narrowed_cohort(cohort, names), self.table, rows)
        development = narrowed_rows(cohort.train, cohort.schema, {column.name for column in schema.columns})
        found = replace(self, cautions=tuple(overlap.notes), development=development)
        if overlap.is_seen.all():
            return replace(found, kind="apparent")
        return replace(found, rows=self.rows.take(np.flatnonzero(~overlap.is_seen)))

    def _comparable(self, studied: Schema, taken: Schema) -> tuple[set[str], Rows]:
        """All the study's columns that this table fills, and the rows in those.

        A blank column would hide a copy of a training row, and the few that a small model takes may not prove one.
        """
        own = {column.name for column in taken.columns}
        is_filled = ~np.isnan(self.rows.features).all(axis=0)
        names = {taken.columns[source].name for source in np.compress(is_filled, taken.sources)} or own
        others = [column.name for column in studied.columns if column.name not in own]
        places = match_names(others, list(self.table.frame.columns))
        if spare := {name for name, place in zip(others, places, strict=True) if place is not None}:
            wider = Schema(tuple(column for column in studied.columns if column.name in names or column.name in spare))
            with suppress(CellError):  # the model does without them, so they need not be readable
                features = self.table.encode(wider, [], self.rows.positions, strict=False)
                return names | spare, replace(self.rows, features=features)
        return names, narrowed_rows(self.rows, taken, names)


def _restored(study: StoredStudy, table: Table) -> tuple[Table, Cohort] | None:
    for source in (None, table):  # where the study's table has moved, this may be it
        with suppress(InputError):
            return restore(study, source)
    return None


def _fingerprint(rows: Rows) -> str:
    cells = np.nan_to_num(np.column_stack([rows.features, rows.targets]), nan=np.finfo(float).min) + 0.0
    by_row = pd.util.hash_pandas_object(pd.DataFrame(cells), index=False)
    return hashlib.sha256(np.sort(by_row).tobytes()).hexdigest()[:16]

"""From options and a table to a cohort. Whatever can be refused is refused here, before anything is stored."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from stackstudy.data.cautions import listed
from stackstudy.data.cohort import Cohort, Rows
from stackstudy.data.dictionary import DICTIONARY, to_csv
from stackstudy.data.overlap import find_overlap
from stackstudy.data.preparation import labelled_rows, make_cohort
from stackstudy.data.reading import Table, read_table
from stackstudy.doubts import describe
from stackstudy.errors import InputError, NoSuchSheet
from stackstudy.evaluation.estimate import Kind
from stackstudy.evaluation.outer_splits import OuterPlan, plan_outer
from stackstudy.preprocessing.reference import fit_reference
from stackstudy.search.lineup import line_up
from stackstudy.serving.parsing.names import split_names
from stackstudy.serving.screening import Screening
from stackstudy.settings import Reading, Settings
from stackstudy.study.asking import command_of
from stackstudy.study.listener import Listener, QuietListener
from stackstudy.study.rivals import Score, read_score
from stackstudy.study.summary import CohortSummary
from stackstudy.trials.family_spec import FamilySpec

BLANK_REMEDY = "Write the values as training has them, or leave them blank in the test file to go on without them."
TEST_REMEDY = (
    BLANK_REMEDY + " --exclude {names!r} leaves them out of the study. If they are right, pass --keep {names!r}."
)


@dataclass(frozen=True, eq=False)
class Intake:
    path: Path | None
    settings: Settings  # with what the outcome decides filled in
    specs: Sequence[FamilySpec]
    cohort: Cohort
    test: Rows | None
    outer: OuterPlan | None = None
    test_question: str = ""  # about columns of the test file that are unlike those of training
    score: Score | None = None  # of --against, in the table whose rows give the estimate

    @property
    def untouched(self) -> dict[Kind, Rows]:
        """The rows that choose nothing."""
        by_kind: dict[Kind, Rows | None] = {"test": self.test, "holdout": self.cohort.holdout}
        return {kind: rows for kind, rows in by_kind.items() if rows is not None}

    @property
    def summary(self) -> CohortSummary:
        cohort = self.cohort
        return CohortSummary.of(cohort.schema, cohort.outcome, cohort.counts, cohort.findings)

    @property
    def fold_counts(self) -> list[list[int]]:
        """For each fold of the first repeat, its rows as the outcome counts them."""
        folds, targets = self.cohort.folds[0], self.cohort.train.targets
        return [list(self.cohort.outcome.counts(targets[folds == fold]).values()) for fold in range(folds.max() + 1)]

    @property
    def doubts(self) -> list[str]:
        """Each with the options that settle it."""
        if self.settings.columns.as_given:
            return []
        doubts = self.cohort.findings.doubts
        described = describe(doubts, command_of(self.path, self.settings, self.cohort.outcome)) if doubts else []
        return [*described, f"In the test file: {self.test_question}"] if self.test_question else described

    def write_dictionary(self, path: Path) -> None:
        DICTIONARY.write(path, to_csv(self.cohort.findings.dictionary), self.path)

    def to_json(self) -> dict[str, Any]:
        return self.summary.to_json() | {
            "notes": list(self.cohort.findings.notes),
            "doubts": self.doubts,
            "folds": self.fold_counts,
            "holdout_rows": len(self.cohort.holdout or ()),
            "fingerprint": self.cohort.fingerprint(),
        }

    def tell(self, listener: Listener) -> None:
        findings = self.cohort.findings
        reasons: dict[str, list[str]] = {}
        for column, reason in findings.left_out.items():
            reasons.setdefault(reason, []).append(repr(column))
        left_out = [f"Left out {', '.join(columns)}: {reason}." for reason, columns in reasons.items()]
        for text in (*findings.notes, *left_out, *findings.warnings, *self.doubts):
            listener.note(text)


Stored = Callable[[Path | None], tuple[Table, Cohort] | None]


def take_in(source: Any, settings: Settings, listener: Listener, stored: Stored = lambda path: None) -> Intake:
    """`stored` gives the cohort of a study that is to keep its roles and folds, from the table's path."""
    table = read_table(source, settings.reading)
    cohort = make_cohort(table, settings.columns, settings.validation)
    if kept := stored(table.path):
        if suspects := [name for name in cohort.findings.left_out if name not in kept[1].findings.left_out]:
            listener.note(
                f"The study keeps the columns that it began with. A new one would leave out {listed(suspects)}: "
                "`stackstudy check` says why, and another --name starts it."
            )
        table, cohort = kept
    specs = [spec.for_cohort(cohort) for spec in line_up(settings.search, settings.ensembles, cohort.outcome)]
    table.names(settings.output.subgroups, "--subgroups")
    cohort.outcome.under(settings.ensembles)
    test, question = read_test(settings, table, cohort, listener, TEST_REMEDY)
    outer, score = plan_outer(table, cohort, settings), read_against(settings, table, cohort, test)
    return Intake(table.path, cohort.outcome.with_metric(settings), specs, cohort, test, outer, question, score)


def read_against(settings: Settings, training: Table, cohort: Cohort, test: Rows | None) -> Score | None:
    if not (column := settings.columns.against):
        return None
    if settings.validation.test and test:
        table = read_test_table(settings.validation.test, settings.reading, QuietListener())
        return read_score(table, column, test, cohort.outcome)
    return read_score(training, column, cohort.holdout or cohort.train, cohort.outcome)


def read_test(
    settings: Settings, training: Table, cohort: Cohort, listener: Listener, remedy: str
) -> tuple[Rows | None, str]:
    """The rows to score, and the question that their columns raise, if any."""
    if settings.validation.test is None:
        return None, ""
    named = set(map(training.find, split_names(settings.columns.keep, list(training.frame.columns))))
    kept = [column.name for column in cohort.schema.columns if column.name in named]
    screening = Screening(cohort.schema, fit_reference(cohort.schema, cohort.train), keep=kept)
    table = read_test_table(settings.validation.test, settings.reading, listener)
    return new_rows(table, training, cohort, listener, screening), screening.question(remedy)


def read_test_table(path: Path, reading: Reading, listener: Listener) -> Table:
    try:
        return read_table(path, reading)
    except NoSuchSheet:
        listener.note(f"The test file has no sheet {reading.sheet!r}, so it is read as without --sheet.")
        return read_table(path, reading.model_copy(update={"sheet": None}))


def new_rows(
    table: Table, training: Table, cohort: Cohort, listener: Listener, screening: Screening | None = None
) -> Rows:
    """The test table's labelled rows, less those of patients who were trained on."""
    notes, group = list(table.notes), cohort.findings.group
    rows = labelled_rows(table, cohort.schema, cohort.outcome, group, notes)
    if screening is not None:
        screening.see(rows.features, notes)
    overlap = find_overlap(training, cohort, table, rows)
    if overlap.is_seen.all():
        raise InputError(
            f"--test {table.path} holds only training rows, or their patients. Give other patients, with "
            "identifiers of their own, or use --holdout 0.2."
        )
    for note in (*notes, *overlap.notes):
        listener.note(f"In the test file: {note}")
    return rows.take(np.flatnonzero(~overlap.is_seen))

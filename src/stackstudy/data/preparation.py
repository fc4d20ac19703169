"""From a table to a cohort."""

import numpy as np
import pandas as pd

from stackstudy.data.cohort import Cohort, Findings, Outcome, Rows
from stackstudy.data.folds import make_folds
from stackstudy.data.reading import Table
from stackstudy.serving.schema import Column, Schema
from stackstudy.settings import Columns, Validation


def make_cohort(table: Table, columns: Columns, validation: Validation) -> Cohort:
    target = table.column(columns.target)
    counts = table.frame[target].astype(str).value_counts()
    outcome = Outcome(target, tuple(sorted(counts.index)), counts.index[-1] if len(counts) == 2 else None)
    excluded = [target, *table.names(columns.exclude, "--exclude")]
    schema = Schema(
        tuple(
            Column(name, "number")
            if pd.api.types.is_numeric_dtype(cells)
            else Column(name, "category", tuple(sorted(cells.value_counts().loc[lambda count: count >= 3].index)))
            for name, cells in table.frame.items()
            if name not in excluded and cells.nunique() > 1
        )
    )
    train, holdout = labelled_rows(table, schema, outcome, None, []), None
    if validation.holdout:
        from sklearn.model_selection import train_test_split

        parts = train_test_split(
            train.positions, test_size=validation.holdout, stratify=train.labels, random_state=validation.seed
        )
        train, holdout = (train.take(np.sort(part)) for part in parts)
    folds = make_folds(train.labels, train.groups, validation.folds, validation.repeats, validation.seed)
    return Cohort(schema, outcome, Findings({}, None, None, (), ()), train, folds, holdout)


def labelled_rows(table: Table, schema: Schema, outcome: Outcome, group: str | None, notes: list[str]) -> Rows:
    labels = table.frame[outcome.column].astype(str).map(outcome.classes.index).to_numpy()
    positions = np.arange(len(labels))
    return Rows(schema.encode(table.frame, notes), labels, positions, positions)


def restore_rows(table: Table, schema: Schema, outcome: Outcome, positions: np.ndarray, groups: np.ndarray) -> Rows:
    rows = labelled_rows(table, schema, outcome, None, []).take(positions)
    return Rows(rows.features, rows.labels, groups, positions)

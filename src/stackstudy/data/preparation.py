"""From a table to a cohort: which rows and columns are used, who is who, and what is scored where."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from stackstudy.data import cautions, identifiers, leaks
from stackstudy.data.cohort import Cohort, Findings, Rows
from stackstudy.data.copies import find_copies, join_groups
from stackstudy.data.folds import make_folds, split_holdout
from stackstudy.data.kinds import Profile, learn_column
from stackstudy.data.profiling import profile_columns
from stackstudy.data.reading import Table
from stackstudy.errors import InputError
from stackstudy.outcomes.kinds import find_outcome
from stackstudy.outcomes.outcome import Outcome
from stackstudy.serving.schema import CellError, Column, Schema, counted
from stackstudy.settings import Columns, Validation


@contextmanager
def _cell_refusals() -> Iterator[None]:
    try:
        yield
    except CellError as error:
        raise InputError(str(error)) from None


@dataclass
class _Roles:
    """The columns that may still become features, and why the others will not."""

    kept: set[str]
    candidates: list[Profile] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)
    follow_up: str | None = None
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def suspect(self, name: str, reason: str) -> None:
        if name in self.kept:
            self.warnings.append(f"{name!r} is used because of --keep, although {reason}.")
        else:
            self.left_out[name] = reason

    @property
    def remaining(self) -> list[Profile]:
        return [profile for profile in self.candidates if profile.name not in self.left_out]


@_cell_refusals()
def make_cohort(table: Table, columns: Columns, validation: Validation) -> Cohort:
    target = table.column(columns.target)
    if table.frame.empty:
        raise InputError("The table has column names but no rows. Export it again, with its data.")
    outcome = find_outcome(table.cells, columns, table.spelling)
    all_targets = _read_targets(table, outcome)
    all_strata = outcome.strata(all_targets)
    roles = _read_columns(table, columns, target)
    roles.notes += table.notes
    positions = _labelled_positions(all_strata, target, roles.notes)
    targets, strata = all_targets[positions], all_strata[positions]
    outcome.require_enough(targets, validation.folds)

    group, patients = _find_patients(table, columns, roles, all_strata)
    _suspect_by_name(roles, target)
    groups = _with_copies(patients[positions], [profile.values for profile in roles.remaining], positions, roles.notes)
    held = np.zeros(len(strata), dtype=bool)
    if validation.holdout:
        held = split_holdout(strata, groups, validation.holdout, validation.seed)
        outcome.require_enough(targets[~held], validation.folds, " outside the hold-out")
    outcome = outcome.fitted(targets[~held])
    folds = make_folds(
        strata[~held],
        groups[~held],
        validation.folds,
        validation.repeats,
        validation.seed,
        outcome.required_strata(targets),
    )

    schema = _learn_schema(roles, positions[~held], strata[~held], groups[~held], columns.max_missing)
    roles.warnings += cautions.column_cautions(roles.remaining, positions[~held])
    roles.warnings += cautions.size_caution(schema, strata[~held])
    roles.candidates.clear()  # frees a copy of every value before the features are made
    rows = Rows(_encode_training_table(table, schema, positions, roles.notes), targets, groups, positions)
    left_out = {name: roles.left_out[name] for name in table.frame.columns if name in roles.left_out}
    findings = Findings(left_out, group, roles.follow_up, tuple(roles.notes), tuple(roles.warnings))
    train, holdout = (rows.take(~held), rows.take(held)) if held.any() else (rows, None)
    return Cohort(schema, outcome, findings, train, folds, holdout)


@_cell_refusals()
def labelled_rows(table: Table, schema: Schema, outcome: Outcome, group: str | None, notes: list[str]) -> Rows:
    """The rows of another table that have an outcome, to test a model on."""
    target = table.column(outcome.column, "The outcome")
    targets = _read_targets(table, outcome)
    positions = _labelled_positions(outcome.strata(targets), target, notes)
    if not len(positions):
        raise InputError(f"No row has a value for the outcome {target!r}. Use predict for unlabelled rows.")
    notes += outcome.remarks_on_scoring(targets[positions])
    features = table.encode(schema, notes, positions)
    patients = np.arange(len(targets))
    if group and (found := table.find(group)):
        patients = identifiers.patient_codes(table.frame[found])
    elif group:
        notes.append(f"The table has no column {group!r}, so each row counts as a patient of its own.")
    groups = _with_copies(patients[positions], list(features.T), np.arange(len(positions)), [])
    return Rows(features, targets[positions], groups, positions)


@_cell_refusals()
def restore_rows(table: Table, schema: Schema, outcome: Outcome, positions: np.ndarray, groups: np.ndarray) -> Rows:
    """A cohort's rows again, from the table that it was made from."""
    targets = _read_targets(table, outcome)
    if positions.max(initial=-1) >= len(targets) or (outcome.strata(targets[positions]) < 0).any():
        raise InputError("The table lacks rows or outcomes that the study used. Pass the study's own with --table.")
    return Rows(_encode_training_table(table, schema, positions, []), targets[positions], groups, positions)


def _encode_training_table(table: Table, schema: Schema, positions: np.ndarray, notes: list[str]) -> np.ndarray:
    # Every row is read, because any of them may be the one that shows how the file writes its dates.
    features = table.encode(schema, notes, strict=False)
    return features if np.array_equal(positions, np.arange(len(features))) else features[positions]


def _labelled_positions(strata: np.ndarray, target: str, notes: list[str]) -> np.ndarray:
    if blank := np.count_nonzero(strata < 0):
        notes.append(f"Left out {counted(int(blank), 'row')} with a blank outcome {target!r}.")
    return np.flatnonzero(strata >= 0)


def _read_targets(table: Table, outcome: Outcome) -> np.ndarray:
    return outcome.read_targets([table.cells(name, "The outcome") for name in outcome.columns], table.spelling)


def _read_columns(table: Table, columns: Columns, target: str) -> _Roles:
    excluded, kept = table.names(columns.exclude, "--exclude"), table.names(columns.keep, "--keep")
    group = [table.column(columns.group, "--group")] if columns.group else []
    for option, names in (("--exclude", excluded), ("--keep", kept), ("--group", group)):
        if target in names:
            raise InputError(f"{option} names the outcome {target!r}. Take it out of {option}.")
    if both := [name for name in kept if name in excluded]:
        raise InputError(f"--exclude and --keep both name {cautions.listed(both)}. Choose one.")
    roles = _Roles(set(kept), left_out=dict.fromkeys(excluded, "--exclude names it"))
    # Excluded columns too: one of them may still say who the patient is.
    roles.candidates = profile_columns(table, table.frame.columns.drop(target), unused=excluded)
    return roles


def _find_patients(table: Table, columns: Columns, roles: _Roles, strata: np.ndarray) -> tuple[str | None, np.ndarray]:
    if columns.group:
        name = table.column(columns.group, "--group")
        patients = identifiers.patient_codes(table.frame[name])
    elif found := identifiers.find_patients(roles.candidates, strata, roles.kept):
        name, patients = found
    else:
        return None, np.arange(len(strata))
    if name not in roles.left_out:
        roles.suspect(name, identifiers.IDENTIFIES_PATIENTS)
    rows, count = np.count_nonzero(strata >= 0), len(pd.unique(patients[strata >= 0]))
    roles.notes.append(
        f"{name!r} gives {counted(count, 'patient')} for {rows:,} rows. Each patient's rows stay in one fold."
    )
    return name, patients


def _suspect_by_name(roles: _Roles, target: str) -> None:
    for index, profile in enumerate(roles.candidates):
        is_follow_up = leaks.is_follow_up(profile, target)
        if is_follow_up and roles.follow_up is None:
            roles.follow_up = profile.name
        if profile.name in roles.left_out:
            continue
        if is_follow_up:
            roles.suspect(profile.name, "it is follow-up time, which is known only once the outcome is")
        elif reason := identifiers.identifier_reason(profile, is_first=index == 0):
            roles.suspect(profile.name, reason)
        elif identifiers.is_numbered_category(profile):
            roles.candidates[index] = profile.as_category()


def _with_copies(patients: np.ndarray, columns: list[np.ndarray], rows: np.ndarray, notes: list[str]) -> np.ndarray:
    if any(len(values) > len(rows) for values in columns):
        columns = [values[rows] for values in columns]
    copies = find_copies(columns, len(rows))
    if count := np.count_nonzero(copies != np.arange(len(rows))):
        notes.append(f"Found {counted(int(count), 'copied row')}. Copies stay in one fold with their original.")
    return join_groups(pd.factorize(patients)[0], copies)


def _learn_schema(
    roles: _Roles, rows: np.ndarray, strata: np.ndarray, groups: np.ndarray, max_missing: float
) -> Schema:
    learnt: dict[str, Column] = {}
    for profile in roles.remaining:
        column = learn_column(profile, rows, groups)
        if isinstance(column, str):
            roles.left_out[profile.name] = column
            if profile.name in roles.kept:
                roles.warnings.append(f"--keep cannot keep {profile.name!r}: {column}.")
            continue
        learnt[profile.name] = column
        if max_missing < 1 and np.isnan(profile.values[rows]).mean() > max_missing:
            roles.suspect(profile.name, f"over {max_missing:.0%} of its values are missing")
    _suspect_by_outcome(roles, leaks.LeakDetector(rows, strata, groups))
    if not roles.remaining:
        reasons = "; ".join(f"{name!r}: {reason}" for name, reason in list(roles.left_out.items())[:5])
        raise InputError(
            f"No column is left to predict from ({reasons or 'the table holds only the outcome'}). "
            "Add predictors, or name a column in --keep."
        )
    return Schema(tuple(learnt[profile.name] for profile in roles.remaining))


def _suspect_by_outcome(roles: _Roles, detector: leaks.LeakDetector) -> None:
    found, strong = [], []
    for profile in roles.remaining:
        agreement, is_leak = detector.agreement(profile)
        if is_leak:
            found.append(profile)
            roles.suspect(profile.name, f"it gives the outcome away: alone, it agrees with it to {agreement:.0%}")
        elif agreement >= leaks.VERY_STRONG:
            strong.append(profile.name)
    for leak in [profile for profile in found if profile.name in roles.left_out]:
        for profile in roles.remaining:
            if detector.recodes(profile, leak):
                roles.suspect(profile.name, f"it recodes {leak.name!r}, which gives the outcome away")
    if strong := [name for name in strong if name not in roles.left_out]:
        roles.warnings.append(
            f"Very strong on its own: {cautions.listed(strong)}. Check that it is known before the outcome is; "
            "if not, pass --exclude."
        )

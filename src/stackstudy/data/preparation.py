"""From a table to a cohort: which rows and columns are used, who is who, and what is scored where."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from stackstudy.data import cautions, identifiers
from stackstudy.data.associations import Sample
from stackstudy.data.cohort import RULES, Cohort, Findings, Rows
from stackstudy.data.copies import find_copies, join_copies
from stackstudy.data.declarations import declare
from stackstudy.data.folds import Units, make_folds, split_holdout
from stackstudy.data.grouping import Grouping, find_grouping
from stackstudy.data.identifiers import Identifies
from stackstudy.data.patients import are_sites_among
from stackstudy.data.profiling import profile_columns
from stackstudy.data.reading import Table
from stackstudy.data.roles import Roles
from stackstudy.data.stored_columns import learn_column
from stackstudy.data.targets import learn_outcome, read_targets
from stackstudy.errors import InputError
from stackstudy.outcomes.outcome import Outcome
from stackstudy.serving.schema import CellError, Column, Schema, counted
from stackstudy.settings import Columns, Validation


@contextmanager
def _cell_refusals() -> Iterator[None]:
    try:
        yield
    except CellError as error:
        raise InputError(str(error)) from None


@_cell_refusals()
def make_cohort(table: Table, columns: Columns, validation: Validation) -> Cohort:
    """Where the table leaves a doubt, the cohort has the cautious reading, and its findings have the question."""
    declared = declare(table, columns)
    if table.frame.empty:
        raise InputError("The table has column names but no rows. Export it again, with its data.")
    outcome, doubts = learn_outcome(table, declared)
    all_targets = read_targets(table, outcome)
    all_strata = outcome.strata(all_targets)
    names = [name for name in table.frame.columns if name not in outcome.columns]
    profiles = profile_columns(table, names, declared.kinds, declared.gaps, declared.excluded)
    roles = Roles(declared, profiles, dict(declared.excluded), notes=list(table.notes), doubts=doubts)
    for name, purpose in declared.validating.items():
        roles.left_out.setdefault(name, purpose)
    positions = _labelled_positions(all_strata, outcome, roles.notes)
    targets, strata = all_targets[positions], all_strata[positions]
    outcome.require_enough(targets, validation.folds)

    grouping = find_grouping(roles, all_strata)
    patients = grouping.patients
    held, folds = _split(outcome, targets, strata, grouping, validation)
    outcome = outcome.fitted(targets[~held])
    roles.notes += outcome.remarks(targets)

    training = positions[~held]
    learnt = _learn_columns(roles, training, patients[~held])
    roles.judge_leaks(Sample(training, strata[~held], patients[~held]), outcome, targets[~held])
    schema = _schema_of(roles, learnt)
    roles.warnings += cautions.column_cautions(roles.remaining, training)
    roles.warnings += cautions.size_caution(schema, outcome.observed(targets[~held]), len(training))
    entries = roles.entries(outcome, targets, schema, _patient_column(roles, grouping))
    roles.profiles.clear()  # frees a copy of every value before the features are made
    features = _encode_training_table(table, schema, positions, roles.notes)
    rows = Rows(features, targets, patients, positions, grouping.clusters)
    places = {name: at for at, name in enumerate(table.frame.columns)}
    findings = Findings(
        left_out=dict(sorted(roles.left_out.items(), key=lambda item: places[item[0]])),
        group=grouping.patient_column,
        follow_up=roles.follow_up,
        notes=tuple(roles.notes),
        warnings=tuple(roles.warnings),
        cluster=grouping.cluster_column,
        site=declared.columns.site,
        identifiers=tuple(roles.identifying(Identifies.PATIENTS, Identifies.SOMETHING)),
        doubts=tuple(roles.doubts),
        dictionary=tuple(sorted(entries, key=lambda entry: places[entry.column])),
        max_columns=declared.columns.max_columns,
        rules=RULES,
    )
    train, holdout = (rows.take(~held), rows.take(held)) if held.any() else (rows, None)
    return Cohort(schema, outcome, findings, train, folds, holdout)


@_cell_refusals()
def labelled_rows(table: Table, schema: Schema, outcome: Outcome, group: str | None, notes: list[str]) -> Rows:
    """The rows of another table that have an outcome, to test a model on."""
    target = table.column(outcome.column, "The outcome")
    targets = read_targets(table, outcome)
    positions = _labelled_positions(outcome.strata(targets), outcome, notes)
    if not len(positions):
        raise InputError(f"No row has a value for the outcome {target!r}. Use predict for unlabelled rows.")
    outcome.require_scorable(targets[positions])
    notes += outcome.remarks_on_scoring(targets[positions])
    features = table.encode(schema, notes, positions)
    codes = np.full(len(positions), -1)
    if group and (found := table.find(group)):
        codes = identifiers.patient_codes(table.frame[found])[positions]
        if not identifiers.is_named_for_patients(found) and are_sites_among(
            codes, features, np.array(schema.levels) > 0
        ):
            notes.append(f"{found!r} gives a few groups of many patients, so each row counts as a patient of its own.")
            codes = np.full(len(positions), -1)
    elif group:
        notes.append(f"The table has no column {group!r}, so each row counts as a patient of its own.")
    originals = find_copies([codes.astype(float), *features.T], len(positions))
    return Rows(features, targets[positions], join_copies(identifiers.each_blank_apart(codes), originals), positions)


@_cell_refusals()
def restore_rows(table: Table, schema: Schema, outcome: Outcome, positions: np.ndarray, groups: np.ndarray) -> Rows:
    """A cohort's rows again, from the table that it was made from."""
    targets = read_targets(table, outcome)
    if positions.max(initial=-1) >= len(targets) or (outcome.strata(targets[positions]) < 0).any():
        raise InputError("The table lacks rows or outcomes that the study used. Pass the study's own with --table.")
    return Rows(_encode_training_table(table, schema, positions, []), targets[positions], groups, positions)


def _encode_training_table(table: Table, schema: Schema, positions: np.ndarray, notes: list[str]) -> np.ndarray:
    # Every row is read, because any of them may be the one that shows how the file writes its dates.
    features = table.encode(schema, notes, strict=False)
    return features if np.array_equal(positions, np.arange(len(features))) else features[positions]


def _labelled_positions(strata: np.ndarray, outcome: Outcome, notes: list[str]) -> np.ndarray:
    if blank := np.count_nonzero(strata < 0):
        codes = [code for coding in outcome.codings for code in coding["gaps"]]
        notes.append(
            f"Left out {counted(int(blank), 'row')} with a blank outcome {' or '.join(map(repr, outcome.columns))}."
            + (f" {cautions.listed(codes)} counts as blank." if codes else "")
        )
    return np.flatnonzero(strata >= 0)


def _split(
    outcome: Outcome, targets: np.ndarray, strata: np.ndarray, grouping: Grouping, plan: Validation
) -> tuple[np.ndarray, np.ndarray]:
    """Which rows are held out, and the folds of the others."""
    units = Units(grouping.identified, grouping.originals)
    if grouping.clusters is not None:
        units = Units(grouping.clusters, grouping.originals, "group")
    held, names = np.zeros(len(strata), dtype=bool), outcome.required_strata(targets)
    if plan.holdout:
        held = split_holdout(strata, units, plan.holdout, plan.seed, len(names))
        outcome.require_enough(targets[~held], plan.folds, " outside the hold-out")
    return held, make_folds(strata[~held], units.take(~held), plan.folds, plan.repeats, plan.seed, names)


def _learn_columns(roles: Roles, rows: np.ndarray, patients: np.ndarray) -> dict[str, Column]:
    learnt, max_missing = {}, roles.declared.columns.max_missing
    for profile in roles.remaining:
        column = learn_column(profile, rows, patients)
        if isinstance(column, str):
            roles.left_out[profile.name] = column
            if keeper := roles.declared.kept.get(profile.name):
                roles.warnings.append(f"{keeper[0].upper()}{keeper[1:]} cannot keep {profile.name!r}: {column}.")
            continue
        learnt[profile.name] = column
        if max_missing < 1 and np.isnan(profile.values[rows]).mean() > max_missing:
            roles.leave_out(profile.name, f"over {max_missing:.0%} of its values are missing")
    return learnt


def _schema_of(roles: Roles, learnt: dict[str, Column]) -> Schema:
    if not roles.remaining:
        reasons = "; ".join(f"{name!r}: {reason}" for name, reason in list(roles.left_out.items())[:5])
        raise InputError(
            f"No column is left to predict from ({reasons or 'the table holds only the outcome'}). "
            "Add predictors, or name a column in --keep."
        )
    return Schema(tuple(learnt[profile.name] for profile in roles.remaining))


def _patient_column(roles: Roles, grouping: Grouping) -> str | None:
    """The one that a dictionary gives the role of --group."""
    return grouping.cluster_column or grouping.patient_column or next(roles.identifying(Identifies.PATIENTS), None)

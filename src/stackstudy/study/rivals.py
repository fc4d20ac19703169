"""A score that is already in use, as predictions that a model can be compared with."""

import warnings
from dataclasses import dataclass, replace

import numpy as np

from stackstudy.data.cohort import Cohort, Findings, Rows
from stackstudy.data.profiling import profile_columns
from stackstudy.data.reading import Table
from stackstudy.errors import InputError
from stackstudy.evaluation.bands import MIN_BAND_PATIENTS, count_patients
from stackstudy.evaluation.estimate import Kind
from stackstudy.evaluation.paired import Comparison, compare
from stackstudy.outcomes.outcome import Outcome
from stackstudy.preprocessing.cache import FoldCache
from stackstudy.serving import predictors
from stackstudy.serving.schema import Column, Schema, counted
from stackstudy.serving.stored import unpack
from stackstudy.trials.training import Trainer, export

MAX_GRADES = 20  # of a score that is written in words


@dataclass(frozen=True, eq=False)
class Score:
    column: Column
    values: np.ndarray  # for every row of its table; NaN for a gap


def read_score(table: Table, name: str, rows: Rows, outcome: Outcome) -> Score:
    (profile,) = profile_columns(table, [table.column(name, "--against")])
    grades = tuple(profile.categories.keys) if profile.categories else ()
    if profile.column.kind == "date" or profile.values.ndim > 1 or len(grades) > MAX_GRADES:
        raise InputError(f"--against: {profile.name!r} is not a score. Give risks, points or a few grades.")
    score = Score(Column(profile.name, profile.column.kind, grades), profile.values)
    _scored(score, rows, outcome)
    return score


def against_score(
    table: Table, column: str, kind: Kind, rows: Rows, predictions: np.ndarray, outcome: Outcome, seed: int
) -> Comparison:
    return compare_with(read_score(table, column, rows, outcome), kind, rows, predictions, outcome, seed)


def compare_with(
    score: Score, kind: Kind, rows: Rows, predictions: np.ndarray, outcome: Outcome, seed: int
) -> Comparison:
    name, known, notes = score.column.name, _scored(score, rows, outcome), []
    if blank := len(rows) - len(known):
        notes.append(f"{name!r} is blank in {counted(blank, 'row')}, where neither is scored.")
    rows = replace(rows.take(known), features=score.values[rows.positions[known], None])
    rival = None if score.column.levels else outcome.as_predictions(rows.features[:, 0])
    if rival is None:
        rival = _calibrated(score.column, rows, outcome, seed)
        notes.append(
            f"{name!r} was turned into predictions by {outcome.baseline.description} on these same rows, "
            "which favours it a little."
        )
    comparison = compare(("the model", repr(name)), kind, rows, (predictions[known], rival), outcome, seed)
    return replace(comparison, notes=notes)


def _scored(score: Score, rows: Rows, outcome: Outcome) -> np.ndarray:
    """The index of the rows that have the score."""
    known, name = np.flatnonzero(~np.isnan(score.values[rows.positions])), score.column.name
    if count_patients(rows.patients[known]) < MIN_BAND_PATIENTS:
        raise InputError(f"--against: under {MIN_BAND_PATIENTS} scored patients have {name!r}. Give a fuller column.")
    outcome.require_enough(rows.targets[known], 1, f" among the rows that have {name!r}")
    return known


def _calibrated(column: Column, rows: Rows, outcome: Outcome, seed: int) -> np.ndarray:
    """One fit of all rows keeps the score's order, and so its discrimination, exactly."""
    one_fold = np.zeros((1, len(rows)), dtype=int)
    cohort = Cohort(Schema((column,)), outcome, Findings({}, None, None, (), ()), rows, one_fold, None)
    with warnings.catch_warnings(action="ignore"):
        trainer = Trainer(outcome.baseline.family)
        folds, fits = trainer.train(FoldCache(cohort, seed), [outcome.baseline.params], whole=True)
        return predictors.load(unpack(export(folds, next(fits))))(rows.features)

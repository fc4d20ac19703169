"""Fits a finished model's update on another cohort, and cross-validates that."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from stackstudy.data.cohort import Cohort, Findings, Rows
from stackstudy.data.folds import make_folds
from stackstudy.ensemble.intervals import Intervals
from stackstudy.errors import InputError
from stackstudy.evaluation.bands import count_patients
from stackstudy.evaluation.recalibration import Recalibration, recalibrate
from stackstudy.outcomes.class_metrics import wilson
from stackstudy.outcomes.number_intervals import MISSED
from stackstudy.outcomes.outcome import Outcome
from stackstudy.preprocessing.cache import FoldCache
from stackstudy.serving.schema import Schema, counted

FOLDS = 5
MIN_PATIENTS_TO_UPDATE, MIN_CASES = 20, 5


@dataclass(frozen=True, eq=False)
class FittedUpdate:
    recalibration: Recalibration
    interval: bytes | None  # a new one, as it is stored
    cross_validated: np.ndarray  # (rows, answer width): each row's, from an update chosen and fitted without its fold


class _Step(NamedTuple):
    recalibration: Recalibration
    predictions: np.ndarray  # (rows, width), of all rows
    needs_interval: bool


def fit_update(schema: Schema, outcome: Outcome, rows: Rows, answers: np.ndarray) -> FittedUpdate:
    """`answers` are the model's for these rows."""
    _require_enough(outcome, rows, answers)
    folds = make_folds(outcome.strata(rows.targets), rows.units, FOLDS, 1, 0, classes=[])
    cohort = Cohort(schema, outcome, Findings({}, None, None, (), ()), rows, folds, None)
    intervals = Intervals(FoldCache(cohort, seed=0))

    def step(fitted: np.ndarray) -> _Step:
        own = rows.take(fitted)
        recalibration = recalibrate(outcome, own, answers[fitted])
        is_stale = outcome.has_intervals and (recalibration.method != "none" or _misses(outcome, own, answers[fitted]))
        return _Step(recalibration, recalibration.apply(outcome, answers), is_stale)

    after, whole = answers.astype(float), step(np.arange(len(rows)))
    if whole.recalibration.method == "none" and not whole.needs_interval:
        return FittedUpdate(whole.recalibration, None, answers)
    for _, train, valid in cohort.splits():
        one = step(train)
        after[valid, : outcome.width] = one.predictions[valid]
        if one.needs_interval:
            after[valid] = intervals.added(one.predictions, train)[valid]
    interval = intervals.stored(whole.predictions) if whole.needs_interval else None
    return FittedUpdate(whole.recalibration, interval, after)


def _misses(outcome: Outcome, rows: Rows, answers: np.ndarray) -> bool:
    """Whether the model's own intervals are shown to hold too few of these values, or too many."""
    low, high = wilson(outcome.score(rows.targets, answers)["coverage"], count_patients(rows.patients))
    return not low <= 1 - MISSED <= high


def _require_enough(outcome: Outcome, rows: Rows, answers: np.ndarray) -> None:
    remedy = "Add patients. Until then, `stackstudy evaluate` shows how the model does as it is."
    if (patients := count_patients(rows.patients)) < MIN_PATIENTS_TO_UPDATE:
        raise InputError(
            f"An update needs at least {MIN_PATIENTS_TO_UPDATE} new patients with an outcome, and the table has "
            f"{patients}. {remedy}"
        )
    if outcome.required_strata(rows.targets):
        events = outcome.events(rows.targets, answers)
        sides = [(one.happened, ~one.happened & (one.weights > 0)) for one in events]
        most = max((min(count_patients(rows.patients[side]) for side in both) for both in sides), default=0)
        if most < MIN_CASES:
            raise InputError(
                f"An update needs at least {MIN_CASES} patients who had the outcome {outcome.column!r} and as many who "
                f"did not, and one of those groups has {counted(most, 'patient')}. {remedy}"
            )

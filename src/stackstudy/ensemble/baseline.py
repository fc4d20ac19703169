"""The plain regression that the champion is compared with: in each fold, and once on all rows with its equation."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from stackstudy.data.cohort import Cohort, Rows
from stackstudy.evaluation.bands import MIN_BAND_PATIENTS, count_patients
from stackstudy.families import find_family
from stackstudy.families.family import Trained
from stackstudy.outcomes.split import Split
from stackstudy.preprocessing.cache import FoldCache
from stackstudy.preprocessing.sampling import subsample
from stackstudy.preprocessing.terms import Design, Term, fit_design
from stackstudy.serving.predictors import average
from stackstudy.serving.stored import Stored, pack
from stackstudy.settings import Params
from stackstudy.trials.training import Trainer, train_for

EVIDENCE_PER_TERM = 20  # with less, the light penalty predicts better than none
MOST_UNPENALISED = 500  # coefficients. The fit's cost grows with their square
MOST_CELLS, FEWEST_SAMPLED_ROWS = 20_000_000, 50_000


@dataclass(frozen=True, eq=False)
class Equation:
    """In the user's units."""

    terms: Sequence[Term]
    rows: int
    patients: int
    evidence: int  # as the regression counts it
    is_penalised: bool
    constants: dict[str, list[float]]  # the intercept first; a value for each output
    weights: np.ndarray  # (terms, outputs)
    # The unpenalised weights, and half the widths of their intervals. Where a margin is NaN, the penalised weight.
    effects: np.ndarray
    margins: np.ndarray

    def attached_to(self, model: Stored) -> Stored:
        """It travels with the model, so that a later report describes the very one that was registered."""
        arrays = {name: one for name, one in vars(self).items() if isinstance(one, np.ndarray)}
        return replace(model, settings={k: one for k, one in vars(self).items() if k not in arrays}, arrays=arrays)

    @classmethod
    def of(cls, model: Stored) -> Self:
        stored: Params = {**model.settings, **model.arrays, "terms": [Term(*one) for one in model.settings["terms"]]}
        return cls(**stored)


def cross_validate_baseline(cache: FoldCache) -> Sequence[np.ndarray]:
    """Each fold's predictions. Folds always keep the light penalty, which one rare level could not do without."""
    baseline = cache.cohort.outcome.baseline
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return next(Trainer(baseline.family).train(cache, [baseline.params])[1]).valid_predictions


def fit_baseline(cache: FoldCache) -> bytes:
    """One model of all training rows, with its `Equation`."""
    cohort, regression = cache.cohort, cache.cohort.outcome.regression
    rows, design = _design(cache, np.arange(len(cohort.train)), cache.served_features)
    count, evidence = len(design.terms), regression.evidence(rows.targets, rows.patients)
    nobody = rows.take(np.arange(0))

    def fit(params: Params) -> Stored:
        return _train(cohort, design, rows, nobody, params).export()[0]

    free, margins = None, np.full((count, len(regression.outputs)), np.nan)
    if 0 < count < evidence - 1 and margins.size <= MOST_UNPENALISED:
        free = fit(regression.unpenalised)
        margins = regression.margins(free, design.columns, rows.targets, rows.patients)
    model = free if free and evidence >= EVIDENCE_PER_TERM * count and np.isfinite(margins).all() else fit({})

    centre, spread = (one[:count, None] for one in design.scaling)
    weights, effects = (regression.coefficients(one)[1 : count + 1] / spread for one in (model, free or model))
    constants = {"intercept": regression.coefficients(model)[0] - (centre * weights).sum(axis=0)}
    equation = Equation(
        terms=design.terms,
        rows=len(rows),
        patients=count_patients(rows.patients),
        evidence=evidence,
        is_penalised=model is not free,
        constants={name: one.tolist() for name, one in (constants | regression.constants(model)).items()},
        weights=weights,
        effects=np.where(np.isnan(margins), weights, effects),
        margins=margins / spread,
    )
    return pack(equation.attached_to(average.store([design.transform.stored()], [model])))


def predict_fold(cache: FoldCache, train: np.ndarray, valid: np.ndarray, features: np.ndarray) -> np.ndarray:
    """By the regression on these features alone."""
    rows, design = _design(cache, train, features)
    return _train(cache.cohort, design, rows, cache.cohort.train.take(valid), {}).valid_predictions[0]


def _design(cache: FoldCache, train: np.ndarray, features: np.ndarray) -> tuple[Rows, Design]:
    cohort = cache.cohort
    width = int(np.maximum(np.array(cohort.schema.levels)[features], 1).sum())
    if len(train) > (most := max(MOST_CELLS // width, FEWEST_SAMPLED_ROWS)):
        train = train[subsample(cohort.strata[train], most, cache.seed)]
    rows = cohort.train.take(train)
    return rows, fit_design(cohort.schema, rows, features, MIN_BAND_PATIENTS)


def _train(cohort: Cohort, design: Design, rows: Rows, valid: Rows, params: Params) -> Trained:
    outcome, family = cohort.outcome, find_family(cohort.outcome.baseline.family)
    levels = (0,) * design.columns.shape[1]
    split = Split(design.columns, rows.targets, design.transform(valid.features), valid.targets, levels)
    split = outcome.for_loss(outcome.loss_among(family.losses)).for_learner(split, seed=0)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # separation shows in the margins
        return next(train_for(outcome, family, [outcome.baseline.params | params], [split], seed=0))

"""Outer validation: the splits for each of which the whole search and champion are repeated."""

from dataclasses import dataclass, replace

import numpy as np

from stackstudy.data.cohort import Cohort
from stackstudy.data.folds import make_folds
from stackstudy.settings import Validation


@dataclass(frozen=True, eq=False)
class OuterSplit:
    train: np.ndarray  # an index into the cohort's training rows
    scored: np.ndarray
    folds: np.ndarray  # (repeats, train): the plan of the search within

    def inner(self, cohort: Cohort) -> Cohort:
        return replace(cohort, train=cohort.train.take(self.train), folds=self.folds, holdout=None)


def outer_splits(cohort: Cohort, plan: Validation) -> list[OuterSplit]:
    if plan.outer_folds is None:
        return []
    strata, units = cohort.strata, cohort.train.units
    outer = replace(cohort, folds=make_folds(strata, units, plan.outer_folds, 1, plan.seed))
    return [
        OuterSplit(train, scored, make_folds(strata[train], units.take(train), plan.folds, plan.repeats, plan.seed))
        for _, train, scored in outer.splits()
    ]

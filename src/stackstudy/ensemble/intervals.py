"""Gives a model its prediction intervals, where the outcome has them."""

from dataclasses import asdict
from functools import cached_property

import numpy as np

from stackstudy.evaluation.bands import count_patients
from stackstudy.preprocessing.cache import FoldCache
from stackstudy.preprocessing.fitting import fit_transform, placed
from stackstudy.preprocessing.preparation import Preparation
from stackstudy.preprocessing.screening import is_wide
from stackstudy.serving.predictors.interval import PREDICTION_TERMS, Interval
from stackstudy.serving.predictors.transform import Transform
from stackstudy.serving.stored import Stored, pack

# A hinge lets errors grow toward both ends of a column, and a flag where it is missing.
_PREPARATION = Preparation(impute="flagged", scale="robust", splines=1)
MOST_ROWS = 20_000  # more would hardly move a quantile
MOST_CELLS = 2_000_000
DRAWN_ROWS = 3000


class Intervals:
    """For an outcome without them, it leaves predictions as they are."""

    def __init__(self, cache: FoldCache) -> None:
        self._cache, self._cohort, self._rows = cache, cache.cohort, cache.cohort.train

    @cached_property
    def _transform(self) -> Transform:
        """It sees no outcome, so one serves every resample."""
        sample = _thinned(np.arange(len(self._rows)), MOST_ROWS)
        kept, levels = self._cache.served_features, np.array(self._cohort.schema.levels)
        features, strata = self._rows.features[np.ix_(sample, kept)], self._cohort.strata[sample]
        return placed(fit_transform(features, strata, tuple(levels[kept]), _PREPARATION, 0, "float32"), kept)

    @cached_property
    def _columns(self) -> np.ndarray:
        if is_wide(self._cohort):  # among so many, one that widens errors could not be told from chance
            return self._rows.features[:, :0]
        blocks = np.array_split(self._rows.features, len(self._rows) // MOST_ROWS + 1)
        return np.concatenate([self._transform(block) for block in blocks])

    def _fit(self, predictions: np.ndarray, rows: np.ndarray, most: int) -> Interval:
        rows = _thinned(rows, min(most, max(MOST_CELLS // max(self._columns.shape[1], 1), 1000)))
        patients = count_patients(self._rows.patients[rows])
        return self._cohort.outcome.fit_interval(
            self._rows.targets[rows], predictions[rows], self._columns[rows], patients
        )

    def added(self, predictions: np.ndarray, fitted: np.ndarray) -> np.ndarray:
        """Every row's out-of-fold predictions, with intervals from the errors on the rows `fitted`."""
        if not self._cohort.outcome.has_intervals:
            return predictions
        return self._fit(predictions, fitted, DRAWN_ROWS).around(predictions, self._columns)

    def cross_fitted(self, predictions: np.ndarray) -> np.ndarray:
        """Every row's, with an interval that was fitted without its fold."""
        answers = np.empty((len(predictions), self._cohort.outcome.answer_width))
        for repeat, train, valid in self._cohort.splits():
            if not repeat:
                answers[valid] = self.added(predictions, train)[valid]
        return answers

    def stored(self, predictions: np.ndarray) -> bytes:
        """For a model whose out-of-fold predictions these are."""
        interval = self._fit(predictions, np.arange(len(predictions)), MOST_ROWS)
        reads_columns = max(interval.terms) >= PREDICTION_TERMS
        return pack(Stored("interval", asdict(interval), parts=(self._transform.stored(),) if reads_columns else ()))


def _thinned(rows: np.ndarray, most: int) -> np.ndarray:
    return rows if len(rows) <= most else np.sort(np.random.default_rng(0).choice(rows, most, replace=False))


def fit_intervals(cache: FoldCache, by_alias: dict[str, np.ndarray]) -> tuple[dict[str, bytes], np.ndarray]:
    """From each model's out-of-fold predictions: its stored interval. Also the champion's cross-fitted answers."""
    intervals = Intervals(cache)
    stored = {alias: intervals.stored(predictions) for alias, predictions in by_alias.items()}
    return stored, intervals.cross_fitted(by_alias["champion"])

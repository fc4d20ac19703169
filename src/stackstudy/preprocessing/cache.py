"""A cohort's preprocessed folds, made once for each set of choices and kept while they fit."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from cachetools import LRUCache

from stackstudy.data.cohort import Cohort
from stackstudy.outcomes.split import Split
from stackstudy.preprocessing.choosing import choose_columns
from stackstudy.preprocessing.fitting import column_levels, fit_transform, placed
from stackstudy.preprocessing.preparation import Preparation
from stackstudy.preprocessing.sampling import oversample, subsample
from stackstudy.preprocessing.screening import rank_features
from stackstudy.serving.predictors.outputs import Loss
from stackstudy.serving.predictors.transform import Transform

CACHE_BYTES = 200 * 2**20
MIN_ENTRY_BYTES = CACHE_BYTES // 32  # families hang binned data on a split, which its own size does not show
DOUBLE_PRECISION_CELLS = 300_000  # up to here results equal scikit-learn's; beyond, memory matters more


@dataclass(frozen=True, eq=False)
class PreparedFolds:
    transforms: Sequence[Transform]
    splits: Sequence[Split]


def _weight(folds: PreparedFolds) -> int:
    # One entry always fits, however large: the next trial is likely to want it.
    size = sum(split.train.nbytes + split.valid.nbytes for split in folds.splits)
    return min(max(size, MIN_ENTRY_BYTES), CACHE_BYTES)


class FoldCache:
    def __init__(self, cohort: Cohort, seed: int) -> None:
        self.cohort = cohort
        self.seed = seed
        self._entries: LRUCache[tuple[Preparation, bool, Loss], PreparedFolds] = LRUCache(CACHE_BYTES, _weight)
        self._rankings: dict[bytes, np.ndarray] = {}  # by training rows
        self._chosen: dict[bytes, list[int]] = {}

    def splits(self, preparation: Preparation) -> Sequence[Split]:
        return self.folds(preparation).splits

    def folds(self, preparation: Preparation, *, whole: bool = False, loss: Loss | None = None) -> PreparedFolds:
        """Every fold of the plan or, with `whole`, one split that trains on all rows and scores none."""
        loss = loss or self.cohort.outcome.learner_losses[0]
        key = (preparation, whole, loss)
        if key not in self._entries:
            if len(self._entries) == 1 and self._entries.currsize == CACHE_BYTES:
                self._entries.clear()  # now, so that two of that size are never held at once
            rows = np.arange(len(self.cohort.train))
            plan = [(0, rows, rows[:0])] if whole else self.cohort.splits()
            prepared = [self._prepare(preparation, loss, train, valid) for _, train, valid in plan]
            self._entries[key] = PreparedFolds(*zip(*prepared, strict=True))
        return self._entries[key]

    def columns(self, train: np.ndarray) -> list[int]:
        """Those that a model of these rows may read: all or, under --max-columns, the first to be chosen first."""
        schema, most = self.cohort.schema, self.cohort.findings.max_columns
        if most is None:
            return list(range(len(schema.columns)))
        if (key := train.tobytes()) not in self._chosen:
            rows = self.cohort.train.take(train)
            self._chosen[key] = choose_columns(schema, rows.features, self.cohort.outcome.residuals(rows.targets), most)
        return self._chosen[key]

    @property
    def served_columns(self) -> list[int]:
        return self.columns(np.arange(len(self.cohort.train)))

    @property
    def served_features(self) -> np.ndarray:
        return self.cohort.schema.features_of(self.served_columns)

    def fit(self, preparation: Preparation, train: np.ndarray, dtype: str, fold: np.ndarray | None = None) -> Transform:
        """Preprocessing that has seen these training rows and no others.

        If they are a sample of a `fold`, all of that chooses the columns, so that its trials read the same ones.
        """
        levels = np.array(self.cohort.schema.levels)
        kept = self.cohort.schema.features_of(self.columns(train if fold is None else fold))
        if preparation.screen and preparation.screen < len(kept):
            kept = np.sort(self._ranking(train, kept)[: preparation.screen])
        features, strata = self.cohort.train.features[np.ix_(train, kept)], self.cohort.strata[train]
        patients = self.cohort.train.patients[train]
        ranking = np.searchsorted(kept, self._ranking(train, kept)).tolist() if preparation.pairs else []
        fitted = fit_transform(features, strata, tuple(levels[kept]), preparation, self.seed, dtype, patients, ranking)
        return placed(fitted, kept)

    def _ranking(self, train: np.ndarray, among: np.ndarray) -> np.ndarray:
        if (key := train.tobytes()) not in self._rankings:
            rows, levels = self.cohort.train.take(train), np.array(self.cohort.schema.levels)
            self._rankings[key] = rank_features(rows.features, levels, self.cohort.outcome.residuals(rows.targets))
        return self._rankings[key][np.isin(self._rankings[key], among)]

    def _prepare(
        self, preparation: Preparation, loss: Loss, train: np.ndarray, valid: np.ndarray
    ) -> tuple[Transform, Split]:
        rows, strata, fold = self.cohort.train, self.cohort.strata, train
        if preparation.max_rows is not None and preparation.max_rows < len(train):
            train = train[subsample(strata[train], preparation.max_rows, self.seed)]
        dtype = "float64" if rows.features.size <= DOUBLE_PRECISION_CELLS else "float32"
        transform = self.fit(preparation, train, dtype, fold)
        features, targets = rows.features[train], rows.targets[train]
        if preparation.smote:
            columns, targets = oversample(transform, features, targets, self.seed)
        else:
            columns = transform(features)
        levels = column_levels(transform, columns.shape[1])
        split = Split(columns, targets, transform(rows.features[valid]), rows.targets[valid], levels)
        return transform, self.cohort.outcome.for_loss(loss).for_trial(dict(preparation)).for_learner(split, self.seed)

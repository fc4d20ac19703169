"""scikit-learn's gradient boosting, with exact splits. It grows `n_estimators` rounds, as the library does."""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from stackstudy.families.estimators import Estimator, construct, quietly_on_one_thread
from stackstudy.families.family import BOTH_LOSSES, MIN_ROWS_FOR_WHOLE_TREES, Family, FitRequest, Size, Trained
from stackstudy.families.growing import train_to_counts
from stackstudy.families.sklearn_trees import TREE_PARAMETERS, cells_visited, store_trees
from stackstudy.outcomes.split import Split
from stackstudy.serving.stored import Stored
from stackstudy.settings import Params

_DEFAULT_ROUNDS = 100
_PARAMETERS = (
    *TREE_PARAMETERS,
    *("n_estimators", "learning_rate", "subsample", "loss", "alpha", "init", "criterion"),
    *("n_iter_no_change", "validation_fraction", "tol", "verbose", "warm_start"),
)


@dataclass(frozen=True, eq=False)
class _Boosted:
    model: Estimator
    split: Split

    def valid_predictions(self, rounds: int) -> np.ndarray:
        if rounds >= self.model.n_estimators_:
            return self.model.predict_proba(self.split.valid)
        return deque(islice(self.model.staged_predict_proba(self.split.valid), rounds), maxlen=1)[0]

    def store(self, rounds: int) -> Stored:
        model, classes = self.model, self.model.n_classes_
        # (trees in a round, classes). With two classes there is one tree, which scores the second against zero.
        to_logits = np.eye(classes)[1:] if classes == 2 else np.eye(classes)
        if model.loss == "exponential":
            to_logits = 2 * to_logits  # that loss scores half the log odds
        trees = [estimator.tree_ for estimator in model.estimators_[:rounds].ravel()]
        values = (
            model.learning_rate * tree.value[:, 0] * to_logits[index % len(to_logits)]
            for index, tree in enumerate(trees)
        )
        baseline = None if model.init_ == "zero" else np.log(model.init_.class_prior_)
        return store_trees(trees, values, "softmax", baseline)


class _BoostedRegression(_Boosted):
    def valid_predictions(self, rounds: int) -> np.ndarray:
        return deque(islice(self.model.staged_predict(self.split.valid), rounds), maxlen=1)[0]

    def store(self, rounds: int) -> Stored:
        model = self.model
        trees = [estimator.tree_ for estimator in model.estimators_[:rounds, 0]]
        baseline = None if model.init_ == "zero" else model.init_.constant_.ravel()
        return store_trees(trees, (model.learning_rate * tree.value[:, 0] for tree in trees), "identity", baseline)


def train(variants: Sequence[Params], request: FitRequest) -> Iterator[Trained]:
    from sklearn.ensemble import GradientBoostingClassifier, GradientBoostingRegressor

    booster_class = GradientBoostingRegressor if request.is_regression else GradientBoostingClassifier
    grown = _BoostedRegression if request.is_regression else _Boosted

    def grow(split: Split, rounds: int) -> _Boosted:
        with quietly_on_one_thread():
            model = construct(booster_class, variants[0] | {"n_estimators": rounds}, request.seed)
            return grown(model.fit(split.train, split.train_targets), split)

    return train_to_counts([each.get("n_estimators", _DEFAULT_ROUNDS) for each in variants], request, grow)


def cost(params: Params, size: Size) -> float:
    trees = params.get("n_estimators", _DEFAULT_ROUNDS) * size.scores
    cells = cells_visited(params, size, max_features=None, max_depth=3) * params.get("subsample", 1)
    return 0.002 + trees * (7e-4 + 1e-7 * size.rows + 6e-9 * cells * math.log2(size.rows))


FAMILY = Family(
    "gradient_boosting",
    train,
    cost,
    lambda: _PARAMETERS,
    losses=BOTH_LOSSES,
    claim=1,
    whole_fit_rows=MIN_ROWS_FOR_WHOLE_TREES,
    libraries=("sklearn.ensemble",),
    only_under={"squared_error": ("alpha",)},
    shares_fit=("n_estimators",),
)

"""AdaBoost: SAMME for classes and R2 for a number. It grows `n_estimators` rounds.

Its trees' `max_depth` is the library's unless given: 1 for classes and 3 for a number.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from stackstudy.families.estimators import Estimator, construct, quietly_on_one_thread
from stackstudy.families.family import BOTH_LOSSES, MIN_ROWS_FOR_WHOLE_TREES, Family, FitRequest, Size, Trained
from stackstudy.families.growing import train_to_counts
from stackstudy.families.sklearn_trees import Tree, cells_visited, store_trees
from stackstudy.outcomes.split import Split
from stackstudy.serving.combining import softmax
from stackstudy.serving.predictors.trees import weighted_median
from stackstudy.serving.stored import Stored
from stackstudy.settings import Params

_DEFAULT_ROUNDS = 50
_TREE_DEFAULTS = {"max_depth": 1, "max_features": None, "min_samples_leaf": 1}


@dataclass(frozen=True, eq=False)
class _Boosted:
    model: Estimator
    split: Split

    def _votes(self, rounds: int) -> tuple[list[Tree], list[np.ndarray]]:
        """The first trees, and for each the (nodes, classes) that its nodes add to the logits."""
        trees = [estimator.tree_ for estimator in self.model.estimators_[:rounds]]
        weights, classes = self.model.estimator_weights_[: len(trees)], self.model.n_classes_
        # A tree adds its weight to one class and takes as much from the others, all divided by classes - 1.
        # Under a softmax only the gap between them counts.
        vote = np.eye(classes) * classes / (classes - 1) ** 2 / weights.sum()
        return trees, [
            weight * vote[tree.value[:, 0].argmax(axis=1)] for tree, weight in zip(trees, weights, strict=True)
        ]

    def valid_predictions(self, rounds: int) -> np.ndarray:
        valid = np.ascontiguousarray(self.split.valid, dtype=np.float32)
        return softmax(
            reduce(np.add, (votes[tree.apply(valid)] for tree, votes in zip(*self._votes(rounds), strict=True)))
        )

    def store(self, rounds: int) -> Stored:
        return store_trees(*self._votes(rounds), "softmax")


class _BoostedRegression(_Boosted):
    def valid_predictions(self, rounds: int) -> np.ndarray:
        valid = np.ascontiguousarray(self.split.valid, dtype=np.float32)
        values = np.array([estimator.tree_.predict(valid)[:, 0] for estimator in self.model.estimators_[:rounds]])
        return weighted_median(values, self.model.estimator_weights_)

    def store(self, rounds: int) -> Stored:
        trees = [estimator.tree_ for estimator in self.model.estimators_[:rounds]]
        stored = store_trees(trees, (tree.value[:, 0] for tree in trees), "median")
        stored.arrays["weights"] = self.model.estimator_weights_[: len(trees)]
        return stored


def train(variants: Sequence[Params], request: FitRequest) -> Iterator[Trained]:
    from sklearn.ensemble import AdaBoostClassifier, AdaBoostRegressor
    from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

    params = dict(variants[0])
    booster_class, tree_class = AdaBoostClassifier, DecisionTreeClassifier
    if request.is_regression:
        booster_class, tree_class = AdaBoostRegressor, DecisionTreeRegressor
        params.setdefault("max_depth", 3)
    grown = _BoostedRegression if request.is_regression else _Boosted
    tree = tree_class(**{name: params.pop(name, default) for name, default in _TREE_DEFAULTS.items()})

    def grow(split: Split, rounds: int) -> _Boosted:
        with quietly_on_one_thread():
            model = construct(booster_class, params | {"estimator": tree, "n_estimators": rounds}, request.seed)
            return grown(model.fit(split.train, split.train_targets), split)

    return train_to_counts([each.get("n_estimators", _DEFAULT_ROUNDS) for each in variants], request, grow)


def cost(params: Params, size: Size) -> float:
    cells = cells_visited(params, size, max_features=None, max_depth=1)
    per_tree = 1.3e-3 + 1e-7 * size.rows + 6e-9 * cells * math.log2(size.rows)
    return 0.002 + params.get("n_estimators", _DEFAULT_ROUNDS) * per_tree


FAMILY = Family(
    "adaboost",
    train,
    cost,
    lambda: {"n_estimators", "learning_rate", "loss", "random_state", *_TREE_DEFAULTS},
    losses=BOTH_LOSSES,
    claim=1,
    whole_fit_rows=MIN_ROWS_FOR_WHOLE_TREES,
    libraries=("sklearn.ensemble",),
    only_under={"squared_error": ("loss",)},
    shares_fit=("n_estimators",),
)

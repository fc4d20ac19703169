"""What random forests and extra trees share.

On a cohort of hundreds, scikit-learn spends longer on cloning, seeding and checking each tree than on growing it.
So its forest grows only the first tree, which checks the parameters, and its tree builder is called directly for
the rest, with the same random numbers. The tests hold the result equal to the whole forest's.

The builder is private. Without it the grid in benchmarks/grid.py is no longer twice as quick as `GridSearchCV`.
"""

import math
from collections.abc import Iterator, Sequence
from functools import reduce

import numpy as np

from stackstudy.families.estimators import Estimator, construct, quietly_on_one_thread
from stackstudy.families.family import FitRequest, Size, Trained
from stackstudy.families.growing import train_to_counts
from stackstudy.families.sklearn_trees import TREE_PARAMETERS, Tree, as_rows, store_forest
from stackstudy.outcomes.split import Split
from stackstudy.serving.predictors.outputs import Loss
from stackstudy.serving.stored import Stored
from stackstudy.settings import Params

DEFAULT_TREES = 100
PARAMETERS = (
    *TREE_PARAMETERS,
    *("n_estimators", "bootstrap", "max_samples", "criterion", "class_weight", "monotonic_cst"),
    *("oob_score", "n_jobs", "verbose", "warm_start"),
)
# With any other parameter, such as class weights or pruning, the forest grows all its trees itself.
_DIRECT = {
    "bootstrap",
    "criterion",
    "max_depth",
    "max_features",
    "max_leaf_nodes",
    "max_samples",
    "min_impurity_decrease",
    "min_samples_leaf",
    "min_samples_split",
    "n_jobs",
    "n_estimators",
    "random_state",
}


class _Forest:
    def __init__(self, trees: list[Tree], split: Split, loss: Loss) -> None:
        self.trees, self.loss = trees, loss
        self.valid = np.ascontiguousarray(split.valid, dtype=np.float32)

    def valid_predictions(self, rounds: int) -> np.ndarray:
        return reduce(np.add, (tree.predict(self.valid) for tree in self.trees[:rounds])) / rounds

    def store(self, rounds: int) -> Stored:
        return store_forest(self.trees[:rounds], self.loss)


def prediction_cost(params: Params, size: Size) -> float:
    return 1e-6 * math.log2(size.rows)


def train_forest(forest_class: type, variants: Sequence[Params], request: FitRequest) -> Iterator[Trained]:
    params = dict(variants[0])
    if not params.get("bootstrap", forest_class().bootstrap):
        params.pop("max_samples", None)  # the size of a sample that is not drawn
    direct = params.keys() <= _DIRECT

    def grow(split: Split, count: int) -> _Forest:
        with quietly_on_one_thread():
            forest = construct(forest_class, params | {"n_estimators": 1 if direct else count}, request.seed)
            trees = [estimator.tree_ for estimator in forest.fit(split.train, split.train_targets).estimators_]
        return _Forest(
            trees + list(_later_trees(forest, split, count, request)) if direct else trees, split, request.loss
        )

    return train_to_counts([each.get("n_estimators", DEFAULT_TREES) for each in variants], request, grow)


def _later_trees(forest: Estimator, split: Split, count: int, request: FitRequest) -> Iterator[Tree]:
    """The trees that would follow the first in a forest of `count`."""
    from sklearn.tree import _classes as parts

    first = forest.estimators_[0]
    rows, columns = split.train.shape
    # A split reads one column of many rows, so columns are kept together.
    features = np.asfortranarray(split.train, dtype=np.float32)
    targets = split.train_targets.astype(np.float64)[:, None]
    widths = first.tree_.n_classes
    gaps = np.isnan(features).any(axis=0)
    leaf_rows = as_rows(forest.min_samples_leaf, rows)
    split_rows = max(as_rows(forest.min_samples_split, rows), 2 * leaf_rows)
    limits = [split_rows, leaf_rows, 0.0, forest.max_depth or np.iinfo(np.int32).max]
    builder_class = parts.DepthFirstTreeBuilder
    if forest.max_leaf_nodes is not None:
        builder_class, limits = parts.BestFirstTreeBuilder, [*limits, forest.max_leaf_nodes]
    drawn = len(forest.estimators_samples_[0])

    random = np.random.RandomState(forest.random_state)
    for seed in random.randint(np.iinfo(np.int32).max, size=count)[1:].tolist():
        weights = None
        if forest.bootstrap:
            random.seed(seed)
            weights = np.bincount(random.randint(0, rows, drawn), minlength=rows).astype(np.float64)
        random.seed(seed)
        if request.is_regression:
            criterion = parts.CRITERIA_REG[first.criterion](1, rows)
        else:
            criterion = parts.CRITERIA_CLF[first.criterion](1, widths)
        splitter = parts.DENSE_SPLITTERS[first.splitter](criterion, first.max_features_, leaf_rows, 0.0, random, None)
        tree = parts.Tree(columns, widths, 1)
        builder = builder_class(splitter, *limits, forest.min_impurity_decrease)
        builder.build(tree, features, targets, weights, gaps if gaps.any() else None)
        yield tree

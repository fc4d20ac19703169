"""One tree, split by Gini impurity or entropy, with cost-complexity pruning."""

import math
from collections.abc import Iterator, Sequence

from stackstudy.families.estimators import Estimator, construct, constructor_names, train_estimators
from stackstudy.families.family import Family, Job, Size, Trained
from stackstudy.families.forests import cells_visited
from stackstudy.families.tree_arrays import store_forest
from stackstudy.preprocessing.split import Split
from stackstudy.settings import Params


def _tree_class() -> type:
    from sklearn.tree import DecisionTreeClassifier

    return DecisionTreeClassifier


def train(variants: Sequence[Params], job: Job) -> Iterator[Trained]:
    tree_class = _tree_class()

    def fit(params: Params, split: Split) -> Estimator:
        return construct(tree_class, params, job.seed).fit(split.train, split.train_labels)

    return train_estimators(variants, job, fit, lambda estimator, split: store_forest([estimator.tree_]))


def cost(params: Params, size: Size) -> float:
    return 0.001 + 8e-9 * cells_visited(params, size, max_features=None) * math.log2(size.rows)


FAMILY = Family("decision_tree", train, cost, lambda: constructor_names(_tree_class()), takes_missing=True)

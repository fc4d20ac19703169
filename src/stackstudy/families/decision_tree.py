"""One tree, split by Gini impurity, entropy or squared error, with cost-complexity pruning."""

import math
from collections.abc import Iterator, Sequence

from stackstudy.families.estimators import Estimator, construct, train_estimators
from stackstudy.families.family import BOTH_LOSSES, Family, FitRequest, Size, Trained
from stackstudy.families.sklearn_trees import TREE_PARAMETERS, cells_visited, store_forest
from stackstudy.outcomes.split import Split
from stackstudy.settings import Params

_PARAMETERS = (*TREE_PARAMETERS, "criterion", "splitter", "class_weight", "monotonic_cst")


def train(variants: Sequence[Params], request: FitRequest) -> Iterator[Trained]:
    from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

    tree_class = DecisionTreeRegressor if request.is_regression else DecisionTreeClassifier

    def fit(params: Params, split: Split) -> Estimator:
        return construct(tree_class, params, request.seed).fit(split.train, split.train_targets)

    return train_estimators(
        variants, request, fit, lambda estimator, split: store_forest([estimator.tree_], request.loss)
    )


def cost(params: Params, size: Size) -> float:
    return 0.001 + 8e-9 * cells_visited(params, size, max_features=None) * math.log2(size.rows)


FAMILY = Family(
    "decision_tree",
    train,
    cost,
    lambda: _PARAMETERS,
    losses=BOTH_LOSSES,
    claim=1,
    libraries=("sklearn.tree",),
    only_under={"log_loss": ("class_weight",)},
    is_noisy=True,
    takes_missing=True,
)

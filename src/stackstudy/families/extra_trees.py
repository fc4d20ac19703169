"""Extremely randomised trees: each split is the best of a few random cuts."""

import math
from collections.abc import Iterator, Sequence

from stackstudy.families.family import BOTH_LOSSES, MIN_ROWS_FOR_WHOLE_TREES, Family, FitRequest, Size, Trained
from stackstudy.families.forests import DEFAULT_TREES, PARAMETERS, prediction_cost, train_forest
from stackstudy.families.sklearn_trees import cells_visited
from stackstudy.settings import Params


def train(variants: Sequence[Params], request: FitRequest) -> Iterator[Trained]:
    from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor

    return train_forest(ExtraTreesRegressor if request.is_regression else ExtraTreesClassifier, variants, request)


def cost(params: Params, size: Size) -> float:
    per_tree = 1e-4 + 1e-9 * cells_visited(params, size, max_features="sqrt") * math.log2(size.rows)
    return 0.003 + params.get("n_estimators", DEFAULT_TREES) * per_tree


FAMILY = Family(
    "extra_trees",
    train,
    cost,
    lambda: PARAMETERS,
    losses=BOTH_LOSSES,
    claim=4,
    prediction_cost=prediction_cost,
    whole_fit_rows=MIN_ROWS_FOR_WHOLE_TREES,
    libraries=("sklearn.ensemble",),
    only_under={"log_loss": ("class_weight",)},
    takes_missing=True,
    shares_fit=("n_estimators",),
)

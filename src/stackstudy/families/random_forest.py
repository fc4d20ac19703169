"""Trees grown on bootstrap samples, each split the best among a few random columns."""

import math
from collections.abc import Iterator, Sequence

from stackstudy.families.family import BOTH_LOSSES, MIN_ROWS_FOR_WHOLE_TREES, Family, FitRequest, Size, Trained
from stackstudy.families.forests import DEFAULT_TREES, PARAMETERS, prediction_cost, train_forest
from stackstudy.families.sklearn_trees import as_rows, cells_visited
from stackstudy.settings import Params


def train(variants: Sequence[Params], request: FitRequest) -> Iterator[Trained]:
    from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

    return train_forest(RandomForestRegressor if request.is_regression else RandomForestClassifier, variants, request)


def cost(params: Params, size: Size) -> float:
    drawn = min(1, as_rows(params.get("max_samples") or 1.0, size.rows) / size.rows)
    per_tree = 1e-4 + 4e-9 * drawn * cells_visited(params, size, max_features="sqrt") * math.log2(size.rows)
    return 0.003 + params.get("n_estimators", DEFAULT_TREES) * per_tree


FAMILY = Family(
    "random_forest",
    train,
    cost,
    lambda: PARAMETERS,
    losses=BOTH_LOSSES,
    claim=1,
    prediction_cost=prediction_cost,
    whole_fit_rows=MIN_ROWS_FOR_WHOLE_TREES,
    libraries=("sklearn.ensemble",),
    only_under={"log_loss": ("class_weight",)},
    takes_missing=True,
    shares_fit=("n_estimators",),
)

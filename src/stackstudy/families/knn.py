"""K nearest neighbours. The model is its training rows."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from stackstudy.families.estimators import Estimator, construct, train_estimators
from stackstudy.families.family import BOTH_LOSSES, Family, FitRequest, Size, Trained
from stackstudy.outcomes.split import Split
from stackstudy.serving.stored import Stored
from stackstudy.settings import Params

# The metrics that the stored form can measure, as powers of the Minkowski distance. JSON has no infinity.
_POWERS = {"euclidean": 2, "l2": 2, "manhattan": 1, "cityblock": 1, "l1": 1, "chebyshev": "inf"}


def _store(request: FitRequest, model: Estimator, split: Split) -> Stored:
    settings = {
        "loss": request.loss,
        "classes": request.outputs,
        "neighbours": int(model.n_neighbors),
        "power": str(_POWERS.get(model.metric, model.p)),
        "weights": model.weights,
    }
    labels = split.train_targets.astype(np.float64 if request.is_regression else np.int32)
    return Stored("knn", settings, {"rows": split.train, "labels": labels})


def train(variants: Sequence[Params], request: FitRequest) -> Iterator[Trained]:
    from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

    model_class = KNeighborsRegressor if request.is_regression else KNeighborsClassifier

    def fit(params: Params, split: Split) -> Estimator:
        if params.get("metric", "minkowski") not in ("minkowski", *_POWERS):
            raise ValueError(f"knn cannot use the metric {params['metric']!r}. Use minkowski, {', '.join(_POWERS)}.")
        neighbours = min(params.get("n_neighbors", 5), len(split.train))
        model = construct(model_class, params | {"n_neighbors": neighbours}, request.seed)
        return model.fit(split.train, split.train_targets)

    return train_estimators(variants, request, fit, partial(_store, request))


def cost(params: Params, size: Size) -> float:
    pairs = size.rows**2 / 4
    euclidean = _POWERS.get(params.get("metric", ""), params.get("p", 2)) == 2
    return 0.003 + 4e-6 * size.rows + pairs * (2e-9 + (4e-11 if euclidean else 7e-10) * size.columns)


FAMILY = Family(
    "knn",
    train,
    cost,
    lambda: {"n_neighbors", "weights", "p", "metric", "algorithm", "leaf_size", "n_jobs"},
    losses=BOTH_LOSSES,
    claim=1,
    prediction_cost=lambda params, size: 5e-6 + size.rows * (4e-9 + 4e-11 * size.columns),
    libraries=("sklearn.neighbors",),
    holds_rows=True,
)

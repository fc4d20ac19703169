"""Penalised logistic regression: ridge, lasso (`l1_ratio: 1`) or the elastic net between them.

For a number it is linear regression. `C` then weighs half the sum of squared errors against the same penalty.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from stackstudy.families.estimators import Estimator, construct, train_estimators
from stackstudy.families.family import BOTH_LOSSES, Family, FitRequest, Size, Trained
from stackstudy.outcomes.split import Split
from stackstudy.serving.stored import Stored
from stackstudy.settings import Params

_PARAMETERS = (
    *("C", "l1_ratio", "penalty", "class_weight", "fit_intercept", "intercept_scaling"),
    *("solver", "dual", "tol", "max_iter", "random_state", "n_jobs", "verbose", "warm_start"),
)


def _lasso_share(params: Params) -> float:
    return {"l1": 1, "l2": 0, None: 0}.get(params.get("penalty", ""), params.get("l1_ratio") or 0)


def _solver(params: Params, classes: int) -> str:
    """The solver asked for, unless it cannot fit this penalty or this many classes."""
    solver, lasso_share = params.get("solver", "lbfgs"), _lasso_share(params)
    if solver == "liblinear" and classes == 2 and lasso_share in (0, 1):
        return solver
    if lasso_share > 0:
        return "saga"
    return "lbfgs" if solver == "liblinear" else solver


def _store(model: Estimator, split: Split) -> Stored:
    weights = model.coef_.T.astype(np.float64)
    intercepts = np.broadcast_to(model.intercept_, weights.shape[1]).astype(np.float64)
    if len(model.classes_) == 2:
        weights, intercepts = np.pad(weights, ((0, 0), (1, 0))), np.pad(intercepts, (1, 0))
    return Stored("linear", arrays={"weights": weights, "intercepts": intercepts})


def _fit_linear(params: Params, split: Split) -> Estimator:
    """The solvers' settings are for classes: least squares is solved exactly, or with a lasso by coordinates."""
    from sklearn.linear_model import ElasticNet, LinearRegression, Ridge

    weight = math.inf if params.get("penalty", "") is None else params.get("C", 1)
    shared = {name: params[name] for name in ("fit_intercept",) if name in params}
    if weight == math.inf:
        model = LinearRegression(**shared)
    elif share := _lasso_share(params):
        limits = {name: params[name] for name in ("tol", "max_iter") if name in params}
        model = ElasticNet(1 / (weight * len(split.train)), l1_ratio=share, **shared, **limits)
    else:
        model = Ridge(1 / weight, **shared)
    # One-hot columns repeat each other, which single precision cannot tell from a small penalty.
    return model.fit(split.train.astype(np.float64), split.train_targets)


def _store_linear(model: Estimator, split: Split) -> Stored:
    arrays = {"weights": model.coef_[:, None], "intercepts": np.array([model.intercept_], dtype=np.float64)}
    return Stored("linear", {"loss": "squared_error"}, arrays)


def train(variants: Sequence[Params], request: FitRequest) -> Iterator[Trained]:
    from sklearn.linear_model import LogisticRegression

    if request.is_regression:
        return train_estimators(variants, request, _fit_linear, _store_linear)

    def fit(params: Params, split: Split) -> Estimator:
        model = construct(LogisticRegression, params | {"solver": _solver(params, request.outputs)}, request.seed)
        return model.fit(split.train, split.train_targets)

    return train_estimators(variants, request, fit, _store)


def cost(params: Params, size: Size) -> float:
    if size.outputs == 1:
        return 0.003 + size.rows * size.columns * (1e-8 + 5e-11 * min(size.columns, size.rows))
    per_cell = {"saga": 2e-7, "sag": 2e-7, "liblinear": 5e-8}.get(_solver(params, size.outputs), 3e-8)
    return 0.003 + per_cell * size.rows * (size.columns + 20) * size.scores


FAMILY = Family(
    "logistic",
    train,
    cost,
    lambda: _PARAMETERS,
    losses=BOTH_LOSSES,
    claim=4,
    prediction_cost=lambda params, size: 3e-7,
    libraries=("sklearn.linear_model",),
    only_under={"log_loss": ("class_weight",)},
)

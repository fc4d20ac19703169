"""Penalised logistic regression: ridge, lasso (`l1_ratio: 1`) or the elastic net between them."""

from collections.abc import Iterator, Sequence

import numpy as np

from stackstudy.families.estimators import Estimator, construct, train_estimators
from stackstudy.families.family import Family, FitRequest, Size, Trained
from stackstudy.outcomes.split import Split
from stackstudy.serving.stored import Stored
from stackstudy.settings import Params

_PARAMETERS = (
    *("C", "l1_ratio", "penalty", "class_weight", "fit_intercept", "intercept_scaling"),
    *("solver", "dual", "tol", "max_iter", "random_state", "n_jobs", "verbose", "warm_start"),
)


def _solver(params: Params, classes: int) -> str:
    """The solver asked for, unless it cannot fit this penalty or this many classes."""
    solver = params.get("solver", "lbfgs")
    lasso_share = {"l1": 1, "l2": 0, None: 0}.get(params.get("penalty", ""), params.get("l1_ratio") or 0)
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


def train(variants: Sequence[Params], request: FitRequest) -> Iterator[Trained]:
    from sklearn.linear_model import LogisticRegression

    def fit(params: Params, split: Split) -> Estimator:
        model = construct(LogisticRegression, params | {"solver": _solver(params, request.classes)}, request.seed)
        return model.fit(split.train, split.train_targets)

    return train_estimators(variants, request, fit, _store)


def cost(params: Params, size: Size) -> float:
    outputs = 1 if size.classes == 2 else size.classes
    per_cell = {"saga": 2e-7, "sag": 2e-7, "liblinear": 5e-8}.get(_solver(params, size.classes), 3e-8)
    return 0.003 + per_cell * size.rows * (size.columns + 20) * outputs


FAMILY = Family("logistic", train, cost, lambda: _PARAMETERS)

"""A support vector machine. Its support vectors are training rows.

It equals `CalibratedClassifierCV(SVC(), ensemble=False)` or `SVR()`, and the tests hold it to that. The steps are
spelled out so that the RBF kernel can come from one matrix product, where libsvm works it out pair by pair.
"""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from stackstudy.families.estimators import Estimator, construct, train_estimators
from stackstudy.families.family import BOTH_LOSSES, Family, FitRequest, Size, Trained
from stackstudy.outcomes.split import Split
from stackstudy.serving.predictors import svm as served
from stackstudy.serving.stored import Stored
from stackstudy.settings import Params

_PARAMETERS = ("C", "kernel", "gamma", "degree", "coef0", "class_weight", "shrinking", "tol", "cache_size", "max_iter")
# Accepted from spaces written for SVC. None of them changes the calibrated probabilities.
_IGNORED = ("probability", "decision_function_shape", "break_ties", "random_state", "verbose")
_INNER_FOLDS = 5
_MOST_ROWS_FOR_A_WHOLE_KERNEL = 4500  # 160 MB


def _fit(machine_class: type, params: Params, rows: np.ndarray, targets: np.ndarray) -> tuple[Estimator, Params]:
    """The fitted machine, and its kernel as `served.gram` takes it."""
    machine = construct(machine_class, {name: params[name] for name in params if name not in _IGNORED}, seed=0)
    columns, variance = rows.shape[1], rows.var()
    gamma = {"scale": 1 / (columns * variance) if variance else 1, "auto": 1 / columns}.get(
        machine.gamma, machine.gamma
    )
    kernel = {"kernel": machine.kernel, "gamma": gamma, "degree": machine.degree, "coef0": machine.coef0}
    if machine.kernel == "rbf" and len(rows) <= _MOST_ROWS_FOR_A_WHOLE_KERNEL and not isinstance(gamma, str):
        similarity = served.gram(rows, rows, **kernel)
        np.fill_diagonal(similarity, 1)  # exactly, or libsvm breaks ties differently and stops at another point
        machine.set_params(kernel="precomputed").fit(similarity, targets)
    else:
        machine.fit(rows, targets)
    return machine, kernel


def _fit_machine(params: Params, rows: np.ndarray, labels: np.ndarray) -> Stored:
    """An uncalibrated classifier, in the form that `served.load_scores` reads."""
    from sklearn.svm import SVC

    (machine, kernel), classes = _fit(SVC, params, rows, labels), int(labels.max()) + 1
    # libsvm gives each vector one coefficient for each other class.
    coefficients, of_class = machine.dual_coef_, np.eye(classes)[labels[machine.support_]].T
    pairs = combinations(range(classes), 2)
    weights = [coefficients[two - 1] * of_class[one] + coefficients[one] * of_class[two] for one, two in pairs]
    arrays = {"vectors": rows[machine.support_], "weights": np.column_stack(weights), "intercepts": machine.intercept_}
    return Stored("svm", {"classes": classes, "kernel": kernel}, arrays)


def _fit_sigmoid(scores: np.ndarray, is_class: np.ndarray) -> tuple[float, float]:
    """Platt's slope and offset, which give the log odds against the class.

    It is a logistic regression in which each row counts a little for the other side, so that classes that separate
    still give a finite slope.
    """
    from sklearn.linear_model import LogisticRegression

    inside, outside = is_class.sum(), (~is_class).sum()
    against = np.where(is_class, 1 / (inside + 2), (outside + 1) / (outside + 2))
    model = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-10)
    model.fit(np.tile(scores, 2)[:, None], np.repeat([1, 0], len(scores)), np.concatenate([against, 1 - against]))
    return model.coef_.item(), model.intercept_.item()


class _Calibrated:
    def __init__(self, params: Params, split: Split) -> None:
        from sklearn.model_selection import StratifiedKFold

        rows, labels = split.train.astype(np.float64), split.train_targets
        self.stored = _fit_machine(params, rows, labels)
        counts = np.bincount(labels)
        if counts.min() > 1:
            scores = np.empty((len(rows), 1 if len(counts) == 2 else len(counts)))
            for train, held_out in StratifiedKFold(min(_INNER_FOLDS, int(counts.min()))).split(rows, labels):
                scores[held_out] = served.load_scores(_fit_machine(params, rows[train], labels[train]))(rows[held_out])
        else:  # a class of one row cannot be both fitted and held out
            scores = served.load_scores(self.stored)(rows)
        scored_classes = range(len(counts))[-scores.shape[1] :]
        sigmoids = [_fit_sigmoid(each, labels == label) for each, label in zip(scores.T, scored_classes, strict=True)]
        self.stored.arrays["slopes"], self.stored.arrays["offsets"] = np.array(sigmoids).T

    def predict_proba(self, features: np.ndarray) -> np.ndarray:
        return served.load(self.stored)(features)


class _Regression:
    def __init__(self, params: Params, split: Split) -> None:
        from sklearn.svm import SVR

        rows = split.train.astype(np.float64)
        machine, kernel = _fit(SVR, params, rows, split.train_targets)
        arrays = {"vectors": rows[machine.support_], "weights": machine.dual_coef_.T, "intercepts": machine.intercept_}
        self.stored = Stored("svm", {"loss": "squared_error", "kernel": kernel}, arrays)
        self.predict = served.load(self.stored)


def train(variants: Sequence[Params], request: FitRequest) -> Iterator[Trained]:
    import sklearn.linear_model  # noqa: F401 (here, so that the import does not count as the first fold's time)

    fit = _Regression if request.is_regression else _Calibrated
    return train_estimators(variants, request, fit, lambda model, split: model.stored)


def cost(params: Params, size: Size) -> float:
    kernel, penalty = params.get("kernel", "rbf"), max(1, params.get("C", 1))
    if kernel == "rbf" and size.rows <= _MOST_ROWS_FOR_A_WHOLE_KERNEL:
        per_pair = 6e-8 + 1e-10 * size.columns
    else:
        per_pair = 5e-8 + 6e-10 * size.columns
    # Where classes overlap, the solver's steps grow almost in proportion to C under a linear kernel.
    steps = (3 + size.columns / 15) * penalty**0.8 if kernel == "linear" else penalty**0.1
    return 0.015 + size.rows**2 * per_pair * steps


FAMILY = Family(
    "svm",
    train,
    cost,
    lambda: (*_PARAMETERS, "epsilon", *_IGNORED),
    losses=BOTH_LOSSES,
    claim=1,
    prediction_cost=lambda params, size: 5e-7 + size.rows * (2e-9 + 2e-11 * size.columns),
    libraries=("sklearn.svm", "sklearn.linear_model"),
    only_under={"log_loss": ("class_weight",), "squared_error": ("epsilon",)},
    holds_rows=True,
)

"""A support vector machine, with Platt's probabilities fitted on inner folds. Its support vectors are training rows.

It equals `CalibratedClassifierCV(SVC(), ensemble=False)`, and the tests hold it to that. The steps are spelled out
here so that the RBF kernel can come from one matrix product, where libsvm works it out a pair of rows at a time.
"""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from stackstudy.families.estimators import construct, train_estimators
from stackstudy.families.family import Family, FitRequest, Size, Trained
from stackstudy.outcomes.split import Split
from stackstudy.serving.predictors import svm as served
from stackstudy.serving.stored import Stored
from stackstudy.settings import Params

_PARAMETERS = ("C", "kernel", "gamma", "degree", "coef0", "class_weight", "shrinking", "tol", "cache_size", "max_iter")
# Accepted from spaces written for SVC. None of them changes the calibrated probabilities.
_IGNORED = ("probability", "decision_function_shape", "break_ties", "random_state", "verbose")
_INNER_FOLDS = 5
_MOST_ROWS_FOR_A_WHOLE_KERNEL = 4500  # 160 MB


def _fit_machine(params: Params, rows: np.ndarray, labels: np.ndarray) -> Stored:
    """An uncalibrated machine, in the form that `served.load_scores` reads."""
    from sklearn.svm import SVC

    machine = construct(SVC, {name: params[name] for name in params if name not in _IGNORED}, seed=0)
    columns, variance, classes = rows.shape[1], rows.var(), int(labels.max()) + 1
    gamma = {"scale": 1 / (columns * variance) if variance else 1, "auto": 1 / columns}.get(
        machine.gamma, machine.gamma
    )
    kernel = {"kernel": machine.kernel, "gamma": gamma, "degree": machine.degree, "coef0": machine.coef0}
    if machine.kernel == "rbf" and len(rows) <= _MOST_ROWS_FOR_A_WHOLE_KERNEL and not isinstance(gamma, str):
        similarity = served.gram(rows, rows, **kernel)
        np.fill_diagonal(similarity, 1)  # exactly, or libsvm breaks ties differently and stops at another point
        machine.set_params(kernel="precomputed").fit(similarity, labels)
    else:
        machine.fit(rows, labels)

    # libsvm gives each vector one coefficient for each other class.
    coefficients, of_class = machine.dual_coef_, np.eye(classes)[labels[machine.support_]].T
    pairs = combinations(range(classes), 2)
    weights = [coefficients[two - 1] * of_class[one] + coefficients[one] * of_class[two] for one, two in pairs]
    arrays = {"vectors": rows[machine.support_], "weights": np.column_stack(weights), "intercepts": machine.intercept_}
    return Stored("svm", {"classes": classes, "kernel": kernel}, arrays)


class _Calibrated:
    def __init__(self, params: Params, split: Split) -> None:
        from sklearn.calibration import _sigmoid_calibration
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
        sigmoids = [
            _sigmoid_calibration(each, labels == label) for each, label in zip(scores.T, scored_classes, strict=True)
        ]
        self.stored.arrays["slopes"], self.stored.arrays["offsets"] = np.array(sigmoids).T

    def predict_proba(self, features: np.ndarray) -> np.ndarray:
        return served.load(self.stored)(features)


def train(variants: Sequence[Params], request: FitRequest) -> Iterator[Trained]:
    import sklearn.calibration  # noqa: F401 (here, so that the import does not count as the first fold's time)

    return train_estimators(variants, request, _Calibrated, lambda model, split: model.stored)


def cost(params: Params, size: Size) -> float:
    kernel, penalty = params.get("kernel", "rbf"), max(1, params.get("C", 1))
    if kernel == "rbf" and size.rows <= _MOST_ROWS_FOR_A_WHOLE_KERNEL:
        per_pair = 6e-8 + 1e-10 * size.columns
    else:
        per_pair = 5e-8 + 6e-10 * size.columns
    # Where classes overlap, the solver's steps grow almost in proportion to C under a linear kernel.
    steps = (3 + size.columns / 15) * penalty**0.8 if kernel == "linear" else penalty**0.1
    return 0.015 + size.rows**2 * per_pair * steps


FAMILY = Family("svm", train, cost, lambda: (*_PARAMETERS, *_IGNORED), holds_rows=True)

"""A support vector machine, with Platt's probabilities fitted on inner folds. Its support vectors are training rows."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from stackstudy.families.estimators import Estimator, construct, constructor_names, train_estimators
from stackstudy.families.family import Family, Job, Size, Trained
from stackstudy.preprocessing.split import Split
from stackstudy.serving.stored import Stored
from stackstudy.settings import Params

_INNER_FOLDS = 5
# Probabilities always come from the calibration, which needs a score for each class.
_IGNORED = ("probability", "decision_function_shape")


def _machine_class() -> type:
    from sklearn.svm import SVC

    return SVC


def _kernel_settings(machine: Estimator, train: np.ndarray) -> dict[str, Any]:
    columns, variance = train.shape[1], train.var(dtype=np.float64)
    named = {"scale": 1 / (columns * variance) if variance else 1, "auto": 1 / columns}
    gamma = float(named.get(machine.gamma, machine.gamma))
    return {"kernel": machine.kernel, "gamma": gamma, "degree": int(machine.degree), "coef0": float(machine.coef0)}


def _store(model: Estimator, split: Split) -> Stored:
    (calibrated,) = model.calibrated_classifiers_
    machine, classes = calibrated.estimator, len(model.classes_)
    labels = split.train_labels[machine.support_]
    # libsvm gives each vector one coefficient for each other class.
    weights = np.column_stack(
        [
            machine.dual_coef_[second - 1] * (labels == first) + machine.dual_coef_[first] * (labels == second)
            for first, second in combinations(range(classes), 2)
        ]
    )
    sign = -1 if classes == 2 else 1  # scikit-learn turns a lone margin towards the second class
    arrays = {
        "vectors": split.train[machine.support_].astype(np.float64),
        "weights": sign * weights,
        "intercepts": sign * machine.intercept_,
        "slopes": np.array([sigmoid.a_ for sigmoid in calibrated.calibrators]),
        "offsets": np.array([sigmoid.b_ for sigmoid in calibrated.calibrators]),
    }
    return Stored("svm", {"classes": classes, "kernel": _kernel_settings(machine, split.train)}, arrays)


def train(variants: Sequence[Params], job: Job) -> Iterator[Trained]:
    from sklearn.calibration import CalibratedClassifierCV

    machine_class = _machine_class()

    def fit(params: Params, split: Split) -> Estimator:
        machine = construct(machine_class, {name: params[name] for name in params if name not in _IGNORED}, job.seed)
        folds = min(_INNER_FOLDS, int(np.bincount(split.train_labels).min()))
        # A class of one row cannot be both fitted and scored, so the sigmoid is then fitted on the training rows.
        inner = folds if folds > 1 else [(np.arange(len(split.train)),) * 2]
        return CalibratedClassifierCV(machine, cv=inner, ensemble=False).fit(split.train, split.train_labels)

    return train_estimators(variants, job, fit, _store)


def cost(params: Params, size: Size) -> float:
    return 0.01 + size.rows**2 * (6e-8 + 1e-9 * size.columns) * max(1, params.get("C", 1)) ** 0.3


FAMILY = Family("svm", train, cost, lambda: constructor_names(_machine_class()), holds_rows=True)

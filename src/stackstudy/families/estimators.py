"""Training on every fold with a scikit-learn estimator."""

import inspect
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from typing import Any

import numpy as np

from stackstudy.families.family import FitRequest, Trained
from stackstudy.families.pacing import paced_splits
from stackstudy.outcomes.split import Split
from stackstudy.serving.predictors.outputs import estimator_outputs
from stackstudy.serving.stored import Stored
from stackstudy.settings import Params

Estimator = Any  # scikit-learn has no type for one


@cache
def constructor_names(estimator_class: type) -> frozenset[str]:
    parameters = inspect.signature(estimator_class).parameters.values()
    if any(each.kind == each.VAR_KEYWORD for each in parameters):  # then only an instance knows them all
        return frozenset(estimator_class().get_params(deep=False))
    return frozenset(each.name for each in parameters)


def construct(estimator_class: type, params: Params, seed: int) -> Estimator:
    """The estimator, seeded unless `params` has its own seed, and held to one thread and to silence."""
    names = constructor_names(estimator_class)
    seeded = {"random_state": seed} if "random_state" in names else {}
    held = {name: value for name, value in (("n_jobs", 1), ("verbose", False)) if name in names}
    return estimator_class(**(seeded | params | held))


@cache
def _thread_pools() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()  # finding the pools takes longer than a small fit


@contextmanager
def quietly_on_one_thread() -> Iterator[None]:
    """A search tries poor settings on purpose: their scores say so, and warnings would only bury the progress."""
    with warnings.catch_warnings(action="ignore"), _thread_pools().limit(limits=1):
        yield


def train_estimators(
    variants: Sequence[Params],
    request: FitRequest,
    fit: Callable[[Params, Split], Estimator],
    store: Callable[[Estimator, Split], Stored],
) -> Iterator[Trained]:
    """One fit for each set of parameters and each fold."""

    def export(fitted: list[Estimator]) -> list[Stored]:
        return [store(estimator, split) for estimator, split in zip(fitted, request.splits, strict=True)]

    for params in variants:
        fitted, valid_predictions = [], []
        with quietly_on_one_thread():
            for split in paced_splits(request):
                fitted.append(fit(params, split))
                valid_predictions.append(
                    estimator_outputs(fitted[-1], split.valid, request.loss)
                    if len(split.valid)
                    else np.empty((0, request.outputs))
                )
        yield Trained(valid_predictions, partial(export, fitted))

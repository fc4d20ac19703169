"""TabICL, through its makers' package. Nothing is trained: the model is its training rows and pretrained weights."""

from collections.abc import Iterator, Sequence
from importlib.util import find_spec

import numpy as np

from stackstudy.errors import InputError
from stackstudy.families.family import BOTH_LOSSES, Family, FitRequest, Size, Trained
from stackstudy.families.pacing import paced_splits
from stackstudy.serving.predictors import LibraryError
from stackstudy.serving.predictors.outputs import Loss, estimator_outputs
from stackstudy.serving.stored import Stored
from stackstudy.settings import Params

_FOR_CLASSES = ("softmax_temperature", "average_logits", "class_shuffle_method")
_PARAMETERS = (
    *("n_estimators", "norm_methods", "feat_shuffle_method", "outlier_threshold", "batch_size", "random_state"),
    *("checkpoint_version", "model_path", *_FOR_CLASSES),
)


def check(params: Params, loss: Loss) -> None:
    if find_spec("tabicl") is None:
        raise InputError("The family 'tabicl' is not installed. In your clone, run: pip install '.[tabicl]'")
    from stackstudy.serving.predictors.tabicl import find_weights

    try:
        find_weights(params, loss)
    except LibraryError as error:
        raise InputError(str(error)) from None


def train(variants: Sequence[Params], request: FitRequest) -> Iterator[Trained]:
    for params in variants:
        yield _train_one({"random_state": request.seed} | params, request)


def _train_one(params: Params, request: FitRequest) -> Trained:
    from stackstudy.families.neural.trainer import choose_device
    from stackstudy.serving.predictors.tabicl import digest, find_weights, show_rows

    loss, device, predictions = request.loss, choose_device(request.device).type, []
    for split in paced_splits(request):
        if len(split.valid):
            estimator = show_rows(params, loss, split.train, split.train_targets, device)
            predictions.append(estimator_outputs(estimator, split.valid, loss))
        else:
            predictions.append(np.empty((0, request.outputs)))

    def export() -> list[Stored]:
        weights = find_weights(params, loss)
        # By name, since a later release of the package may have another default.
        named = params | {"checkpoint_version": weights.name}
        if params.get("model_path"):
            named["model_path"] = str(weights)
        settings = {"loss": loss, "params": named, "sha256": digest(weights)}
        return [
            Stored("tabicl", settings, {"rows": one.train, "labels": one.train_targets}, requires=("tabicl", "torch"))
            for one in request.splits
        ]

    return Trained(predictions, export)


def cost(params: Params, size: Size) -> float:
    """From the published network's count of operations, for each row and each cell, and for each pair of rows."""
    return 0.5 + params.get("n_estimators", 8) * size.rows * (1.2e-3 + 6e-5 * size.columns + 6e-7 * size.rows)


FAMILY = Family(
    "tabicl",
    train,
    cost,
    lambda: _PARAMETERS,
    losses=BOTH_LOSSES,
    claim=8,
    prediction_cost=lambda params, size: cost(params, size) / size.rows,
    libraries=("stackstudy.serving.predictors.tabicl",),
    only_under={"log_loss": _FOR_CLASSES},
    holds_rows=True,
    check=check,
)

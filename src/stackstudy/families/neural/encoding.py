"""The hybrid's first stage: a network's embedding of every fold, kept for trials that change only the booster."""

import time
import weakref
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from cachetools import LRUCache

from stackstudy.families.family import FitRequest
from stackstudy.families.neural.parameters import Training
from stackstudy.families.neural.trainer import Fitted, fit
from stackstudy.outcomes.split import Split
from stackstudy.serving.predictors.hybrid import booster_columns

_KEPT_ENCODERS = 4
_KEPT_BYTES = 64 * 2**20
_ENCODER_SHARE = 0.7  # of the time until the deadline; the rest is the booster's


@dataclass(frozen=True, eq=False)
class Encoded:
    fitted: Fitted
    train: Sequence[np.ndarray]  # per split: (rows, width)
    valid: Sequence[np.ndarray]

    def splits(self, sources: Sequence[Split], passthrough: bool) -> list[Split]:
        return [
            Split(
                booster_columns(train, source.train, passthrough),
                source.train_targets,
                booster_columns(valid, source.valid, passthrough),
                source.valid_targets,
                levels=(0,) * train.shape[1] + (source.levels if passthrough else ()),
                at_risk=source.at_risk,
            )
            for source, train, valid in zip(sources, self.train, self.valid, strict=True)
        ]


def encode(training: Training, request: FitRequest) -> Encoded:
    kept = request.splits[0].derived.setdefault("encoders", LRUCache(_KEPT_BYTES, _weight))
    # The folds stop together, so one fold's encoder depends on which others trained with it.
    key = (training, request.seed, request.device, *map(weakref.ref, request.splits))
    if key in kept:
        return kept[key]

    first_request = request
    if training.epochs is None:
        first_request = replace(request, deadline=time.monotonic() + _ENCODER_SHARE * request.seconds_left)
    # Every row is embedded, in double precision, which takes twice as long.
    fitted = fit(
        training, first_request, rows_to_follow=2 * max(len(each.train) + len(each.valid) for each in request.splits)
    )
    embed = fitted.networks.embeddings
    encoded = Encoded(
        fitted, embed([each.train for each in request.splits]), embed([each.valid for each in request.splits])
    )
    if not fitted.cut_short:
        kept[key] = encoded
    return encoded


def _weight(encoded: Encoded) -> int:
    """The latest always fits, however large."""
    size = sum(embedding.nbytes for embedding in (*encoded.train, *encoded.valid))
    return min(max(size, _KEPT_BYTES // _KEPT_ENCODERS), _KEPT_BYTES)

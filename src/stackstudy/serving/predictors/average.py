"""A member: the mean of its fold models, each behind its own preprocessing."""

from collections.abc import Sequence

import numpy as np

from .. import predictors
from ..stored import Stored


def store(transforms: Sequence[Stored], models: Sequence[Stored]) -> Stored:
    return Stored("average", parts=tuple(part for pair in zip(transforms, models, strict=True) for part in pair))


def load(stored: Stored) -> predictors.Predictor:
    parts = [predictors.load(part) for part in stored.parts]
    folds = list(zip(parts[::2], parts[1::2], strict=True))

    def predict(features: np.ndarray) -> np.ndarray:
        return np.mean([model(transform(features)) for transform, model in folds], axis=0)

    return predict

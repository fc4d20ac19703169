"""An XGBoost booster in its own UBJSON format."""

import numpy as np
import xgboost

from ..stored import Stored
from . import Predictor
from .batches import as_proba, in_blocks


def load(stored: Stored) -> Predictor:
    booster = xgboost.Booster({"nthread": 1}, model_file=bytearray(stored.arrays["model"]))

    def predict(features: np.ndarray) -> np.ndarray:
        return as_proba(booster.inplace_predict(features, validate_features=False))

    return in_blocks(predict, 4096)

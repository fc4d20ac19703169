"""An XGBoost booster in its own UBJSON format."""

import xgboost

from ..stored import Stored
from . import Predictor
from .batches import as_proba


def load(stored: Stored) -> Predictor:
    booster = xgboost.Booster({"nthread": 1}, model_file=bytearray(stored.arrays["model"]))
    return lambda features: as_proba(booster.inplace_predict(features, validate_features=False))

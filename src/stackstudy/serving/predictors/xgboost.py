"""An XGBoost booster in its own UBJSON format."""

import xgboost

from ..stored import Stored
from . import Predictor
from .outputs import as_outputs, loss_of


def load(stored: Stored) -> Predictor:
    booster = xgboost.Booster({"nthread": 1}, model_file=bytearray(stored.arrays["model"]))
    return lambda features: as_outputs(booster.inplace_predict(features, validate_features=False), loss_of(stored))

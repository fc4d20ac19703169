"""A LightGBM booster in its own text format."""

import lightgbm
import numpy as np

from ..stored import Stored
from . import Predictor
from .outputs import as_outputs, loss_of


def load(stored: Stored) -> Predictor:
    booster = lightgbm.Booster(model_str=stored.arrays["model"].tobytes().decode())
    return lambda features: as_outputs(np.asarray(booster.predict(features, num_threads=1)), loss_of(stored))

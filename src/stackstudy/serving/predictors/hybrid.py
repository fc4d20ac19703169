"""A network's embeddings under a booster. The two are its parts."""

import numpy as np

from ..networks import stable_embedding
from ..stored import Stored
from . import Predictor
from . import load as load_part
from .network import load_forward


def booster_columns(embedding: np.ndarray, matrix: np.ndarray, passthrough: bool) -> np.ndarray:
    return np.concatenate([embedding, matrix], axis=1, dtype=np.float32) if passthrough else embedding


def load(stored: Stored) -> Predictor:
    encoder, booster = stored.parts
    embed, predict = load_forward(encoder, stable_embedding, np.float64), load_part(booster)
    return lambda matrix: predict(booster_columns(embed(matrix), matrix, stored.settings["passthrough"]))

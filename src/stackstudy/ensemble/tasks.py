"""The ensemble job's smaller errands for a worker."""

from typing import Any

import numpy as np

from stackstudy.preprocessing.cache import FoldCache
from stackstudy.serving import predictors
from stackstudy.serving.model import Combiner
from stackstudy.serving.predictors.batches import on_all_cores
from stackstudy.serving.stored import unpack


def served_columns(cache: FoldCache) -> list[int]:
    return cache.served_columns


def predict_member(_: FoldCache, content: bytes, features: np.ndarray) -> np.ndarray:
    return on_all_cores(predictors.load(unpack(content)), features)


def combine(
    cache: FoldCache, settings: dict[str, Any], files: dict[str, bytes], risks: np.ndarray, features: np.ndarray
) -> np.ndarray:
    return Combiner(cache.cohort.outcome, settings, files)(risks, features)

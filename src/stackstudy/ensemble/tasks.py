"""The ensemble job's smaller errands for a worker."""

import warnings
from typing import Any

import numpy as np

from stackstudy.preprocessing.cache import FoldCache
from stackstudy.serving import predictors
from stackstudy.serving.model import Combiner
from stackstudy.serving.predictors.batches import on_all_cores
from stackstudy.serving.stored import unpack
from stackstudy.trials.training import Trainer, export, gather

# What a statistician would try first: median imputation, indicators, z-scores and a light ridge penalty.
BASELINE = {"C": 1.0, "max_iter": 1000, "max_rows": 50_000}


def fit_baseline(cache: FoldCache) -> tuple[np.ndarray, bytes]:
    """Plain logistic regression's out-of-fold risks (rows, classes), and its fold models."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        folds, fits = Trainer("logistic").train(cache, [BASELINE])
        trained = next(fits)
    return gather(cache.cohort, trained.valid_predictions)[0].mean(axis=0), export(folds, trained)


def predict_member(_: FoldCache, content: bytes, features: np.ndarray) -> np.ndarray:
    return on_all_cores(predictors.load(unpack(content)), features)


def combine(
    _: FoldCache, settings: dict[str, Any], files: dict[str, bytes], risks: np.ndarray, features: np.ndarray
) -> np.ndarray:
    return Combiner(settings, files)(risks, features)

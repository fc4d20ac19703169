"""The ensemble job's smaller errands for a worker."""

import warnings
from typing import Any

import numpy as np

from stackstudy.preprocessing.cache import FoldCache
from stackstudy.serving import predictors
from stackstudy.serving.model import Combiner
from stackstudy.serving.predictors.batches import on_all_cores
from stackstudy.serving.stored import unpack
from stackstudy.trials.training import Trainer, export, score_folds


def fit_baseline(cache: FoldCache) -> tuple[np.ndarray, bytes]:
    """The baseline's out-of-fold predictions, and its fold models."""
    baseline = cache.cohort.outcome.baseline
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        folds, fits = Trainer(baseline.family).train(cache, [baseline.params])
        trained = next(fits)
    return score_folds(cache.cohort, trained.valid_predictions)[0].mean(axis=0), export(folds, trained)


def predict_member(_: FoldCache, content: bytes, features: np.ndarray) -> np.ndarray:
    return on_all_cores(predictors.load(unpack(content)), features)


def combine(
    cache: FoldCache, settings: dict[str, Any], files: dict[str, bytes], risks: np.ndarray, features: np.ndarray
) -> np.ndarray:
    return Combiner(cache.cohort.outcome, settings, files)(risks, features)

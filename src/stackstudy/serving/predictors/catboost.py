"""A CatBoost model in its own binary format. The setting `categories` lists the columns that hold category codes."""

from collections.abc import Sequence

import catboost
import numpy as np

from ..combining import softmax
from ..stored import Stored
from . import Predictor
from .outputs import Loss, loss_of


def as_pool(features: np.ndarray, categories: Sequence[int], labels: np.ndarray | None = None) -> catboost.Pool:
    # Copies, because CatBoost takes an array that it does not have to convert for its own and locks it.
    numbers = np.delete(features, categories, axis=1).astype(np.float32, order="F")
    if not categories:
        return catboost.Pool(numbers, labels, thread_count=1)
    # It takes categories as texts, or in a data frame, which costs it far longer for each column.
    codes = features[:, categories].astype(np.intp)
    texts = np.array([b"%d" % code for code in range(codes.max(initial=0) + 1)], dtype=object)
    data = catboost.FeaturesData(numbers if numbers.shape[1] else None, texts[codes])
    return catboost.Pool(data, labels, thread_count=1)


def predict_pool(model: catboost.CatBoost, pool: catboost.Pool, trees: int, loss: Loss) -> np.ndarray:
    """(rows, outputs) from the first `trees` trees."""
    scores = model.predict(pool, prediction_type="RawFormulaVal", ntree_end=trees, thread_count=1)
    if loss == "squared_error":
        return scores[:, None]
    return softmax(np.column_stack([np.zeros_like(scores), scores]) if scores.ndim == 1 else scores)


def load(stored: Stored) -> Predictor:
    model = catboost.CatBoost().load_model(blob=stored.arrays["model"].tobytes())
    categories, trees = stored.settings["categories"], stored.settings["trees"]
    return lambda features: predict_pool(model, as_pool(features, categories), trees, loss_of(stored))

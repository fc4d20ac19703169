"""What the predictors share: working through many rows a block at a time, and the shape of their answer."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa

from . import Predictor

BLOCK_CELLS = 2**20


def in_blocks(predict: Predictor, rows_per_block: int, *, in_parallel: bool = True) -> Predictor:
    """Bound the memory of `predict`, and run its blocks on all cores. It must release the GIL to gain from them.

    A few rows stay on the calling thread, where a library's own thread pool would cost more than the work.
    """
    step = max(1, rows_per_block)

    def predict_all(features: np.ndarray) -> np.ndarray:
        if len(features) <= step:
            return predict(features)
        with ThreadPoolExecutor(pa.cpu_count() if in_parallel else 1) as pool:
            return np.concatenate(list(pool.map(predict, np.split(features, range(step, len(features), step)))))

    return predict_all


def in_bounded_memory(predict: Predictor, features: np.ndarray) -> np.ndarray:
    """For a whole member or ensemble, whose own predictors already use the cores."""
    return in_blocks(predict, BLOCK_CELLS // features.shape[1], in_parallel=False)(features)


def as_proba(shares: np.ndarray) -> np.ndarray:
    """(rows, classes), or the second class's (rows,) -> float64 (rows, classes) whose rows sum to 1."""
    shares = np.asarray(shares, dtype=np.float64)
    if shares.ndim == 1:
        return np.column_stack([1 - shares, shares])
    return shares / shares.sum(axis=1, keepdims=True)

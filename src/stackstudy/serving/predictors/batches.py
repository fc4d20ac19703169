"""Working through many rows a block at a time."""

from concurrent.futures import ThreadPoolExecutor
from functools import cache
from threading import Lock

import numpy as np
import pyarrow as pa
from threadpoolctl import ThreadpoolController

from . import Predictor

BLOCK_CELLS = 2**20
MIN_BLOCK_ROWS, MAX_BLOCK_ROWS = 256, 8192
MAX_THREADS = 8  # between its calls into the libraries a thread holds the GIL, so more would only wait

_ALL_CORES = Lock()  # two callers at once would restore each other's limit on BLAS
_thread_pools = cache(ThreadpoolController)


def _blocks(features: np.ndarray, rows: int) -> list[np.ndarray]:
    return np.split(features, range(max(rows, 1), len(features), max(rows, 1)))


def in_blocks(predict: Predictor, rows_per_block: int) -> Predictor:
    """For a predictor whose memory grows with its own size times the rows."""
    return lambda features: np.concatenate([predict(block) for block in _blocks(features, rows_per_block)])


def on_all_cores(predict: Predictor, features: np.ndarray) -> np.ndarray:
    """For a whole member or ensemble. Each block goes through all of it on one thread, so predictors start none."""
    threads = min(pa.cpu_count(), MAX_THREADS)
    even_share = max(-(-len(features) // threads), MIN_BLOCK_ROWS)
    blocks = _blocks(features, min(even_share, MAX_BLOCK_ROWS, BLOCK_CELLS // features.shape[1]))
    if len(blocks) == 1:
        return predict(features)
    # Left to start threads of its own, BLAS makes two cores slower than one.
    with _ALL_CORES, _thread_pools().limit(limits=1, user_api="blas"), ThreadPoolExecutor(threads) as pool:
        return np.concatenate(list(pool.map(predict, blocks)))

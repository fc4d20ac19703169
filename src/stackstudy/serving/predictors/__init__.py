"""One module for each kind of stored model. Each has `load(stored) -> Predictor`."""

from collections.abc import Callable
from importlib import import_module

import numpy as np

from ..stored import Stored

# (rows, columns) -> (rows, outputs): one column for a number, or one for every class even when there are two.
Predictor = Callable[[np.ndarray], np.ndarray]
# Made-up rows, and what the model answered where it was trained.
CHECK_ROWS, CHECK_ANSWERS = "check_rows", "check_answers"


class LibraryError(RuntimeError):
    """An installed library would not predict what the model did in training. The message says what to install."""


def load(stored: Stored) -> Predictor:
    module = f".{stored.kind}"
    if CHECK_ROWS not in stored.arrays:
        return import_module(module, __name__).load(stored)
    pins = " ".join(stored.requires)
    try:
        predict = import_module(module, __name__).load(stored)
        answers = predict(stored.arrays[CHECK_ROWS].copy())
    except LibraryError:
        raise
    except Exception as error:  # each library has errors of its own
        cause = str(error).partition("\n")[0]
        raise LibraryError(f"This model's library cannot load it ({cause}). Run: pip install {pins}") from error
    # Far above the differences between processors, in single precision.
    if not np.allclose(answers, stored.arrays[CHECK_ANSWERS], rtol=1e-4, atol=1e-5):
        raise LibraryError(
            "This model checked itself on made-up rows, and the library installed here gives other numbers than the "
            f"one that trained it. Run: pip install --force-reinstall --no-deps {pins}"
        )
    return predict

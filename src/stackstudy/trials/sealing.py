"""What a worker adds to a model that a library will have to load: that library's version, and a way to check it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from stackstudy.serving import predictors
from stackstudy.serving.stored import Stored
from stackstudy.versions import requirement

CHECKED_ROWS = 16


def sealed(models: Sequence[Stored], levels: tuple[int, ...]) -> list[Stored]:
    """One fold's model stands for all: a library that misreads one misreads them all. `levels` are that fold's."""
    first, *others = models
    libraries = sorted({name for node in first.walk() for name in node.requires})
    arrays = dict(first.arrays)
    # A user's own estimator may answer at random, and loads only under its own versions.
    if libraries and first.kind != "estimator":
        rows = _made_up_rows(np.array(levels))
        arrays |= {predictors.CHECK_ROWS: rows, predictors.CHECK_ANSWERS: predictors.load(first)(rows)}
    return [replace(first, arrays=arrays, requires=tuple(map(requirement, libraries))), *others]


def _made_up_rows(levels: np.ndarray) -> np.ndarray:
    """Codes, and z-scores in a few steps, which compress well."""
    rng, shape = np.random.default_rng(0), (CHECKED_ROWS, len(levels))
    codes = rng.integers(np.maximum(levels, 1), size=shape)
    return np.where(levels > 0, codes, 0.3 * rng.integers(-6, 7, shape) + 0.01).astype(np.float32)

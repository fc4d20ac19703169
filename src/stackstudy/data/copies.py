"""Rows that are copies of each other, as opposed to different patients who happen to look alike."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from stackstudy.data.blocks import column_blocks
from stackstudy.serving.schema import CELLS_A_BLOCK

ALWAYS_PLAUSIBLE_COPIES = 20
# How many matches chance may be expected to give: this share of those found, and for a lone match much less.
MAX_CHANCE_SHARE = 0.1
MAX_CHANCE_OF_ONE = 0.002
_NO_CHANCE = -50.0  # as a logarithm


def identical_rows(columns: Sequence[np.ndarray], rows: int) -> np.ndarray:
    """(rows,): for each, the first row that has the same values."""
    suspects, pattern, done = np.arange(rows), np.zeros(rows, dtype=np.uint64), 0
    while done < len(columns) and len(suspects):
        width = max(1, CELLS_A_BLOCK // len(suspects))
        block = next(column_blocks(columns[done : done + width], suspects))
        # NaN has many bit patterns and zero has two.
        cells = (np.where(np.isnan(block), np.finfo(float).min, block) + 0.0).view(np.uint64)
        places = pd.util.hash_array(np.arange(done + 1, done + 1 + len(block)))
        pattern += pd.util.hash_array((cells ^ places[:, None]).ravel()).reshape(cells.shape).sum(axis=0)
        repeats = pd.Series(pattern).duplicated(keep=False).to_numpy()
        suspects, pattern, done = suspects[repeats], pattern[repeats], done + width
    originals = np.arange(rows)
    _, first, index = np.unique(pattern, return_index=True, return_inverse=True)
    originals[suspects] = suspects[first][index]
    return originals


def find_copies(columns: Sequence[np.ndarray], rows: int) -> np.ndarray:
    """(rows,): for each, the row that it is a copy of, or itself.

    Labels play no part: holding together only the look-alikes that agree would leave each fold to be predicted from
    those that disagree. On a few yes/no columns thousands of patients are identical, and keeping them together
    would hide whole kinds of patient from training. So identical rows count as copies only where chance would not
    explain them anywhere in a table of this size, going by how common each of their values is.
    """
    originals, itself = identical_rows(columns, rows), np.arange(rows)
    sizes = np.bincount(originals, minlength=rows)[originals]
    # Columns that go together make a pattern likelier than its values suggest, so a crowd is never taken for copies.
    matches = np.flatnonzero((originals != itself) & (sizes <= max(ALWAYS_PLAUSIBLE_COPIES, rows // 1000)))
    if not len(matches):
        return itself
    log_chance = np.full(rows, np.log((rows - 1) / 2))  # of each row having a twin, counting each pair once
    for values in columns:
        codes = pd.factorize(values + 0.0, use_na_sentinel=False)[0]
        log_chance += np.log(np.maximum(np.bincount(codes) - 1, 1e-9) / (rows - 1))[codes]
        if log_chance[matches].max() < _NO_CHANCE:
            break
    # From the least likely match on, while chance would give few among all rows that are as unusual.
    matches = matches[np.argsort(log_chance[matches])]
    ordered = np.sort(log_chance)
    expected = np.cumsum(np.exp(ordered))[np.searchsorted(ordered, log_chance[matches], "right") - 1]
    found = np.arange(1, len(matches) + 1)
    is_beyond_chance = expected <= found * np.minimum(MAX_CHANCE_SHARE, MAX_CHANCE_OF_ONE * found)
    copies = matches[: found[is_beyond_chance].max(initial=0)]
    itself[copies] = originals[copies]
    return itself


def join_copies(patients: np.ndarray, originals: np.ndarray) -> np.ndarray:
    """(rows,): a copy is of its original's patient."""
    return pd.factorize(patients[originals])[0]

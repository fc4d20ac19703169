"""The outcome column as numbers: whether it is one, each row's value, and bands of rows with like values."""

from collections import Counter

import numpy as np
import pandas as pd

from stackstudy.errors import InputError
from stackstudy.serving.parsing.cells import normalise, spread
from stackstudy.serving.parsing.numerals import Numbers, parse_numeral, read_numbers
from stackstudy.serving.parsing.spelling import Spelling
from stackstudy.serving.schema import counted

MAX_NUMBERED_CLASSES = 20  # more whole numbers than this are a measurement, such as an age
MAX_FRACTIONAL_CLASSES = 10  # grades such as 0, 0.5, 1, 2
MAX_BANDS = 10
ROWS_PER_BAND = 25
MIN_BAND_ROWS = 5
LARGEST = 1e30  # predictions may be kept in single precision


def read_with_unit(cells: pd.Series, spelling: Spelling) -> Numbers:
    numbers = read_numbers(cells, spelling.decimal)
    if not numbers.unread:
        return numbers
    numerals = [parse_numeral(normalise(text)) for text in spread(cells, 200)]
    unit, rows = Counter(numeral.unit if numeral else "" for numeral in numerals).most_common(1)[0]
    return read_numbers(cells, spelling.decimal, unit) if unit and 2 * rows > len(numerals) else numbers


def looks_like_number(cells: pd.Series, spelling: Spelling) -> bool:
    values = read_with_unit(cells, spelling).values
    values = pd.unique(values[np.isfinite(values)])
    return len(values) > (MAX_FRACTIONAL_CLASSES if np.any(values % 1) else MAX_NUMBERED_CLASSES)


def read_values(cells: pd.Series, spelling: Spelling) -> np.ndarray:
    """(rows,), NaN for a blank."""
    numbers = read_with_unit(cells, spelling)
    if numbers.unread:
        raise InputError(
            f"The outcome {cells.name!r} must hold numbers, but has other text in "
            f"{counted(numbers.unread.total(), 'row')}, such as {next(iter(numbers.unread))[:60]!r}. Correct those "
            "cells or leave them blank. If the outcome is a set of classes, pass --outcome classes."
        )
    if wild := np.count_nonzero(np.abs(numbers.values) > LARGEST):
        raise InputError(
            f"The outcome {cells.name!r} is infinite or past {LARGEST:g} in {counted(int(wild), 'row')}. Correct "
            "those cells, or leave them blank."
        )
    return numbers.values + 0.0  # zero has two signs, which would give one table two fingerprints


def bands(values: np.ndarray) -> np.ndarray:
    """(rows,): from 0 up, by quantiles, and -1 for a blank. Equal values share a band."""
    is_known, found = ~np.isnan(values), np.full(len(values), -1)
    _, index, counts = np.unique(values[is_known], return_inverse=True, return_counts=True)
    middles = (counts.cumsum() - counts / 2) / max(len(index), 1)
    band = (middles * np.clip(len(index) // ROWS_PER_BAND, 2, MAX_BANDS)).astype(int)[index]
    # Beside a value that many rows share, a band can be left with too few to spread over folds.
    kept = np.flatnonzero(np.bincount(band) >= MIN_BAND_ROWS)
    found[is_known] = np.searchsorted(kept[1:], band, side="right")
    return found

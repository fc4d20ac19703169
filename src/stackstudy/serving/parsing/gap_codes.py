"""Codes that stand for a gap in one column: `999`, `pending`, `2999-01-01`, or a range such as `-99..-90`."""

from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from .cells import category_key, distinct, normalise
from .dates import parse_date
from .numerals import Numbers

RANGE = ".."
_SINGLE_PRECISION = 1e-7  # Stata and Parquet may hold 999.9 as a 32-bit float


def _number(text: str) -> float:
    with suppress(ValueError):
        return float(category_key(text))
    return np.nan


def _day(text: str) -> float:
    days = set(parse_date(normalise(text)).values())
    return days.pop() if len(days) == 1 else np.nan


@dataclass(frozen=True)
class GapCodes:
    codes: tuple[str, ...]

    @cached_property
    def _keys(self) -> frozenset[str]:
        return frozenset(map(category_key, self.codes))

    def _covers(self, values: np.ndarray, read: Callable[[str], float]) -> np.ndarray:
        is_code = np.zeros(len(values), dtype=bool)
        for code in self.codes:
            first, _, last = code.partition(RANGE)
            low, high = (read(text) for text in (first, last or first))
            slack = abs(low) * _SINGLE_PRECISION if np.isfinite(low) and low % 1 else 0
            is_code |= (values >= low - slack) & (values <= high + slack)
        return is_code

    def blank_cells(self, cells: pd.Series) -> pd.Series:
        """For categories, and for dates before they are read, since `9999` would pass for a spreadsheet's day."""
        if not self.codes or cells.dtype.kind == "M":
            return cells
        index, texts = distinct(cells)
        is_code = np.array([category_key(text) in self._keys for text in texts])
        if any(RANGE in code for code in self.codes):
            is_code |= self._covers(np.array(list(map(_number, texts))), _number)
        if not is_code[index].any():
            return cells
        # As floats, whole numbers would lose digits.
        return (cells.astype(object) if cells.dtype.kind in "biu" else cells).mask(is_code[index])

    def blank_numbers(self, numbers: Numbers) -> Numbers:
        if not self.codes:
            return numbers
        unread = Counter({text: rows for text, rows in numbers.unread.items() if category_key(text) not in self._keys})
        values = np.where(self._covers(numbers.values, _number), np.nan, numbers.values)
        return replace(numbers, values=values, unread=unread)

    def __contains__(self, text: str) -> bool:
        return category_key(text) in self._keys or bool(self._covers(np.array([_number(text)]), _number)[0])

    def blank_days(self, days: np.ndarray) -> np.ndarray:
        return np.where(self._covers(np.floor(days), _day), np.nan, days) if self.codes else days

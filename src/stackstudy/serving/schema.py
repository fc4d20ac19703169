"""The columns that a model takes, and the one path from a frame of raw cells to numbers."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from .notes import RowCount, Unseen, counted
from .parsing.cells import CellError, category_key, distinct, key_function, verbatim_key
from .parsing.dates import DATE_PARTS, Order, date_parts, read_dates
from .parsing.gap_codes import GapCodes
from .parsing.names import match_names, unique_names
from .parsing.numerals import Numbers, has_only_doubtful_points, read_numbers, read_pairs
from .parsing.spelling import Spelling

__all__ = ["CellError", "Column", "Kind", "Schema", "counted"]

Kind = Literal["number", "category", "date"]
_YES_AND_NO = (("1", "true", "yes", "y"), ("0", "false", "no", "n"))

_LONG_CODE = re.compile(r"-?\d{16,}")  # more digits than a float is sure to keep
_ROUNDED_CODE = re.compile(r"-?\d(\.\d+)?e\+\d\d")
_OPEN_BAND = re.compile(r"\d+ ?\+")
CELLS_A_BLOCK = 2_000_000


def in_blocks(columns: np.ndarray, rows: int) -> list[np.ndarray]:
    """As many columns at a time as are cheap to copy."""
    step = max(1, CELLS_A_BLOCK // max(1, rows))
    return [columns[start : start + step] for start in range(0, len(columns), step)]


def without_aliases(cells: pd.Series, aliases: dict[str, str]) -> pd.Series:
    index, texts = distinct(cells)
    meant = np.array([aliases.get(category_key(text)) for text in texts], dtype=object)[index]
    is_alias = pd.notna(meant)
    return cells.astype(object).mask(is_alias, meant) if is_alias.any() else cells


@dataclass(frozen=True)
class Column:
    """It is stored with the study, so it holds only texts that several patients share."""

    name: str
    kind: Kind
    levels: tuple[str, ...] = ()  # of a category
    is_verbatim: bool = False  # the zeros and commas of its levels count: `0414` is not `414`
    is_pair: bool = False  # each cell holds two numbers, as a blood pressure does
    unit: str = ""  # of a number, where the cells spell it out
    is_share: bool = False  # its numbers were fractions of 1, which is how a workbook holds percentages
    least_percent: float = 0  # if its cells were written as `40%`: a bare number below this is taken for a fraction
    has_commas: bool = field(default=False, compare=False)  # for decimals, in the training table
    # Other spellings and what they mean: a value label for its code, a code for its label, or `90+` for 90.
    aliases: dict[str, str] = field(default_factory=dict, hash=False)
    blank_level: str = ""  # pandas reads the answer `None` as a gap. Where training had no gaps, that is what one is
    gap_words: tuple[str, ...] = ()  # texts that stood for a gap among the numbers or dates of the training table
    gap_codes: tuple[str, ...] = ()  # declared or proved; see `GapCodes`
    date_order: Order | None = None  # of the training table
    last_year: int = field(default=0, compare=False)  # in which two-digit years end
    has_time: bool = False  # whether a date's hour is a feature

    @property
    def example(self) -> float | str:
        """A value that belongs to no patient."""
        number = "120/80" if self.is_pair else max(1.0, self.least_percent)
        return self.levels[0] if self.kind == "category" else "2020-01-31" if self.kind == "date" else number

    @property
    def feature_names(self) -> tuple[str, ...]:
        if self.is_pair:
            return (f"{self.name} (first)", f"{self.name} (second)")
        if self.kind != "date":
            return (self.name,)
        return tuple(f"{self.name} ({part})" for part in DATE_PARTS if self.has_time or part != "hour")

    @property
    def takes_numbers_as_they_are(self) -> bool:
        return self.kind == "number" and not (self.least_percent or self.aliases or self.gap_codes or self.is_pair)

    @cached_property
    def key(self) -> Callable[[str], str]:
        return verbatim_key if self.is_verbatim else key_function(self.levels)

    @cached_property
    def code_of_key(self) -> dict[str, float]:
        codes = {self.key(level): float(code) for code, level in enumerate(self.levels)}
        # Exports and JSON turn yes into true and true into 1.
        if set(codes) <= {word for words in _YES_AND_NO for word in words}:
            for words in _YES_AND_NO:
                if known := [word for word in words if word in codes]:
                    spellings = words[1:] if self.aliases else words  # a file's own codes may have 1 for no
                    codes = dict.fromkeys(spellings, codes[known[0]]) | codes
        return codes

    def encode(self, cells: pd.Series, spelling: Spelling, notes: list[str], strict: bool) -> np.ndarray:
        """(rows,) -> (rows, this column's features)."""
        if self.aliases:
            cells = without_aliases(cells, self.aliases)
        gaps = GapCodes(self.gap_codes)
        if self.kind == "category":
            return self._encode_category(gaps.blank_cells(cells), notes, strict)[:, None]
        if self.kind == "date":
            # Training may have had no 9999, which would then pass for a spreadsheet's day in 1927.
            written = GapCodes((*self.gap_codes, "9999") if strict else self.gap_codes).blank_cells(cells)
            dates = read_dates(written, spelling.date_order or self.date_order, self.last_year)
            if dates.order:
                notes.append(f"Dates in {self.name!r} were read {dates.order}.")
            self._check(dates.unread, strict)
            return date_parts(gaps.blank_days(dates.values))[:, : len(self.feature_names)]
        if self.is_pair:
            first, second = map(gaps.blank_numbers, read_pairs(gaps.blank_cells(cells)))
            self._check(first.unread, strict)
            return np.column_stack([first.values, second.values])
        if self.has_commas and spelling.decimal is None:
            self._check_points(cells)
        numbers = gaps.blank_numbers(read_numbers(cells, spelling.decimal, self.unit))
        if strict and (bands := self._as_limits(numbers.unread)):
            numbers = gaps.blank_numbers(read_numbers(without_aliases(cells, bands), spelling.decimal, self.unit))
        self._check(numbers.unread, strict)
        self._check_scale(numbers)
        if numbers.limits:
            notes.append(RowCount(f"{self.name!r} gives a limit (< or >) in", numbers.limits, "; the limit is used."))
        infinite = np.isinf(numbers.values)
        if not infinite.any():
            return numbers.values[:, None]
        notes.append(RowCount(f"{self.name!r} is infinite in", infinite.sum(), ", which count as missing."))
        return np.where(infinite, np.nan, numbers.values)[:, None]

    def _as_limits(self, unread: Counter[str]) -> dict[str, str]:
        """`90+` is `>=90`, also where training had no patient so old."""
        return {text: f">={text[:-1]}" for text in unread if _OPEN_BAND.fullmatch(text) and text not in self.gap_words}

    def _encode_category(self, cells: pd.Series, notes: list[str], strict: bool) -> np.ndarray:
        index, texts = distinct(cells)
        keys = list(map(self.key, texts))
        if strict:
            keys = self._with_lost_digits(cells, keys)
        codes = np.array([self.code_of_key.get(key, np.nan) for key in keys])
        is_blank = np.array([not key for key in keys])
        if self.blank_level and (blanks := is_blank[index].sum()):
            notes.append(RowCount(f"{self.name!r} is blank in", blanks, f"; it counts as {self.blank_level!r}."))
            codes[is_blank] = self.levels.index(self.blank_level)
        if (is_unseen := np.isnan(codes) & ~is_blank).any():
            notes.append(Unseen(self.name, is_unseen[index], [texts[at][:40] for at in np.flatnonzero(is_unseen)[:3]]))
        return codes[index]

    def _with_lost_digits(self, cells: pd.Series, keys: list[str]) -> list[str]:
        """A code that travelled as a number lost its zeros, or its last digits. It is restored, or refused."""
        has_long_codes = any(map(_LONG_CODE.fullmatch, self.levels))
        if not (has_long_codes or self.is_verbatim):
            return keys
        numbers = {cell for cell in cells.dropna().tolist() if isinstance(cell, int | float)}
        twins: dict[str, list[str]] = {}
        for level in self.levels:
            twins.setdefault(category_key(level), []).append(self.key(level))
        is_rounded = has_long_codes and (
            any(isinstance(number, float) and abs(number) >= 2**53 for number in numbers)
            or any(map(_ROUNDED_CODE.fullmatch, keys))
        )
        if is_rounded or any(len(twins.get(category_key(str(number)), ())) > 1 for number in numbers):
            raise CellError(
                f"Column {self.name!r} holds codes that were read as numbers, and so lost the digits that tell them "
                "apart. Give them as text: pass the file's path, send JSON strings, or read it with dtype=str."
            )
        sole = {plain: found[0] for plain, found in twins.items() if len(found) == 1}
        return [key if key in self.code_of_key else sole.get(category_key(key), key) for key in keys]

    def _check_scale(self, numbers: Numbers) -> None:
        if self.is_share and np.any(numbers.values[numbers.percents] > 1):
            raise CellError(
                f"Column {self.name!r} holds percentages, and in training it held fractions of 1. Write 40% as 0.4."
            )
        if self.least_percent:
            bare = np.abs(np.delete(numbers.values, numbers.percents))
            if len(small := bare[(bare > 0) & (bare < self.least_percent)]):
                raise CellError(
                    f"Column {self.name!r} is for percentages, and {small[0]:g} looks like a fraction of 1. Write 0.4 "
                    "as 40%, with the sign. If the cells are a workbook's percentages, save it as CSV."
                )

    def _check_points(self, cells: pd.Series) -> None:
        if has_only_doubtful_points(cell for cell in cells.tolist() if isinstance(cell, str)):
            raise CellError(
                f"Column {self.name!r} was trained with decimal commas, and nothing here shows whether its points "
                "mark decimals or thousands. Pass --decimal point or --decimal comma, or give numbers instead of text."
            )

    def _check(self, unread: Counter[str], strict: bool) -> None:
        if strict and (texts := [text for text in unread if text not in self.gap_words]):
            rows = counted(sum(unread[text] for text in texts), "row")
            raise CellError(
                f"Column {self.name!r} must hold {self.kind}s, but has other text in {rows}, such as "
                f"{texts[0][:60]!r}. Correct those cells, or leave them blank."
            )


@dataclass(frozen=True)
class Schema:
    columns: tuple[Column, ...]

    @cached_property
    def feature_names(self) -> tuple[str, ...]:
        return tuple(name for column in self.columns for name in column.feature_names)

    @cached_property
    def sources(self) -> tuple[int, ...]:
        """Per feature, the index of its column."""
        return tuple(index for index, column in enumerate(self.columns) for _ in column.feature_names)

    @cached_property
    def levels(self) -> tuple[int, ...]:
        """Per feature, 0 for a number and else the count of its levels."""
        return tuple(len(self.columns[index].levels) for index in self.sources)

    def features_of(self, columns: Sequence[int]) -> np.ndarray:
        """The indices of these columns' features, in the schema's order."""
        return np.flatnonzero(np.isin(self.sources, columns))

    def encode(
        self,
        frame: pd.DataFrame,
        notes: list[str] | None = None,
        *,
        spelling: Spelling | None = None,
        strict: bool = True,
    ) -> np.ndarray:
        """(rows, features), with a category as its level's index and NaN for whatever is missing, rare or unseen.

        Text among numbers or dates is refused, except from the training table, whose reader has reported it.
        `spelling` is what the frame's reader knew, such as the user's options and the file's earlier rows.
        """
        found, dtypes = self._find(frame.columns.tolist()), frame.dtypes.tolist()
        features = np.empty((len(frame), len(self.sources)))
        starts = np.searchsorted(self.sources, range(len(self.columns)))
        # A Series for each column would cost more than all the rest, and plain numbers can do without.
        is_done = np.array(
            [
                one.takes_numbers_as_they_are and dtypes[at].kind in "iuf"
                for one, at in zip(self.columns, found, strict=True)
            ],
            dtype=bool,
        )
        for block in in_blocks(np.flatnonzero(is_done), len(frame)):
            numbers = frame.take(found[block], axis=1).to_numpy(dtype=float, na_value=np.nan)
            features[:, starts[block]] = numbers
            is_done[block] = ~np.isinf(numbers).any(axis=0)
        left = np.flatnonzero(~is_done)
        cells = [one for _, one in frame.take(found[left], axis=1).items()]
        needs_spelling = any(self.columns[index].kind != "category" for index in left)
        spelling = spelling or Spelling().completed(cells if needs_spelling else [])
        for index, one in zip(left, cells, strict=True):
            encoded = self.columns[index].encode(one, spelling, [] if notes is None else notes, strict)
            features[:, starts[index] : starts[index] + encoded.shape[1]] = encoded
        return features

    def _find(self, header: list[object]) -> np.ndarray:
        """Where each column stands in a frame."""
        wanted = [column.name for column in self.columns]
        found = match_names(wanted, unique_names(header))
        if missing := [repr(name) for name, index in zip(wanted, found, strict=True) if index is None]:
            more = f" and {len(missing) - 10} more" if len(missing) > 10 else ""
            raise CellError(
                f"The table lacks {counted(len(missing), 'column')} that the model needs: {', '.join(missing[:10])}"
                f"{more}. Add or rename them; a column that was not measured may be blank."
            )
        return np.array(found, dtype=np.intp)

    def to_json(self) -> dict[str, Any]:
        names = [one.name for one in fields(Column)]
        return {
            "columns": [
                {
                    key: list(value) if isinstance(value, tuple) else value
                    for key in names
                    if (value := getattr(column, key))
                }
                for column in self.columns
            ]
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        def column(entry: dict[str, Any]) -> Column:
            tuples: dict[str, Any] = {key: tuple(value) for key, value in entry.items() if isinstance(value, list)}
            return Column(**entry | tuples)

        return cls(tuple(map(column, stored["columns"])))

"""Dates in their usual spellings, as days since 1970, and the features that are made from them."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date
from functools import lru_cache
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa

from .cells import MEASUREMENT_GAPS, CellError, distinct, normalise

Order = Literal["day-first", "month-first"]
DATE_PARTS = ("date", "month", "weekday", "hour")
SECONDS_A_DAY = 86_400
LAST_TWO_DIGIT_YEAR = 2040  # for a column that has no century of its own

_EPOCH = date(1970, 1, 1).toordinal()
_SERIAL_OF_EPOCH = 25_569  # spreadsheets count days from 30 December 1899
_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_TIME = re.compile(
    r"(?:,? |t|:)(\d{1,2}):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))? ?(?:([ap])\.?m)? ?(?:z|utc|gmt|[-+]\d\d(?::?\d\d)?)?$"
)
_YEAR_FIRST = re.compile(r"(\d{4})(?:([-/.])(\d{1,2})\2(\d{1,2})|-(0[1-9]|1[0-2]))")
_YEAR_LAST = re.compile(r"(\d{1,2})([-/.]) ?(\d{1,2})\2 ?(\d{4}|\d{2})")
_NAME_SECOND = re.compile(
    r"(?:(?P<day>\d{1,2})(?:st|nd|rd|th)?[-/. ]*)(?P<month>[a-z]{3,9})[-/., ]*(?P<year>\d{4}|\d\d)"
)
_NAME_FIRST = re.compile(r"(?P<month>[a-z]{3,9})[-/. ]*(?:(?P<day>\d{1,2})(?:st|nd|rd|th)?[-/, ]+)?(?P<year>\d{4})")
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? ")

Readings = dict[Order | None, float]  # under each order that makes sense of a cell; None where the order is plain


def _day(year: str, month: int | str, day: str, last_year: int) -> float | None:
    full_year = int(year) if len(year) == 4 else last_year - (last_year - int(year)) % 100
    try:
        return date(full_year, int(month), int(day)).toordinal() - _EPOCH
    except ValueError:
        return None


@lru_cache(maxsize=65_536)
def _parse_day(text: str, last_year: int = LAST_TWO_DIGIT_YEAR) -> Readings:
    text = _WEEKDAY.sub("", text)
    days: dict[Order | None, float | None] = {}
    if match := _YEAR_FIRST.fullmatch(text):
        days[None] = _day(match[1], match[3] or match[5], match[4] or "1", last_year)
    elif match := _YEAR_LAST.fullmatch(text):
        if match[2] == ".":  # written only where the day comes first
            days[None] = _day(match[4], match[3], match[1], last_year)
        else:
            days["day-first"] = _day(match[4], match[3], match[1], last_year)
            days["month-first"] = _day(match[4], match[1], match[3], last_year)
    elif match := _NAME_SECOND.fullmatch(text) or _NAME_FIRST.fullmatch(text):
        month = next((number for number, name in enumerate(_MONTHS, 1) if name.startswith(match["month"])), 0)
        days[None] = _day(match["year"], month, match["day"] or "1", last_year)
    return {order: day for order, day in days.items() if day is not None}


def parse_date(normalised: str, last_year: int = LAST_TWO_DIGIT_YEAR) -> Readings:
    """A time zone is ignored: the hour that matters is the one on the ward's clock."""
    if not 6 <= len(normalised) <= 60:
        return {}
    if (time := _TIME.search(normalised)) is None:
        return _parse_day(normalised, last_year)
    hour = int(time[1]) % 12 + 12 * (time[4] == "p") if time[4] else int(time[1])
    seconds = hour * 3600 + int(time[2]) * 60 + int(float(time[3] or 0))
    days = _parse_day(normalised[: time.start()], last_year)
    return {order: (day * SECONDS_A_DAY + seconds) / SECONDS_A_DAY for order, day in days.items()}


def _parse_counted_date(normalised: str) -> Readings:
    """A date that arrived as a number: 20240131, a spreadsheet's serial, or the milliseconds of pandas' JSON."""
    if re.fullmatch(r"(19|20)\d{6}", normalised):
        return _parse_day(f"{normalised[:4]}-{normalised[4:6]}-{normalised[6:]}")
    if re.fullmatch(r"-?\d{11,13}", normalised):
        return {None: int(normalised) // 1000 / SECONDS_A_DAY}
    # Smaller numbers are likelier to be years than days of 1905.
    if (
        re.fullmatch(r"\d{4,5}([.,]\d+)?", normalised)
        and 3000 <= (serial := float(normalised.replace(",", "."))) <= 80_000
    ):
        return {None: round((serial - _SERIAL_OF_EPOCH) * SECONDS_A_DAY) / SECONDS_A_DAY}
    return {}


def shown_orders(dates: Iterable[Readings]) -> set[Order]:
    """The orders that these dates prove, as 31/01/2024 does and 01/02/2024 does not."""
    return {order for readings in dates if len(readings) == 1 for order in readings if order}


@dataclass(frozen=True, eq=False)
class Dates:
    values: np.ndarray  # (rows,), days since 1970; NaN for a gap and for what could not be read
    unread: Counter[str] = field(default_factory=Counter)
    order: Order | None = None  # the order that was needed to read them


def read_dates(cells: pd.Series, order: Order | None, last_year: int = 0) -> Dates:
    """`order` is the table's, used where the column's own cells leave it open. Two-digit years end at `last_year`."""
    if isinstance(cells.dtype, pd.StringDtype):
        try:
            pa.array(cells.array[:100]).cast(pa.timestamp("s"))  # a cast that fails is slow
            cells = pd.Series(pa.array(cells).cast(pa.timestamp("s")).to_numpy(zero_copy_only=False))
        except pa.ArrowInvalid:
            pass
    elif isinstance(cells.dtype, pd.DatetimeTZDtype):
        cells = cells.dt.tz_localize(None)
    if isinstance(cells.dtype, np.dtype) and cells.dtype.kind == "M":
        seconds = cells.to_numpy().astype("datetime64[s]")
        return Dates(np.where(np.isnat(seconds), np.nan, seconds.astype(np.int64) / SECONDS_A_DAY))

    index, texts = distinct(cells)
    normalised = [normalise(text) for text in texts]
    dates = [parse_date(text, last_year or LAST_TWO_DIGIT_YEAR) or _parse_counted_date(text) for text in normalised]
    shown = shown_orders(dates)
    if len(shown) == 1:
        (order,) = shown
    if doubt := next((text for text, days in zip(texts, dates, strict=True) if len(set(days.values())) > 1), None):
        if len(shown) > 1:
            raise CellError(
                f"Column {cells.name!r} has dates with the day first and others with the month first, so {doubt!r} "
                "could be either. Write them all one way, such as 2024-01-31."
            )
        if order is None:
            raise CellError(
                f"Column {cells.name!r} holds {doubt!r}, and no date shows whether the day or the month comes first. "
                "Pass --date-order day-first or --date-order month-first, or write dates as 2024-01-31."
            )
    values = np.array([days.get(order, next(iter(days.values()), np.nan)) for days in dates], dtype=float)
    unread: Counter[str] = Counter()
    for text, days, rows in zip(normalised, dates, np.bincount(index, minlength=len(texts)), strict=True):
        if not days and text not in MEASUREMENT_GAPS:
            unread[text] += int(rows)
    return Dates(values[index], unread, order if doubt or shown else None)


def date_parts(days: np.ndarray) -> np.ndarray:
    """(rows,) -> (rows, DATE_PARTS). Monday is 0."""
    whole = np.floor(days)
    months = np.nan_to_num(whole).astype(np.int64).astype("datetime64[D]").astype("datetime64[M]").astype(np.int64)
    month = np.where(np.isnan(days), np.nan, months % 12 + 1)
    return np.column_stack([whole, month, (whole + 3) % 7, np.round((days - whole) * SECONDS_A_DAY) / 3600])

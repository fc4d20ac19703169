"""Whether a column holds numbers, dates or categories, and which of its cells are gaps."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import filterfalse

import numpy as np
import pandas as pd

from stackstudy.data import conventions, gap_codes
from stackstudy.data.conventions import FEW_VALUES
from stackstudy.serving.parsing.cells import (
    MEASUREMENT_GAPS,
    Categories,
    distinct,
    normalise,
    read_categories,
    spread,
)
from stackstudy.serving.parsing.dates import parse_date, read_dates
from stackstudy.serving.parsing.gap_codes import GapCodes
from stackstudy.serving.parsing.numerals import FLAGGED, Numbers, are_ticks, parse_numeral, read_numbers, read_pairs
from stackstudy.serving.parsing.spelling import Spelling
from stackstudy.serving.schema import CellError, Column, Kind, without_aliases
from stackstudy.vocabulary import words_of

_SAMPLE_ROWS = 300
PLAIN = re.compile(r"-?(?:0|[1-9]\d*)(?:\.\d+)?(?:e[-+]?\d+)?")


@dataclass(frozen=True, eq=False)
class Profile:
    """A column as it was read, before anything is known of its role."""

    column: Column  # still without levels
    source: pd.Series | Callable[[], pd.Series]  # its cells, which a wide table hands over only when asked
    values: np.ndarray  # (rows,): numbers, days, or a category's code; NaN for a gap
    categories: Categories | None = None
    unread: Counter[str] = field(default_factory=Counter)  # texts among numbers or dates
    reason: str = ""  # for its kind and gap codes, where they are not plain to see. It quotes no patient's cell

    @property
    def name(self) -> str:
        return self.column.name

    @property
    def cells(self) -> pd.Series:
        return self.source if isinstance(self.source, pd.Series) else self.source()

    def as_category(self) -> "Profile":
        """The same cells as levels, with the same gaps."""
        profile = as_categories(self.cells, self.column.gap_codes)
        return replace(profile, column=replace(profile.column, aliases=self.column.aliases))

    @cached_property
    def filled(self) -> int:
        return int(np.count_nonzero(~np.isnan(self.values)))

    @cached_property
    def distinct(self) -> int:
        return len(self.categories.keys) if self.categories else len(pd.unique(self.values[~np.isnan(self.values)]))

    @cached_property
    def is_whole(self) -> bool:
        return (
            self.column.kind == "number" and not np.any(self.values[:1000] % 1 > 0) and not np.any(self.values % 1 > 0)
        )


def profile_column(
    cells: pd.Series, spelling: Spelling, kind: Kind | None = None, gaps: tuple[str, ...] | None = None
) -> Profile:
    """A `kind` or `gaps` that is given overrules the guess, so no codes at all is `gaps=()`."""
    if kind == "category":
        profile = as_categories(cells, gaps or (), verbatim=are_ticks(spread(cells, _SAMPLE_ROWS), "point"))
    elif kind == "date":
        profile = _as_dates(cells, spelling, gaps)
    else:
        profile = _guess(cells, spelling, gaps, is_number=kind == "number")
    if kind and (profile.column.kind != kind or (profile.unread and not profile.filled)):
        raise CellError(f"Column {cells.name!r} is declared to hold {kind}s, but holds none. Change its kind.")
    return profile


def is_named_as_date(name: str) -> bool:
    words = words_of(name) if "dob" in name.lower() or "date" in name.lower() else ()
    return any(word == "dob" or word.endswith("date") for word in words)


def _guess(cells: pd.Series, spelling: Spelling, gaps: tuple[str, ...] | None, is_number: bool) -> Profile:
    codes = gaps or ()
    if cells.dtype.kind == "M":
        return _as_dates(cells, spelling, gaps)
    if cells.dtype.kind == "m":
        return _as_numbers(cells, spelling, gaps)[0]
    rows = spread(cells.dropna() if cells.hasnans else cells, _SAMPLE_ROWS)
    texts = set(filterfalse(GapCodes(codes).__contains__, set(rows))) if codes else set(rows)
    plain = set(filter(PLAIN.fullmatch, texts))
    sample = plain | set(map(normalise, texts - plain))
    has_none = "none" in sample
    sample -= MEASUREMENT_GAPS
    others = [text for text in sample - plain if not PLAIN.fullmatch(text)]
    if conventions.are_pairs(sample):
        return _as_pairs(cells, gaps)
    numerals = [numeral for text in others if text not in ("true", "false") and (numeral := parse_numeral(text))]
    unit = conventions.usual_unit(numerals, len(sample))
    if is_number:
        return _as_numbers(cells, spelling, gaps, unit)[0]

    if cells.dtype.kind == "b" or (isinstance(cells.dtype, pd.CategoricalDtype) and _holds_codes(cells.dtype)):
        return as_categories(cells, codes)
    if 2 * sum(bool(parse_date(text)) for text in others) > len(sample):
        return _as_dates(cells, spelling, gaps)
    if is_named_as_date(str(cells.name)) and sample and not others:
        dates = _as_dates(cells, spelling, gaps)
        if not dates.unread or (len(dates.unread) <= 3 and dates.distinct > FEW_VALUES):  # a few codes for a gap
            return dates
    if sample and len(others) == len(sample) and not numerals and not are_ticks(rows):
        return as_categories(cells, codes)
    if others and are_ticks(rows, spelling.decimal):
        return replace(as_categories(cells, codes, verbatim=True), reason="its cells list the answers that were ticked")
    are_digits = all(map(str.isdecimal, sample))
    if are_digits and cells.dtype.kind != "f" and 2 * sum(len(text) > 15 for text in sample) > len(sample):
        return replace(as_categories(cells, codes), reason="its numbers have too many digits for a measurement")
    profile, limits = _as_numbers(cells, spelling, gaps, unit)
    if are_digits and any(re.fullmatch(r"0\d+", text) for text in others):
        if conventions.is_padded_measure(profile.values):
            return _explained(profile, "its numbers start with zeros, but fill their range as a measurement does")
        return _explained(as_categories(cells, codes), "its numbers start with zeros, as codes do")
    return profile if _is_measurement(profile, limits, has_none) else as_categories(cells, codes)


def _explained(profile: Profile, reason: str) -> Profile:
    return replace(profile, reason="; ".join(filter(None, (reason, profile.reason))))


def _holds_codes(dtype: pd.CategoricalDtype) -> bool:
    return dtype.categories.dtype.kind in "iu" and not dtype.ordered


def _is_measurement(profile: Profile, limits: int, has_none: bool) -> bool:
    if not (profile.unread or limits or has_none):
        return True
    if profile.distinct <= FEW_VALUES:  # bands such as `<65` and `>=65`, or grades such as `None`, 1, 2
        return 0 < 5 * limits < profile.filled and not profile.unread and profile.distinct > 4
    # Codes such as V45 among 250 and 428, or more words than a few remarks would make.
    codes = sum(bool(re.fullmatch(r"[a-z]+-?[\d.]+|[\d.]+[a-z]", text)) for text in profile.unread)
    return codes < 3 and len(profile.unread) <= max(3, profile.filled // 10)


def as_categories(cells: pd.Series, gaps: tuple[str, ...] = (), *, verbatim: bool = False) -> Profile:
    categories = read_categories(GapCodes(gaps).blank_cells(cells), verbatim=verbatim)
    if not verbatim and conventions.zeros_matter(categories):
        return replace(as_categories(cells, gaps, verbatim=True), reason="some of its codes differ only in a zero")
    codes = np.where(categories.codes < 0, np.nan, categories.codes)
    column = Column(str(cells.name), "category", is_verbatim=verbatim, gap_codes=gaps)
    return Profile(column, cells, codes, categories)


def _gap_reason(codes: tuple[str, ...]) -> str:
    if not codes:
        return ""
    several = f"{', '.join(codes[:-1])} and {codes[-1]} count as gaps, since they lie"
    return f"{several if codes[1:] else f'{codes[0]} counts as a gap, since it lies'} far from its other values"


def _as_dates(cells: pd.Series, spelling: Spelling, gaps: tuple[str, ...] | None) -> Profile:
    proved: tuple[str, ...] = ()
    if gaps is None and cells.dtype.kind != "M":
        index, texts = distinct(cells)
        proved = gap_codes.proved_among_dates(Counter(dict(zip(texts, np.bincount(index).tolist(), strict=False))))
    written = GapCodes(gaps or proved).blank_cells(cells)
    dates = read_dates(written, spelling.date_order)
    are_short = cells.dtype.kind != "M" and conventions.has_short_years(spread(written.dropna(), _SAMPLE_ROWS))
    if are_short:
        last_year = conventions.last_year(dates.values, are_short)
        dates = read_dates(written, spelling.date_order, last_year)
    if gaps is None:
        gaps = proved = proved + gap_codes.proved_days(dates.values)
    days = GapCodes(gaps).blank_days(dates.values)
    column = Column(
        str(cells.name),
        "date",
        gap_codes=gaps,
        date_order=dates.order,
        last_year=last_year if are_short else conventions.last_year(days, are_short),
        has_time=bool(np.any(days % 1 > 0)),
    )
    profile = Profile(column, cells, days, unread=dates.unread, reason=_gap_reason(proved))
    return (
        _explained(profile, f"its two-digit years run from {last_year - 99} to {last_year}") if are_short else profile
    )


def _as_pairs(cells: pd.Series, gaps: tuple[str, ...] | None) -> Profile:
    first = read_pairs(GapCodes(gaps or ()).blank_cells(cells))[0]
    profile = _from_numbers(Column(str(cells.name), "number", is_pair=True), cells, first, gaps)
    return _explained(profile, "each cell holds two numbers, and both are used")


def _as_numbers(
    cells: pd.Series, spelling: Spelling, gaps: tuple[str, ...] | None, unit: str = ""
) -> tuple[Profile, int]:
    """With the count of rows that give a limit."""
    numbers = read_numbers(cells, spelling.decimal, unit)
    if not unit and conventions.has_flags(numbers):
        return _as_numbers(cells, spelling, gaps, FLAGGED)
    bands = {text: meant for text, meant in conventions.open_bands(numbers).items() if text not in GapCodes(gaps or ())}
    if bands:
        numbers = read_numbers(without_aliases(cells, bands), spelling.decimal, unit)
    column = Column(str(cells.name), "number", unit=unit, has_commas=spelling.decimal == "comma", aliases=bands)
    profile = _from_numbers(column, cells, numbers, gaps)
    reason = f"an open band counts as its limit, {' or '.join(dict.fromkeys(bands.values()))}" if bands else ""
    return _explained(profile, reason), numbers.limits


def _from_numbers(column: Column, cells: pd.Series, numbers: Numbers, gaps: tuple[str, ...] | None) -> Profile:
    if (infinite := np.isinf(numbers.values)).any():
        numbers = replace(numbers, values=np.where(infinite, np.nan, numbers.values))
    codes = gap_codes.proved_numbers(numbers.values) if gaps is None else gaps
    numbers = GapCodes(codes).blank_numbers(numbers)
    column = replace(
        column,
        gap_codes=codes,
        is_share=not len(numbers.percents) and bool(conventions.are_shares(numbers.values)),
        least_percent=conventions.least_percent(numbers.values, numbers.percents),
    )
    return Profile(
        column, cells, numbers.values, unread=numbers.unread, reason=_gap_reason(codes) if gaps is None else ""
    )

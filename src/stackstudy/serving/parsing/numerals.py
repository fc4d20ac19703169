"""Numbers as people write them: `1,234.5`, `12,5`, `40%`, `<0.5`, `(3)`, `70 kg`."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from .cells import MEASUREMENT_GAPS, CellError, distinct, normalise, spread

Mark = Literal["point", "comma"]
CLOCK = "h:mm"  # the unit of a time of day, which is read as hours
FLAGGED = "H or L"  # the unit of results that a laboratory marks as high or low
FLAGS = ("h", "l", "hh", "ll")
FEW_ROWS = 16  # below this, calls into Arrow cost more than they save

_NUMERAL = re.compile(
    r"(?P<limit>[<>]=?|[≤≥])? ?(?P<bracket>\()?(?P<sign>[-+]?)[$€£¥]? ?(?P<late_sign>-?)"
    r"(?P<digits>[.,]?\d(?:[\d.,]|[ '\u2019](?=\d{3}))*)(?P<exponent>e[-+]?\d+)?(?P<last_sign>-?)"
    r"(?: ?[%$€£¥])?(?(bracket)\))(?: ?(?P<unit>(?:[^\W\d_]|[°/])\S{0,15}))?"
)
PAIR = re.compile(r"(\d{1,4}) ?/ ?(\d{1,4})(?: ?[^\W\d_]{2,5})?", re.ASCII)
_TICKS = re.compile(r"[1-9]\d?(?:, ?[1-9]\d?)+", re.ASCII)
_CLOCK = re.compile(r"(\d{1,2}):([0-5]\d)(?::([0-5]\d))?")
_WORDS = {"true": 1.0, "false": 0.0} | {sign + word: np.inf for sign in ("", "+", "-") for word in ("inf", "infinity")}
_MARKS: dict[Mark, tuple[str, str]] = {"point": (".", ","), "comma": (",", ".")}  # decimal, thousands
_DIGITS = {
    mark: re.compile(rf"(?:\d*|[1-9]\d{{0,2}}(?:[{other} '\u2019]\d{{2,3}})*[{other} '\u2019]\d{{3}})(?:[{own}]\d*)?")
    for mark, (own, other) in _MARKS.items()
}


class Numeral(NamedTuple):
    readings: dict[Mark, float]  # under each decimal mark that makes sense of it
    unit: str = ""
    is_limit: bool = False

    @property
    def is_ambiguous(self) -> bool:
        return len(set(self.readings.values())) > 1


def parse_numeral(normalised: str) -> Numeral | None:
    normalised = normalised.replace("\u2212", "-").replace("\u2013", "-")
    if normalised in _WORDS:
        return Numeral(dict.fromkeys(_MARKS, -np.inf if normalised[0] == "-" else _WORDS[normalised]))
    if len(normalised) > 60:
        return None
    if (match := _NUMERAL.fullmatch(normalised)) is None:
        if clock := _CLOCK.fullmatch(normalised):
            hours = int(clock[1]) + int(clock[2]) / 60 + int(clock[3] or 0) / 3600
            return Numeral(dict.fromkeys(_MARKS, hours), CLOCK)
        return None
    sign = "-" if match["bracket"] or "-" in (match["sign"], match["late_sign"], match["last_sign"]) else ""
    readings = {
        mark: float(sign + re.sub(rf"[^\d{own}]", "", match["digits"]).replace(own, ".") + (match["exponent"] or ""))
        for mark, (own, _) in _MARKS.items()
        if _DIGITS[mark].fullmatch(match["digits"])
    }
    return Numeral(readings, match["unit"] or "", bool(match["limit"])) if readings else None


def marked_numerals(texts: Iterable[str]) -> list[Numeral]:
    return [
        numeral for text in set(texts) if ("," in text or "." in text) and (numeral := parse_numeral(normalise(text)))
    ]


def are_ticks(texts: Iterable[str], decimal: Mark | None = None) -> bool:
    """Whether `1,2` lists the answers that were ticked. Each then stands alone too, and none is ticked twice."""
    rows = Counter(map(str.strip, texts))
    marked = [text for text in rows if ("," in text or "." in text) and any(map(str.isdigit, text))]
    if not all(map(_TICKS.fullmatch, marked)) or sum(rows[text] for text in marked) < 3:
        return False
    lists = [list(map(int, text.split(","))) for text in marked]
    if any(len(set(ticks)) < len(ticks) for ticks in lists):
        return False
    if sum(len(ticks) > 2 for ticks in lists) > (len(lists) > 20):
        return True
    answers = {str(tick) for ticks in lists for tick in ticks}
    if 4 * len(answers & rows.keys()) < 3 * len(answers) or {ticks[-1] for ticks in lists} <= {5, 25, 75}:
        return False
    is_ordered = all(ticks == sorted(ticks) for ticks in lists)
    return (is_ordered and len(lists) > 2) or (decimal == "point" and len(rows) - len(marked) <= 2 * len(answers))


def has_only_doubtful_points(texts: Iterable[str]) -> bool:
    """Whether some of these are numbers with a point, and each of those could be thousands, as `1.250` could."""
    numerals = marked_numerals(text for text in texts if "." in text)
    return bool(numerals) and all(numeral.is_ambiguous for numeral in numerals)


def shown_mark(numerals: Iterable[Numeral]) -> Mark | None:
    """The decimal mark that these numbers prove, as `12,5` does and `1,250` does not."""
    marks = {mark for numeral in numerals if len(numeral.readings) == 1 for mark in numeral.readings}
    return marks.pop() if len(marks) == 1 else None


def is_outvoted(numerals: list[Numeral]) -> bool:
    """Whether the mark that a column shows may be a slip, as `1,02` is among `1.020` and `1.015`."""
    if (shown := shown_mark(numerals)) is None:
        return False
    proofs = sum(len(numeral.readings) == 1 for numeral in numerals)
    enlarged = sum(abs(one.readings[shown]) > min(map(abs, one.readings.values())) for one in numerals)
    return enlarged > proofs


@dataclass(frozen=True, eq=False)
class Numbers:
    values: np.ndarray  # (rows,), NaN for a gap and for what could not be read
    unread: Counter[str] = field(default_factory=Counter)  # rows per text that is neither a number nor a gap
    limits: int = 0  # rows such as `<0.5`, which are read as the limit itself
    percents: np.ndarray = field(default_factory=lambda: np.empty(0, dtype=int))  # the rows such as `40%`, read as 40


def read_numbers(cells: pd.Series, decimal: Mark | None, unit: str = "") -> Numbers:
    """`decimal` is the table's mark, used where the column's own cells leave it open. Other units are not read."""
    if cells.dtype.kind in "biuf":
        return Numbers(cells.to_numpy(dtype=float, na_value=np.nan))
    if cells.dtype.kind == "m":
        return Numbers((cells / pd.Timedelta(days=1)).to_numpy(dtype=float, na_value=np.nan))
    sample = spread(cells, 200)
    if decimal == "comma" or any("," in text or text.count(".") > 1 for text in sample):
        decimal = _columns_mark(cells.name, marked_numerals(sample), decimal)
    if len(cells) < FEW_ROWS or not isinstance(cells.dtype, pd.StringDtype):
        return _read_one_by_one(cells, decimal, unit)
    values, left = _read_plain(pa.array(cells), decimal or "point", sample)
    if not len(left):
        return Numbers(values)
    rest = _read_one_by_one(cells.iloc[left], decimal, unit)
    values[left] = rest.values
    return Numbers(values, rest.unread, rest.limits, left[rest.percents])


def read_pairs(cells: pd.Series) -> tuple[Numbers, Numbers]:
    """The numbers before and after the stroke of `137/82`."""
    index, texts = distinct(cells)
    values = np.full((len(texts), 2), np.nan)
    unread: Counter[str] = Counter()
    for at, (text, rows) in enumerate(zip(map(normalise, texts), np.bincount(index), strict=False)):
        if pair := PAIR.fullmatch(text):
            values[at] = int(pair[1]), int(pair[2])
        elif text not in MEASUREMENT_GAPS:
            unread[text] += int(rows)
    return Numbers(values[index, 0], unread), Numbers(values[index, 1])


def _columns_mark(name: object, numerals: list[Numeral], tables: Mark | None) -> Mark | None:
    """One slip must not turn the rest of a column into thousands."""
    if not is_outvoted(numerals):
        return shown_mark(numerals) or tables
    if tables is None:
        raise CellError(
            f"Column {name!r} has both points and commas in its numbers, and nothing shows which marks decimals. "
            "Pass --decimal point or --decimal comma."
        )
    return tables


def _read_plain(texts: pa.Array, decimal: Mark, sample: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """The cells that need no thought, at Arrow's speed, and the rows that are left."""
    if decimal == "point":
        try:
            pa.array(sample, pa.string()).cast(pa.float64())  # a cast that fails is slow, so a sample goes first
            return texts.cast(pa.float64()).to_numpy(zero_copy_only=False), np.empty(0, dtype=int)
        except pa.ArrowInvalid:
            pass
    mark = _MARKS[decimal][0]
    texts = pc.ascii_trim_whitespace(texts)
    is_plain = pc.match_substring_regex(texts, rf"^-?\d+(?:[{mark}]\d+)?(?:[eE][-+]?\d+)?$")
    plain = pc.if_else(is_plain, texts, None)
    values = (plain if mark == "." else pc.replace_substring(plain, mark, ".")).cast(pa.float64())
    left = np.flatnonzero(~is_plain.fill_null(True).to_numpy(zero_copy_only=False))
    return values.to_numpy(zero_copy_only=False).copy(), left


def _read_one_by_one(cells: pd.Series, decimal: Mark | None, unit: str) -> Numbers:
    index, texts = distinct(cells)
    # A float among texts is already a number, whatever the texts' decimal mark.
    floats = {str(cell): cell for cell in cells.tolist() if isinstance(cell, float)} if cells.dtype == object else {}
    values = np.full(len(texts), np.nan)
    unread: Counter[str] = Counter()
    units = ("", *FLAGS) if unit == FLAGGED else ("", unit)
    limits, is_percent = 0, np.zeros(len(texts), dtype=bool)
    for position, (text, rows) in enumerate(zip(texts, np.bincount(index, minlength=len(texts)), strict=True)):
        if text in floats:
            values[position] = floats[text]
        elif (normalised := normalise(text)) in MEASUREMENT_GAPS:
            continue
        elif (numeral := parse_numeral(normalised)) is None or numeral.unit not in units:
            unread[normalised] += int(rows)
        elif numeral.is_ambiguous and decimal is None and "," in normalised:
            raise CellError(
                f"Column {cells.name!r} holds {text!r}, and nothing shows whether its comma marks decimals or "
                "thousands. Pass --decimal comma or --decimal point."
            )
        else:
            values[position] = numeral.readings.get(decimal or "point", next(iter(numeral.readings.values())))
            limits += int(rows) * numeral.is_limit
            is_percent[position] = "%" in normalised
    return Numbers(values[index], unread, limits, np.flatnonzero(is_percent[index]))

"""Values that stand for a gap: those that a column proves, and those that it only suggests."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise, takewhile

import numpy as np

from stackstudy.serving.parsing.gap_codes import RANGE

MIN_ROWS = 3  # that hold a code, unless it lies so far out that one is enough
MANY_VALUES = 20
MAX_CODES = 20  # at one end
CUSTOMARY = (-9999, -999, -99, -9, -1, 99, 999, 9999, 99999)
_NINES = re.compile(r"-?(?:[6-9]|9+\d|([678])\1+|9+\.9+|(?:8{2,}|7{2,})\.[78]+)")
_NINES_AMONG_DATES = re.compile(r"7777|8888|999\d|9{5,8}")
_FIRST_IMPOSSIBLE_DAY = np.datetime64("2900-01-01").astype(float)
_DAYS_A_YEAR = 365.25


def _spelled(value: float) -> str:
    return f"{value:.7g}" if value % 1 else f"{value:.0f}"


def _is_nines(value: float) -> bool:
    return bool(_NINES.fullmatch(_spelled(value)))


def _is_round(value: float) -> bool:
    return value != 0 and value % 50 == 0


def may_hold_codes(lowest: float, highest: float) -> bool:
    """A quick test that most columns fail."""
    return any(end >= 6 and (_is_nines(end) or _is_round(end)) for end in (-lowest, highest))


def proved_numbers(values: np.ndarray) -> tuple[str, ...]:
    """Codes such as 998 and 999, or an age of 300, that a wide stretch with no values parts from the rest."""
    if not len(values) or not may_hold_codes(np.fmin.reduce(values), np.fmax.reduce(values)):
        return ()
    distinct, rows = np.unique(values[~np.isnan(values)], return_counts=True)
    low, high = _codes_at_end(distinct, rows, -1), _codes_at_end(distinct[::-1], rows[::-1], 1)
    # Both ends at once, or -99 would hide how far out 999 is.
    for end in range(len(distinct) - high, len(distinct) + 1):
        for start in range(low, -1, -1):
            real, commonest = distinct[start:end], rows[start:end].max(initial=0)
            ends = (slice(start), slice(end, None))
            if len(real) > 1 and all(_lie_apart(distinct[part], rows[part], real, commonest) for part in ends):
                return tuple(map(_spelled, np.setdiff1d(distinct, real)))
    return ()


def _codes_at_end(inward: np.ndarray, rows: np.ndarray, sign: int) -> int:
    """How many of the outermost values are spelled as codes are."""
    if sign * inward[0] <= 0:
        return 0
    if not _is_nines(inward[0]):
        return int(_is_round(inward[0]) and max(5, rows.sum() / 100) <= rows[0] < rows.sum() / 2)
    return len(list(takewhile(lambda value: sign * value > 0 and _is_nines(value), inward[:MAX_CODES])))


@np.errstate(over="ignore", invalid="ignore")  # a cell can hold 1e308
def _lie_apart(codes: np.ndarray, rows: np.ndarray, real: np.ndarray, commonest: int) -> bool:
    """`rows` counts each code's rows, and `commonest` those of the commonest real value."""
    if not len(codes):
        return True
    distance = max(codes[0] - real[-1], real[0] - codes[-1]) / (real[-1] - real[0])  # in ranges of the real values
    is_measurement = len(real) >= MANY_VALUES
    if not _is_nines(codes[0]):
        return distance > 2 and is_measurement  # among few values, a round one is the highest dose
    if rows.sum() < MIN_ROWS:
        return distance > 5 and np.abs(codes).min() > 90
    if codes[-1] < 0 <= real[0] and len(real) > MANY_VALUES / 2:
        return True
    stands_out = rows.max() > 2 * commonest or np.count_nonzero(rows >= MIN_ROWS) > 1
    return np.abs(codes).max() >= 9 and distance > (0.3 if stands_out and is_measurement else 1.5)


def suspected_numbers(values: np.ndarray) -> Iterator[int]:
    """Customary codes that lie well apart from the column's other values."""
    if not len(values) or not (values.max() in CUSTOMARY or ((lowest := values.min()) <= 0 and not lowest % 1)):
        return
    distinct = np.unique(values)
    is_code = (distinct[:, None] == CUSTOMARY).any(axis=1)
    real = distinct[~is_code]
    if len(real) < 2:
        return
    measured = real[real >= 0]
    negative = distinct[distinct < 0]
    if len(measured) > 5 and 0 < len(negative) <= 3 and not np.any(negative % 1) and measured[0] > 1:
        yield from map(int, negative[~np.isin(negative, CUSTOMARY)])
        real = measured
    for code in distinct[is_code]:
        is_lone_negative = code < 0 <= real[0] and (code < -1 or len(real) > 5)
        if is_lone_negative or max(code - real[-1], real[0] - code) > float(real[-1]) - float(real[0]):
            yield int(code)
    if real[0] == 0 and len(real) > 20 and 3 <= np.count_nonzero(values == 0) < 0.6 * len(values):
        step = np.median(np.diff(real[1:12]))
        low, middle = np.quantile(values[values > 0], [0.05, 0.5])
        ends_a_long_tail = np.mean(values == 0) < 0.05 and real[1] < 0.4 * low
        if real[1] > max(3 * step, middle / 10) and not ends_a_long_tail:
            yield 0


def proved_among_dates(texts: Counter[str]) -> tuple[str, ...]:
    """`9999` is also a spreadsheet's day in 1927, but not among dates that are written out, nor in many rows."""
    are_written = any((text and not re.fullmatch(r"[\d.]+", text, re.ASCII)) or text.count(".") > 1 for text in texts)
    return tuple(
        sorted(
            text
            for text, rows in texts.items()
            if _NINES_AMONG_DATES.fullmatch(text) and (are_written or rows >= MIN_ROWS)
        )
    )


def proved_days(days: np.ndarray) -> tuple[str, ...]:
    """Years such as 2999, and a shared day such as 1 January 1900 that lies a decade or more from the others."""
    distinct, rows = np.unique(np.floor(days[~np.isnan(days)]), return_counts=True)
    dates = distinct.astype(np.int64).astype("datetime64[D]")
    possible = int(np.searchsorted(distinct, _FIRST_IMPOSSIBLE_DAY))
    codes = []
    for year in np.unique(dates[possible:].astype("datetime64[Y]")):
        within = dates[dates.astype("datetime64[Y]") == year]
        codes.append(str(within[0]) if len(within) == 1 else f"{year}-01-01{RANGE}{year}-12-31")
    for inward in (range(possible), range(possible - 1, -1, -1)):
        for at, inner in pairwise(inward[:4]) if possible > 5 else ():
            is_customary = str(dates[at])[-5:] in ("01-01", "12-30", "12-31", "09-09", "11-11", "10-14")
            years = abs(distinct[inner] - distinct[at]) / _DAYS_A_YEAR
            if not (is_customary and (rows[at] >= MIN_ROWS or years > 50)):
                break
            if years >= 10:
                codes += map(str, dates[list(inward[: inward.index(at) + 1])])
    return tuple(sorted(set(codes)))

"""Where a table ends: above its totals and footnotes. A row that could be a patient's stays."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache, partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stackstudy.data.layout import Body, Row, blank_rows, filled, is_value, judged_columns
from stackstudy.serving.parsing.cells import MEASUREMENT_GAPS, CellError, normalise
from stackstudy.serving.parsing.numerals import parse_numeral, read_numbers
from stackstudy.serving.schema import counted

FOOT_ROWS = 30
MIN_ROWS = 3  # above a total
_SUMMARY = re.compile(
    r"(grand |sub)?(totals?|sum|mean|average|avg|median|min(imum)?|max(imum)?|sd|std|stdev|count|summe|gesamt)"
    r"\b[^\d(]{0,20}(\((n ?= ?\d+|\D{0,12})\))?:?"
)
_SUMMARIES: tuple[Callable[..., Any], ...] = (np.sum, np.mean, partial(np.std, ddof=1), len)

Pieces = Callable[[], Iterable[pa.Table]]  # the rows below the header, from the start at every call


def without_furniture(read: Pieces, header: Row, notes: list[str]) -> Iterator[pa.Table]:
    """The rows of data, without repeats of the header and without the foot. At least one piece comes in and out."""

    def pieces() -> Iterator[pa.Table]:
        return (_without_headers(piece, header) for piece in read())

    held: pa.Table | None = None
    passed = 0
    for piece in pieces():
        if held is None or not len(held):
            held = piece
        elif len(piece):
            # Whether a row belongs to the foot is known only at the end, so the last ones wait.
            if ready := max(0, _last_filled(held) - FOOT_ROWS):
                yield held.slice(0, ready)
            held, passed = pa.concat_tables([held.slice(ready), piece]), passed + ready
    assert held is not None
    end = _last_filled(held)
    start = max(0, end - FOOT_ROWS)
    judged = judged_columns(len(header))
    columns = [column.to_pylist() for column in held.select(judged).slice(start, end - start).columns]
    foot = [[normalise(cell or "") for cell in row] for row in zip(*columns, strict=True)]

    @cache
    def everything() -> pa.Table:
        """The file is read again only for a row that looks like a total."""
        return pa.concat_tables(piece.select(judged) for piece in pieces())

    def numbers_above(row: int, column: int) -> np.ndarray:
        with suppress(CellError):
            values = read_numbers(everything()[column][: passed + start + row].to_pandas(), "point").values
            return values[np.isfinite(values)]
        return np.empty(0)

    kept = _count_data(foot, numbers_above)
    if dropped := sum(map(any, foot[kept:])):
        notes.append(f"Skipped {counted(dropped, 'row')} of totals or notes below the table.")
    yield held.slice(0, start + kept)


def _count_data(foot: list[Row], numbers_above: Callable[[int, int], np.ndarray]) -> int:
    """How many of the page's last rows are still data."""
    end = suspects = len(foot)
    for at in range(len(foot) - 1, 0, -1):
        row, above = foot[at], foot[:at]
        body = Body(above, len(row))
        if _is_remark(row, above, body):
            end -= end == at + 1
        elif at < MIN_ROWS or not _may_be_total(row, body):
            break
        suspects = at
    # From the top, since a total is of the rows above the first one.
    for at in range(suspects, end):
        row, body = foot[at], Body(foot[:at], len(foot[at]))
        if any(row) and (_is_named_total(row, body) or _adds_up(row, body, partial(numbers_above, at))):
            end = at
            break
    while end > 1 and _is_remark(foot[end - 1], foot[: end - 1], Body(foot[: end - 1], len(foot[0]))):
        end -= 1
    return end


def _is_remark(row: Row, above: list[Row], body: Body) -> bool:
    """An empty row, a footnote, or one of the sparse rows that an empty row sets off."""
    if not any(row):
        return True
    at, first = next((at, cell) for at, cell in enumerate(row) if cell)
    if at == 0 and body.fits(0, first):
        return False  # a patient of whom little is known
    usual = np.median([filled(other) for other in above if any(other)] or [0])
    last_blank = max((index for index, other in enumerate(above) if not any(other)), default=len(above))
    if last_blank < len(above) and all(filled(other) < 0.6 * usual for other in [*above[last_blank:], row]):
        return True
    return at == 0 and filled(row) == 1 < usual and not is_value(first) and not re.fullmatch(r"[\w./-]+", first)


def _label(row: Row) -> tuple[int, str] | None:
    """The word that opens a row of numbers."""
    (at, first), *others = ((at, cell) for at, cell in enumerate(row) if cell)
    are_values = all(cell in MEASUREMENT_GAPS or is_value(cell) for _, cell in others)
    return (at, first) if others and are_values and not is_value(first) and first not in MEASUREMENT_GAPS else None


def _sizes(cell: str) -> list[float]:
    return list(numeral.readings.values()) if (numeral := parse_numeral(cell)) and not numeral.unit else []


def _may_be_total(row: Row, body: Body) -> bool:
    """A quick look, which spares most files a second reading."""
    label = _label(row)
    if label and label[1] not in body.columns[label[0]] and (_SUMMARY.fullmatch(label[1]) or not body.fits(*label)):
        return True
    dwarfs = [
        max(sizes) > 2 * max((size for other in body.columns[at] for size in _sizes(other)[:1]), default=np.inf) > 0
        for at, cell in enumerate(row)
        if body.measured[at] and (sizes := _sizes(cell))
    ]
    return 2 * sum(dwarfs) > len(dwarfs) and (label is not None or not row[0] or filled(row) < len(row))


def _is_named_total(row: Row, body: Body) -> bool:
    """`Total` can be a category, and `SD` or `Max` a patient, but not among numbers or numbered identifiers."""
    if not (label := _label(row)) or not _SUMMARY.fullmatch(label[1]):
        return False
    return all(re.search(r"\d", cell) for cell in body.columns[label[0]])


@np.errstate(over="ignore", invalid="ignore")  # a cell can hold 1e308
def _adds_up(row: Row, body: Body, numbers_above: Callable[[int], np.ndarray]) -> bool:
    """Whether most of its numbers are the sum, the mean or some other summary of their columns, in any language."""
    label = _label(row)
    is_named = bool(label and _SUMMARY.fullmatch(label[1]))
    # A patient can hold a column's median or its extremes, so those count only under their name.
    summaries: Sequence[Callable[..., Any]] = (*_SUMMARIES, np.median, np.min, np.max) if is_named else _SUMMARIES
    agreeing, telling = np.zeros((2, len(summaries)))
    cells = [(at, cell) for at, cell in enumerate(row) if body.measured[at] and _sizes(cell)]
    for at, cell in cells:
        if len(values := numbers_above(at)) >= MIN_ROWS:
            decimals = len(fraction[1]) if (fraction := re.search(r"[.,](\d+)\D*$", cell)) else 0
            exact = np.array([summary(values) for summary in summaries])[:, None]
            agrees = np.isclose(exact, _sizes(cell), rtol=1e-9, atol=0.5001 * 10.0**-decimals).any(axis=1)
            agreeing += agrees
            telling += agrees * _weight(cell, values, is_named)
    return bool(np.any((agreeing > 0.75 * len(cells)) & (telling >= 1)))


def _weight(cell: str, values: np.ndarray, is_named: bool) -> float:
    """How little a match is owed to chance. A patient can have the mean age, but hardly the mean to four digits."""
    sizes = _sizes(cell)
    if np.isin(sizes, values).any():
        return float(is_named and len(np.unique(values)) > MIN_ROWS)
    is_outside = all(not values.min() <= size <= values.max() for size in sizes)
    return 1 if is_named or is_outside or len(re.sub(r"^[0.,]+|\D", "", cell)) > 3 else 0.5


def _last_filled(cells: pa.Table) -> int:
    rows = np.flatnonzero(~blank_rows(cells))
    return int(rows[-1]) + 1 if len(rows) else 0


def _without_headers(cells: pa.Table, header: Row) -> pa.Table:
    """Files that were joined end to end repeat their header."""
    if len(header) < 2 or all(is_value(normalise(name)) for name in header):
        return cells
    repeats = np.ones(len(cells), dtype=bool)
    for name, column in zip(header, cells.itercolumns(), strict=True):
        repeats &= pc.equal(column.fill_null(""), name).to_numpy()
        if not repeats.any():
            return cells
    return cells.filter(~repeats)

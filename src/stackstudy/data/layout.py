"""Where the table is on a page that was laid out for people: under titles and units, above totals and footnotes."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stackstudy.errors import InputError
from stackstudy.serving.parsing.cells import GAPS, MEASUREMENT_GAPS, normalise
from stackstudy.serving.parsing.dates import parse_date
from stackstudy.serving.parsing.numerals import parse_numeral
from stackstudy.serving.schema import counted

HEAD_ROWS = 60
FOOT_ROWS = 30
JUDGED_COLUMNS = 100  # from each side of a wide table
_SUMMARY = re.compile(
    r"(grand |sub)?(totals?|sum|mean|average|avg|median|min(imum)?|max(imum)?|sd|std|stdev|count|summe|gesamt)\b.{0,20}"
)

Row = list[str]


@lru_cache(maxsize=4096)
def is_value(normalised: str) -> bool:
    """Whether a cell is a number or a date, rather than a word."""
    numeral = parse_numeral(normalised)
    return (numeral is not None and not numeral.unit) or bool(parse_date(normalised))


def _judged(row: Sequence[str]) -> Row:
    cells = row if len(row) <= 2 * JUDGED_COLUMNS else [*row[:JUDGED_COLUMNS], *row[-JUDGED_COLUMNS:]]
    return [normalise(cell) for cell in cells]


def _filled(row: Row) -> int:
    return sum(map(bool, row))


class _Body:
    """What the columns hold in some rows of data."""

    def __init__(self, rows: list[Row], width: int) -> None:
        self.columns = [Counter(row[at] for row in rows if row[at] not in MEASUREMENT_GAPS) for at in range(width)]
        self.measured = [2 * sum(map(is_value, cells)) > len(cells) for cells in self.columns]

    def measurements(self, row: Row) -> Row:
        return [cell for cell, measured in zip(row, self.measured, strict=True) if measured and cell]

    def words(self, row: Row) -> list[tuple[str, Counter[str]]]:
        cells = zip(row, self.columns, self.measured, strict=True)
        return [(cell, column) for cell, column, measured in cells if cell and column and not measured]

    def is_data(self, row: Row) -> bool:
        measurements = self.measurements(row)
        if any(cell not in MEASUREMENT_GAPS and not is_value(cell) for cell in measurements):
            return False
        if len(row) > 2 and row in ([str(at + first) for at in range(len(row))] for first in (0, 1)):
            return False  # columns that are named by their numbers
        # A word that is new to a column of categories names it, as `label` does beside wavelengths or years.
        known = [cell in column for cell, column in self.words(row) if 2 * len(column) <= column.total()]
        return 2 * sum(known) > len(known) if known else bool(measurements)

    def is_units(self, row: Row) -> bool:
        measurements, words = self.measurements(row), self.words(row)
        if any(map(is_value, measurements)) or any(cell in column for cell, column in words):
            return False
        return sum(cell not in MEASUREMENT_GAPS for cell in measurements) >= (2 if words else 1)


@dataclass(frozen=True)
class Top:
    header: Row
    rows: int  # how many rows precede the data


def find_top(head: list[Row], no_header: bool, notes: list[str]) -> Top:
    """`head` is the first rows of the page, all of one width."""
    rows = [_judged(row) for row in head]
    fullest = max(map(_filled, rows), default=0)
    if not fullest:
        raise InputError("The file is empty. Export the table again.")
    width = len(rows[0])
    if no_header:
        start = next(at for at, row in enumerate(rows) if _filled(row) > (fullest > 2))
        return Top([str(at + 1) for at in range(len(head[0]))], start)

    everything = _Body(rows, width)

    def names_in(row: Row) -> int:
        cells = zip(row, everything.columns, strict=True)
        return sum(column[cell] == rows.count(row) and not is_value(cell) for cell, column in cells if cell)

    # The first wide row, unless it is a row of group names or numbers and better names follow.
    wide = [at for at, row in enumerate(rows) if 2 * _filled(row) > fullest]
    wordy = [at for at in wide[1:10] if not any(cell in GAPS - {""} or is_value(cell) for cell in rows[at])]
    at = max([wide[0], *wordy], key=lambda at: names_in(rows[at]))
    below = [row for row in rows[at + 1 :] if row != rows[at]]
    if _Body(below, width).is_data(rows[at]):
        raise InputError(
            f"The first row ({', '.join(head[at][:6])[:80]}) looks like data, not like column names. "
            "Pass --no-header to call the columns 1, 2, 3 and so on, or add a row of names."
        )
    if titles := sum(map(any, rows[:at])):
        notes.append(f"Skipped {counted(titles, 'row')} above the column names.")
    has_units = len(below) > 2 and _Body(below[1:], width).is_units(rows[at + 1])
    if has_units:
        notes.append("Skipped a row of units or descriptions below the column names.")
    return Top(head[at], at + 1 + has_units)


def blank_rows(cells: pa.Table) -> np.ndarray:
    blank = np.ones(len(cells), dtype=bool)
    for column in cells.columns:
        blank &= pc.equal(pc.utf8_trim_whitespace(column), "").fill_null(True).to_numpy()
        if not blank.any():
            break
    return blank


def _rows_of(cells: pa.Table) -> list[Row]:
    return [[cell or "" for cell in row] for row in zip(*(column.to_pylist() for column in cells.columns), strict=True)]


def _is_footer(row: Row, above: list[Row], body: _Body, after_blank: bool) -> bool:
    filled = [(at, cell) for at, cell in enumerate(row) if cell]
    if not filled:
        return True
    usual = np.median([_filled(other) for other in above if any(other)] or [0])
    (at, first), others = filled[0], [cell for _, cell in filled[1:]]
    if after_blank and len(filled) < 0.6 * usual:
        return True
    if is_value(first) or first in body.columns[at]:
        return False
    if not others and usual > 1:  # a footnote, unless it is a patient of whom only the identifier is known
        return at == 0 and not re.fullmatch(r"[\w./-]+", first)
    only_values = all(cell in MEASUREMENT_GAPS or is_value(cell) for cell in others)
    # `Total` or `Average` can be a category. A summary's name stands among numbers or identifiers, or beside blanks.
    out_of_place = body.measured[at] or len(body.columns[at]) == body.columns[at].total() or len(filled) < usual
    return len(above) > 2 and only_values and out_of_place and bool(others) and bool(_SUMMARY.fullmatch(first))


def _data_rows(foot: list[Row]) -> int:
    """How many of the page's last rows are still data."""
    rows = [_judged(row) for row in foot]
    end = len(rows)
    while end > 1:
        above = rows[: end - 1]
        last_blank = max((at for at, row in enumerate(above) if not any(row)), default=None)
        # Summaries that are set off by an empty row are all sparse; a full row among them makes them data.
        usual = max(map(_filled, above))
        set_off = last_blank is not None and all(_filled(row) < 0.6 * usual for row in above[last_blank:])
        if not _is_footer(rows[end - 1], above, _Body(above, len(rows[0])), set_off):
            break
        end -= 1
    return end


def without_furniture(pieces: Iterable[pa.Table], header: Row, notes: list[str]) -> Iterator[pa.Table]:
    """The rows of data, without repeats of the header and without the foot. At least one piece comes in and out."""
    held: pa.Table | None = None
    for piece in pieces:
        piece = _without_headers(piece, header)
        if held is not None:
            # Whether a row belongs to the foot is known only at the end, so the last ones wait.
            ready = max(0, _last_filled(held) - FOOT_ROWS)
            if ready:
                yield held.slice(0, ready)
            piece = pa.concat_tables([held.slice(ready), piece])
        held = piece
    assert held is not None
    end = _last_filled(held)
    start = max(0, end - FOOT_ROWS)
    foot = _rows_of(held.slice(start, end - start))
    kept = _data_rows(foot)
    if dropped := sum(map(any, foot[kept:])):
        notes.append(f"Skipped {counted(dropped, 'row')} of totals or notes below the table.")
    yield held.slice(0, start + kept)


def _last_filled(cells: pa.Table) -> int:
    filled = np.flatnonzero(~blank_rows(cells))
    return int(filled[-1]) + 1 if len(filled) else 0


def _without_headers(cells: pa.Table, header: Row) -> pa.Table:
    """Files that were joined end to end repeat their header."""
    if len(header) < 2 or all(is_value(normalise(name)) for name in header):
        return cells
    repeats = np.ones(len(cells), dtype=bool)
    for name, column in zip(header, cells.columns, strict=True):
        repeats &= pc.equal(column.fill_null(""), name).to_numpy()
        if not repeats.any():
            return cells
    return cells.filter(~repeats)


def as_cells(rows: Sequence[Row], width: int) -> pa.Table:
    columns = zip(*rows, strict=True) if rows else [()] * width
    arrays = [pa.array([cell or None for cell in column], pa.large_string()) for column in columns]
    return pa.table(arrays, names=[str(at) for at in range(width)])

"""Where a table begins on a page that was laid out for people: under titles and comments, and below its units."""

import re
from collections import Counter
from collections.abc import Sequence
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
from stackstudy.settings import Reading

HEAD_ROWS = 60
JUDGED_COLUMNS = 100  # from each side of a wide table
MAX_DESCRIBING_ROWS = 3  # of units, questions or types, between the names and the data
_PLAIN = re.compile(r"-?\d{1,20}(?:[.,]\d{1,20})?")

Row = list[str]


@lru_cache(maxsize=16_384)
def is_value(normalised: str) -> bool:
    """Whether a cell is a number or a date, rather than a word."""
    if _PLAIN.fullmatch(normalised):
        return True
    numeral = parse_numeral(normalised)
    return (numeral is not None and not numeral.unit) or bool(parse_date(normalised))


def judged_columns(width: int) -> list[int]:
    return [*range(min(width, JUDGED_COLUMNS)), *range(max(JUDGED_COLUMNS, width - JUDGED_COLUMNS), width)]


def filled(row: Row) -> int:
    return sum(map(bool, row))


def _shape(cell: str) -> str:
    """The same for `sd-033` and `ny-7`."""
    return re.sub(r"\d+", "9", re.sub(r"[^\W\d_]+", "a", cell[:100]))


class Body:
    """What the columns hold in some rows of data, whose cells are normalised."""

    def __init__(self, rows: list[Row], width: int) -> None:
        self.columns = [Counter(row[at] for row in rows if row[at] not in MEASUREMENT_GAPS) for at in range(width)]
        self.measured = [2 * sum(map(is_value, cells)) > len(cells) for cells in self.columns]

    def fits(self, at: int, cell: str) -> bool:
        """Whether a cell is built like a fair share of the others in its column."""
        column = self.columns[at]
        if self.measured[at]:
            return is_value(cell)
        return cell in column or 5 * sum(_shape(other) == _shape(cell) for other in column) > len(column)

    def measurements(self, row: Row) -> Row:
        return [cell for cell, measured in zip(row, self.measured, strict=True) if measured and cell]

    def _words(self, row: Row) -> list[tuple[int, str]]:
        return [(at, cell) for at, cell in enumerate(row) if cell and self.columns[at] and not self.measured[at]]

    def is_data(self, row: Row) -> bool:
        measurements = self.measurements(row)
        if any(cell not in MEASUREMENT_GAPS and not is_value(cell) for cell in measurements):
            return False
        if len(row) > 2 and row in ([str(at + first) for at in range(len(row))] for first in (0, 1)):
            return False  # columns that are named by their numbers
        # A word that is new to a column of categories names it, as `label` does beside wavelengths or years.
        columns = [(cell, self.columns[at]) for at, cell in self._words(row)]
        known = [cell in column for cell, column in columns if 2 * len(column) <= column.total()]
        return 2 * sum(known) > len(known) if known else bool(measurements)

    def describes(self, row: Row) -> bool:
        """Whether a row holds units or questions: nothing like a patient's cells, and some that cannot be theirs."""
        measurements, words = self.measurements(row), self._words(row)
        if any(map(is_value, measurements)) or any(
            cell in self.columns[at] or (re.search(r"\d", cell) and self.fits(at, cell)) for at, cell in words
        ):
            return False
        among_numbers = sum(cell not in MEASUREMENT_GAPS for cell in measurements)
        among_levels = sum(self.columns[at].total() > 4 * len(self.columns[at]) for at, _ in words)
        return among_numbers + among_levels >= (2 if words else 1)

    def count_names(self, row: Row) -> int:
        cells = zip(row, self.columns, strict=True)
        return len({cell for cell, column in cells if cell and column and cell not in column and not is_value(cell)})


@dataclass(frozen=True)
class Top:
    header: Row
    rows: int  # how many rows precede the data
    at: int = 0  # the row of the names


def head_rows(reading: Reading) -> int:
    """How many rows `find_top` needs to see."""
    return HEAD_ROWS + (reading.header_row or 0)


def find_top(head: list[Row], reading: Reading, notes: list[str]) -> Top:
    """`head` is the first rows of the page, the empty ones too."""
    width = max(map(len, head), default=0)
    judged = judged_columns(width)
    rows = [[normalise(row[at]) if at < len(row) else "" for at in judged] for row in head]
    if not (fullest := max(map(filled, rows), default=0)):
        raise InputError("The file is empty. Export the table again.")
    if reading.no_header:
        if reading.header_row:
            raise InputError("--no-header and --header-row contradict each other. Pass one of them.")
        start = next(at for at, row in enumerate(rows) if filled(row) > (fullest > 2))
        return Top([str(at + 1) for at in range(width)], start, start)
    at = reading.header_row - 1 if reading.header_row else _find_names(rows)
    if at >= len(rows) or not any(rows[at]):
        raise InputError(f"--header-row: row {at + 1:,} is empty. Count from 1, and count empty rows too.")
    below = [index for index in range(at + 1, len(rows)) if rows[index] != rows[at] and any(head[index])]
    body = [rows[index] for index in below]
    if not reading.header_row and Body(body, len(judged)).is_data(rows[at]):
        raise InputError(
            f"The first row ({', '.join(head[at][:6])[:80]}) looks like data, not like column names. Pass "
            f"--no-header to call the columns 1, 2, 3 and so on, or --header-row {at + 1} if these are the names."
        )
    if not reading.header_row and (titles := sum(map(any, rows[:at]))):
        notes.append(f"Skipped {counted(titles, 'row')} above the column names; --header-row chooses other names.")
    if skipped := _count_describing(body):
        notes.append(f"Skipped {counted(skipped, 'row')} of units or descriptions below the column names.")
    return Top(head[at], (below[skipped - 1] if skipped else at) + 1, at)


def _find_names(rows: list[Row]) -> int:
    """The first wide row, unless it is a comment, or holds groups or numbers, and better names follow."""
    comments = next((at for at, row in enumerate(rows) if any(row) and not row[0].startswith("#")), 0)
    fullest = max(map(filled, rows[comments:]))
    first, *later = [at for at, row in enumerate(rows) if at >= comments - 1 and 2 * filled(row) > fullest]
    wordy = [at for at in later[:10] if not any(cell in GAPS - {""} or is_value(cell) for cell in rows[at])]
    data = [rows[at] for at in later if at not in wordy and rows[at] != rows[first]]
    body = Body(data, len(rows[0]))
    # Only a word among numbers shows that a later row is no patient.
    rivals = [at for at in wordy if body.measurements(rows[at]) or (first < comments and not body.is_data(rows[at]))]
    return max([first, *rivals], key=lambda at: (body.count_names(rows[at]), at >= comments))


def _count_describing(below: list[Row]) -> int:
    most = min(MAX_DESCRIBING_ROWS, max(len(below) // 3, len(below) > 2))
    if not most:
        return 0
    body = Body(below[most:], len(below[0]))
    return next((at for at in range(most) if not body.describes(below[at])), most)


def blank_rows(cells: pa.Table) -> np.ndarray:
    blank = np.ones(len(cells), dtype=bool)
    for column in cells.itercolumns():
        blank &= pc.equal(pc.utf8_trim_whitespace(column), "").fill_null(True).to_numpy()
        if not blank.any():
            break
    return blank


def as_cells(rows: Sequence[Row], width: int) -> pa.Table:
    flat = pa.array([cell or None for column in zip(*rows, strict=True) for cell in column], pa.large_string())
    columns = [flat.slice(at * len(rows), len(rows)) for at in range(width)] if rows else [flat] * width
    return pa.Table.from_arrays(columns, names=[str(at) for at in range(width)])

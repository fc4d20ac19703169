"""Delimited text, plain or compressed, and ARFF. Every cell comes out as the text that was typed."""

import csv
import io
import re
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from stackstudy.data import limits
from stackstudy.data.footers import without_furniture
from stackstudy.data.layout import HEAD_ROWS, Row, Top, as_cells, find_top, head_rows
from stackstudy.data.text_files import find_delimiter, find_encoding, open_bytes, survey
from stackstudy.errors import InputError
from stackstudy.serving.schema import counted
from stackstudy.settings import Reading

_ATTRIBUTE = re.compile(r"""\s*@attribute\s+('[^']*'|"[^"]*"|[^\s{]+)""", re.IGNORECASE)
_VERY_WIDE = 5000  # columns, from which fewer rows show the layout as well
_ALIGNED_CELLS_A_PIECE = 500_000
_BLOCK_BYTES_A_COLUMN = 2000  # each block costs time for each column, so a wide table takes larger ones


@contextmanager
def _long_cells() -> Iterator[None]:
    """Python's reader refuses cells that Arrow's takes, and has one limit for the whole process."""
    before = csv.field_size_limit(limits.MAX_FILE_BYTES)
    try:
        yield
    finally:
        csv.field_size_limit(before)


def _are_aligned(lines: list[str]) -> bool:
    """Two spaces can also stand around an empty cell, but not in the header, and then every line has as many."""
    are_padded = [line.startswith(" ") or "  " in line for line in lines]
    return any(are_padded) and ("  " in lines[0] or len({line.count(" ") for line in lines}) > 1)


def _aligned_rows(lines: IO[str]) -> Iterator[Row]:
    return csv.reader((line.strip() for line in lines), delimiter=" ", skipinitialspace=True)


def _are_row_names(cells: list[str], are_quoted: bool) -> bool:
    """R and pandas can leave these without a heading. Otherwise the extra cell is the likes of a split 27,5."""
    numbers = [float(cell) for cell in cells if re.fullmatch(r"-?\d+(\.\d+)?", cell)]
    return len(set(cells)) == len(cells) and (are_quoted or numbers == sorted(numbers))


class Delimited:
    def __init__(self, path: Path, reading: Reading, notes: list[str]) -> None:
        self._path, self._notes = path, notes
        lines, self._has_quotes, sample = survey(path)
        self._encoding = find_encoding(sample, reading.encoding)
        if self._encoding not in ("utf-8", "utf-8-sig") and not reading.encoding:
            notes.append(f"The file was read as {self._encoding}; if its letters look wrong, pass --encoding.")
        self._is_arff = ".arff" in map(str.lower, path.suffixes)
        self._is_aligned = False  # whether runs of spaces part the cells
        with self._open_text() as text, _long_cells():
            self._top = self._read_arff_top(text) if self._is_arff else self._read_top(text, reading)
        self.header = self._top.header
        limits.check_shape(lines - self._top.rows, len(self.header))

    def _open_text(self) -> IO[str]:
        return io.TextIOWrapper(open_bytes(self._path), self._encoding, newline="")

    def _read_top(self, text: IO[str], reading: Reading) -> Top:
        """Its `rows` leaves out empty lines, as Arrow does."""
        rows = self._read_head(text, reading)
        top = find_top(rows, reading, self._notes)
        data = [row for row in rows[top.rows :] if row]
        widths = Counter(len(row) for row in rows[top.at :] if len(row) > 1)
        usual = max(widths, key=lambda width: (widths[width], width), default=1)
        header = top.header[:usual] if reading.no_header else top.header
        body = [row for row in data if len(row) == usual]
        if len(header) == usual - 1 and len(data) > 1 and any(row[-1].strip() for row in body):
            if not _are_row_names([row[0] for row in body], self._are_rows_quoted):
                raise InputError(
                    f"Its rows have {usual} cells, but the header names {len(header)} columns. Add the missing name, "
                    f"or put quotes around any cell that holds {self.delimiter!r}."
                )
            self._notes.append("The header has one name fewer than the rows have cells; the first cells name the rows.")
            header = ["", *header]
        return Top(header + [""] * (usual - len(header)) * (len(data) > 1), sum(map(bool, rows[: top.rows])))

    def _read_head(self, text: IO[str], reading: Reading) -> list[Row]:
        head = (text.read(4 * limits.MAX_LINE_BYTES) + text.readline()).removeprefix("\ufeff")
        if not (first := re.search(r"\S[^\r\n]*", head)):
            raise InputError("The file is empty. Export the table again.")
        if first[0].strip("\0 ").count("\0") > 2:
            raise InputError(
                "The file is not text in UTF-8, UTF-16 or cp1252, nor an Excel, Parquet, SPSS, Stata or SAS file. "
                "Save the table as CSV, or pass --encoding."
            )
        if re.match(r'(\[\s*$|\[?\s*\{\s*("|$)|<[?!a-z]+[ >]|%PDF)', first[0], re.IGNORECASE):
            raise InputError("The file holds JSON, HTML, XML or PDF. Save the table as CSV or xlsx.")
        self.delimiter, lines = find_delimiter(head, skipped=(reading.header_row or 1) - 1)
        limits.check_shape(0, max((line.count(self.delimiter) for line in lines), default=0))
        self._are_rows_quoted = bool(lines) and lines[-1].startswith('"')
        self._is_aligned = self.delimiter == " " and _are_aligned(lines)
        stream = io.StringIO(head, newline="")
        rows = _aligned_rows(stream) if self._is_aligned else csv.reader(stream, delimiter=self.delimiter)
        taken, wanted, has_quotes = [], head_rows(reading), ' "' in head
        for row in rows:
            taken.append(self._split(row) if has_quotes else row)
            wanted = min(wanted, HEAD_ROWS // 4) if len(row) > _VERY_WIDE and not reading.header_row else wanted
            if not (wanted := wanted - bool(row)) or len(taken) > 100 * head_rows(reading):
                break
        return taken

    def _split(self, row: Row) -> Row:
        """Cells again, where a space before a quote has hidden that the quote holds a delimiter."""
        if not any(cell.startswith(' "') and cell.count('"') == 1 for cell in row):
            return row
        return self._parse(self.delimiter.join(row))

    def _parse(self, line: str) -> Row:
        return next(csv.reader([line], delimiter=self.delimiter, skipinitialspace=True), [])

    def _read_arff_top(self, text: IO[str]) -> Top:
        self.delimiter = ","
        names = []
        for line in text:
            if attribute := _ATTRIBUTE.match(line):
                names.append(attribute[1])
            elif line.strip().lower().startswith("@data") and names:
                if next((line for line in text if line.strip()), "").lstrip().startswith("{"):
                    raise InputError("Sparse ARFF cannot be read. Save the table as dense ARFF or as CSV.")
                return Top(names, 0)
        raise InputError("The ARFF file lacks its @attribute or @data lines. Save it again, or as CSV.")

    def pieces(self) -> Iterator[pa.Table]:
        self._short_rows = 0
        yield from without_furniture(self._aligned if self._is_aligned else self._below_top, self.header, self._notes)
        if self._short_rows:
            self._notes.append(f"{counted(self._short_rows, 'row')} ended early; the last cells count as missing.")

    def _aligned(self) -> Iterator[pa.Table]:
        width = len(self.header)
        yield as_cells([], width)
        with self._open_text() as text:
            rows = islice(((at, row) for at, row in enumerate(_aligned_rows(text), 1) if row), self._top.rows, None)
            while True:
                with _long_cells():
                    piece = list(islice(rows, max(1, _ALIGNED_CELLS_A_PIECE // width)))
                if not piece:
                    return
                for number, row in piece:
                    if len(row) != width:
                        raise InputError(
                            f"Spaces divide its cells, but row {number:,} has {counted(len(row), 'cell')} for {width} "
                            "columns, so they could belong to any. Write NA for a gap and put quotes around cells "
                            "with spaces, or save the table as CSV."
                        )
                yield as_cells([row for _, row in piece], width)

    def _below_top(self) -> Iterator[pa.Table]:
        width = len(self.header)
        names = [str(at) for at in range(width)]
        # Arrow takes only rows of the full width. The others are set aside, mended and put back in their places.
        ragged: deque[tuple[int, str]] = deque()

        def set_aside(row: arrow_csv.InvalidRow) -> str:
            ragged.append((row.number - 1, row.text))
            return "skip"

        with open_bytes(self._path) as stream:
            if self._is_arff:
                next(line for line in stream if line.strip().lower().startswith(b"@data"))
            yield as_cells([], width)
            if not stream.peek(1):
                return
            batches = arrow_csv.open_csv(
                stream,
                arrow_csv.ReadOptions(
                    use_threads=False,
                    block_size=max(2 * limits.MAX_LINE_BYTES, _BLOCK_BYTES_A_COLUMN * width),
                    column_names=names,
                    encoding=self._encoding,
                ),
                arrow_csv.ParseOptions(
                    delimiter=self.delimiter,
                    quote_char="'" if self._is_arff else '"',
                    escape_char="\\" if self._is_arff else False,
                    newlines_in_values=True,
                    invalid_row_handler=set_aside,
                ),
                arrow_csv.ConvertOptions(
                    column_types=dict.fromkeys(names, pa.large_string()), null_values=[""], strings_can_be_null=True
                ),
            )
            seen = self._short_rows = 0
            for batch in batches:
                if self._has_quotes:
                    self._refuse_swallowed_rows(batch)
                piece, seen = self._merge(pa.table(batch), ragged, seen)
                yield piece
            yield self._merge(as_cells([], width), ragged, seen)[0]

    def _refuse_swallowed_rows(self, batch: pa.RecordBatch) -> None:
        """After a stray quote, whole rows pass for the lines of one cell."""
        for column in batch.columns if len(self.header) > 1 else ():
            if not (np.frombuffer(column.buffers()[2] or b"", np.uint8) == ord("\n")).any():
                continue
            for cell in column.filter(pc.greater(pc.count_substring(column, "\n"), 1)).to_pylist():
                first, *middle, last = (line.count(self.delimiter) for line in cell.split("\n"))
                if set(middle) - {0} == {len(self.header) - 1} and first + last in (0, len(self.header) - 1):
                    raise InputError(f"A quote before {cell[:40]!r} is not closed in its row. Close it or remove it.")

    def _merge(self, whole: pa.Table, ragged: deque[tuple[int, str]], seen: int) -> tuple[pa.Table, int]:
        """The rows from number `seen` on, in the file's order, and the number that follows them."""
        end = seen + len(whole)
        taken, mended = [], {}
        while ragged and ragged[0][0] <= end:
            number, line = ragged.popleft()
            end += 1
            taken.append(number - seen)
            if number >= self._top.rows and line.strip("\x1a\0 \t") and not (self._is_arff and line.startswith("%")):
                mended[number] = self._mend(line, number)
        if not taken:
            return whole.slice(min(len(whole), max(0, self._top.rows - seen))), end
        numbers = np.concatenate([np.delete(np.arange(seen, end), taken), np.array(list(mended), dtype=int)])
        order = np.argsort(numbers)
        rows = pa.concat_tables([whole, as_cells(list(mended.values()), len(self.header))])
        return rows.take(order[numbers[order] >= self._top.rows]), end

    def _mend(self, line: str, number: int) -> Row:
        width = len(self.header)
        where = f"Row {number + 1:,} of the file ({line[:60]!r})"
        with suppress(csv.Error), _long_cells():
            next(csv.reader([line], delimiter=self.delimiter, skipinitialspace=True, strict=True))
            cells = self._parse(line)
            if any(cell.strip() for cell in cells[width:]):
                raise InputError(
                    f"{where} has {len(cells)} cells, but there are {width} columns. "
                    f"Put quotes around any cell that holds {self.delimiter!r}."
                )
            self._short_rows += 1 < len(cells) < width
            return cells[:width] + [""] * (width - len(cells))
        raise InputError(f"{where} has a quote that is never closed. Close it or remove it.")

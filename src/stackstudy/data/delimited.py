"""Delimited text, plain or compressed, and ARFF. Every cell comes out as the text that was typed."""

import bz2
import codecs
import csv
import gzip
import io
import lzma
import re
import zipfile
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from stackstudy.data import limits
from stackstudy.data.layout import HEAD_ROWS, Row, Top, as_cells, find_top, without_furniture
from stackstudy.errors import InputError
from stackstudy.serving.schema import counted
from stackstudy.settings import Reading

# In order of preference. Left to choose freely, charset-normalizer takes cp1252 for cp1250.
ENCODINGS = ("utf_8", "utf_16", "cp1252")
DELIMITERS = ",;|\t"  # from the commonest inside cells to the rarest
_ATTRIBUTE = re.compile(r"""\s*@attribute\s+('[^']*'|"[^"]*"|[^\s{]+)""", re.IGNORECASE)


def _open(path: Path) -> Any:
    """The file's bytes, unpacked if its name says that they are packed."""
    suffix = path.suffix.lower()
    if suffix != ".zip":
        return {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}.get(suffix, open)(path, "rb")  # type: ignore[operator]
    with zipfile.ZipFile(path) as archive:
        members = [name for name in archive.namelist() if not name.endswith("/") and not name.startswith("__MACOSX")]
        if len(members) != 1:
            raise InputError(f"The archive holds {counted(len(members), 'file')}. Unpack it and name the table.")
        return archive.open(members[0])


def _survey(path: Path) -> tuple[int, bytes]:
    """The count of lines, within the limits, and the first block that says anything about the encoding."""
    size = lines = 0
    sample = b""
    with _open(path) as stream:
        while block := stream.read(limits.MAX_LINE_BYTES):
            ends = np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")) or block.count(b"\r")
            size, lines = size + len(block), lines + int(ends)
            limits.check_size(size, path.stat().st_size)
            limits.check_shape(lines - 1, 1)
            is_last = len(block) < limits.MAX_LINE_BYTES
            if not ends and not is_last:
                raise InputError(f"A line is longer than the limit of {limits.MAX_LINE_BYTES:,} bytes. Is it a table?")
            if not sample and not block.isascii():
                # Whole lines, so that no character is cut in two; an even length, for UTF-16.
                start = 0 if size == len(block) else block.find(b"\n") + 1
                end = len(block) if is_last else block.rfind(b"\n") + 1
                sample = block[start : end - (not is_last and (end - start) % 2)]
    return lines, sample


def _encoding(sample: bytes, stated: str | None) -> str:
    if stated:
        try:
            "".encode(stated)
            return codecs.lookup(stated).name
        except LookupError:
            raise InputError(f"--encoding {stated!r} is not known. Try utf-8, utf-16, cp1252 or cp1251.") from None
    if not sample:
        return "utf-8"
    from charset_normalizer import from_bytes

    matches = from_bytes(sample, cp_isolation=list(ENCODINGS), threshold=np.inf, preemptive_behaviour=False)
    if not matches:
        raise UnicodeError
    return codecs.lookup(min((match.encoding for match in matches), key=ENCODINGS.index)).name


def _delimiter(lines: list[str]) -> str:
    if stated := re.fullmatch(r'"?sep=(.)"?[\r\n]*', lines[0]):
        return stated[1]
    sample = [line.rstrip("\r\n")[:1000].replace("\0", "") for line in lines[:HEAD_ROWS]]
    # The library chooses among the marks that could part the cells. A mark on only some of the lines that
    # a rarer mark is on is inside the cells, and so is any mark beside a tab on nearly every line.
    reach = {mark: {at for at, line in enumerate(sample) if mark in line} for mark in DELIMITERS}
    candidates = [
        mark
        for at, mark in enumerate(DELIMITERS)
        if reach[mark] and not any(reach[mark] < reach[rarer] for rarer in DELIMITERS[at + 1 :])
    ]
    if 10 * sum("\t" in line.strip() for line in sample) >= 9 * len(sample) and ",\t" not in sample[-1]:
        candidates = ["\t"]
    if len(candidates) == 1:
        return candidates[0]
    if not candidates and " " not in sample[0].strip():
        return ","
    from clevercsv import Detector

    dialect = Detector().detect("\n".join(sample), delimiters=candidates or [" "])
    return (dialect and dialect.delimiter) or ","


def _are_row_names(cells: list[str], are_quoted: bool) -> bool:
    """R and pandas can leave these without a heading. Otherwise the extra cell is the likes of a split 27,5."""
    numbers = [float(cell) for cell in cells if re.fullmatch(r"-?\d+(\.\d+)?", cell)]
    return len(set(cells)) == len(cells) and (are_quoted or numbers == sorted(numbers))


class Delimited:
    def __init__(self, path: Path, reading: Reading, notes: list[str]) -> None:
        self._path, self._notes = path, notes
        lines, sample = _survey(path)
        self._encoding = _encoding(sample, reading.encoding)
        if self._encoding not in ("utf-8", "utf-8-sig") and not reading.encoding:
            notes.append(f"The file was read as {self._encoding}; if its letters look wrong, pass --encoding.")
        self._is_arff = ".arff" in map(str.lower, path.suffixes)
        with io.TextIOWrapper(_open(path), self._encoding, newline="") as text:
            self._top = self._read_arff_top(text) if self._is_arff else self._read_top(text, reading.no_header)
        self.header = self._top.header
        limits.check_shape(lines - self._top.rows, len(self.header))

    def _read_top(self, text: IO[str], no_header: bool) -> Top:
        lines = [line.removeprefix("\ufeff") for line in islice(text, 1)]
        size = 0
        for line in text:
            lines.append(line)
            size += len(line)
            if len(lines) > 10 * HEAD_ROWS or size > 4 * limits.MAX_LINE_BYTES:
                break
        filled = [line for line in lines if line.strip()]
        if not filled:
            raise InputError("The file is empty. Export the table again.")
        if filled[0].strip("\0\r\n ").count("\0") > 2:
            raise InputError(
                "The file is not text in UTF-8, UTF-16 or cp1252, nor an Excel, Parquet, SPSS, Stata or SAS file. "
                "Save the table as CSV, or pass --encoding."
            )
        if re.match(r'\s*(\[\s*$|\[?\s*\{\s*("|$)|<[?!a-z]+[ >]|%PDF)', filled[0], re.IGNORECASE):
            raise InputError("The file holds JSON, HTML, XML or PDF. Save the table as CSV or xlsx.")
        self.delimiter = _delimiter(filled)
        limits.check_shape(0, max(line.count(self.delimiter) for line in filled[:HEAD_ROWS]))
        rows = list(islice(filter(None, csv.reader(lines, delimiter=self.delimiter)), HEAD_ROWS))
        widths = Counter(len(self._split(row)) for row in rows if len(row) > 1)
        usual = max(widths, key=lambda width: (widths[width], width), default=1)
        rows = [self._split(row) for row in rows]
        widest = max(map(len, rows))
        top = find_top([row + [""] * (widest - len(row)) for row in rows], no_header, self._notes)
        named = usual if no_header else next(len(row) for row in rows if row == top.header[: len(row)] and any(row))
        header = top.header[:named]
        body = [row for row in rows[top.rows :] if len(row) == usual]
        if named == usual - 1 and len(rows) > top.rows + 1 and any(row[-1].strip() for row in body):
            if not _are_row_names([row[0] for row in body], are_quoted=filled[:HEAD_ROWS][-1].startswith('"')):
                raise InputError(
                    f"Its rows have {usual} cells, but the header names {named} columns. Add the missing name, or "
                    f"put quotes around any cell that holds {self.delimiter!r}."
                )
            self._notes.append("The header has one name fewer than the rows have cells; the first cells name the rows.")
            header = ["", *header]
        return Top(header + [""] * (usual - len(header)) * (len(rows) > top.rows + 1), top.rows)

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
        return without_furniture(self._below_top(), self.header, self._notes)

    def _below_top(self) -> Iterator[pa.Table]:
        width = len(self.header)
        names = [str(at) for at in range(width)]
        # Arrow takes only rows of the full width. The others are set aside, mended and put back in their places.
        ragged: deque[tuple[int, str]] = deque()

        def set_aside(row: arrow_csv.InvalidRow) -> str:
            ragged.append((row.number - 1, row.text))
            return "skip"

        with _open(self._path) as stream:
            if self._is_arff:
                next(line for line in stream if line.strip().lower().startswith(b"@data"))
            yield as_cells([], width)
            if not stream.peek(1):
                return
            batches = arrow_csv.open_csv(
                stream,
                arrow_csv.ReadOptions(
                    use_threads=False, block_size=2 * limits.MAX_LINE_BYTES, column_names=names, encoding=self._encoding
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
                self._refuse_swallowed_rows(batch)
                piece, seen = self._merge(pa.table(batch), ragged, seen)
                yield piece
            yield self._merge(as_cells([], width), ragged, seen)[0]
        if self._short_rows:
            self._notes.append(f"{counted(self._short_rows, 'row')} ended early; the last cells count as missing.")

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
        with suppress(csv.Error):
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

"""Excel workbooks. Cells come out as text, as from a delimited file, since one column can mix their types."""

import re
import warnings
import zipfile
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook, MergedCellsNotSupported, SheetTypeEnum, SheetVisibleEnum

from stackstudy.data import limits
from stackstudy.data.footers import without_furniture
from stackstudy.data.layout import HEAD_ROWS, Row, as_cells, blank_rows, find_top, head_rows, is_value
from stackstudy.data.source import Source, as_identifier
from stackstudy.errors import InputError, NoSuchSheet, suggest
from stackstudy.serving.parsing.cells import as_text, normalise
from stackstudy.serving.parsing.names import match_names
from stackstudy.serving.schema import counted
from stackstudy.settings import Reading

_FILLED_CELL = re.compile(rb'\sr="([A-Z]{1,3})(\d+)"[^>]*(?<!/)>')
_LOOKS_GROUPED = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")
_PADDED = re.compile(r'((?:"[^"]*"|\\.|[^"\\0#?@.,%;\[Ee])*)(0(?:0|\\?[- ])*)')  # a number format such as "P-"0000


def _check_limits(path: Path) -> None:
    """The library allocates a sheet's whole rectangle, so one cell in a far corner would ask for gigabytes."""
    with zipfile.ZipFile(path) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
        limits.check_size(unpacked, path.stat().st_size, limits.MAX_WORKBOOK_BYTES)
        for name in archive.namelist():
            if "worksheets/" not in name:
                continue
            rows = columns = 0
            with archive.open(name) as sheet:
                overlap = b""
                while block := sheet.read(2**22):
                    if cells := _FILLED_CELL.findall(overlap + block):
                        letters, numbers = map(set, zip(*cells, strict=True))
                        rows, columns = max(rows, *map(int, numbers)), max(columns, *map(_column_number, letters))
                        limits.check_shape(rows, columns, limits.MAX_WORKBOOK_CELLS)
                    overlap = block[-200:]


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters)))


def _text(cell: object) -> str:
    text = as_text(cell)
    # A cell that Excel holds as a number must never be taken for one with a thousands point.
    return f"{text}0" if isinstance(cell, float) and _LOOKS_GROUPED.fullmatch(text) else text


def _texts(rows: Iterable[Iterable[object]]) -> list[Row]:
    return [[_text(cell) for cell in row] for row in rows]


def _looks(head: list[Row]) -> tuple[bool, bool, bool]:
    """How much a sheet looks like data rather than notes: not empty, a grid, and a grid with numbers in it."""
    fullest = max((sum(map(bool, row)) for row in head), default=0)
    grid = [row for row in head if sum(map(bool, row)) > max(1, fullest // 2)]
    with_numbers = sum(any(is_value(normalise(cell)) for cell in row) for row in grid)
    return fullest > 0, fullest > 2, 2 * with_numbers >= len(grid) > 1


def _choose_sheet(workbook: CalamineWorkbook, stated: str | None, notes: list[str]) -> str:
    sheets = [sheet for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    names = [sheet.name for sheet in sheets]
    if stated is not None:
        if (index := match_names([stated], names)[0]) is not None:
            return names[index]
        if stated.isdecimal() and 1 <= int(stated) <= len(names):
            return names[int(stated) - 1]
        raise NoSuchSheet(f"--sheet: there is no sheet {stated!r}. {suggest(stated, names)}")
    visible = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible] or names
    if not visible:
        raise InputError("The workbook has no sheet of cells. Export the table again.")
    if len(visible) == 1:
        return visible[0]
    looks = {
        name: _looks(_texts(workbook.get_sheet_by_name(name, load_merged_cells=False).to_python(nrows=HEAD_ROWS)))
        for name in visible
    }
    best = [name for name in visible if looks[name] == max(looks.values())]
    if len(best) > 1 and any(looks[best[0]]):
        raise InputError(f"Several sheets hold a table: {', '.join(map(repr, best))}. Choose one with --sheet.")
    notes.append(f"Read the sheet {best[0]!r}; --sheet chooses another.")
    return best[0]


def read_workbook(path: Path, reading: Reading, notes: list[str]) -> Source:
    if zipfile.is_zipfile(path):
        _check_limits(path)
    try:
        # From a stream the library goes by the content, whatever the file is called.
        with path.open("rb") as stream, CalamineWorkbook.from_filelike(stream) as workbook:
            name = _choose_sheet(workbook, reading.sheet, notes)
            try:
                sheet = workbook.get_sheet_by_name(name, load_merged_cells=True)
                merged = sheet.merged_cell_ranges
            except MergedCellsNotSupported:  # in OpenDocument
                sheet, merged = workbook.get_sheet_by_name(name, load_merged_cells=False), []
    except CalamineError as error:
        raise InputError(f"The workbook cannot be opened ({error}). Save it again, without a password.") from None
    above, left = sheet.start or (0, 0)
    values: list[list[Any]] = [[] for _ in range(above)]  # so that rows have the sheet's numbers
    values += sheet.to_python()
    if reading.heeds_display:
        _carry_down(values, [(top, bottom, column - left) for (top, column), (bottom, _) in merged], notes)
    rows = _texts(values)
    top = find_top(rows[: above + head_rows(reading)], reading, notes)
    cells = as_cells(rows[top.rows :], len(top.header))
    cells = pa.concat_tables(without_furniture(lambda: [cells], top.header, notes))

    def shown(position: int, texts: pd.Series) -> pd.Series:
        cells = enumerate((row[position] for row in values[top.rows :]), top.rows)
        numbers = {_text(cell): (row, cell) for row, cell in cells if type(cell) in (int, float)}
        if not numbers:
            return texts
        first = min(row for row, _ in numbers.values())
        picture = _number_format(path, name, first, left + position)
        return texts.map(lambda text: _in_format(numbers[text][1], picture) if text in numbers else text)

    return Source(iter([cells.filter(~blank_rows(cells))]), top.header, shown=shown)


def _carry_down(rows: list[list[Any]], merged: list[tuple[int, int, int]], notes: list[str]) -> None:
    """A cell that is merged down a patient's visits is stored in the first of them only."""
    carried = 0
    for top, bottom, column in merged:
        if top < len(rows) and 0 <= column < len(rows[top]) and (cell := rows[top][column]) != "":
            for row in rows[top + 1 : bottom + 1]:
                if any(other != "" for other in row):
                    row[column] = cell
                    carried += 1
    if carried:
        notes.append(f"Merged cells were carried down to {counted(carried, 'cell')} below them.")


def _number_format(path: Path, sheet: str, row: int, column: int) -> str:
    """Only xlsx tells it, and only to another library."""
    if not zipfile.is_zipfile(path):
        return ""
    with zipfile.ZipFile(path) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            return ""
    from openpyxl import load_workbook

    with (
        path.open("rb") as stream,
        warnings.catch_warnings(action="ignore"),
        closing(load_workbook(stream, read_only=True)) as workbook,
    ):
        return str(workbook[sheet].cell(row + 1, column + 1).number_format)


def _in_format(number: float, picture: str) -> str:
    """7 under the format `"P-"0000` is P-0007."""
    if number % 1 or number < 0 or not (padded := _PADDED.fullmatch(picture)):
        return as_identifier(number)
    before, places = (re.sub(r'["\\]', "", part) for part in padded.groups())
    digits = f"{number:0{places.count('0')}.0f}"
    extra = len(digits) - places.count("0")
    return before + digits[:extra] + places.replace("0", "{}").format(*digits[extra:])

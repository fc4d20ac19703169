"""Excel workbooks. Cells come out as text, as from a delimited file, since one column can mix their types."""

import re
import zipfile
from pathlib import Path

import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from stackstudy.data import limits
from stackstudy.data.layout import HEAD_ROWS, Row, as_cells, blank_rows, find_top, is_value, without_furniture
from stackstudy.errors import InputError, NoSuchSheet, suggest
from stackstudy.serving.parsing.cells import as_text, normalise
from stackstudy.serving.parsing.names import match_names
from stackstudy.settings import Reading

_FILLED_CELL = re.compile(rb'\sr="([A-Z]{1,3})(\d+)"[^>]*(?<!/)>')
_LOOKS_GROUPED = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")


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


def _rows(workbook: CalamineWorkbook, sheet: str, most: int | None = None) -> list[Row]:
    rows = workbook.get_sheet_by_name(sheet, load_merged_cells=False).to_python(nrows=most)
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
    looks = {name: _looks(_rows(workbook, name, HEAD_ROWS)) for name in visible}
    best = [name for name in visible if looks[name] == max(looks.values())]
    if len(best) > 1 and any(looks[best[0]]):
        raise InputError(f"Several sheets hold a table: {', '.join(map(repr, best))}. Choose one with --sheet.")
    notes.append(f"Read the sheet {best[0]!r}; --sheet chooses another.")
    return best[0]


def read_workbook(path: Path, reading: Reading, notes: list[str]) -> tuple[Row, pa.Table]:
    if zipfile.is_zipfile(path):
        _check_limits(path)
    try:
        # From a stream the library goes by the content, whatever the file is called.
        with path.open("rb") as stream, CalamineWorkbook.from_filelike(stream) as workbook:
            rows = _rows(workbook, _choose_sheet(workbook, reading.sheet, notes))
    except CalamineError as error:
        raise InputError(f"The workbook cannot be opened ({error}). Save it again, without a password.") from None
    top = find_top(rows[:HEAD_ROWS], reading.no_header, notes)
    cells = pa.concat_tables(without_furniture([as_cells(rows[top.rows :], len(top.header))], top.header, notes))
    return top.header, cells.filter(~blank_rows(cells))

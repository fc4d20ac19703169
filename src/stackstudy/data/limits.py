"""The largest input that is accepted. Anything past these is refused before it can fill the memory."""

from stackstudy.errors import InputError

MAX_FILE_BYTES = 2_000_000_000  # on disk, and again once unpacked
MAX_WORKBOOK_BYTES = 400_000_000  # unpacked; a workbook cannot be read a piece at a time
MAX_LINE_BYTES = 2_000_000
MAX_EXPANSION = 200  # how many times its own size a file may unpack to,
ALWAYS_UNPACKED_BYTES = 100_000_000  # once it is past this
MAX_ROWS = 10_000_000
MAX_COLUMNS = 50_000
MAX_CELLS = 200_000_000
MAX_WORKBOOK_CELLS = 20_000_000


def check_size(unpacked: int, on_disk: int, most: int = MAX_FILE_BYTES) -> None:
    if unpacked > most:
        raise InputError(f"The file holds more than the limit of {most // 10**6:,} MB. Keep fewer rows or columns.")
    if unpacked > max(ALWAYS_UNPACKED_BYTES, MAX_EXPANSION * on_disk):
        raise InputError(
            f"The file unpacks to more than the limit of {MAX_EXPANSION} times its size. "
            "If it is a real table, save it as plain CSV."
        )


def check_shape(rows: int, columns: int, most_cells: int = MAX_CELLS) -> None:
    for count, most, noun in (
        (rows, MAX_ROWS, "rows"),
        (columns, MAX_COLUMNS, "columns"),
        (rows * columns, most_cells, "cells"),
    ):
        if count > most:
            raise InputError(f"The table has more than the limit of {most:,} {noun}. Keep fewer rows or columns.")

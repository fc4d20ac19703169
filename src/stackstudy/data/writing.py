"""CSV that is safe to open in a spreadsheet."""

import csv
import re
from typing import TextIO

import pandas as pd

_FORMULA = re.compile(r"[\t\r]|\s*[-+=@\uff0d\uff0b\uff1d\uff20].", re.DOTALL)
_NUMBER = re.compile(r"[-+](?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?")


def _as_inert(cell: object) -> object:
    """A leading apostrophe is how spreadsheets themselves mark text."""
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell


def write_csv(frame: pd.DataFrame, stream: TextIO, header: bool = True) -> None:
    names = [_as_inert(name) for name in frame.columns]
    has_return = any("\r" in str(name) for name in names)
    safe = frame.copy(deep=False)
    for index, (_, cells) in enumerate(frame.items()):
        if cells.dtype.kind in "OU":
            values = [_as_inert(cell) for cell in cells.tolist()]
            has_return |= any(isinstance(cell, str) and "\r" in cell for cell in values)
            safe.isetitem(index, pd.Series(values, index=frame.index, dtype=object))
    # The csv module leaves a bare carriage return unquoted, where it would start a new row.
    quoting = csv.QUOTE_NONNUMERIC if has_return else csv.QUOTE_MINIMAL
    safe.columns = names
    safe.to_csv(stream, header=header, index=False, lineterminator="\n", quoting=quoting)

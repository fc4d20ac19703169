"""CSV that is safe to open in a spreadsheet."""

from collections.abc import Sequence
from typing import TextIO

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

# A leading apostrophe is how spreadsheets themselves mark text.
_FORMULA = r"^(?:[\t\r]|[\s\pZ\v\x1c-\x1f\x85]*[-+=@\x{ff0d}\x{ff0b}\x{ff1d}\x{ff20}](?s:.))"
_NUMBER = r"^[-+](?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?$"


def _as_inert(cells: pd.Series) -> pa.Array:
    if cells.dtype.kind in "iuf":
        return pa.array(cells)
    texts = pa.array(cells.astype("str")).cast(pa.string())
    is_formula = pc.and_not(pc.match_substring_regex(texts, _FORMULA), pc.match_substring_regex(texts, _NUMBER))
    return pc.if_else(is_formula, pc.binary_join_element_wise("'", texts, ""), texts)


def _lines(columns: Sequence[pd.Series]) -> str:
    table = pa.table({str(at): _as_inert(cells) for at, cells in enumerate(columns)})
    # Arrow quotes either all texts or none.
    texts = [column for column in table.columns if column.type == pa.string()]
    needs_quotes = any(pc.any(pc.match_substring_regex(column, r'[",\r\n]')).as_py() for column in texts)
    sink = pa.BufferOutputStream()
    csv.write_csv(
        table, sink, csv.WriteOptions(include_header=False, quoting_style="needed" if needs_quotes else "none")
    )
    return str(sink.getvalue(), "utf-8")


def write_csv(frame: pd.DataFrame, stream: TextIO, header: bool = True) -> None:
    if header:
        stream.write(_lines([pd.Series([name]) for name in frame.columns]))
    stream.write(_lines([cells for _, cells in frame.items()]))

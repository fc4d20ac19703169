"""Tables of thousands of columns, whose plain numbers are read in blocks: column by column would take seconds."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from stackstudy.data.typed_files import arrow_to_frame
from stackstudy.serving.parsing.cells import GAPS
from stackstudy.serving.parsing.spelling import Spelling
from stackstudy.serving.schema import in_blocks

WIDE = 500  # columns
_SAMPLED_COLUMNS = 100


def wide_frame(cells: pa.Table, known: Spelling, delimiter: str | None) -> tuple[pd.DataFrame, Spelling]:
    """Columns that hold only plain numbers and gaps become floats, and the others stay text."""
    width = cells.num_columns
    sample = arrow_to_frame(cells.select(range(0, width, width // _SAMPLED_COLUMNS)))
    known = known._replace(decimal=known.completed([column for _, column in sample.items()]).decimal)
    mark = "," if known.decimal == "comma" else "."
    # With nothing to show the mark, 1.250 is left for the reader of single columns to ask about.
    fraction = rf"(?:[{mark}]\d+)?" if known.decimal or delimiter == "," else r"(?:\.(?:\d\d?|\d{4,}))?"
    plain = rf"^-?(?:0|[1-9]\d{{0,14}}){fraction}(?:[eE][-+]?\d{{1,2}})?$"

    columns = cells.columns
    numbers, is_plain = np.empty((width, len(cells))), np.empty(width, dtype=bool)
    for block in in_blocks(np.arange(width), len(cells)):
        texts = pa.chunked_array([chunk for at in block for chunk in columns[at].chunks], pa.large_string())
        texts = texts.combine_chunks()
        is_number = pc.match_substring_regex(texts, plain)
        others = np.flatnonzero(~is_number.fill_null(True).to_numpy(zero_copy_only=False))
        is_gap = pc.is_in(pc.ascii_lower(texts.take(others)), pa.array(GAPS)).to_numpy(zero_copy_only=False)
        is_plain[block] = np.bincount(others[~is_gap] // max(1, len(cells)), minlength=len(block)) == 0
        texts = pc.if_else(is_number, texts, None) if len(others) else texts
        values = (pc.replace_substring(texts, ",", ".") if mark == "," else texts).cast(pa.float64())
        numbers[block] = values.to_numpy(zero_copy_only=False).reshape(len(block), len(cells))

    as_numbers, as_texts = np.flatnonzero(is_plain), np.flatnonzero(~is_plain)
    frame = pd.DataFrame(numbers[as_numbers].T, columns=as_numbers, copy=False)
    if len(as_texts):
        texts = arrow_to_frame(cells.select(as_texts.tolist())).set_axis(as_texts, axis=1)
        frame = pd.concat([frame, texts], axis=1).sort_index(axis=1)
    return frame, known

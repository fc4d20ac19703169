"""Frames from Arrow's tables, and Parquet files."""

import re
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
import pyarrow as pa

from stackstudy.data import limits

CELLS_A_PIECE = 2_000_000


def arrow_to_frame(table: pa.Table) -> pd.DataFrame:
    """Whole numbers stay whole beside a gap, so that an identifier keeps its digits."""
    return table.to_pandas(
        ignore_metadata=True, types_mapper=lambda kind: pd.ArrowDtype(kind) if pa.types.is_integer(kind) else None
    )


def read_parquet(path: Path) -> Iterator[pd.DataFrame]:
    from pyarrow import parquet

    metadata = parquet.read_metadata(path)
    limits.check_shape(metadata.num_rows, metadata.num_columns)
    unpacked = sum(metadata.row_group(group).total_byte_size for group in range(metadata.num_row_groups))
    limits.check_size(unpacked, path.stat().st_size)
    # Text stays in its dictionary, where one long cell repeated in every row is held once.
    texts = [column.path for column in metadata.schema if column.physical_type == "BYTE_ARRAY"]
    with parquet.ParquetFile(path, read_dictionary=texts, pre_buffer=False, buffer_size=2**16) as file:
        names = [name for name in file.schema_arrow.names if not re.fullmatch(r"__index_level_\d+__", name)]
        if not metadata.num_rows:
            yield arrow_to_frame(file.schema_arrow.empty_table().select(names))
        for batch in file.iter_batches(max(1000, CELLS_A_PIECE // max(1, len(names))), columns=names):
            yield arrow_to_frame(pa.table(batch))

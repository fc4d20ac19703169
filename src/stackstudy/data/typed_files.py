"""Formats whose columns have types: Parquet, SPSS, Stata and SAS."""

import re
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
import pyarrow as pa

from stackstudy.data import limits
from stackstudy.errors import InputError
from stackstudy.serving.parsing.cells import as_text, category_key, distinct, normalise

STATISTICAL_READERS = {
    ".sav": "read_sav",
    ".zsav": "read_sav",
    ".por": "read_por",
    ".dta": "read_dta",
    ".sas7bdat": "read_sas7bdat",
    ".xpt": "read_xport",
}
CELLS_A_PIECE = 2_000_000
_NO_ANSWER = re.compile(r"missing|unknown|refused|don.?t know|not (known|done|measured|recorded|applicable)|^n/?a$")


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


def read_statistical(path: Path, encoding: str | None, aliases: dict[str, dict[str, str]]) -> pd.DataFrame:
    """Each column with value labels adds its `Column.aliases` to `aliases`."""
    import pyreadstat

    name = STATISTICAL_READERS[path.suffix.lower()]
    reader = getattr(pyreadstat, name)
    options = {"encoding": encoding} if encoding and name != "read_por" else {}
    try:
        _, outline = reader(str(path), metadataonly=True, **options)
        limits.check_shape(outline.number_rows or 0, outline.number_columns)
        most = min(limits.MAX_ROWS, limits.MAX_CELLS // max(1, outline.number_columns))
        frame, outline = reader(str(path), row_limit=0 if outline.number_rows else most + 1, **options)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
        raise InputError(f"The file cannot be read ({error}). Save it again, or pass --encoding.") from None
    for column, labels in outline.variable_value_labels.items():
        frame[column], aliases[column] = _labelled(frame[column], labels)
    return frame


def _labelled(codes: pd.Series, labels: dict[object, str]) -> tuple[pd.Series, dict[str, str]]:
    """Labels replace codes when most values have one. A scale with labels at its ends or on 99 stays a number.

    Another file may come out the other way, so the aliases lead from that spelling to this one.
    """
    values = codes.dropna().unique()
    if 2 * sum(value in labels for value in values) > len(values):
        cells = codes.map({value: labels.get(value, as_text(value)) for value in values})
        aliases = {category_key(as_text(code)): label for code, label in labels.items()}
    else:
        gaps = [code for code, label in labels.items() if _NO_ANSWER.search(normalise(label))]
        cells = codes.mask(codes.isin(gaps))
        aliases = {category_key(label): "" if code in gaps else as_text(code) for code, label in labels.items()}
        aliases |= {category_key(as_text(code)): "" for code in gaps}
    aliases.pop("", None)
    # Where labels are numbers themselves, a number could be either.
    return cells, {} if any(category_key(text) in aliases for text in distinct(cells)[1]) else aliases

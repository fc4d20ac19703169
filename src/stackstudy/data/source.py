"""What the reader of any format hands over: the rows, and what the file says about them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import TypeAlias

import pandas as pd
import pyarrow as pa

from stackstudy.serving.parsing.cells import as_text

Piece: TypeAlias = pa.Table | pd.DataFrame  # some rows: text cells without names, or a frame of typed columns


@dataclass(frozen=True, eq=False)
class Source:
    pieces: Iterator[Piece]  # at least one
    header: list[str] | None = None  # for pieces of text
    delimiter: str | None = None
    # The cells of the column at a position, as the file's own program would show them.
    shown: Callable[[int, pd.Series], pd.Series] | None = None
    aliases: dict[str, dict[str, str]] = field(default_factory=dict)  # these three are described in `Table`
    gap_codes: dict[str, tuple[str, ...]] = field(default_factory=dict)
    label_codes: dict[str, dict[str, str]] = field(default_factory=dict)


def as_identifier(cell: object) -> str:
    """SPSS and SAS hold a patient's number as a float, and Parquet may hold it as bytes."""
    if isinstance(cell, float) and cell.is_integer():
        return f"{cell:.0f}"
    return cell.hex() if isinstance(cell, bytes) and not cell.isascii() else as_text(cell)


def as_identifiers(cells: pd.Series) -> pd.Series:
    if cells.dtype == "float32":
        cells = cells.astype(str).astype(float)  # widened directly, 1.1 would be 1.100000023841858
    if isinstance(cells.dtype, pd.StringDtype) or cells.dtype.kind not in "fO":
        return cells
    return cells.astype(object).map(as_identifier, na_action="ignore")

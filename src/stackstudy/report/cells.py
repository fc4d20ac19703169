"""A table's values as the page shows them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from stackstudy.outcomes.metrics import decimals
from stackstudy.report.blocks import Table


@dataclass(frozen=True)
class Cell:
    text: str
    detail: str = ""  # an interval or a spread
    is_number: bool = False


def shown_rows(table: Table) -> list[tuple[str, dict[str, Cell]]]:
    """Each row's cells by their columns, after the heading that goes above it, if any does."""
    frame = table.frame
    hidden = {table.grouped_by} | {f"{name} {part}" for name in frame for part in ("low", "high", "SD")}
    has_groups = table.grouped_by is not None and frame[table.grouped_by].nunique() > 1
    rows, above = [], None
    for row in frame.head(table.most_shown).to_dict("records"):
        group = row[table.grouped_by] if has_groups else None
        rows.append(("" if group == above else str(group), {n: _cell(row, n) for n in frame if n not in hidden}))
        above = group
    return rows


def _cell(row: Mapping[str, Any], name: str) -> Cell:
    value = row[name]
    if isinstance(value, str):
        return Cell(value)
    detail, places = "", decimals([value, *(row.get(f"{name} {part}") for part in ("low", "high"))])
    if pd.notna(row.get(f"{name} low")):
        detail = f"({_number(row[f'{name} low'], places)} to {_number(row[f'{name} high'], places)})"
    elif pd.notna(row.get(f"{name} SD")):
        detail = f"± {_number(row[f'{name} SD'], places)}"
    return Cell("\N{EN DASH}" if pd.isna(value) else _number(value, places), detail, is_number=True)


def _number(value: float, places: int) -> str:
    return (f"{value:,}" if isinstance(value, int) else f"{value:z,.{places}f}").replace("-", "\N{MINUS SIGN}")

"""What a section is made of. A plain string is a paragraph, and each section opens with one: its finding."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import matplotlib.figure
import pandas as pd

from stackstudy.evaluation.estimate import Interval

FULL_WIDTH, HALF_WIDTH = 8.4, 4.1  # inches


@dataclass(frozen=True, eq=False)
class Table:
    """On the page, `x low` and `x high`, or `x SD`, are shown within the column `x`. The CSV keeps them apart."""

    name: str
    title: str
    caption: str
    frame: pd.DataFrame
    is_folded: bool = False
    grouped_by: str | None = None  # a column whose values the page shows as headings among the rows
    most_shown: int = 60  # lines on the page


@dataclass(frozen=True, eq=False)
class Figure:
    name: str
    title: str
    caption: str
    size: tuple[float, float]
    draw: Callable[[matplotlib.figure.Figure], None]
    frame: pd.DataFrame | None = None  # its numbers, where no table has them


Block = str | Table | Figure


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]


def interval_cells(name: str, interval: Interval | None) -> dict[str, Any]:
    if interval is None:
        return {}
    return {name: interval.value, f"{name} low": interval.low, f"{name} high": interval.high}


def percent(share: float) -> str:
    """With a decimal only where that tells something."""
    return f"{share:.0%}" if share >= 0.1 else f"{100 * share:.2g}%"


def quoted(names: Sequence[str], most: int = 3) -> str:
    """The first few by name, and the rest by number."""
    shown = [f"“{name}”" for name in names]
    return listed(shown if len(shown) <= most + 1 else [*shown[:most], f"{len(shown) - most:,} others"])


def listed(items: Sequence[str], last: str = "and") -> str:
    return f"{', '.join(items[:-1])} {last} {items[-1]}" if len(items) > 1 else "".join(items)

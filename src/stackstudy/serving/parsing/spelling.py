"""How a table writes its numbers and dates. One column often settles what another leaves open."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, Self

import pandas as pd

from .cells import distinct, normalise, spread
from .dates import Order, parse_date, shown_orders
from .numerals import Mark, are_ticks, is_outvoted, marked_numerals, shown_mark

SAMPLE_CELLS = 3000


def sample_texts(columns: Sequence[pd.Series]) -> list[list[str]]:
    """A few texts from each column that holds text."""
    most = max(3, SAMPLE_CELLS // max(1, len(columns)))
    return [spread(cells, most) if cells.dtype.kind in "OU" else [] for cells in columns]


def _shown_order(columns: Iterable[pd.Series]) -> Order | None:
    orders = shown_orders(parse_date(normalise(text)) for cells in columns for text in distinct(cells.iloc[:20_000])[1])
    return orders.pop() if len(orders) == 1 else None


class Spelling(NamedTuple):
    decimal: Mark | None = None
    date_order: Order | None = None

    def completed(self, columns: Sequence[pd.Series]) -> Self:
        """With what is still open filled in, as far as these columns prove it."""
        samples = sample_texts(columns)
        dated = (
            cells
            for cells, texts in zip(columns, samples, strict=True)
            if any("day-first" in days or "month-first" in days for days in map(parse_date, map(normalise, texts[:3])))
        )
        numbers = (marked_numerals(texts) for texts in samples if not are_ticks(texts))
        sure = (one for numerals in numbers if not is_outvoted(numerals) for one in numerals)
        decimal = self.decimal or shown_mark(sure)
        return type(self)(decimal, self.date_order or _shown_order(dated))

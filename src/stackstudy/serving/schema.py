"""The columns that a model takes, and the one path from a frame of raw cells to numbers."""

from dataclasses import asdict, dataclass
from typing import Any, Literal, Self

import numpy as np
import pandas as pd


class CellError(ValueError):
    """A frame does not fit the schema. The message names the column."""


@dataclass(frozen=True)
class Column:
    name: str
    kind: Literal["number", "category", "date"]
    levels: tuple[str, ...] = ()

    @property
    def example(self) -> float | str:
        return self.levels[0] if self.levels else 0.0


@dataclass(frozen=True)
class Schema:
    columns: tuple[Column, ...]

    @property
    def feature_names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns)

    @property
    def levels(self) -> tuple[int, ...]:
        return tuple(len(column.levels) for column in self.columns)

    @property
    def sources(self) -> tuple[int, ...]:
        return tuple(range(len(self.columns)))

    def encode(self, frame: pd.DataFrame, notes: list[str] | None = None) -> np.ndarray:
        features = np.empty((len(frame), len(self.columns)))
        for index, column in enumerate(self.columns):
            if column.name not in frame:
                raise CellError(f"The table has no column {column.name!r}.")
            cells = frame[column.name]
            if column.levels:
                cells = cells.astype(str).map({level: code for code, level in enumerate(column.levels)})
            features[:, index] = pd.to_numeric(cells)
        return features

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        return cls(tuple(Column(c["name"], c["kind"], tuple(c["levels"])) for c in stored["columns"]))

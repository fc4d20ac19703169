"""A file or a frame in, a table of raw cells out."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from stackstudy.errors import InputError, suggest
from stackstudy.settings import Reading


@dataclass(frozen=True, eq=False)
class Table:
    frame: pd.DataFrame
    path: Path | None = None
    notes: tuple[str, ...] = ()

    def column(self, name: str, option: str = "--target") -> str:
        if name not in self.frame:
            raise InputError(f"{option}: there is no column {name!r}. {suggest(name, self.frame.columns)}")
        return name

    def names(self, value: str | tuple[str, ...], option: str) -> list[str]:
        return [self.column(name, option) for name in (value.split(",") if isinstance(value, str) else value)]


def read_table(source: Path | str | pd.DataFrame, reading: Reading) -> Table:
    if isinstance(source, pd.DataFrame):
        return Table(source.reset_index(drop=True).rename(columns=str))
    if not Path(source).is_file():
        raise InputError(f"There is no file {source}. Check the path.")
    return Table(pd.read_csv(source), Path(source))


def read_in_chunks(path: Path | str, reading: Reading) -> Iterator[Table]:
    yield read_table(path, reading)

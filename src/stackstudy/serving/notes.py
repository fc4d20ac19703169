"""Notes about a table's rows."""

from collections import Counter
from collections.abc import Iterable
from typing import Self

import numpy as np


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


class RowCount(str):
    """A note that counts rows. It keeps its parts, so that the notes on a file's chunks can be added up."""

    wording: tuple[str, str]
    rows: int

    def __new__(cls, before: str, rows: int, after: str) -> Self:
        note = super().__new__(cls, f"{before} {counted(rows, 'row')}{after}")
        note.wording, note.rows = (before, after), int(rows)
        return note

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return str, (str(self),)  # a stored note is only text


class Unseen(RowCount):
    """The rows in which a category has a level that the model lacks."""

    column: str
    is_unseen: np.ndarray  # (rows,)
    examples: list[str]

    def __new__(cls, column: str, is_unseen: np.ndarray, examples: list[str]) -> Self:
        before = f"{column!r} has a value that was unseen or rare in training in"
        note = super().__new__(cls, before, is_unseen.sum(), "; it counts as missing.")
        note.column, note.is_unseen, note.examples = column, is_unseen, examples
        return note


def added_up(notes: Iterable[str]) -> list[str]:
    """Each note once, with the rows of all chunks."""
    rows: Counter[str | tuple[str, str]] = Counter()
    for note in notes:
        rows.update({note.wording: note.rows} if isinstance(note, RowCount) else {note: 0})
    return [key if isinstance(key, str) else RowCount(key[0], count, key[1]) for key, count in rows.items()]

"""Notes about a table's rows."""

from collections import Counter
from collections.abc import Iterable
from typing import Self


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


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


def added_up(notes: Iterable[str]) -> list[str]:
    """Each note once. By attribute, because a model from another release brings its own copy of the class."""
    rows: Counter[str | tuple[str, str]] = Counter()
    for note in notes:
        rows[getattr(note, "wording", note)] += getattr(note, "rows", 0)
    return [key if isinstance(key, str) else RowCount(key[0], count, key[1]) for key, count in rows.items()]

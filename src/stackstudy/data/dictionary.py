"""The data dictionary: a line for each column, which `check -o` writes and `--columns` takes back."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal, NamedTuple, TypeVar, get_args

import pandas as pd

from stackstudy.data.outputs import OutputKind
from stackstudy.data.reading import Table, read_table
from stackstudy.data.writing import write_csv
from stackstudy.errors import InputError, suggest
from stackstudy.serving.parsing.cells import as_text, category_key, tidy
from stackstudy.serving.parsing.names import match_names
from stackstudy.serving.schema import Kind
from stackstudy.settings import Reading

Role = Literal["predictor", "outcome", "follow_up", "patient", "site", "excluded"]
Choice = TypeVar("Choice", bound=str)

FILE_NAME = "columns.csv"  # with a study and in each of its models
# A spreadsheet would turn the gene SEPT2, or the band 1-2, into a date.
_LOOKS_LIKE_A_DATE = re.compile(
    r"(?i)(jan|feb|mar(ch)?|apr(il)?|may|june?|july?|aug|sept?|oct|nov|dec)[- ]?\d{1,2}|\d{1,4}[-/]\d{1,2}"
)


class Entry(NamedTuple):
    """None leaves the choice to stackstudy."""

    column: str
    role: Role | None = None
    kind: Kind | None = None
    gaps: tuple[str, ...] = ()
    reason: str = ""


def to_csv(entries: Iterable[Entry]) -> bytes:
    def line(entry: Entry) -> Entry | tuple[str | None, ...]:
        name = f"'{entry.column}" if _LOOKS_LIKE_A_DATE.fullmatch(entry.column) else entry.column
        gaps = " ".join(f'"{code}"' if " " in code else code for code in entry.gaps)
        return name, entry.role, entry.kind, gaps or None, entry.reason or None

    text = io.StringIO()
    write_csv(pd.DataFrame(map(line, entries), columns=list(Entry._fields)), text)
    # Without the mark, Excel takes UTF-8 for its own code page.
    return text.getvalue().encode("utf-8" if text.getvalue().isascii() else "utf-8-sig")


def _is_dictionary(path: Path) -> bool:
    with path.open("rb") as stream:
        return re.findall(rb"[a-z]+", stream.readline(200))[:3] == [b"column", b"role", b"kind"]


DICTIONARY = OutputKind("a data dictionary", (".csv",), _is_dictionary)


def read_dictionary(path: Path, table: Table) -> list[Entry]:
    """With each column named as the table has it. The file may be whatever a spreadsheet saves."""
    # Without a header, no line can be taken for a row of units.
    cells = read_table(path, Reading(no_header=True)).frame.to_numpy(dtype=object, na_value="").tolist()
    header, *rows = [[as_text(cell).strip() for cell in row] for row in cells] or [[]]
    places = match_names(list(Entry._fields), header)
    if places[0] is None or places[1:4] == [None] * 3:
        raise InputError(
            f"--columns {path} is not a data dictionary: its first row must be {', '.join(Entry._fields)}. "
            "Write one with `stackstudy check -o columns.csv`."
        )
    lines = [line for row in rows if any((line := ["" if at is None else row[at] for at in places])[:4])]
    entries: dict[str, Entry] = {}
    names = _names_in(table, [line[0] for line in lines], path)
    for name, (_, role, kind, gaps, reason) in zip(names, lines, strict=True):
        if name in entries:
            raise InputError(f"--columns {path} has two lines for {name!r}. Delete one.")
        where = f"--columns {path}: {name!r}"
        codes = next(csv.reader([" ".join(gaps.removeprefix("'").split())], delimiter=" "), [])
        entries[name] = Entry(
            name,
            _choice(role, get_args(Role), f"{where} cannot have the role"),
            _choice(kind, get_args(Kind), f"{where} cannot have the kind"),
            tuple(filter(None, (code.rstrip(",;") for code in codes))),
            reason,
        )
    return list(entries.values())


def _choice(text: str, choices: Sequence[Choice], refusal: str) -> Choice | None:
    by_letters = {choice.replace("_", ""): choice for choice in choices}
    letters = re.sub(r"[\s_-]", "", text.casefold())
    if letters and letters not in by_letters:
        raise InputError(f"{refusal} {text!r}. Write one of {', '.join(choices)}, or leave the cell blank.")
    return by_letters.get(letters)


def _names_in(table: Table, written: list[str], path: Path) -> list[str]:
    names = table.frame.columns.tolist()
    exact = set(names)
    # An apostrophe marks text for a spreadsheet, which may also have turned the name `007` into 7.
    written = [name if name in exact else tidy(name.removeprefix("'")) for name in written]
    found = []
    for name, at in zip(written, match_names(written, names), strict=True):
        alike = [names[at]] if at is not None else [one for one in names if category_key(one) == category_key(name)]
        if not name:
            raise InputError(f"--columns {path} has a line without a column's name. Fill it in, or delete the line.")
        if len(alike) != 1:
            raise InputError(
                f"--columns {path}: the table has no column {name!r}. {suggest(name, names)} Or delete its line."
            )
        found += alike
    return found

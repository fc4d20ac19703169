"""Cells as text: what counts as a gap, and when two spellings are one category."""

import re
import string
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

SPREADSHEET_ERRORS = ("#n/a", "#na", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!")
GAPS = frozenset(("", "na", "n/a", "n.a", "nan", "nat", "<na>", "null", "\\n", "?", ".", *SPREADSHEET_ERRORS))
# Among categories these can be answers: no complication, a negative stain. Among numbers or dates they cannot.
MEASUREMENT_GAPS = (
    GAPS
    | {"none", "-", "--", "---", "\u2013", "\u2014", "..", "unknown", "unk", "missing", "not done"}
    | {f".{letter}" for letter in string.ascii_lowercase}  # Stata's and SAS's reasons for a gap
)

_INVISIBLE = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1f\x7f\u200b\u200e\u200f\ufeff]")
_ALREADY_TIDY = re.compile(r"[\w.,:/-]*", re.ASCII)
_QUOTED = re.compile(r"""=?"([^"]*)"|'([^']*)'""")
_CODE = re.compile(r"(-?)0*(\d+)(?:\.(\d*?)0*|,(?!\d{3}$)(\d*?)0*)?", re.ASCII)


class CellError(ValueError):
    """Cells that cannot be read as their column's kind. The message names the column, the cell and the remedy."""


def as_text(cell: object) -> str:
    if isinstance(cell, str):
        return cell
    if isinstance(cell, float):
        return "" if cell != cell else str(cell).removesuffix(".0")
    if isinstance(cell, bytes):
        return cell.decode(errors="replace")
    return "" if cell is None else str(cell)


def tidy(text: str) -> str:
    """The text as it looks on screen, without stray spaces and quotes."""
    if _ALREADY_TIDY.fullmatch(text):
        return text
    text = " ".join(unicodedata.normalize("NFC", _INVISIBLE.sub("", text)).split())
    return (quoted[1] or quoted[2] or "").strip() if (quoted := _QUOTED.fullmatch(text)) else text


def normalise(text: str) -> str:
    """The same for `Yes`, `yes ` and `YES.`."""
    text = unicodedata.normalize("NFKC", tidy(text)).casefold()
    return text[:-1] if text.endswith(".") and text[-2:-1].isalpha() else text


def _plain_code(text: str) -> str:
    """The same for `01`, `1` and `1.0`. It works on the digits, as a long identifier does not survive a float."""
    if (code := _CODE.fullmatch(text)) is None:
        return text
    fraction = code[3] or code[4]
    return f"{code[1]}{code[2]}.{fraction}" if fraction else code[1] + code[2]


def category_key(text: str) -> str:
    """What identifies a category; empty for a gap."""
    normalised = normalise(text)
    return "" if normalised in GAPS else _plain_code(normalised)


def verbatim_key(text: str) -> str:
    """For codes whose zeros and commas count, as in `0414` and `1,10`."""
    normalised = normalise(text)
    return "" if normalised in GAPS else normalised


def _cased_key(text: str) -> str:
    return tidy(text) if category_key(text) else ""


def key_function(texts: Iterable[str]) -> Callable[[str], str]:
    """Letter case means nothing, except among genotypes such as `AA`, `Aa` and `aa`, where it is all there is."""
    spellings = set()
    for spelling in filter(None, map(_cased_key, texts)):
        if len(spelling) != 2 or spelling[0].lower() != spelling[1].lower():
            return category_key
        spellings.add(spelling)
    return _cased_key if len(spellings) > 1 == len({text.lower() for text in spellings}) else category_key


def distinct(cells: pd.Series) -> tuple[np.ndarray, list[str]]:
    """Each row's index into the column's distinct texts, so that a text is parsed once. The last text is empty."""
    try:
        codes, values = cells.array.factorize()
    except (TypeError, NotImplementedError):  # lists or mappings in the cells
        codes, values = cells.astype(object).map(str).array.factorize()
    return np.where(codes < 0, len(values), codes), [*map(as_text, values.tolist()), ""]


def spread(cells: pd.Series, most: int) -> list[str]:
    """The texts of the filled cells among at most so many, taken evenly from top to bottom."""
    sample = cells.array[:: -(-len(cells) // most) or 1].tolist()
    return [text for cell in sample if cell is not pd.NA and (text := as_text(cell))]


@dataclass(frozen=True, eq=False)
class Categories:
    codes: np.ndarray  # (rows,), an index into the keys; -1 for a gap
    keys: list[str]
    texts: list[str]  # each distinct spelling in the column
    code_of_text: np.ndarray
    rows_of_text: np.ndarray

    def label(self, code: int) -> str:
        """A category as most rows spell it."""
        if _CODE.fullmatch(self.keys[code]):
            return self.keys[code]
        votes: Counter[str] = Counter()
        for index in np.flatnonzero(self.code_of_text == code):
            votes[tidy(self.texts[index])] += self.rows_of_text[index]
        return max(sorted(votes), key=votes.__getitem__)


def read_categories(cells: pd.Series, *, verbatim: bool = False) -> Categories:
    index, texts = distinct(cells)
    known = {"": -1}
    key = verbatim_key if verbatim else key_function(texts)
    code_of_text = np.array([known.setdefault(key(text), len(known) - 1) for text in texts])
    rows_of_text = np.bincount(index, minlength=len(texts))
    return Categories(code_of_text[index], list(known)[1:], texts, code_of_text, rows_of_text)

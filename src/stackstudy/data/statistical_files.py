"""SPSS, Stata and SAS files, with what they declare: value labels, codes for a gap and the formats of dates."""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from stackstudy.data import limits
from stackstudy.data.source import Source, as_identifier
from stackstudy.errors import InputError
from stackstudy.serving.parsing.cells import as_text, category_key, distinct, normalise
from stackstudy.serving.parsing.gap_codes import RANGE
from stackstudy.settings import Reading

READERS = {
    ".sav": "read_sav",
    ".zsav": "read_sav",
    ".por": "read_por",
    ".dta": "read_dta",
    ".sas7bdat": "read_sas7bdat",
    ".xpt": "read_xport",
}
_NO_ANSWER = re.compile(r"missing|unknown|refused|don.?t know|not (known|done|measured|recorded|applicable)|^n/?a$")
_PADDED = re.compile(r"(?:N|Z|%0)(\d{1,2})(?:\.0?[fg]?)?")  # in SPSS, SAS and Stata
# The library knows the plainest formats of dates, and leaves the others as counts: from when, and of what.
_SAS_DATES = "DATE|DAY|DDMMYY|MMDDYY|YYMMDD|MMYY|YYMM|YYMON|MONYY|YYQ|WEEKDAT[EX]|WORDDAT[EX]|JULIAN|NLDATE|EURDF[DMW]"
_COUNTS = (
    (re.compile(r"%-?t?d.*"), "1960-01-01", "D", 1),
    (re.compile(r"%-?t[cC].*"), "1960-01-01", "ms", 1),
    (re.compile(r"%-?tm.*"), "1960-01", "M", 1),
    (re.compile(r"%-?tq.*"), "1960-01", "M", 3),
    (re.compile(r"%-?th.*"), "1960-01", "M", 6),
    (re.compile(r"(?:MOYR|QYR|WKYR)[\d.]*"), "1582-10-14", "s", 1),
    (
        re.compile(r"(?:DATETIME|DATEAMPM|MDYAMPM|NLDATM|DT(?:DATE|MONYY)|(?:[BE]|IS)8601D[NTXZ])[A-Z]*[\d.]*"),
        "1960-01-01",
        "s",
        1,
    ),
    (re.compile(rf"(?:{_SAS_DATES}|(?:[BE]|IS)8601DA)[A-Z]?[\d.]*"), "1960-01-01", "D", 1),
)


def read_statistical(path: Path, reading: Reading) -> Source:
    import pyreadstat

    name = READERS[path.suffix.lower()]
    options = {"encoding": reading.encoding} if reading.encoding and name != "read_por" else {}
    read: Callable[..., tuple[pd.DataFrame, Any]] = partial(getattr(pyreadstat, name), str(path), **options)
    with_gaps = {"user_missing": True} if name == "read_sav" else {}
    try:
        _, outline = read(metadataonly=True, **with_gaps)
        limits.check_shape(outline.number_rows or 0, outline.number_columns)
        most = min(limits.MAX_ROWS, limits.MAX_CELLS // max(1, outline.number_columns))
        frame, whole = read(row_limit=0 if outline.number_rows else most + 1)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, OverflowError) as error:
        raise InputError(f"The file cannot be read ({error}). Save it again, or pass --encoding.") from None
    formats = whole.original_variable_types

    def shown(position: int, cells: pd.Series) -> pd.Series:
        column = frame.columns[position]
        if column in source.label_codes:
            return cells
        if column in source.aliases or column in source.gap_codes:
            cells = read(usecols=[column], **with_gaps)[0][column]
        if cells.dtype.kind in "if" and (padded := _PADDED.fullmatch(formats.get(column) or "")):
            return cells.map(lambda cell: as_identifier(cell).zfill(int(padded[1])), na_action="ignore")
        return cells

    source = Source(iter([frame]), shown=shown)
    for column, form in formats.items() if reading.heeds_display else ():
        if (dates := _as_dates(frame, column, form or "")) is not None:
            frame[column] = dates
    for column, ranges in outline.missing_ranges.items():
        source.gap_codes[column] = tuple(
            RANGE.join(dict.fromkeys(as_text(one[end]) for end in ("lo", "hi"))) for one in ranges
        )
    for column, labels in whole.variable_value_labels.items():
        ranges = outline.missing_ranges.get(column, ())
        declared = [code for code in labels if any(one["lo"] <= code <= one["hi"] for one in ranges)]
        _apply_labels(frame, column, labels, declared, source)
    return source


def _as_dates(frame: pd.DataFrame, column: str, form: str) -> np.ndarray | None:
    for pattern, origin, unit, step in _COUNTS:
        if pattern.fullmatch(form) and frame[column].dtype.kind in "if":
            counts = frame[column].to_numpy(dtype=float, na_value=np.nan)
            counts = np.where(np.abs(counts) < 1e15, np.floor(counts) * step, np.nan)
            return (np.datetime64(origin) + counts.astype(f"timedelta64[{unit}]")).astype("datetime64[s]")
    return None


def _apply_labels(frame: pd.DataFrame, column: str, labels: dict[Any, str], gaps: list[Any], source: Source) -> None:
    """Labels replace codes when most values have one. A scale with labels at its ends or on 99 stays a number.

    Another file may come out the other way, so the aliases lead from that spelling to this one.
    """
    codes = frame[column]
    values = codes.dropna().unique()
    if codes.dtype.kind in "if":
        gaps = gaps + [code for code in labels if isinstance(code, str)]  # Stata's .a to .z
    if 2 * sum(value in labels for value in values) > len(values):
        frame[column] = codes.map({value: labels.get(value, as_text(value)) for value in values})
        aliases = {category_key(as_text(code)): label for code, label in labels.items()}
        source.label_codes[column] = {category_key(label): as_text(code) for code, label in labels.items()}
    else:
        gaps = gaps + [code for code, label in labels.items() if _NO_ANSWER.search(normalise(label))]
        frame[column] = codes.mask(codes.isin(gaps))
        aliases = {category_key(label): as_text(code) for code, label in labels.items()}
    aliases |= {category_key(text): "" for code in gaps for text in (as_text(code), labels[code])}
    aliases.pop("", None)
    # Where labels are numbers themselves, a number could be either.
    is_clear = not any(category_key(text) in aliases for text in distinct(frame[column])[1])
    source.aliases[column] = aliases if is_clear else {}

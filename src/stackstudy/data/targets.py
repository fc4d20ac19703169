"""The outcome's columns as an outcome is given them: without codes for a gap, and under the study's value labels."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from stackstudy.data.declarations import Declared
from stackstudy.data.gap_codes import proved_numbers
from stackstudy.data.kinds import PLAIN
from stackstudy.data.reading import Table
from stackstudy.doubts import Answer, Doubt
from stackstudy.errors import InputError
from stackstudy.outcomes.kinds import find_outcome
from stackstudy.outcomes.number_values import looks_like_number, read_with_unit
from stackstudy.outcomes.outcome import Outcome
from stackstudy.serving.parsing.cells import category_key, distinct, read_categories, spread, tidy
from stackstudy.serving.parsing.gap_codes import GapCodes
from stackstudy.serving.schema import without_aliases
from stackstudy.vocabulary import NOT_AVAILABLE, words_of

Coding = dict[str, Any]  # of one column, as `Outcome.codings` keeps it

_USUAL_GAP_CODES = frozenset(("9", "88", "98", "99", "888", "998", "999", "9999", "-9", "-99", "-999", "-9999"))


def _says_not_available(text: str) -> bool:
    return bool(NOT_AVAILABLE.fullmatch("".join(word for word in words_of(text) if not word.isdecimal())))


def find_markers(cells: pd.Series) -> tuple[list[str], int]:
    """The labels that say "not available", and how many others there are."""
    if cells.dtype.kind in "biufmM":
        return [], cells.nunique()
    texts = distinct(cells)[1]
    worded = {key: tidy(text) for text in texts if not text[-1:].isdigit() and (key := category_key(text))}
    labels = len(worded) + sum(text[-1:].isdigit() for text in texts)
    # An export sets its own remarks apart by brackets, in whatever language.
    bracketed = [key for key in worded if key[0] + key[-1] in ("[]", "<>") and not any(map(str.isdigit, key))]
    found = [
        text
        for key, text in worded.items()
        if _says_not_available(key)
        or (key in bracketed and len(bracketed) + 2 <= labels)
        or (not key.strip("'-\u2013\u2014._?*") and (len(key) > 1 or "+" not in "".join(worded)))
    ]
    return found, labels - len(found)


def _as_coded(cells: pd.Series, coding: Coding) -> pd.Series:
    cells = GapCodes(tuple(coding["gaps"])).blank_cells(cells)
    cells = without_aliases(cells, coding["labels"]) if coding["labels"] else cells
    markers = find_markers(cells)[0] if coding["skips_markers"] else []
    return GapCodes((*coding["gaps"], *markers)).blank_cells(cells)


def _lone_gap_code(cells: pd.Series) -> str | None:
    """Such as 9 beside 0 and 1."""
    if cells.iloc[:1000].nunique() > 6:
        return None
    keys = set(read_categories(cells).keys)
    codes = keys & _USUAL_GAP_CODES
    return codes.pop() if len(codes) == 1 and keys - codes in ({"0", "1"}, {"1", "2"}) else None


def _proved_gap_codes(cells: pd.Series, table: Table) -> tuple[str, ...]:
    """Such as -999 among measurements."""
    if not looks_like_number(cells, table.spelling):
        return ()
    values = read_with_unit(cells, table.spelling).values
    return proved_numbers(values[np.isfinite(values)])


def _learn_coding(table: Table, name: str, declared: Declared) -> tuple[Coding, list[Doubt]]:
    cells, flags = table.frame[name], declared.flags
    gaps = (*declared.gaps.get(name, ()), *table.gap_codes.get(name, ()))
    coding: Coding = {"gaps": gaps, "labels": table.aliases.get(name, {}), "skips_markers": False}
    coding["is_bare"] = not coding["labels"] and any(map(PLAIN.fullmatch, spread(cells, 100)))
    if flags.as_given:
        return coding, []
    markers, others = find_markers(_as_coded(cells, coding))
    # Beside a single other label, `unknown` is what is being predicted. So it is where an option names it.
    chosen = {category_key(label) for label in (flags.positive, flags.censored) if label}
    if others > 1 and chosen.isdisjoint(map(category_key, markers)):
        # A remark in brackets may be one patient's, so it is found again each time instead of being stored.
        coding |= {"gaps": (*gaps, *filter(_says_not_available, markers)), "skips_markers": True}
    if not gaps and name == declared.columns.target:
        coding["gaps"] = (*coding["gaps"], *_proved_gap_codes(_as_coded(cells, coding), table))
    if gaps or flags.outcome or flags.censored or not (code := _lone_gap_code(_as_coded(cells, coding))):
        return coding, []
    answers = (
        Answer(f"If so, write {code} under its gaps in a data dictionary", "--columns", "columns.csv"),
        Answer("If it is a competing event, name the code for no event, as in", "--censored", "0")
        if declared.columns.follow_up
        else Answer("If it is a third class", "--outcome", "classes"),
    )
    doubt = Doubt(f"Is {code} in the outcome {name!r} a code for a gap?", answers)
    return coding | {"gaps": (*coding["gaps"], code)}, [doubt]


def learn_outcome(table: Table, declared: Declared) -> tuple[Outcome, list[Doubt]]:
    columns = declared.columns
    learnt = {name: _learn_coding(table, name, declared) for name in filter(None, (columns.target, columns.follow_up))}
    outcome = find_outcome(lambda name, _: _as_coded(table.frame[name], learnt[name][0]), columns, table.spelling)
    outcome = replace(outcome, codings=tuple(learnt[name][0] for name in outcome.columns))
    return outcome, [*learnt[columns.target][1], *outcome.doubts(columns)]


def read_targets(table: Table, outcome: Outcome) -> np.ndarray:
    cells = [table.cells(name, "The outcome") for name in outcome.columns]

    def read(columns: list[pd.Series]) -> np.ndarray:
        coded = [_as_coded(one, coding) for one, coding in zip(columns, outcome.codings, strict=False)]
        return outcome.read_targets(coded or columns, table.spelling)

    codes = table.label_codes.get(str(cells[0].name))
    if not (codes and outcome.codings and outcome.codings[0]["is_bare"]):
        return read(cells)
    # The study knows bare codes, and this file has labels for its own. Either may be what the study means.
    readings = []
    for first in (without_aliases(cells[0], codes), cells[0]):
        with suppress(InputError):
            readings.append(read([first, *cells[1:]]))
    if readings and not np.array_equal(readings[0], readings[-1], equal_nan=True):
        declared = ", ".join(f"{code} = {label}" for label, code in codes.items())
        raise InputError(
            f"This file labels the outcome {cells[0].name!r} with {declared}, and the study had codes alone, so the "
            "event could be either. Save the table as CSV, with the outcome coded as it was in the study."
        )
    return readings[0] if readings else read(cells)

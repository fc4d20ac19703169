"""The terms of a regression that can be written down: each number as it is, and each level against a reference."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from stackstudy.data.cohort import Rows
from stackstudy.preprocessing.blurring import blurred_quantiles, fit_rounding, sample_rows
from stackstudy.preprocessing.fitting import MAX_INDICATORS
from stackstudy.serving.predictors.transform import Transform
from stackstudy.serving.schema import Column, Schema

OTHER = "blank, or a level that is not listed"
# What a feature is, one unit of it, and several.
DATE_WORDS = (
    ("days since 1970-01-01", "day", "days"),
    ("month, from 1 to 12", "month of the year", "months of the year"),
    ("weekday, from Monday = 0 to Sunday = 6", "day of the week", "days of the week"),
    ("hour of the day, with its fraction", "hour of the day", "hours of the day"),
)
PLAIN_WORDS = ("value", "unit", "units")
PAIR_WORDS = tuple(
    (f"{which} number", f"unit of the {which} number", f"units of the {which} number") for which in ("first", "second")
)


class Term(NamedTuple):
    column: str
    value: str  # what its coefficient multiplies or, for a level, when it is added
    contrast: str  # what its ratio compares
    stand_in: float | None = None  # for a gap in a number
    step: float = 1  # a round amount near a measurement's spread
    step_contrast: str = ""  # if that is not 1
    reference: str | None = None  # of a level


@dataclass(frozen=True, eq=False)
class Design:
    terms: Sequence[Term]
    transform: Transform  # a column for each term, with numbers standardised
    columns: np.ndarray  # the training rows', to fit on

    @property
    def scaling(self) -> tuple[np.ndarray, np.ndarray]:
        """Each column's centre and spread, in the user's units."""
        arrays = self.transform.arrays
        levels = (0, len(arrays["indicator_code"]))
        return np.pad(arrays["mean"], levels), np.pad(arrays["spread"], levels, constant_values=1)


def fit_design(schema: Schema, rows: Rows, among: np.ndarray, fewest: int) -> Design:
    """Of the features `among`. Since the terms are published, only a level that `fewest` patients have is named."""
    levels = np.array(schema.levels)
    numbers, categories = among[levels[among] == 0], among[levels[among] > 0]
    values = rows.features[:, numbers]
    # Only the fit sees rounded values, so that the equation stays a straight line.
    if rounding := fit_rounding(values, np.ones(len(numbers), dtype=bool), rows.patients):
        sparse, steps = rounding["rounded"], rounding["steps"]
        values[:, sparse] = np.rint(values[:, sparse] / steps) * steps
    stand_ins = blurred_quantiles(values[sample_rows(rows.patients, seed=0)], np.array([0.5]))[:, 0]
    values = np.where(np.isnan(values), stand_ins, values)
    varies = np.ptp(values, axis=0) > 0
    numbers, values, stand_ins = numbers[varies], values[:, varies], stand_ins[varies]
    mean, spread, is_flag = values.mean(axis=0), values.std(axis=0), ((values == 0) | (values == 1)).all(axis=0)
    firsts = np.searchsorted(schema.sources, schema.sources)
    terms = [
        _number_term(schema.columns[schema.sources[feature]], feature - firsts[feature], *facts)
        for feature, *facts in zip(numbers, stand_ins.tolist(), spread, is_flag, strict=True)
    ]

    tables, indicators = [np.zeros(0, dtype=np.int32)], []
    for place, feature in enumerate(categories):
        column = schema.columns[schema.sources[feature]]
        table, by_code = _level_terms(column, rows.features[:, feature], rows.patients, fewest)
        tables.append(table)
        indicators += [(place, code) for code in by_code]
        terms += by_code.values()
    if not terms:  # learners need a column, so they get one of zeros
        numbers, mean, stand_ins, spread = among[:1], np.zeros(1), np.zeros(1), np.full(1, np.inf)
        values = np.zeros((len(rows), 1))

    nothing = np.zeros(0, dtype=np.intp)
    arrays = {"numbers": numbers, "mean": mean, "spread": spread, "fill": (stand_ins - mean) / spread}
    arrays |= {"hinged": nothing, "knots": np.zeros(0), "flagged": nothing, "categories": categories}
    arrays |= {"fold_codes": np.concatenate(tables), "code_offsets": np.cumsum(list(map(len, tables)))[:-1]}
    arrays["indicator_category"], arrays["indicator_code"] = np.array(indicators, dtype=np.intp).reshape(-1, 2).T
    transform = Transform({"encoding": "one_hot", "scale": "standard", "dtype": "float64"}, arrays)
    columns = transform(rows.features)
    columns[:, : len(numbers)] = (values - mean) / spread
    return Design(terms, transform, columns)


def _number_term(column: Column, part: int, stand_in: float, spread: float, is_flag: bool) -> Term:
    if column.kind == "date" or column.is_pair:
        value, unit, units = (PAIR_WORDS if column.is_pair else DATE_WORDS)[part]
    elif is_flag:
        return Term(column.name, "value, 1 or 0", "yes (1) against no (0)", stand_in)
    else:
        value, unit, units = (f"value in {column.unit}", column.unit, column.unit) if column.unit else PLAIN_WORDS
    step = float(10 ** np.round(np.log10(spread)))
    return Term(column.name, value, f"per {unit}", stand_in, step, f"per {step:,.10g} {units}" * (step != 1))


def _level_terms(
    column: Column, values: np.ndarray, patients: np.ndarray, fewest: int
) -> tuple[np.ndarray, dict[int, Term]]:
    """The code for a gap and for each level, where 0 pools gaps and rare levels. Then a term for each code."""
    codes, width = np.nan_to_num(values + 1).astype(np.intp), len(column.levels) + 1
    index = np.unique(patients, return_inverse=True)[1]
    counts = np.bincount(np.unique(index * width + codes) % width, minlength=width)
    commonest = 1 + np.argsort(-counts[1:], kind="stable")[:MAX_INDICATORS]
    named = np.sort(commonest[counts[commonest] >= fewest])
    table = np.zeros(width, dtype=np.int32)
    table[named] = named
    names = {int(code): column.levels[code - 1] for code in named}
    if len(np.unique(index[table[codes] == 0])) >= fewest:
        names[0] = OTHER
    if len(names) < 2:
        return table, {}
    no, yes = (column.code_of_key.get(word, -2) + 1 for word in ("no", "yes"))  # in any of their spellings
    reference = int(commonest[0])
    if len(column.levels) <= 2 and yes in names:
        reference = next(int(code) for code in (no, 0, reference) if code in names)
    shown = names.pop(reference)
    also = "" if reference == 0 or 0 in names else f", {OTHER}"
    return table, {
        code: Term(column.name, f"is {name}", f"{name} against {shown}", reference=f"is {shown}{also}")
        for code, name in names.items()
    }

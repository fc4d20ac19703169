"""Which rows of another table a model has already seen."""

import numpy as np
import pandas as pd

from stackstudy.data.cohort import Cohort, Rows
from stackstudy.data.copies import find_copies
from stackstudy.data.identifiers import IDENTIFIES_PATIENTS, patient_codes
from stackstudy.data.reading import Table
from stackstudy.serving.parsing.numerals import read_numbers


def _meets_training(links: np.ndarray, rows: Rows) -> np.ndarray:
    """`links` has the training rows first."""
    return np.isin(links[-len(rows) :], links[: -len(rows)])


def copies_training(cohort: Cohort, rows: Rows) -> np.ndarray:
    """(rows,): whether each is a copy of a training row."""
    both = np.vstack([cohort.train.features, rows.features])
    return _meets_training(find_copies(list(both.T), len(both)), rows)


def shared_identifiers(training: Table, cohort: Cohort, other: Table, rows: Rows) -> dict[str, np.ndarray]:
    """For each column that identifies patients, (rows,): whether a training row has the same patient."""
    findings, shared = cohort.findings, {}
    named = [name for name, reason in findings.left_out.items() if reason == IDENTIFIES_PATIENTS]
    # Strangers share names.
    for name in [findings.group] if findings.group else [name for name in named if "name" not in name.casefold()]:
        if (own := training.find(name)) and (found := other.find(name)):
            cells = [training.frame[own].iloc[cohort.train.positions], other.frame[found].iloc[rows.positions]]
            codes = patient_codes(pd.concat([one.astype(object) for one in cells], ignore_index=True))
            shared[name] = _meets_training(codes, rows)
    return {name: is_shared for name, is_shared in shared.items() if is_shared.any()}


def counts_from_one(cells: pd.Series) -> bool:
    """Each export may number its own patients so, and then equal numbers in two files prove nothing."""
    numbers = read_numbers(cells, "point").values
    return bool(numbers.min() <= 1 and numbers.max() < 2 * len(numbers))

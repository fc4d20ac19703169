"""Which rows of another table a model has already seen. `--test` and `evaluate` both go by this."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from stackstudy.data.cohort import Cohort, Rows
from stackstudy.data.copies import find_copies, identical_rows
from stackstudy.data.identifiers import patient_codes
from stackstudy.data.likeness import MAX_PAIRS, compare, distances, likeness_within
from stackstudy.data.patients import ONE_STEADY_FLAG
from stackstudy.data.reading import Table
from stackstudy.serving.parsing.cells import read_categories
from stackstudy.serving.schema import counted

NEARLY_ALL = 0.9


@dataclass(frozen=True, eq=False)
class Overlap:
    is_seen: np.ndarray  # (rows,): one of the study's own rows, a copy of one, or a visit of one of its patients
    notes: list[str]


def find_overlap(training: Table, cohort: Cohort, other: Table, rows: Rows) -> Overlap:
    """Held-out rows count as the study's own: they are no other cohort."""
    parts = [part for part in (cohort.train, cohort.holdout) if part]
    features, positions = np.vstack([part.features for part in parts]), np.concatenate([p.positions for p in parts])
    is_category = np.array(cohort.schema.levels) > 0
    is_copy, is_same_table = _copies(features, positions, rows)
    is_seen, is_stranger, notes = np.zeros(len(rows), dtype=bool), np.zeros(len(rows), dtype=bool), []
    findings = cohort.findings
    for name in [findings.group] if findings.group else findings.identifiers:
        if not (own := training.find(name)) or not (found := other.find(name)):
            continue
        cells = [training.frame[own], other.frame[found]]
        codes = patient_codes(pd.concat([one.astype(object) for one in cells], ignore_index=True))
        known, new = codes[positions], codes[len(cells[0]) + rows.positions]
        is_shared = (new >= 0) & np.isin(new, known)
        if not _is_numbered_afresh(cells[0], cells[1], name == findings.group):
            is_seen, is_stranger = is_seen | is_shared, is_stranger | ((new >= 0) & ~is_shared)
        elif _are_the_same_people(features, known, rows.features, new, is_category, name == findings.group):
            is_seen |= is_shared
        elif count := np.count_nonzero(is_shared & ~is_copy):
            notes.append(
                f"{name!r} has a training patient's number in {counted(int(count), 'row')}, but each file may number "
                "its own patients, and the other values do not show the same people. If they are, remove those rows."
            )
    if not is_same_table and (count := np.count_nonzero(is_copy & is_stranger & ~is_seen)):
        notes.append(
            f"{counted(int(count), 'row')} have all the values of a training row, but another identifier, so they "
            "count as other patients. If they are duplicates, remove them."
        )
    is_seen |= is_copy if is_same_table else is_copy & ~is_stranger
    is_seen = np.isin(rows.patients, rows.patients[is_seen])
    if is_seen.any() and not is_seen.all():
        notes.append(
            f"Not scored, as copies of training rows or visits of their patients: {counted(is_seen.sum(), 'row')}."
        )
    return Overlap(is_seen, notes)


def _copies(features: np.ndarray, positions: np.ndarray, rows: Rows) -> tuple[np.ndarray, bool]:
    """(rows,), and whether this is the study's table itself, perhaps grown, shuffled or under new identifiers."""
    in_place = pd.Index(rows.positions).get_indexer(pd.Index(positions))
    if (in_place >= 0).all() and np.array_equal(rows.features[in_place], features, equal_nan=True):
        return np.isin(np.arange(len(rows)), in_place), True
    columns, own = list(np.vstack([features, rows.features]).T), len(features)
    is_copy = find_copies(columns, own + len(rows))[own:] < own
    if not is_copy.any():
        return is_copy, False
    # A few copies go unproved, where their values are common ones.
    is_identical = identical_rows(columns, own + len(rows))[own:] < own
    is_same_table = bool(is_identical.mean() > NEARLY_ALL and 2 * is_copy.sum() > is_identical.sum())
    return is_identical if is_same_table else is_copy, is_same_table


def _serial_numbers(cells: pd.Series) -> np.ndarray:
    """Those of identifiers such as `17` or `P017`; none unless all are so."""
    found = [re.fullmatch(r"\D{0,20}(\d{1,15})", key) for key in read_categories(cells).keys]
    return np.array([int(match[1]) for match in found if match] if all(found) else [])


def _is_numbered_afresh(own: pd.Series, other: pd.Series, is_group: bool) -> bool:
    """Each export may count its patients from the same start, and then equal numbers in two files prove nothing."""
    numbers, others = _serial_numbers(own), _serial_numbers(other)
    if not len(numbers) or not len(others) or np.ptp(numbers) >= 2 * len(numbers):
        return False
    return bool(numbers.min() == others.min() or (numbers.min() <= 1 and not is_group))


def _are_the_same_people(
    features: np.ndarray,
    known: np.ndarray,
    others: np.ndarray,
    new: np.ndarray,
    is_category: np.ndarray,
    is_group: bool,
) -> bool:
    """Whether rows with one number in both files agree. Where nothing could show it, a study's groups are trusted."""
    _, own, shared = np.intersect1d(known, new, return_indices=True)
    own, shared = (index[new[shared] >= 0][:MAX_PAIRS] for index in (own, shared))
    partners, strangers = (
        distances(others[shared].T, features[rows].T, is_category) for rows in (own, np.roll(own, 1))
    )
    if compare(partners, strangers).score >= ONE_STEADY_FLAG:
        return True
    return is_group and (len(own) < 20 or likeness_within(known, list(features.T), is_category).score < ONE_STEADY_FLAG)

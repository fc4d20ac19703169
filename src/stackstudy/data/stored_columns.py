"""What a schema may remember of a column: only texts that several training patients share."""

from dataclasses import replace

import numpy as np
import pandas as pd

from stackstudy.data.conventions import FEW_VALUES
from stackstudy.data.kinds import PLAIN, Profile
from stackstudy.serving.parsing.cells import normalise, read_categories
from stackstudy.serving.parsing.gap_codes import GapCodes
from stackstudy.serving.schema import Column

MIN_SHARING_PATIENTS = 3  # who must share a text before it is stored
MAX_LEVELS = 1000


def _patients_per_code(codes: np.ndarray, groups: np.ndarray, count: int) -> np.ndarray:
    known = codes >= 0
    pairs = pd.unique(groups[known].astype(np.int64) * count + codes[known])
    return np.bincount(pairs % max(1, count), minlength=count)


def learn_column(profile: Profile, rows: np.ndarray, groups: np.ndarray) -> Column | str:
    """The column as the schema keeps it, judged on these rows and their groups; or the reason why it is of no use."""
    values = profile.values[rows]
    gaps = np.isnan(values)
    if gaps.all():
        return "it is empty"
    if np.fmin.reduce(values) == np.fmax.reduce(values) and not profile.column.is_pair:
        if gaps.sum() < MIN_SHARING_PATIENTS:
            return "it has the same value in every row"
        # A box that is ticked or blank. As a number, imputation would make it constant.
        if profile.column.kind == "number":
            profile = profile.as_category()
    recorded = groups[~gaps]
    if (
        gaps.any()
        and len(set(recorded[:20].tolist())) < MIN_SHARING_PATIENTS
        and len(pd.unique(recorded)) < MIN_SHARING_PATIENTS
    ):
        return f"it is recorded for fewer than {MIN_SHARING_PATIENTS} patients"
    column = _with_levels(profile, rows, groups) if profile.categories else _with_gap_words(profile, rows, groups)
    return column if isinstance(column, str) or not column.aliases else _with_aliases(column, values, groups)


def _with_gap_words(profile: Profile, rows: np.ndarray, groups: np.ndarray) -> Column:
    if not profile.unread:
        return profile.column
    gaps = np.isnan(profile.values[rows])
    texts = read_categories(profile.cells.iloc[rows[gaps]])
    patients = _patients_per_code(texts.codes, groups[gaps], len(texts.keys))
    shared = [key for key, count in zip(texts.keys, patients, strict=True) if count >= MIN_SHARING_PATIENTS]
    return replace(profile.column, gap_words=tuple(sorted(key for key in shared if key in profile.unread)))


def _with_levels(profile: Profile, rows: np.ndarray, groups: np.ndarray) -> Column | str:
    assert profile.categories is not None
    keys, codes = profile.categories.keys, profile.categories.codes[rows]
    patients = _patients_per_code(codes, groups, len(keys))
    shared = np.flatnonzero(patients >= MIN_SHARING_PATIENTS).tolist()
    is_mostly_rare = 2 * patients[shared].sum() < patients.sum() and np.count_nonzero(patients) > 2 * FEW_VALUES
    if not shared or is_mostly_rare:
        return (
            f"it is free text or an identifier: most of its values belong to fewer than {MIN_SHARING_PATIENTS} patients"
        )
    commonest = sorted(shared, key=lambda code: (-patients[code], keys[code]))[:MAX_LEVELS]
    levels = tuple(map(profile.categories.label, sorted(commonest, key=keys.__getitem__)))
    nones = [level for level in levels if normalise(level) == "none" and (profile.categories.codes >= 0).all()]
    return replace(profile.column, levels=levels, blank_level=nones[0] if nones else "")


def _with_aliases(column: Column, values: np.ndarray, groups: np.ndarray) -> Column:
    """Labels can have been made from the cells, so only those of gaps and of shared values are stored."""
    level_keys, codes = set(map(column.key, column.levels)), GapCodes(column.gap_codes)

    def is_shared(key: str, meant: str) -> bool:
        if not meant or meant in codes or key.replace(" ", "") == f"{meant}+":
            return True
        if column.kind == "category":
            return column.key(meant) in level_keys
        return bool(PLAIN.fullmatch(meant)) and len(pd.unique(groups[values == float(meant)])) >= MIN_SHARING_PATIENTS

    return replace(column, aliases={key: meant for key, meant in column.aliases.items() if is_shared(key, meant)})

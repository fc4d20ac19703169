"""Columns that say which row or which patient this is, and the groups that follow from them."""

import re
from collections import Counter
from collections.abc import Iterable

import numpy as np
import pandas as pd

from stackstudy.data.kinds import Profile, words_of
from stackstudy.serving.parsing.cells import Categories, read_categories

MIN_ROWS = 10  # before a column's values alone may condemn it
MIN_GROUPED_PATIENTS = 10  # before a pattern in the values may make groups
MAX_VISITS = 50
IDENTIFIES_PATIENTS = "it identifies patients"

_NUMBERED = "(id|identifier|no|nr|nbr|num|number|code|key|name|uid|uuid)"
_PERSON = "(patient|subject|subj|participant|person|individual|respondent|member|donor|animal|mouse)"
# Matched against a name's words, joined. `pt` or `case` alone could be a prothrombin time or a diagnosis.
_PATIENT = re.compile(
    rf"[a-z]*{_PERSON}{_NUMBERED}|{_PERSON}|(pat|pt|sub|case|study|record|child|user|customer|nhs){_NUMBERED}"
    r"|id(patient|subject)|id|idno|idnum|idnumber|[persu]id|mrn|ssn|seqn|(full|first|last|sur)?name|medicalrecordnumber"
    r"|uhid|(chart|mr)(no|nr|nbr|num|number)"
)
# With few values these number sites or rounds.
_OFTEN_PATIENT = re.compile(r"(hospital|hosp|screening|randomi[sz]ation|registration)(no|nr|nbr|num|number)")
_RECORD = re.compile(
    rf"(event|visit|encounter|admission|hadm|stay|icustay|sample|specimen|accession|row|rec|file|image|scan){_NUMBERED}"
)
_VISIT_COUNT = re.compile(r"(visit|admission|encounter|event)(no|nr|nbr|num|number|code|name)")
_ROW = re.compile(r"unnamed\d+|index|idx|level0|row|rownames?|obs|observation|s?l?no|srno|nr|n|x|serial(no|number)?|")
_MEASURES = {"count", "counts", "age", "year", "years", "score", "dose", "cells", "level", "weight"}
_VISIT_SUFFIX = re.compile(
    r"(.*\d.*?)(?:[-_./ #]+(?:\d{1,2}|bl|baseline|sc|pre|post|[a-z])"
    r"|[-_./ ]*(?:visit|v|t|m|w|fu)[-_ ]?\d{1,3}|(?<=\d)[a-h])"
)


def _joined(profile: Profile) -> str:
    return "".join(words_of(profile.name))


def _could_identify(profile: Profile) -> bool:
    return profile.filled > 0 and (profile.column.kind == "category" or profile.is_whole)


def _has_identifier_ending(profile: Profile) -> bool:
    words = words_of(profile.name)
    return bool(words) and (words[-1] in ("id", "uid", "uuid", "guid", "identifier") or words[0] == "id")


def names_a_patient(profile: Profile) -> bool:
    """With only a few values, `patient` or `ID` is a flag or a diagnosis."""
    is_named = _PATIENT.fullmatch(name := _joined(profile)) or (
        _OFTEN_PATIENT.fullmatch(name) and 5 * profile.distinct > max(profile.filled, 250)
    )
    if not (is_named and _could_identify(profile)):
        return False
    return profile.distinct > 4 or profile.distinct == profile.filled


def is_numbered_category(profile: Profile) -> bool:
    """`site_id` is a real predictor, but its numbers are only names."""
    return _has_identifier_ending(profile) and profile.is_whole


def identifier_reason(profile: Profile, is_first: bool) -> str | None:
    if names_a_patient(profile):
        return IDENTIFIES_PATIENTS
    name = _joined(profile)
    if _RECORD.fullmatch(name) and _could_identify(profile):
        is_count = _VISIT_COUNT.fullmatch(name) and 2 * profile.distinct < profile.filled
        return None if is_count else "it identifies records or visits"
    if _has_identifier_ending(profile) and _could_identify(profile) and 3 * profile.distinct > profile.filled:
        return "it is an identifier"
    return "it numbers the rows" if _numbers_the_rows(profile, is_first) else None


def _numbers_the_rows(profile: Profile, is_first: bool) -> bool:
    values = profile.values
    if not profile.is_whole or profile.filled < len(values):
        return False
    if _ROW.fullmatch(name := _joined(profile)):
        # An index that pandas or R wrote restarts where files were joined, and has holes where rows were dropped.
        if name.startswith(("unnamed", "index", "row")) and 3 * profile.distinct > len(values):
            return True
        is_first = True
    if len(values) < MIN_ROWS or _MEASURES & set(words_of(profile.name)):
        return False
    steps = np.diff(values)
    if (steps == 1).all():
        return True
    is_dense = np.ptp(values) < 2 * len(values)
    return bool(is_first and is_dense and profile.distinct == len(values) and (values.min() <= 1 or (steps > 0).all()))


def _without_visits(identifiers: Categories) -> np.ndarray | None:
    """Each row's patient, if the identifiers are a patient's followed by a visit's, as in `S01_1` and `S01_2`."""
    sample = identifiers.keys[:1000]
    if 2 * sum(bool(_VISIT_SUFFIX.fullmatch(key[-100:])) for key in sample) <= len(sample):
        return None
    stems = [match[1] if (match := _VISIT_SUFFIX.fullmatch(key[-100:])) else key for key in identifiers.keys]
    codes, patients = pd.factorize(np.array(stems, dtype=object))
    visits = np.bincount(codes)
    # Few stems with many endings each are sites and their patients.
    if MIN_GROUPED_PATIENTS <= len(patients) < len(stems) and np.median(visits) <= min(len(patients), MAX_VISITS):
        return np.append(codes, -1)[identifiers.codes]
    return None


def patient_codes(cells: pd.Series) -> np.ndarray:
    """(rows,): equal for the rows of one patient. A row without an identifier is a patient of its own."""
    return _patient_codes(read_categories(cells))


def _patient_codes(identifiers: Categories) -> np.ndarray:
    codes = identifiers.codes
    if 2 * len(identifiers.keys) > np.count_nonzero(codes >= 0) and (stems := _without_visits(identifiers)) is not None:
        codes = stems
    return np.where(codes < 0, len(identifiers.keys) + np.arange(len(codes)), codes)


def find_patients(profiles: list[Profile], labels: np.ndarray, kept: Iterable[str]) -> tuple[str, np.ndarray] | None:
    """The column that gives some patients several labelled rows, and every row's patient."""
    named = [profile for profile in profiles if names_a_patient(profile)]
    # Names are shared by strangers, so they count only where nothing better identifies patients.
    named = [profile for profile in named if "name" not in _joined(profile)] or named
    others = [profile for profile in profiles if profile not in named and profile.name not in kept]
    for profile in named + others:
        if not _could_identify(profile):
            continue
        is_certain = profile in named or (
            not named
            and _is_record_identifier(profile)
            and profile.distinct >= max(MIN_GROUPED_PATIENTS, profile.filled / 10)
        )
        if not (is_certain or (not named and _looks_like_serial_codes(profile, profile is profiles[0]))):
            continue
        if profile.categories is None and profile.distinct == profile.filled:
            continue
        codes = _patient_codes(profile.categories or read_categories(profile.cells))
        patients = len(pd.unique(codes[labels >= 0]))
        has_visit_suffix = len(pd.unique(codes)) < profile.distinct and _share_a_visit(profile, patients)
        if patients < np.count_nonzero(labels >= 0) and (
            is_certain or has_visit_suffix or _outcome_follows(codes[labels >= 0], labels[labels >= 0])
        ):
            return profile.name, codes
    return None


def _share_a_visit(profile: Profile, patients: int) -> bool:
    """Most patients have a first visit. Blood pressures such as `137/82` and codes such as `E11.9` only look alike."""
    keys = (profile.categories or read_categories(profile.cells)).keys
    endings = Counter(key[-100:][match.end(1) :] for key in keys if (match := _VISIT_SUFFIX.fullmatch(key[-100:])))
    return 2 * max(endings.values(), default=0) >= patients and profile.distinct >= 0.9 * profile.filled


def _is_record_identifier(profile: Profile) -> bool:
    return identifier_reason(profile, is_first=False) is not None and not _VISIT_COUNT.fullmatch(_joined(profile))


def _looks_like_serial_codes(profile: Profile, is_first: bool) -> bool:
    """Many short codes with digits in them, or whole numbers that lead the table and come in runs."""
    if profile.categories:
        keys = profile.categories.keys
        return len(keys) >= MIN_GROUPED_PATIENTS and all(
            re.fullmatch(r"\S{0,30}\d\S{0,30}", key) for key in keys[:1000]
        )
    runs = 1 + int(np.count_nonzero(np.diff(profile.values))) if is_first else 0
    return runs >= MIN_GROUPED_PATIENTS and runs == profile.distinct and not _MEASURES & set(words_of(profile.name))


def _outcome_follows(codes: np.ndarray, labels: np.ndarray) -> bool:
    """Whether most rows share their code with a few others, all of one outcome, as a patient's visits do."""
    codes = pd.factorize(codes)[0]
    sizes = np.bincount(codes)
    repeated = sizes > 1
    is_pure = np.bincount(pd.unique(codes * (labels.max() + 1) + labels) // (labels.max() + 1)) == 1
    shares = np.bincount(labels) / len(labels)
    mixed_by_chance = (1 - (shares ** sizes[repeated, None]).sum(axis=1)).sum()
    return bool(
        mixed_by_chance >= 5
        and 2 * sizes[repeated].sum() > len(codes)
        and np.median(sizes) <= MAX_VISITS
        and (~is_pure[repeated]).sum() <= 0.05 * mixed_by_chance
    )

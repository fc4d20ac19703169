"""Columns that say which row or which patient this is, by their names or by the shape of their values."""

import re
from collections import Counter
from enum import Enum

import numpy as np
import pandas as pd

from stackstudy.data.kinds import Profile
from stackstudy.serving.parsing.cells import Categories, read_categories
from stackstudy.vocabulary import words_of

MIN_ROWS = 10  # before a column's values alone may condemn it
MIN_GROUPED_PATIENTS = 10  # before a pattern in the values may make groups
MAX_VISITS = 50
MIN_SERIAL_DIGITS = 7
SAMPLED_KEYS = 1000

_NUMBERED = "(id|identifier|no|nr|nbr|num|number|code|key|name|uid|uuid|nummer|numero|codigo|codice|编号|番号|号)"
_PERSON = (
    "(patient(en|e)?|subject|subj|participant|person|individual|respondent|member|donor|animal|mouse"
    "|paciente|paziente|pacjenta?|proband(en)?|sujeto|пациента?|患者|病人)"
)
# Matched against a name's words, joined. `pt` or `case` alone could be a prothrombin time or a diagnosis.
_PATIENT = re.compile(
    rf"[a-z]*{_PERSON}{_NUMBERED}|({_NUMBERED}(de|del|du|do)?)?{_PERSON}"
    rf"|(pat|pt|sub|case|study|record|child|user|customer|nhs){_NUMBERED}"
    r"|id|idno|idnum|idnumber|[persu]id|mrn|ssn|seqn|(full|first|last|sur)?name|medicalrecordnumber"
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
_SERIAL_CODE = re.compile(r"\S{0,40}\d\S{0,40}")
# An e-mail address, a hash or UUID, or a telephone number with its punctuation.
_PERSONAL = re.compile(r"[^@\s]+@[^@\s]+\.\w+|(?=.*[a-f])[\da-f-]{16,}|(?=(\D*\d){9})(?=.*[ ()-])\+?[\d ()-]{10,20}")


class Identifies(Enum):
    """Each with the reason why such a column is left out."""

    PATIENTS = "it identifies patients"
    RECORDS = "it identifies records or visits"
    SOMETHING = "it is an identifier"
    ROWS = "it numbers the rows"


def could_identify(profile: Profile) -> bool:
    return profile.filled > 0 and (profile.column.kind == "category" or profile.is_whole)


def _has_identifier_ending(words: list[str]) -> bool:
    return bool(words) and (words[-1] in ("id", "uid", "uuid", "guid", "identifier") or words[0] == "id")


def is_numbered_category(profile: Profile) -> bool:
    """`site_id` is a real predictor, but its numbers are only names."""
    return "id" in profile.name.casefold() and _has_identifier_ending(words_of(profile.name)) and profile.is_whole


def is_a_persons_name(column: str) -> bool:
    """Strangers share names."""
    return "name" in "".join(words_of(column))


def is_named_for_patients(column: str) -> bool:
    return bool(_PATIENT.fullmatch("".join(words_of(column))))


def is_a_visit_count(column: str) -> bool:
    return bool(_VISIT_COUNT.fullmatch("".join(words_of(column))))


def is_a_measure(column: str) -> bool:
    return not _MEASURES.isdisjoint(words_of(column))


def identify(profile: Profile, is_first: bool) -> Identifies | None:
    """Names are looked at before values, which a wide table has too many of."""
    words = words_of(profile.name)
    name = "".join(words)
    if _names_a_patient(profile, name) or _holds_personal_codes(profile):
        return Identifies.PATIENTS
    if _RECORD.fullmatch(name) and could_identify(profile):
        is_count = _VISIT_COUNT.fullmatch(name) and 2 * profile.distinct < profile.filled
        return None if is_count else Identifies.RECORDS
    if _has_identifier_ending(words) and could_identify(profile) and 3 * profile.distinct > profile.filled:
        return Identifies.SOMETHING
    if _numbers_the_rows(profile, words, is_first):
        return Identifies.ROWS
    is_serial = (has_serial_codes(profile) or has_long_numbers(profile)) and _MEASURES.isdisjoint(words)
    return Identifies.SOMETHING if is_serial and profile.distinct >= max(2 * MIN_ROWS, 0.95 * profile.filled) else None


def _names_a_patient(profile: Profile, name: str) -> bool:
    """With only a few values, `patient` or `ID` is a flag or a diagnosis."""
    is_named = _PATIENT.fullmatch(name) or (
        _OFTEN_PATIENT.fullmatch(name) and 5 * profile.distinct > max(profile.filled, 250)
    )
    if not (is_named and could_identify(profile)):
        return False
    return profile.distinct > 4 or profile.distinct == profile.filled


def _holds_personal_codes(profile: Profile) -> bool:
    """Many of them: a few addresses are those of the clinicians."""
    keys = profile.categories.keys[:SAMPLED_KEYS] if profile.categories else []
    if len(keys) < MIN_GROUPED_PATIENTS or profile.distinct * MAX_VISITS < profile.filled:
        return False
    return sum(bool(_PERSONAL.fullmatch(key[:100])) for key in keys) >= 0.9 * len(keys)


def has_serial_codes(profile: Profile) -> bool:
    """Many short codes with digits in them."""
    keys = profile.categories.keys[:SAMPLED_KEYS] if profile.categories else []
    return len(keys) >= MIN_GROUPED_PATIENTS and all(map(_SERIAL_CODE.fullmatch, keys))


def has_long_numbers(profile: Profile, digits: int = MIN_SERIAL_DIGITS) -> bool:
    """Whole numbers of one length, exact to the last digit, as a telephone's are and no measurement is."""
    if profile.column.kind != "number" or profile.values[0] < 10 ** (digits - 2) or not profile.is_whole:
        return False
    values = profile.values[~np.isnan(profile.values)][:SAMPLED_KEYS]
    if not len(values) or values.min() < 1:
        return False
    lengths = np.floor(np.log10(values)) + 1
    usual = np.median(lengths)
    # Where a leading zero was lost, a tenth of them are a digit short.
    is_even = np.mean(lengths == usual) >= (0.8 if usual > 8 else 0.98) and lengths.max() == usual
    return bool(usual >= digits and is_even and np.mean(values % 10 == 0) < 0.5)


def _numbers_the_rows(profile: Profile, words: list[str], is_first: bool) -> bool:
    values, name = profile.values, "".join(words)
    is_named = _ROW.fullmatch(name)
    if not (is_named or is_first or values[-1] - values[0] == len(values) - 1):
        return False
    if not profile.is_whole or profile.filled < len(values):
        return False
    # An index that pandas or R wrote restarts where files were joined, and has holes where rows were dropped.
    if is_named and name.startswith(("unnamed", "index", "row")) and 3 * profile.distinct > len(values):
        return True
    if len(values) < MIN_ROWS or not _MEASURES.isdisjoint(words):
        return False
    steps = np.diff(values)
    if (steps == 1).all():
        return True
    is_dense = np.ptp(values) < 2 * len(values) and profile.distinct == len(values)
    return bool((is_first or is_named) and is_dense and (values.min() <= 1 or (steps > 0).all()))


def without_visits(identifiers: Categories) -> np.ndarray | None:
    """Each row's patient, if the identifiers are a patient's followed by a visit's, as in `S01_1` and `S01_2`."""
    sample = identifiers.keys[:SAMPLED_KEYS]
    if 2 * len(identifiers.keys) <= np.count_nonzero(identifiers.codes >= 0):
        return None
    if 2 * sum(bool(_VISIT_SUFFIX.fullmatch(key[-100:])) for key in sample) <= len(sample):
        return None
    stems = [match[1] if (match := _VISIT_SUFFIX.fullmatch(key[-100:])) else key for key in identifiers.keys]
    codes, patients = pd.factorize(np.array(stems, dtype=object))
    visits = np.bincount(codes)
    # Few stems with many endings each are sites and their patients.
    if MIN_GROUPED_PATIENTS <= len(patients) < len(stems) and np.median(visits) <= min(len(patients), MAX_VISITS):
        return np.append(codes, -1)[identifiers.codes]
    return None


def share_a_visit(identifiers: Categories, patients: int) -> bool:
    """Most patients have a first visit. Blood pressures such as `137/82` and codes such as `E11.9` only look alike."""
    keys = identifiers.keys
    endings = Counter(key[-100:][match.end(1) :] for key in keys if (match := _VISIT_SUFFIX.fullmatch(key[-100:])))
    is_unique = len(keys) >= 0.9 * np.count_nonzero(identifiers.codes >= 0)
    return bool(2 * max(endings.values(), default=0) >= patients and is_unique)


def comes_in_runs(codes: np.ndarray) -> bool:
    """Whether each code's rows follow one another."""
    codes = codes[codes >= 0]
    return int(np.count_nonzero(np.diff(codes))) < 1.1 * len(pd.unique(codes)) < 0.9 * len(codes)


def is_on_first_rows(codes: np.ndarray) -> bool:
    """Whether each identifier may be written once, with blanks below it for the same patient's other rows."""
    filled = codes[codes >= 0]
    return bool(len(filled) < len(codes) and codes[0] >= 0 and len(pd.unique(filled)) >= 0.9 * len(filled))


def carried_down(codes: np.ndarray) -> np.ndarray:
    return codes[np.maximum.accumulate(np.where(codes >= 0, np.arange(len(codes)), 0))]


def each_blank_apart(codes: np.ndarray) -> np.ndarray:
    """A row without an identifier is a patient of its own."""
    return np.where(codes < 0, codes.max(initial=0) + 1 + np.arange(len(codes)), codes)


def patient_codes(cells: pd.Series) -> np.ndarray:
    """(rows,): equal for the rows of one patient, and -1 where there is no identifier."""
    identifiers = read_categories(cells)
    codes = stems if (stems := without_visits(identifiers)) is not None else identifiers.codes
    return carried_down(codes) if is_on_first_rows(identifiers.codes) else codes

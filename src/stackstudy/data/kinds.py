"""Whether a column holds numbers, dates or categories, and what a schema may remember of it."""

import re
from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from stackstudy.serving.parsing.cells import MEASUREMENT_GAPS, Categories, normalise, read_categories, spread
from stackstudy.serving.parsing.dates import parse_date, read_dates
from stackstudy.serving.parsing.gap_codes import GapCodes
from stackstudy.serving.parsing.numerals import FLAGGED, FLAGS, Numbers, parse_numeral, read_numbers
from stackstudy.serving.parsing.spelling import Spelling
from stackstudy.serving.schema import CellError, Column, Kind

MIN_SHARING_PATIENTS = 3  # who must share a text before it is stored
MAX_LEVELS = 1000
FEW_VALUES = 10  # up to here, numbers beside words are grades or codes, not a measurement with remarks
MAX_SHARE = 2  # a share of a predicted value, such as FEV1, can pass 100%
_SAMPLE_ROWS = 300
_PLAIN = re.compile(r"-?(?:0|[1-9]\d*)(?:\.\d+)?(?:e[-+]?\d+)?")


def words_of(name: str) -> list[str]:
    """`PatientID` and `patient_id` both give `patient`, `id`."""
    return re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


@dataclass(frozen=True, eq=False)
class Profile:
    """A column as it was read, before anything is known of its role."""

    column: Column  # still without levels
    cells: pd.Series
    values: np.ndarray  # (rows,): numbers, days, or a category's code; NaN for a gap
    categories: Categories | None = None
    unread: Counter[str] = field(default_factory=Counter)  # texts among numbers or dates
    reason: str = ""  # for its kind and gap codes, where they are not plain to see. It quotes no patient's cell

    @property
    def name(self) -> str:
        return self.column.name

    @cached_property
    def filled(self) -> int:
        return int(np.count_nonzero(~np.isnan(self.values)))

    @cached_property
    def distinct(self) -> int:
        return len(self.categories.keys) if self.categories else len(pd.unique(self.values[~np.isnan(self.values)]))

    @cached_property
    def is_whole(self) -> bool:
        return (
            self.column.kind == "number" and not np.any(self.values[:1000] % 1 > 0) and not np.any(self.values % 1 > 0)
        )


def profile_column(
    cells: pd.Series, spelling: Spelling, kind: Kind | None = None, gaps: tuple[str, ...] | None = None
) -> Profile:
    """A `kind` or `gaps` that is given overrules the guess, so no codes at all is `gaps=()`."""
    codes = GapCodes(gaps or ())
    cells = codes.blank_cells(cells)
    if kind == "category":
        profile = as_categories(cells)
    elif kind == "date":
        profile = _as_dates(cells, spelling)
    else:
        profile = _guess(cells, spelling)
        if kind == "number" and profile.column.kind != kind:
            numbers = read_numbers(cells, spelling.decimal)
            profile = Profile(Column(str(cells.name), "number"), cells, numbers.values, unread=numbers.unread)
    if kind and profile.unread and not profile.filled:
        raise CellError(f"Column {cells.name!r} is declared to hold {kind}s, but holds none. Change its kind.")
    values = codes.blank_days(profile.values) if profile.column.kind == "date" else profile.values
    return replace(profile, column=replace(profile.column, gap_codes=codes.codes), values=values)


def _guess(cells: pd.Series, spelling: Spelling) -> Profile:
    if cells.dtype.kind == "M":
        return _as_dates(cells, spelling)
    if cells.dtype.kind == "m":
        return _as_numbers(cells, spelling, "", has_none=False)
    if cells.dtype.kind == "b" or (isinstance(cells.dtype, pd.CategoricalDtype) and _holds_codes(cells.dtype)):
        return as_categories(cells)
    texts = set(spread(cells.dropna() if cells.hasnans else cells, _SAMPLE_ROWS))
    plain = set(filter(_PLAIN.fullmatch, texts))
    sample = plain | set(map(normalise, texts - plain))
    has_none = "none" in sample
    sample -= MEASUREMENT_GAPS
    others = [text for text in sample - plain if not _PLAIN.fullmatch(text)]
    if 2 * sum(bool(parse_date(text)) for text in others) > len(sample):
        return _as_dates(cells, spelling)
    if any(word == "dob" or word.endswith("date") for word in words_of(str(cells.name))) and sample and not others:
        dates = _as_dates(cells, spelling)
        if not dates.unread:
            return dates
    numerals = [numeral for text in others if text not in ("true", "false") and (numeral := parse_numeral(text))]
    is_padded = any(re.fullmatch(r"0\d+", text) for text in others) and all(map(str.isdecimal, sample))
    if is_padded or (sample and len(others) == len(sample) and not numerals):
        return as_categories(cells)
    unit, rows = next(iter(Counter(sorted(numeral.unit for numeral in numerals)).most_common(1)), ("", 0))
    # Few values with a letter behind them are stages, such as 1a and 2a.
    return _as_numbers(cells, spelling, unit if 2 * rows > len(sample) > FEW_VALUES else "", has_none)


def _holds_codes(dtype: pd.CategoricalDtype) -> bool:
    return dtype.categories.dtype.kind in "iu" and not dtype.ordered


def as_categories(cells: pd.Series) -> Profile:
    categories = read_categories(cells)
    codes = np.where(categories.codes < 0, np.nan, categories.codes)
    return Profile(Column(str(cells.name), "category"), cells, codes, categories)


def _as_dates(cells: pd.Series, spelling: Spelling) -> Profile:
    dates = read_dates(cells, spelling.date_order)
    column = Column(str(cells.name), "date", date_order=dates.order, has_time=bool(np.any(dates.values % 1 > 0)))
    return Profile(column, cells, dates.values, unread=dates.unread)


def _as_numbers(cells: pd.Series, spelling: Spelling, unit: str, has_none: bool) -> Profile:
    numbers = read_numbers(cells, spelling.decimal, unit)
    if not unit and _has_flags(numbers):
        return _as_numbers(cells, spelling, FLAGGED, has_none)
    infinite = np.isinf(numbers.values)
    values = np.where(infinite, np.nan, numbers.values) if infinite.any() else numbers.values
    column = Column(
        str(cells.name),
        "number",
        unit=unit,
        is_share=not len(numbers.percents) and _are_shares(values),
        least_percent=_least_percent(values, numbers.percents),
        has_commas=spelling.decimal == "comma",
    )
    profile = Profile(column, cells, values, unread=numbers.unread)
    if not (numbers.unread or numbers.limits or has_none) and (profile.filled or infinite.any()):
        return profile
    if profile.distinct <= FEW_VALUES:  # bands such as `<65` and `>=65`, or grades such as `None`, 1, 2
        a_few_limits = 0 < 5 * numbers.limits < profile.filled and not numbers.unread and profile.distinct > 4
        return profile if a_few_limits else as_categories(cells)
    # Codes such as V45 among 250 and 428, or more words than a few remarks would make.
    codes = sum(bool(re.fullmatch(r"[a-z]+-?[\d.]+|[\d.]+[a-z]", text)) for text in numbers.unread)
    is_text = codes >= 3 or len(numbers.unread) > max(3, profile.filled // 10)
    return as_categories(cells) if is_text else profile


def _has_flags(numbers: Numbers) -> bool:
    """Whether `148H` and `128L` are high and low results, where `2 h` among minutes and `1.5 L` among mL are not."""
    flagged = [one for one in map(parse_numeral, numbers.unread) if one and one.unit in FLAGS]
    if not flagged or len(np.unique(plain := numbers.values[np.isfinite(numbers.values)])) <= FEW_VALUES:
        return False
    usual, sizes = np.median(plain), [min(one.readings.values()) for one in flagged]
    return all(
        size > usual if "h" in one.unit else usual / 50 < size < usual for one, size in zip(flagged, sizes, strict=True)
    )


def _are_shares(values: np.ndarray) -> bool:
    return not np.any(np.abs(values) > MAX_SHARE) and bool(np.any(values % 1 > 0))


def _least_percent(values: np.ndarray, percents: np.ndarray) -> float:
    """Below all of the column's percentages, and a tenth of the usual one. One digit, since it is stored."""
    if not len(percents):
        return 0
    bare = np.delete(values, percents)
    is_mixed = np.isfinite(bare).sum() > 1 and _are_shares(bare) and np.median(np.abs(values[percents])) > 10
    sizes = np.abs(values[percents] if is_mixed else values)
    if not len(sizes := sizes[sizes > 0]):
        return 0
    return float(f"{min(sizes.min() / 2, np.median(sizes) / 10, MAX_SHARE):.0e}")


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
    if np.nanmin(values) == np.nanmax(values):
        if gaps.sum() < MIN_SHARING_PATIENTS:
            return "it has the same value in every row"
        # A box that is ticked or blank. As a number, imputation would make it constant.
        if profile.column.kind == "number":
            profile = as_categories(profile.cells)
    recorded = groups[~gaps]
    if not gaps.any() or any(len(pd.unique(part)) >= MIN_SHARING_PATIENTS for part in (recorded[:1000], recorded)):
        return _with_levels(profile, rows, groups) if profile.categories else _with_gap_words(profile, rows, groups)
    return f"it is recorded for fewer than {MIN_SHARING_PATIENTS} patients"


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


def with_aliases(column: Column, aliases: dict[str, str], values: np.ndarray, groups: np.ndarray) -> Column:
    """Labels can have been made from the cells, so only those of gaps and of shared values are stored."""
    level_keys = set(map(column.key, column.levels))

    def is_shared(meant: str) -> bool:
        if column.kind == "category":
            return column.key(meant) in level_keys
        return bool(_PLAIN.fullmatch(meant)) and len(pd.unique(groups[values == float(meant)])) >= MIN_SHARING_PATIENTS

    return replace(column, aliases={key: meant for key, meant in aliases.items() if not meant or is_shared(meant)})

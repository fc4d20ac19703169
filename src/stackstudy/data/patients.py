"""Which rows belong to one patient, by an identifier's name or by evidence in the rows."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from itertools import compress

import numpy as np
import pandas as pd

from stackstudy import vocabulary
from stackstudy.data import identifiers
from stackstudy.data.blocks import at_the_edges
from stackstudy.data.identifiers import MAX_VISITS, MIN_GROUPED_PATIENTS, Identifies
from stackstudy.data.kinds import Profile
from stackstudy.data.likeness import ALIKE, Likeness, likeness_within
from stackstudy.doubts import Answer, Doubt
from stackstudy.vocabulary import words_of

# As `Likeness.score`. A postcode fixes an income and a diagnosis its chapter, so one steady column proves little.
TWO_STEADY_COLUMNS = 1.4
ONE_STEADY_COLUMN = 0.8
ONE_STEADY_FLAG = 0.35
MIN_BLANK_SHARE = 0.3  # before blanks under an identifier raise a doubt
FEW_GROUPS = 50
LARGE_GROUP = 20
FEW_VISITS = 10


class Evidence(IntEnum):
    NONE = 0
    DOUBT = 1
    PROOF = 2


@dataclass(frozen=True, eq=False)
class Patients:
    column: str
    codes: np.ndarray  # (the table's rows,): equal for the rows of one patient, and -1 where there is no identifier
    evidence: Evidence = Evidence.PROOF
    is_carried_down: bool = False

    @property
    def doubt(self) -> Doubt:
        name, same = self.column, Answer("If so", "--group", self.column)
        if self.is_carried_down:
            text = f"{name!r} is blank in many rows. Does each belong to the patient named above it?"
            return Doubt(text, (same, Answer("If each is a patient of its own", "--exclude", name)), (name,))
        text = f"{name!r} may identify patients: its values are many, and each has a few rows that go together."
        return Doubt(text, (same, Answer("If it is a predictor", "--keep", name)), (name,))


@dataclass(frozen=True, eq=False)
class _RowsOfACode:
    """What the rows that share a code have in common."""

    columns: list[Profile]
    likeness: Likeness

    def _steady(self) -> Iterator[Profile]:
        return compress(self.columns, self.likeness.is_steady)

    @property
    def share_a_trait(self) -> bool:
        return any(map(_describes_a_person, self._steady()))

    @property
    def share_a_number(self) -> bool:
        return any(column.categories is None and column.distinct > FEW_VISITS for column in self._steady())

    def differ_in(self, trait: vocabulary.Terms) -> bool:
        is_named = np.array([trait.among(words_of(column.name)) for column in self.columns], dtype=bool)
        return bool((is_named & self.likeness.is_varied).any() and self.likeness.lead[is_named].max() < ALIKE)


class PatientFinder:
    """`strata` has one for each of the table's rows, and -1 where the outcome is blank."""

    def __init__(self, profiles: Sequence[Profile], roles: Mapping[str, Identifies], strata: np.ndarray) -> None:
        self._profiles, self._roles, self._strata = profiles, roles, strata
        self._witnesses = [profile for profile in at_the_edges(profiles) if profile.name not in roles]

    def find(self, kept: Collection[str]) -> list[Patients]:
        """Every column that gives some patients several labelled rows, the one to go by first."""
        named = [profile for profile in self._profiles if self._roles.get(profile.name) is Identifies.PATIENTS]
        # Names count only where nothing better identifies patients.
        named = [profile for profile in named if not identifiers.is_a_persons_name(profile.name)] or named
        found = [one for profile in named if (one := self._by_identifier(profile))]
        # A bare `id` may only number the visits.
        if not found and any(words_of(profile.name) != ["id"] and profile.filled for profile in named):
            return []
        for profile in at_the_edges(self._profiles):
            if profile in named or profile.name in kept or not identifiers.could_identify(profile):
                continue
            if one := self._by_identifier(profile) if profile.name in self._roles else self._by_evidence(profile):
                found.append(one)
        # A patient has several admissions, so of two that are proved the coarser one is the patient.
        names = [profile.name for profile in named]
        return sorted(found, key=lambda one: (-one.evidence, one.column not in names, len(pd.unique(one.codes))))

    def are_sites(self, profile: Profile, codes: np.ndarray) -> bool:
        """Whether the groups of --group are large ones, such as hospitals, with many patients in each."""
        groups, rows = len(pd.unique(codes[codes >= 0])), int(np.count_nonzero(codes >= 0))
        if self._roles.get(profile.name) is Identifies.PATIENTS or not groups:
            return False
        is_large = _are_few_and_large(codes)
        rows_of = self._compare(profile, codes)
        if rows_of.differ_in(vocabulary.SEX) or rows_of.differ_in(vocabulary.AGE):
            return not rows_of.likeness.is_alike_throughout and (is_large or rows >= groups * FEW_VISITS)
        return is_large and not (rows_of.share_a_trait or rows_of.likeness.is_alike_throughout)

    def repeats(self, codes: np.ndarray) -> bool:
        labelled = codes[(self._strata >= 0) & (codes >= 0)]
        return len(pd.unique(labelled)) < len(labelled)

    def _by_identifier(self, profile: Profile) -> Patients | None:
        """The column is an identifier, and the question is only whose."""
        role, written = self._roles[profile.name], _codes(profile)
        if role is Identifies.ROWS:
            return None
        if identifiers.is_on_first_rows(written):
            codes = identifiers.carried_down(written)
            if self._are_carried_down(profile, codes, ONE_STEADY_COLUMN):
                return Patients(profile.name, codes, is_carried_down=True)
            if role is Identifies.PATIENTS and np.mean(written < 0) >= MIN_BLANK_SHARE:
                return Patients(profile.name, codes, Evidence.DOUBT, is_carried_down=True)
        stems = identifiers.without_visits(profile.categories) if profile.categories else None
        codes = written if stems is None else stems
        if not self.repeats(codes):
            return None
        is_named = role is not Identifies.SOMETHING or "id" in "".join(words_of(profile.name))
        is_record = not identifiers.is_a_visit_count(profile.name) and 10 * profile.distinct >= max(profile.filled, 100)
        if role is Identifies.PATIENTS or (is_named and is_record):
            return Patients(profile.name, codes)
        return self._by_evidence(profile)

    def _by_evidence(self, profile: Profile) -> Patients | None:
        if not MIN_GROUPED_PATIENTS <= profile.distinct >= profile.filled / (2 * MAX_VISITS):
            return None
        if profile.categories is None and not self._may_be_numbered(profile):
            return None
        codes = _codes(profile)
        if profile.categories and (stems := identifiers.without_visits(profile.categories)) is not None:
            if identifiers.share_a_visit(profile.categories, stems.max() + 1) and self.repeats(stems):
                return Patients(profile.name, stems)
            codes = stems
        if identifiers.is_on_first_rows(codes):
            codes = identifiers.carried_down(codes)
            is_proved = self._are_carried_down(profile, codes, TWO_STEADY_COLUMNS)
            return Patients(profile.name, codes, is_carried_down=True) if is_proved else None
        evidence = self._weigh(profile, codes) if self.repeats(codes) else Evidence.NONE
        return Patients(profile.name, codes, evidence) if evidence else None

    def _may_be_numbered(self, profile: Profile) -> bool:
        """Whole numbers are measurements, unless they are laid out as identifiers are."""
        if identifiers.is_a_measure(profile.name) or _describes_a_person(profile):
            return False
        if profile is self._profiles[0] or identifiers.is_numbered_category(profile):
            return True
        codes = _codes(profile)
        sizes = np.bincount(codes[codes >= 0])
        # Numbered in turn, and without the thin tails of a measurement.
        is_dense = np.nanmax(profile.values) - np.nanmin(profile.values) < 1.2 * len(sizes)
        return identifiers.comes_in_runs(codes) or identifiers.has_long_numbers(profile, 4) or is_dense

    def _weigh(self, profile: Profile, codes: np.ndarray) -> Evidence:
        sizes = np.bincount(codes[codes >= 0])
        visits = np.median(sizes)
        # The commonest diagnosis holds much of a table, and no patient does.
        if visits > MAX_VISITS or sizes.max() > max(0.15 * sizes.sum(), 3 * visits):
            return Evidence.NONE
        rows_of = self._compare(profile, codes)
        # Children's ages differ between visits too.
        are_ages_apart = rows_of.differ_in(vocabulary.AGE) and not rows_of.share_a_trait
        if rows_of.differ_in(vocabulary.SEX) or (are_ages_apart and visits > FEW_VISITS / 2):
            return Evidence.NONE
        is_text, in_runs, score = (
            profile.categories is not None,
            identifiers.comes_in_runs(codes),
            rows_of.likeness.score,
        )
        is_many = is_text and len(sizes) >= 2 * MIN_GROUPED_PATIENTS and 2 <= visits <= FEW_VISITS
        is_serial = is_many or identifiers.has_serial_codes(profile) or identifiers.has_long_numbers(profile, 5)
        labelled = (self._strata >= 0) & (codes >= 0)
        is_serial = is_serial or (in_runs and profile is self._profiles[0])
        if is_serial and _outcome_follows(codes[labelled], self._strata[labelled]):
            return Evidence.PROOF
        if rows_of.share_a_trait:
            needed = ONE_STEADY_FLAG if is_text else ONE_STEADY_COLUMN
        else:
            needed = ONE_STEADY_COLUMN if is_text and in_runs else TWO_STEADY_COLUMNS
        if score >= needed or rows_of.likeness.is_alike_throughout:
            return Evidence.DOUBT if are_ages_apart else Evidence.PROOF
        return Evidence.DOUBT if is_many and (in_runs or rows_of.share_a_number) else Evidence.NONE

    def _are_carried_down(self, profile: Profile, codes: np.ndarray, needed: float) -> bool:
        likeness = self._compare(profile, codes).likeness
        return likeness.score >= needed or likeness.is_alike_throughout or self._outcome_changes_with(codes)

    def _compare(self, profile: Profile, codes: np.ndarray) -> _RowsOfACode:
        # A code's own description is no witness.
        witnesses = [
            other
            for other in self._witnesses
            if other is not profile and not (other.categories and 2 * other.distinct > profile.distinct > 10)
        ]
        is_category = np.array([other.categories is not None for other in witnesses])
        return _RowsOfACode(witnesses, likeness_within(codes, [other.values for other in witnesses], is_category))

    def _outcome_changes_with(self, codes: np.ndarray) -> bool:
        """Whether the outcome changes from one patient to the next, and hardly ever between one patient's rows."""
        labelled = self._strata >= 0
        changes, is_next = np.diff(self._strata[labelled]) != 0, np.diff(codes[labelled]) != 0
        if is_next.all() or not is_next.any():
            return False
        by_chance = changes[is_next].mean() * np.count_nonzero(~is_next)
        return bool(by_chance >= 8 and changes[~is_next].sum() <= 0.05 * by_chance)


def _are_few_and_large(codes: np.ndarray) -> bool:
    groups, rows = len(pd.unique(codes[codes >= 0])), int(np.count_nonzero(codes >= 0))
    return 0 < groups <= FEW_GROUPS and rows >= groups * (LARGE_GROUP if groups >= MIN_GROUPED_PATIENTS else 5)


def are_sites_among(codes: np.ndarray, features: np.ndarray, is_category: np.ndarray) -> bool:
    """As `PatientFinder.are_sites`, for a table of which only a model's features were read."""
    if not _are_few_and_large(codes):
        return False
    likeness = likeness_within(codes, list(features.T), is_category)
    return likeness.score < ONE_STEADY_FLAG and not likeness.is_alike_throughout


def _codes(profile: Profile) -> np.ndarray:
    """Numbers in their order, and texts as they first appear."""
    return profile.categories.codes if profile.categories else pd.factorize(profile.values, sort=True)[0]


def _describes_a_person(profile: Profile) -> bool:
    words = words_of(profile.name)
    return vocabulary.AGE.among(words) or vocabulary.SEX.among(words)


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
        and (~is_pure[repeated]).sum() <= 0.05 * mixed_by_chance
    )


def on_other_rows(profiles: Sequence[Profile], identifier: Profile, is_labelled: np.ndarray) -> list[str]:
    """Columns that a patient has only on rows without an outcome, as where an export gives each visit a row."""
    if is_labelled.all():
        return []
    codes = _codes(identifier)
    codes = identifiers.carried_down(codes) if identifiers.is_on_first_rows(codes) else codes
    own, other = np.flatnonzero(is_labelled & (codes >= 0)), np.flatnonzero(~is_labelled & (codes >= 0))
    if 2 * np.isin(codes[own], codes[other]).sum() <= len(own):
        return []

    def is_elsewhere(profile: Profile) -> bool:
        is_blank = np.isnan(profile.values)
        return is_blank[own].mean() > 0.9 and np.isin(codes[own], codes[other[~is_blank[other]]]).mean() > 0.5

    return [profile.name for profile in profiles if is_elsewhere(profile)]

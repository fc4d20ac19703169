"""Who is who: patients, their copied rows, and the larger groups that folds keep whole."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from stackstudy.data import identifiers
from stackstudy.data.cautions import listed
from stackstudy.data.copies import find_copies, join_copies
from stackstudy.data.identifiers import Identifies, each_blank_apart
from stackstudy.data.kinds import Profile
from stackstudy.data.patients import Evidence, PatientFinder, Patients, on_other_rows
from stackstudy.data.roles import Roles
from stackstudy.doubts import Answer, Doubt
from stackstudy.serving.schema import counted


@dataclass(frozen=True, eq=False)
class Grouping:
    """Of the rows that have an outcome."""

    patient_column: str | None
    cluster_column: str | None
    identified: np.ndarray  # (rows,): patients, as their identifier has them
    originals: np.ndarray  # (rows,): the row that each is a copy of, or itself
    clusters: np.ndarray | None

    @property
    def patients(self) -> np.ndarray:
        return join_copies(self.identified, self.originals)


def find_grouping(roles: Roles, strata: np.ndarray) -> Grouping:
    """Leaves the identifiers out as well. `strata` has one for each of the table's rows, -1 where it has no outcome."""
    positions, declared = np.flatnonzero(strata >= 0), roles.declared
    _find_identifiers(roles)
    finder, patients, cluster = PatientFinder(roles.profiles, roles.identifiers, strata), None, None
    if name := declared.columns.group:
        profile = next(profile for profile in roles.profiles if profile.name == name)
        patients = Patients(name, identifiers.patient_codes(profile.cells))
        if finder.are_sites(profile, patients.codes):
            patients, cluster = None, patients
        elif not (declared.flags.group or finder.repeats(patients.codes)):
            roles.identifiers[name], patients = Identifies.PATIENTS, None
    if patients is None:
        patients = _find_patients(roles, finder, [*declared.kept, name or "", *declared.validating])
    identified, clusters = np.arange(len(positions)), None
    if patients:
        roles.identifiers[patients.column] = Identifies.PATIENTS
        identified = pd.factorize(each_blank_apart(patients.codes)[positions])[0]
    if cluster:
        clusters = pd.factorize(each_blank_apart(cluster.codes)[positions])[0]
        identified = _within_clusters(roles, cluster.column, clusters, identified)
    if patients and identified.max() + 1 < len(positions):
        _tell_of_patients(roles, patients, identified.max() + 1, len(positions))
    _ask_about_other_rows(roles, strata >= 0)
    for column, identifies in roles.identifiers.items():
        roles.leave_out(column, identifies.value)
    originals = _find_copies(roles, positions, patients)
    return Grouping(
        patients.column if patients else None, cluster.column if cluster else None, identified, originals, clusters
    )


def _within_clusters(roles: Roles, column: str, clusters: np.ndarray, identified: np.ndarray) -> np.ndarray:
    """Each hospital may number its patients from 1, and joining them by number would leave one group."""
    nested = pd.factorize(identified * (clusters.max() + 1) + clusters)[0]
    roles.leave_out(column, "the folds keep each of its groups whole")
    roles.notes.append(
        f"{column!r} gives {counted(clusters.max() + 1, 'group')} of many patients. Each stays in one fold, so the "
        "estimate is for a group that the model has not seen."
    )
    if nested.max() > identified.max():
        roles.warnings.append(
            f"Some identifiers occur in several groups of {column!r}, and count as different patients. If they are "
            "the same people, give the identifier as --group instead."
        )
    return nested


def _find_identifiers(roles: Roles) -> None:
    for index, profile in enumerate(roles.profiles):
        if identifies := identifiers.identify(profile, is_first=index == 0):
            roles.identifiers[profile.name] = identifies
        elif profile.name not in roles.declared.kinds and identifiers.is_numbered_category(profile):
            roles.profiles[index] = profile.as_category()


def _find_patients(roles: Roles, finder: PatientFinder, others: list[str]) -> Patients | None:
    found = finder.find(set(others))
    proved = [one for one in found if one.evidence is Evidence.PROOF]
    for one in proved:
        roles.identifiers.setdefault(one.column, Identifies.RECORDS)
    if proved or not found:
        return next(iter(proved), None)
    doubtful = found[0]
    if roles.is_open(doubtful.column):
        roles.doubt(doubtful.doubt, "it may identify patients")
        return doubtful
    # Excluding a code settles that it is no predictor, and rows that may be one patient's are safest together.
    return None if doubtful.is_carried_down else doubtful


def _tell_of_patients(roles: Roles, patients: Patients, count: int, rows: int) -> None:
    carried = " It is written only on a patient's first row, so it was carried down." * patients.is_carried_down
    roles.notes.append(
        f"{patients.column!r} gives {counted(count, 'patient')} for {rows:,} rows.{carried} "
        "Each patient's rows stay in one fold."
    )
    # A telephone number repeats with its patient's visits.
    for profile in roles.remaining:
        if identifiers.has_long_numbers(profile) and 1.05 * count >= profile.distinct >= max(20, 0.95 * count):
            roles.identifiers.setdefault(profile.name, Identifies.SOMETHING)


def _ask_about_other_rows(roles: Roles, is_labelled: np.ndarray) -> None:
    """They are not carried over, since a patient's risk must not depend on which other rows a file has."""
    for identifier in roles.profiles:
        is_named = roles.identifiers.get(identifier.name, Identifies.ROWS) is not Identifies.ROWS
        if not (is_named or (identifier is roles.profiles[0] and _may_number_records(identifier))):
            continue
        elsewhere = on_other_rows(roles.profiles, identifier, is_labelled)
        if elsewhere and not is_named:
            roles.identifiers[identifier.name] = Identifies.PATIENTS
        if names := list(filter(roles.is_open, elsewhere)):
            text = (
                f"The values of {listed(names)} are on other rows of the same record ({identifier.name!r}), not on "
                "those with the outcome. To use them, export one row for each patient, or fill them in on every row."
            )
            doubt = Doubt(text, (Answer("To go on without them", "--exclude", ",".join(names)),), tuple(names))
            roles.doubt(doubt, "its values are on other rows of the record than the outcome")


def _may_number_records(profile: Profile) -> bool:
    return identifiers.could_identify(profile) and identifiers.comes_in_runs(profile.values)


def _find_copies(roles: Roles, positions: np.ndarray, patients: Patients | None) -> np.ndarray:
    """By all of the table's columns, used or not, so that the folds do not depend on which a study leaves out."""

    def labelled(values: np.ndarray) -> np.ndarray:
        return values if len(values) == len(positions) else values[positions]

    features = [labelled(profile.values) for profile in roles.profiles if profile.name not in roles.identifiers]
    keys = [
        labelled(patients.codes.astype(float) if patients and patients.column == profile.name else profile.values)
        for profile in roles.profiles
        if roles.identifiers.get(profile.name, Identifies.ROWS) is not Identifies.ROWS
    ]
    itself = np.arange(len(positions))
    originals = find_copies(features, len(positions))
    alike = np.count_nonzero(originals != itself)
    if alike and keys:
        originals = np.where(_are_the_same(keys, originals), originals, itself)
    if count := np.count_nonzero(originals != itself):
        roles.notes.append(f"Found {counted(int(count), 'copied row')}. Copies stay in one fold with their original.")
    if alike > count:
        roles.warnings.append(
            f"{counted(int(alike - count), 'row')} have all the values of another row, but another identifier, so they "
            "count as other patients. If they are duplicates, remove them."
        )
    return originals


def _are_the_same(keys: list[np.ndarray], originals: np.ndarray) -> np.ndarray:
    return np.all([(key == key[originals]) | (np.isnan(key) & np.isnan(key[originals])) for key in keys], axis=0)

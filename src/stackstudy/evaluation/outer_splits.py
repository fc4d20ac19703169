"""Outer validation: the splits for each of which the whole search and champion are repeated.

`--outer-folds`, `--site` and `--order-by` differ only in how they make the list.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from stackstudy.data.cohort import Cohort
from stackstudy.data.folds import make_folds
from stackstudy.data.kinds import Profile
from stackstudy.data.profiling import profile_columns
from stackstudy.data.reading import Table
from stackstudy.errors import InputError
from stackstudy.evaluation.bands import MISSING, Band, quantile_edges
from stackstudy.evaluation.estimate import Kind
from stackstudy.serving.schema import counted
from stackstudy.settings import Settings, Validation

MAX_SITE_SEARCHES = 20
MIN_SITE_SEARCHES, SECONDS_PER_SEARCH = 4, 6  # under --time, which the searches share
LATER_PERIODS = 3
FIRST_PERIODS = 2  # that only train, so that the first model is not much worse than the last


@dataclass(frozen=True, eq=False)
class OuterSplit:
    train: np.ndarray  # an index into the cohort's training rows
    scored: np.ndarray
    folds: np.ndarray  # (repeats, train): the plan of the search within

    def inner(self, cohort: Cohort) -> Cohort:
        return replace(cohort, train=cohort.train.take(self.train), folds=self.folds, holdout=None)


@dataclass(frozen=True, eq=False)
class OuterPlan:
    kind: Kind
    splits: Sequence[OuterSplit]
    column: str | None = None
    parts: Sequence[Band] = ()  # the sites or periods, each within the scored rows of one split
    notes: Sequence[str] = ()


def plan_outer(table: Table, cohort: Cohort, settings: Settings) -> OuterPlan | None:
    columns, plan, positions = settings.columns, settings.validation, cohort.train.positions
    if cohort.findings.site and columns.order_by:
        raise InputError("--site and --order-by each decide the estimate. Run a study for each, with its own --name.")
    if name := cohort.findings.site:
        (sites,) = profile_columns(table, [name], {name: "category"})
        most = MAX_SITE_SEARCHES
        if seconds := settings.search.seconds:
            most = int(np.clip(seconds // SECONDS_PER_SEARCH, MIN_SITE_SEARCHES, most))
        return _by_site(cohort, plan, name, _sites(sites, positions), plan.outer_folds or most)
    if columns.order_by:
        (calendar,) = profile_columns(table, [table.column(columns.order_by, "--order-by")])
        return _by_period(cohort, plan, calendar)
    if plan.outer_folds:
        outer = replace(cohort, folds=_folds(cohort, np.arange(len(positions)), plan.outer_folds, 1, plan.seed))
        return OuterPlan("nested", [_split(cohort, plan, train, scored) for _, train, scored in outer.splits()])
    return None


def _split(cohort: Cohort, plan: Validation, train: np.ndarray, scored: np.ndarray) -> OuterSplit:
    patients = cohort.train.patients
    train = train[~np.isin(patients[train], patients[scored])]  # some were seen at two sites
    cohort.outcome.require_enough(cohort.train.targets[train], plan.folds, " outside the rows to be scored")
    return OuterSplit(train, scored, _folds(cohort, train, plan.folds, plan.repeats, plan.seed))


def _folds(cohort: Cohort, rows: np.ndarray, folds: int, repeats: int, seed: int) -> np.ndarray:
    required = cohort.outcome.required_strata(cohort.train.targets[rows])
    return make_folds(cohort.strata[rows], cohort.train.units.take(rows), folds, repeats, seed, required)


def _sites(profile: Profile, positions: np.ndarray) -> list[Band]:
    assert profile.categories is not None
    codes = profile.categories.codes[positions]
    order = np.argsort(codes, kind="stable")
    found, starts = np.unique(codes[order], return_index=True)
    names = [MISSING if code < 0 else profile.categories.label(code) for code in found]
    return sorted(map(Band, names, np.split(order, starts[1:])), key=lambda site: (len(site.label), site.label))


def _by_site(cohort: Cohort, plan: Validation, column: str, found: list[Band], most: int) -> OuterPlan:
    sites, notes = [site for site in found if site.label != MISSING], []
    if len(sites) < 2:
        raise InputError(f"--site: {column!r} has {counted(len(sites), 'site')}, and needs two or more. Leave it out.")
    if 2 * len(sites) > len(cohort.train):
        raise InputError(
            f"--site: {column!r} has a value for nearly every row. If it names patients, pass it to --group."
        )
    if blank := len(cohort.train) - sum(len(site.rows) for site in sites):
        notes.append(f"{column!r} is blank in {counted(blank, 'row')}, which only the registered models use.")
    if len(sites) > most:
        notes.append(
            f"The {len(sites):,} sites are left out in {most} sets; each is scored by models that never saw it."
        )
    known, splits, parts = _rows_of(sites), [], []
    for left_out in _even_sets(sites, most):
        scored = _rows_of(left_out)
        try:
            splits.append(_split(cohort, plan, np.setdiff1d(known, scored), scored))
            parts += left_out
        except InputError as error:
            refusal = error
            notes.append(f"{counted(len(scored), 'row')} cannot be scored, as the other sites are too few to train on.")
    if not splits:
        raise InputError(f"--site: no site of {column!r} can be left out. {refusal}")
    return OuterPlan("sites", splits, column, [site for site in sites if site in parts], notes)


def _rows_of(parts: Iterable[Band]) -> np.ndarray:
    return np.sort(np.concatenate([part.rows for part in parts]))


def _even_sets(sites: Sequence[Band], most: int) -> list[list[Band]]:
    """From the largest site down, each joins the set with the fewest rows."""
    sets: list[list[Band]] = [[] for _ in range(min(most, len(sites)))]
    sizes = np.zeros(len(sets))
    for site in sorted(sites, key=lambda site: -len(site.rows)):
        sets[emptiest := int(sizes.argmin())].append(site)
        sizes[emptiest] += len(site.rows)
    return sets


def _by_period(cohort: Cohort, plan: Validation, calendar: Profile) -> OuterPlan:
    """A patient belongs to the period of their first row. A model trains on no row from the period that it scores."""
    column, rows, notes = calendar.name, cohort.train, []
    if calendar.column.kind == "category":
        raise InputError(f"--order-by: {column!r} holds text. Give a column of dates, years or other numbers.")
    when, patient = calendar.values[rows.positions], np.unique(rows.patients, return_inverse=True)[1]
    earliest = np.full(patient.max() + 1, np.nan)
    np.fmin.at(earliest, patient, when)
    entry, is_dated = earliest[patient], ~np.isnan(when)
    if blank := np.count_nonzero(~is_dated):
        notes.append(f"{column!r} is blank in {counted(int(blank), 'row')}, which only the registered models use.")

    count = FIRST_PERIODS + (plan.outer_folds or LATER_PERIODS)
    starts = _period_starts(entry[is_dated], patient[is_dated], count, calendar.column.kind == "date")
    first = min(starts, key=lambda start: abs(np.mean(entry[is_dated] < start) - FIRST_PERIODS / count), default=0)
    splits, parts, refusal = [], [], "Nearly all rows have the same value."
    for start, end in pairwise([*(start for start in starts if start >= first), np.inf]):
        scored = np.flatnonzero(is_dated & (entry >= start) & (entry < end))
        try:
            splits.append(_split(cohort, plan, np.flatnonzero(when < start), scored))
            parts.append(Band(f"from {starts[start]}", scored))
        except InputError as error:
            refusal = str(error)
    if not splits:
        raise InputError(f"--order-by: {column!r} leaves no earlier period to train on. {refusal}")
    return OuterPlan("temporal", splits, column, parts, notes)


def _period_starts(entry: np.ndarray, patients: np.ndarray, count: int, are_days: bool) -> dict[float, str]:
    """With their names. They are round, since a quantile is some patient's own date."""
    if not len(entry):
        return {}
    if not are_days:
        return {edge: f"{edge:.12g}" for edge in quantile_edges(entry, patients, count)}
    days = np.floor(entry).astype(np.int64).astype("datetime64[D]")
    for unit in "MWD":
        whole = np.sort(days.astype(f"datetime64[{unit}]"))
        starts = np.setdiff1d(whole[np.arange(1, count) * len(whole) // count], whole[:1])
        if len(np.unique(whole)) >= 2 * count:
            break
    return {float(start.astype("datetime64[D]").astype(np.int64)): str(start) for start in starts}

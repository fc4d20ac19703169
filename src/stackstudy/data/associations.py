"""How closely single columns go with the outcome. What follows from that is for `leaks` to say."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import lgamma, log
from typing import NamedTuple

import numpy as np
import pandas as pd

from stackstudy.data.blocks import column_blocks
from stackstudy.data.kinds import Profile

MIN_JUDGED_PATIENTS = 20
MIN_EVENTS_BY_VALUES = 5  # in the second-largest class
MIN_EVENTS_BY_CUTS = 15
JUDGED_ROWS_A_CLASS = 10_000
MAX_CODES = 30
SCREEN_ERRORS = 2.5  # low, since the screen only saves time
LINK_ERRORS = 3.5
STRAYS = 0.02  # "next to no other patient": this share of those who have the value, as slips of the pen
MAX_CHANCE = 1e-3  # of a value being confined to a class, anywhere in a table of noise


@dataclass(frozen=True)
class Agreement:
    """Balanced accuracy, rescaled so that chance gives 0 and a copy of the outcome gives 1."""

    by_values: float = 0.0  # from other rows with the same value, or from whether the cell is filled
    by_cuts: float = 0.0
    values: int = 0  # how many the column has


@dataclass(frozen=True)
class Confined:
    """The shares of one class that have something which next to no other row has."""

    filled: float = 0.0
    value: float = 0.0
    levels: tuple[int, ...] = ()  # of a category, the codes that are that class's alone


class Closeness(NamedTuple):
    by_ranks: float = 0.0  # the rank correlation, over the most that the ties allow
    is_in_step: bool = False  # whether the column next to never turns back as the amount rises


def ranks(values: np.ndarray) -> np.ndarray:
    """Ties share their mean rank."""
    _, index, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (np.cumsum(counts) - (counts - 1) / 2)[index]


def somers_d(values: np.ndarray, flags: np.ndarray) -> float:
    """From -1 to 1, how much higher the values are in flagged rows: 2 AUC - 1. It is 0 where chance may explain it."""
    known = ~np.isnan(values)
    flags = flags[known]
    flagged, others = np.count_nonzero(flags), np.count_nonzero(~flags)
    if min(flagged, others) < MIN_EVENTS_BY_VALUES:
        return 0.0
    ranked = ranks(values[known])
    lead = ranked[flags].mean() - ranked[~flags].mean()
    is_sure = abs(lead) > LINK_ERRORS * ranked.std() * np.sqrt(1 / flagged + 1 / others)
    return float(2 * lead / len(ranked)) if is_sure else 0.0


class Sample:
    """The training rows on which columns are judged, in an order that says nothing of the outcome."""

    def __init__(self, rows: np.ndarray, strata: np.ndarray, patients: np.ndarray) -> None:
        # One row per patient and stratum, or a patient's other visits would vouch for any column.
        chosen = np.flatnonzero(~pd.Series(patients * (strata.max() + 1) + strata).duplicated().to_numpy())
        self.has_repeats = False
        if len(chosen) < MIN_JUDGED_PATIENTS or np.sort(np.bincount(strata[chosen]))[-2:][0] < MIN_EVENTS_BY_VALUES:
            # Too few patients, so every row must do. Visits vouch for each other only if they share an outcome.
            self.has_repeats = len(chosen) < min(len(rows), 1.5 * len(pd.unique(patients)))
            chosen = np.arange(len(rows))
        by_stratum = [chosen[strata[chosen] == stratum] for stratum in np.unique(strata)]
        by_stratum = [members[:: -(-len(members) // JUDGED_ROWS_A_CLASS)] for members in by_stratum]
        self.index = np.random.default_rng(0).permutation(np.concatenate(by_stratum))  # into the rows as given
        self.rows = rows[self.index]


def screen(profiles: Sequence[Profile], rows: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """(columns,): whether rows with like values share a label more often than chance has it, in whatever pattern."""
    shares = np.bincount(labels) / len(labels)
    passed = [np.zeros(0, dtype=bool)]
    for block in column_blocks([profile.values for profile in profiles], rows):
        in_order = labels.astype(np.int8)[np.argsort(block, axis=1)]
        twice = np.where(in_order[:, 1:] == in_order[:, :-1], in_order[:, 1:], -1)
        # The runs test of Wald and Wolfowitz, for each label against the rest.
        errors = [
            ((twice == label).sum(axis=1) - share * (share * len(rows) - 1)) / (share * (1 - share) * len(rows) ** 0.5)
            for label, share in enumerate(shares)
            if 0 < share < 1
        ]
        passed.append(np.max([np.zeros(len(block)), *errors], axis=0) > SCREEN_ERRORS)
    return np.concatenate(passed)


class ClassAssociation:
    """Of columns with classes, or with the status at the end of follow-up."""

    def __init__(self, sample: Sample, classes: np.ndarray, columns: int) -> None:
        self._rows, self._has_repeats = sample.rows, sample.has_repeats
        _, self.labels, self.sizes = np.unique(classes[sample.index], return_inverse=True, return_counts=True)
        is_enough = len(self._rows) >= MIN_JUDGED_PATIENTS and len(self.sizes) > 1
        self._events = np.sort(self.sizes)[-2] if is_enough else 0
        self._log_chance = log(MAX_CHANCE / max(1, columns))

    def _counts(self, profile: Profile) -> tuple[np.ndarray, np.ndarray] | None:
        """The column's values, with NaN last, and (values, classes). None where the rows can show nothing."""
        values, index = np.unique(profile.values[self._rows], return_inverse=True)
        classes = len(self.sizes)
        if self._events < MIN_EVENTS_BY_VALUES or (self._has_repeats and len(values) > classes):
            return None
        return values, np.bincount(index * classes + self.labels, minlength=len(values) * classes).reshape(-1, classes)

    def agreement(self, profile: Profile) -> Agreement:
        if (counted := self._counts(profile)) is None:
            return Agreement()
        values, counts = counted
        present, gaps = (counts[:-1], counts[-1]) if np.isnan(values[-1]) else (counts, 0 * counts[0])
        by_filling = self._by_values(np.stack([present.sum(axis=0), gaps]))
        has_order = profile.column.kind != "category" and self._events >= MIN_EVENTS_BY_CUTS
        by_cuts = self._by_cuts(present, gaps) if has_order else 0.0
        return Agreement(max(self._by_values(counts), self._as_flag(counts), by_filling), by_cuts, len(values))

    def confined(self, profile: Profile, label: int) -> Confined:
        if self._has_repeats or (counted := self._counts(profile)) is None:
            return Confined()
        values, counts = counted
        own, others = counts[:, label], counts.sum(axis=1) - counts[:, label]

        def share(chosen: np.ndarray) -> float:
            return self._confined_share(int(own[chosen].sum()), int(others[chosen].sum()), label)

        is_pure = (own >= MIN_EVENTS_BY_VALUES) & (others <= np.round(STRAYS * own))
        commonest = np.arange(len(values)) == np.where(is_pure, own, 0).argmax()
        # Only a category's values are pooled: the upper end of an honest biomarker can be all events too.
        is_category = profile.column.kind == "category"
        pure = is_pure & (is_category | commonest)
        # Such as days to death, with 0 for the living.
        is_unusual = np.arange(len(values)) != others.argmax()
        by_value = max(share(pure), share(commonest), share(is_unusual))
        levels = values[pure & ~np.isnan(values)] if is_category and by_value else []
        return Confined(share(~np.isnan(values)), by_value, tuple(map(int, levels)))

    def _confined_share(self, own: int, others: int, label: int) -> float:
        size, total = int(self.sizes[label]), len(self._rows)
        if others > min(round(STRAYS * own), max(1, STRAYS * (total - size))):
            return 0.0

        def log_ways(count: int, among: int) -> float:
            return lgamma(among + 1) - lgamma(count + 1) - lgamma(among - count + 1)

        log_chance = log_ways(own, size) + log_ways(others, total - size) - log_ways(own + others, total)
        return own / size if log_chance < self._log_chance else 0.0

    def _rescaled(self, summed_recall: float) -> float:
        return float(summed_recall - 1) / (len(self.sizes) - 1)

    def _by_values(self, counts: np.ndarray) -> float:
        """(values, classes). Each row is given the class that the other rows with its value point to."""
        shares = counts / self.sizes
        ranked = np.sort(shares, axis=1)
        is_right = (shares == ranked[:, -1:]) & ((counts - 1) / self.sizes > ranked[:, -2:-1])
        return self._rescaled(shares[is_right].sum())

    def _as_flag(self, counts: np.ndarray) -> float:
        """Among several classes, a yes/no column can restate just one of them."""
        if len(counts) != 2 or len(self.sizes) == 2:
            return 0.0
        # Rows on which flag and class disagree, against the smaller of the class and the rest.
        wrong = (counts.sum(axis=1, keepdims=True) - counts + counts[::-1]).min(axis=0)
        agreement = 1 - wrong / np.minimum(self.sizes, self.sizes.sum() - self.sizes)
        return float(agreement[self.sizes >= MIN_EVENTS_BY_CUTS].max(initial=0))

    def _by_cuts(self, counts: np.ndarray, gaps: np.ndarray) -> float:
        """The best that cut-offs do: one band per class, or with two classes a normal range."""
        shares = np.vstack([0 * gaps, np.cumsum(counts, axis=0)]) / self.sizes
        medians = (shares < shares[-1] / 2).sum(axis=0)
        best = 0.0
        for bands in [(0, 1, 0), (1, 0, 1)] if len(self.sizes) == 2 else [np.argsort(medians)]:
            recall = shares[:, bands[0]]  # the best sum of recalls over the values up to each one
            for label in bands[1:]:
                recall = shares[:, label] + np.maximum.accumulate(recall - shares[:, label])
            best = max(best, recall[-1])
        return self._rescaled(best + (gaps / self.sizes).max())


class AmountAssociation:
    """Of columns with a numeric outcome, or with the follow-up time."""

    def __init__(self, sample: Sample, amounts: np.ndarray) -> None:
        self._rows, self._has_repeats, self.amounts = sample.rows, sample.has_repeats, amounts[sample.index]
        self.labels = (4 * (ranks(self.amounts) - 1) / len(self.amounts)).astype(int)  # quartiles

    def closeness(self, profile: Profile) -> Closeness:
        """A copy on any scale, rounded or in bands, is in step with the amount."""
        values = profile.values[self._rows]
        known = ~np.isnan(values)
        values, amounts = values[known], self.amounts[known]
        if self._has_repeats or len(values) < max(MIN_JUDGED_PATIENTS, len(known) / 10):
            return Closeness()
        _, index, counts = np.unique(values, return_inverse=True, return_counts=True)
        commonest = max(counts.max(), np.unique(amounts, return_counts=True)[1].max())
        if len(values) - commonest < MIN_EVENTS_BY_CUTS:
            return Closeness()
        ranked = ranks(amounts) - (len(values) + 1) / 2
        if profile.column.kind == "category":
            if len(counts) > min(MAX_CODES, len(values) / 10):
                return Closeness()
            values = (np.bincount(index, ranked) / counts)[index]
        own = ranks(values) - (len(values) + 1) / 2
        lead = own @ ranked
        if abs(lead) <= LINK_ERRORS * own.std() * ranked.std() * np.sqrt(len(values)):
            return Closeness()
        rising = own * np.sign(lead)
        turns = np.count_nonzero(np.diff(rising[np.lexsort((rising, amounts))]) < 0)
        return Closeness(float(abs(lead) / (np.sort(rising) @ np.sort(ranked))), bool(turns <= len(values) / 100))


def ends_earlier(first: np.ndarray, second: np.ndarray) -> np.ndarray | None:
    """(rows,): where `first` is the less, if the two are often equal and it is next to never the greater.

    Two times of one follow-up are so, such as to a relapse and to death. So are a part and its total.
    """
    equal = (first == second) & (first != 0)
    known = np.count_nonzero(~np.isnan(first + second))
    if (
        np.count_nonzero(equal) < max(MIN_EVENTS_BY_CUTS, known / 5)
        or np.count_nonzero(first > second) > STRAYS * known
    ):
        return None
    # Short scales and values at a ceiling are equal by chance.
    return first < second if len(np.unique(first[equal])) >= MIN_EVENTS_BY_CUTS else None

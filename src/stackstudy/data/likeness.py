"""Whether the rows that share a code are one person: whether they agree on other columns far beyond chance."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

MAX_PAIRS = 2000
MIN_PAIRS = 10
MIN_ERRORS = 3.0
# A column is steady if a row is this seldom nearer to a stranger's value than to its partner's, against the reverse.
MAX_UPSETS = 0.15
MAX_TREND = 0.3
ALIKE = 0.25  # a lead, which an intraclass correlation of 0.6 gives
MIN_ALIKE_COLUMNS = 3


@dataclass(frozen=True, eq=False)
class Likeness:
    """(columns,) each."""

    lead: np.ndarray  # the share of rows that are nearer to their partner than to a stranger, less the reverse
    is_alike: np.ndarray  # far beyond chance, as repeated measurements of one person are
    is_steady: np.ndarray  # nearly always, as an age or a height is
    is_varied: np.ndarray  # whether enough pairs differ for the column to show anything

    @property
    def score(self) -> float:
        """A steady age adds about 1, and a steady sex a half."""
        return float(self.lead[self.is_steady].sum())

    @property
    def is_alike_throughout(self) -> bool:
        return bool(self.is_alike.sum() >= max(MIN_ALIKE_COLUMNS, len(self.lead) / 2))


def distances(first: np.ndarray, second: np.ndarray, is_category: np.ndarray) -> np.ndarray:
    """(columns, pairs), with NaN where either has a gap."""
    apart = np.abs(first - second)
    return np.where(is_category[:, None], np.sign(apart), apart)


def compare(partners: np.ndarray, strangers: np.ndarray) -> Likeness:
    """From each row's distances to its partner and to a stranger. A sign test, so no column's scale matters."""
    nearer, farther = (partners < strangers).sum(axis=1), (partners > strangers).sum(axis=1)
    known = np.maximum((~np.isnan(partners + strangers)).sum(axis=1), MIN_PAIRS)
    is_sure = nearer - farther > MIN_ERRORS * np.sqrt(nearer + farther)
    lead = (nearer - farther) / known
    return Likeness(lead, is_sure & (lead >= ALIKE), is_sure & (farther <= MAX_UPSETS * nearer), farther >= MIN_PAIRS)


def likeness_within(codes: np.ndarray, columns: Sequence[np.ndarray], is_category: np.ndarray) -> Likeness:
    """`codes` is (rows,), from 0 up and -1 for a gap, in an order in which neighbours mean something.

    A stranger is a row with the next code. And a column that neighbouring codes share does not count: an age fixes the
    year of birth, and a sorted table has long runs, but neither identifies anyone.
    """
    random = np.random.default_rng(0)
    rows = np.flatnonzero((codes >= 0) & (codes < 10 * MAX_PAIRS))
    rows = random.permutation(rows)
    rows = rows[np.argsort(codes[rows], kind="stable")]
    ordered = codes[rows]
    places = random.permutation(np.flatnonzero(ordered[1:] == ordered[:-1]))[:MAX_PAIRS]
    if len(places) < MIN_PAIRS or not columns:
        return compare(*np.zeros((2, len(columns), 0)))
    starts, ends = (np.searchsorted(ordered, ordered[places], side) for side in ("left", "right"))
    neighbours = (ends + (places - starts) % np.maximum(1, np.bincount(ordered)[ordered[ends % len(rows)]])) % len(rows)
    own, *others = (
        np.array([values[chosen] for values in columns])
        for chosen in (rows[places], rows[places + 1], rows[neighbours], random.choice(rows, len(places)))
    )
    partners, next_door, anyone = (distances(own, other, is_category) for other in others)
    found = compare(partners, next_door)
    counts = compare(next_door, anyone).lead < MAX_TREND
    return replace(found, is_alike=found.is_alike & counts, is_steady=found.is_steady & counts)

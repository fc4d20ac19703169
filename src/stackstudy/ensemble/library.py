"""The out-of-fold risks that ensembles choose from."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import zip_longest

import numpy as np

from stackstudy.data.cohort import Cohort
from stackstudy.ensemble.whole_fits import gains_from_whole_fit
from stackstudy.families import BUILT_IN, find_family
from stackstudy.trials.records import Ledger, Trial, by_family, ranked, worth_keeping

# Correcting for selection needs the trials that lost too. Past these limits the worst are left out: they would
# hardly ever be chosen, and on a cohort large enough to reach the first limit there is little optimism to correct.
MAX_CELLS = 4_000_000
MAX_TRIALS = 1500


@dataclass(frozen=True, eq=False)
class Library:
    trials: Sequence[Trial]
    risks: np.ndarray  # (trials, rows, width), averaged over the repeats as the served members are
    losses: np.ndarray  # (trials, rows): the outcome's, averaged over the repeats as the tuning scores are
    slow: Collection[tuple[str, int]] = ()  # the keys of those that would be served as a slow family's fold models

    @property
    def is_noisy(self) -> np.ndarray:
        """(trials,), as their families say."""
        return np.array([one.family in BUILT_IN and find_family(one.family).is_noisy for one in self.trials])

    @property
    def families(self) -> dict[str, np.ndarray]:
        names = np.array([trial.family for trial in self.trials])
        return {str(name): np.flatnonzero(names == name) for name in np.unique(names)}


def load_library(cohort: Cohort, trials: Sequence[Trial], ledger: Ledger, metric: str) -> Library:
    families = by_family(trials).values()
    chosen = {trial.key: trial for family in families for trial in worth_keeping(family, metric)}
    room = min(MAX_CELLS // (len(cohort.train) * cohort.outcome.width), MAX_TRIALS)
    for equally_placed in zip_longest(
        *(ranked(family, by) for family in families for by in (cohort.outcome.loss, metric))
    ):
        if len(chosen) < room:
            chosen |= {trial.key: trial for trial in equally_placed if trial}
    return read_library(cohort, [chosen[key] for key in sorted(chosen)], ledger, slice(None))


def read_library(cohort: Cohort, trials: Sequence[Trial], ledger: Ledger, rows: slice) -> Library:
    targets = cohort.train.targets[rows]
    shape = (len(trials), len(targets), cohort.outcome.width)
    risks = np.empty(shape, dtype=float if np.prod(shape) <= MAX_CELLS / 4 else np.float32)
    losses = np.empty(shape[:2], dtype=np.float32)
    for index, trial in enumerate(trials):
        repeats = ledger.risks(trial)[:, rows]
        risks[index] = cohort.over_repeats(repeats)
        losses[index] = cohort.outcome.row_losses(targets, repeats).mean(axis=0)
    slow = (one for one in trials if one.family in BUILT_IN and find_family(one.family).is_slow)
    return Library(trials, risks, losses, {one.key for one in slow if not gains_from_whole_fit(cohort, one)})

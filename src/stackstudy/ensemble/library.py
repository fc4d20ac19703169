"""The out-of-fold risks that ensembles choose from."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest

import numpy as np

from stackstudy.data.cohort import Cohort
from stackstudy.evaluation.metrics import row_losses
from stackstudy.trials.records import Ledger, Trial, by_family, ranked, worth_keeping

# Correcting for selection needs the trials that lost too. Past these limits the worst are left out: they would
# hardly ever be chosen, and on a cohort large enough to reach the first limit there is little optimism to correct.
MAX_RISKS = 4_000_000
MAX_TRIALS = 1500


@dataclass(frozen=True, eq=False)
class Library:
    trials: Sequence[Trial]
    risks: np.ndarray  # (trials, rows, classes), averaged over the repeats as the served members are
    losses: np.ndarray  # (trials, rows): log loss, averaged over the repeats as the tuning scores are

    @property
    def families(self) -> dict[str, np.ndarray]:
        names = np.array([trial.family for trial in self.trials])
        return {str(name): np.flatnonzero(names == name) for name in np.unique(names)}


def load_library(cohort: Cohort, trials: Sequence[Trial], ledger: Ledger, metric: str) -> Library:
    families = by_family(trials).values()
    chosen = {trial.key: trial for family in families for trial in worth_keeping(family, metric)}
    room = min(MAX_RISKS // (len(cohort.train) * len(cohort.outcome.classes)), MAX_TRIALS)
    for equally_placed in zip_longest(*(ranked(family, by) for family in families for by in ("log_loss", metric))):
        if len(chosen) < room:
            chosen |= {trial.key: trial for trial in equally_placed if trial}
    return read_risks(cohort, [chosen[key] for key in sorted(chosen)], ledger, slice(None))


def read_risks(cohort: Cohort, trials: Sequence[Trial], ledger: Ledger, rows: slice) -> Library:
    labels = cohort.train.targets[rows]
    shape = (len(trials), len(labels), len(cohort.outcome.classes))
    risks = np.empty(shape, dtype=float if np.prod(shape) <= MAX_RISKS / 4 else np.float32)
    losses = np.empty(shape[:2], dtype=np.float32)
    for index, trial in enumerate(trials):
        repeats = ledger.risks(trial)[:, rows]
        risks[index], losses[index] = repeats.mean(axis=0), row_losses(labels, repeats).mean(axis=0)
    return Library(trials, risks, losses)

"""The champion: a blend of each family's starting points and best trials, and what it scores on rows it never saw."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from stackstudy.data.cohort import Cohort
from stackstudy.ensemble.blend import Blend, earned_share, heaviest
from stackstudy.ensemble.intervals import Intervals
from stackstudy.ensemble.library import Library, read_library
from stackstudy.evaluation.estimate import MIN_DRAWS, paired_scores, resample
from stackstudy.outcomes.metrics import Scores
from stackstudy.outcomes.outcome import BASELINE, Outcome, Pooled
from stackstudy.preprocessing.cache import FoldCache
from stackstudy.trials.records import BEST_PER_FAMILY, Ledger, Trial

MIN_WORTH = 2e-4  # of the loss. A member that adds less would only slow every prediction
MIN_SLOW_WORTH = 0.01  # for a member that takes as long to predict as all the others together
MAX_WEIGHT_RIDGE = 15.0  # on the summed loss, so that it fades as the cohort grows
# Rows times the outcome's cells per row. A few dozen weights are settled long before the rows run out.
FITTED_CELLS = 100_000
REFITTED_CELLS = 10_000
REVIEWED_CELLS = 4_000
MAX_DRAWS = 200
DRAWN_CELLS = 300_000


class QuickBlend(NamedTuple):
    members: Sequence[Trial]
    shares: Sequence[float]
    loss: float  # the mean, on the rows that it was fitted on


def weight_ridge(candidates: int) -> float:
    """Among many candidates each weight is expected to be small. A lone one needs a weight near 1."""
    return min(2 + 0.7 * candidates, MAX_WEIGHT_RIDGE)


class MemberSelector:
    """Makes every choice that goes into a champion, from the rows that it is shown and no others."""

    def __init__(self, library: Library, outcome: Outcome, targets: np.ndarray, patients: np.ndarray) -> None:
        self._library, self._outcome, self._targets, self._strata = library, outcome, targets, outcome.strata(targets)
        # Five visits of one patient are not five times the evidence, so the penalty is weighed against patients.
        self._row_weight = len(np.unique(patients)) / len(patients)
        self._families = list(library.families.values())
        self._is_steady = ~library.is_noisy
        self._min_worth = np.where([one.key in library.slow for one in library.trials], MIN_SLOW_WORTH, MIN_WORTH)
        is_baseline = outcome.baseline.is_fitted_by
        self._sources = np.array(
            [BASELINE if is_baseline(one.family, one.params) else one.family for one in library.trials]
        )
        self._starts = np.flatnonzero([trial.is_start for trial in library.trials])

    def choose(self, counts: np.ndarray, cells: int, losses: np.ndarray | None = None) -> Blend:
        """`counts` says how often each row is shown, and `cells` how much of that the weights are fitted on."""
        if losses is None:
            losses = self._library.losses @ counts.astype(np.float32)
        best = [family[np.argsort(losses[family], kind="stable")[:BEST_PER_FAMILY]] for family in self._families]
        candidates = np.unique(np.concatenate([self._starts, *best]))
        if self._is_steady[losses.argmin()]:
            candidates = candidates[self._is_steady[candidates]]
        rows, stands_for = self._sample(np.flatnonzero(counts), max(cells // self._outcome.cells_per_row, 1))
        evidence = counts[rows] * self._row_weight
        found = self._fit(candidates, rows, evidence * stands_for)
        starts = np.intersect1d(candidates, self._starts)
        if not len(starts) or np.isin(found.members, starts).all():
            return found
        # The starting points were chosen without these rows. What a search adds to them must be more than luck.
        plain = self._fit(starts, rows, evidence * stands_for)
        before, after = (
            self._outcome.row_losses(self._targets[rows], one.predict(self._outcome, self._library, rows))
            for one in (plain, found)
        )
        share = earned_share(before - after, evidence, stands_for, len(self._library.trials) - len(self._starts))
        return plain.toward(found, share) if share else plain

    def _fit(self, candidates: np.ndarray, rows: np.ndarray, counts: np.ndarray) -> Blend:
        risks, shown = self._library.risks[np.ix_(candidates, rows)], (self._targets[rows], counts)
        penalty, sources = weight_ridge(len(candidates)), self._sources[candidates]

        def fit(members: np.ndarray | slice, start: np.ndarray | None) -> Pooled:
            return self._outcome.fit_blend(risks[members], *shown, penalty, start, sources[members])

        weights = fit(slice(None), None).weights
        kept = heaviest(weights)
        weights, intercepts, worth = fit(kept, weights[kept])
        while len(kept) > 1 and (earned := worth / self._min_worth[candidates[kept]]).min() < 1:
            stays = np.arange(len(kept)) != earned.argmin()
            kept = kept[stays]
            weights, intercepts, worth = fit(kept, weights[stays])
        order = np.argsort(-weights, kind="stable")[: np.count_nonzero(weights)]
        return Blend(candidates[kept][order], weights[order], intercepts)

    def _sample(self, rows: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
        """Up to about so many rows, and the weight of each. A rare stratum is thinned last, as it says the most."""
        if len(rows) <= most:
            return rows, np.ones(len(rows))
        strata, rng = self._strata[rows], np.random.default_rng(int(rows.sum()))
        sizes = np.bincount(strata)
        fractions = np.minimum(max(most // np.count_nonzero(sizes), 1) / np.maximum(sizes, 1), 1)
        is_kept = rng.random(len(rows)) < fractions[strata]
        return rows[is_kept], fractions[sizes > 0].max() / fractions[strata[is_kept]]


def fit_champion(cache: FoldCache, library: Library) -> tuple[Blend, list[np.ndarray]]:
    """The champion, and for each fold the risks from a champion chosen without that fold."""
    outcome, rows = cache.cohort.outcome, cache.cohort.train
    selector = MemberSelector(library, outcome, rows.targets, rows.patients)
    valid_predictions = [
        selector.choose(np.bincount(train, minlength=len(rows)), REFITTED_CELLS).predict(outcome, library, valid)
        for _, train, valid in cache.cohort.splits()
    ]
    # By the tuning scores themselves, which also decided whose fold models were kept.
    tuning_losses = np.array([trial.blend_loss for trial in library.trials])
    return selector.choose(np.ones(len(rows)), FITTED_CELLS, tuning_losses), valid_predictions


def count_draws(cohort: Cohort) -> int:
    return int(np.clip(DRAWN_CELLS // (len(cohort.train) * cohort.outcome.cells_per_row), MIN_DRAWS, MAX_DRAWS))


def score_draws(
    cache: FoldCache, library: Library, baseline: np.ndarray, outcome: Outcome, draws: range
) -> list[tuple[Scores, Scores]]:
    """For each draw of patients, a champion chosen on them: its scores on those never drawn, and on themselves."""
    rows = cache.cohort.train
    selector = MemberSelector(library, outcome, rows.targets, rows.patients)
    intervals, everyone, scores = Intervals(cache), np.arange(len(rows)), []
    for counts in resample(rows.patients, cache.seed, draws):
        if len(unseen := np.flatnonzero(counts == 0)):
            predictions = selector.choose(counts, REFITTED_CELLS).predict(outcome, library, everyone)
            answers = intervals.added(predictions, np.flatnonzero(counts))
            on_unseen, on_drawn = (
                paired_scores(outcome, rows.targets[part], answers[part], baseline[part])
                for part in (unseen, np.repeat(everyone, counts))
            )
            scores.append((on_unseen, on_drawn))
    return scores


def quick_blend(cohort: Cohort, trials: Sequence[Trial], ledger: Ledger) -> QuickBlend:
    """Likely members with their shares, which tell the search where its seconds pay, and whether they still do."""
    if not trials:
        return QuickBlend([], [], np.inf)
    rows = slice(None, None, -(-len(cohort.train) * cohort.outcome.cells_per_row // REVIEWED_CELLS))
    library, targets = read_library(cohort, trials, ledger, rows), cohort.train.targets[rows]
    selector = MemberSelector(library, cohort.outcome, targets, cohort.train.patients[rows])
    quick = selector.choose(np.ones(len(targets)), REVIEWED_CELLS)
    predictions = quick.predict(cohort.outcome, library, np.arange(len(targets)))
    loss = float(cohort.outcome.row_losses(targets, predictions).mean())
    return QuickBlend(
        [trials[member] for member in quick.members], (quick.weights / quick.weights.sum()).tolist(), loss
    )

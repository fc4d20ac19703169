"""How much of a wall-clock budget the ensemble job needs.

The constants were measured on the machine that docs/benchmarks.md describes.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from stackstudy.data.cohort import Cohort
from stackstudy.ensemble.whole_fits import gains_from_whole_fit, whole_fit_seconds
from stackstudy.preprocessing.fitting import MAX_INDICATORS
from stackstudy.preprocessing.screening import is_wide
from stackstudy.settings import Settings
from stackstudy.trials.records import Trial, best_of_each_family


@dataclass(frozen=True)
class Duration:
    cohort: Cohort
    settings: Settings
    trials: Sequence[Trial]  # so far
    untouched_rows: int
    workers: int

    def in_all(self, members: Sequence[Trial], slowness: float) -> float:
        """`members` are the champion's, as far as they are known. `slowness` is that of this machine."""
        cohort, workers = self.cohort, min(max(self.workers, 1), 4)
        rows, width = len(cohort.train), cohort.outcome.width
        splits = cohort.split_count
        columns = sum(min(max(levels, 1), MAX_INDICATORS) for levels in cohort.schema.levels)
        passed = 0 if is_wide(cohort) else columns
        stacking = splits * width * (0.015 + 1e-5 * min(rows, 10_000)) + splits * 4e-4 * passed
        estimating = 1.0 + 1e-5 * rows * cohort.outcome.answer_width
        baseline = (splits + 3) * 8e-8 * min(rows, 50_000) * columns
        refit = self.settings.ensembles.refit
        whole = {
            trial.key: whole_fit_seconds(cohort, trial)
            for trial in [*members, *(self._bests if refit else ())]
            if refit or gains_from_whole_fit(cohort, trial)
        }.values()
        choosing = slowness * (stacking + estimating + baseline)
        return max((choosing + sum(whole)) / workers, max(whole, default=0)) + self.once_fitted()

    def once_fitted(self) -> float:
        """To score the untouched rows, register, and end the process."""
        bests, share = self._bests, self.untouched_rows / len(self.cohort.train)
        registering = 0.5 + (0.04 + 3e-5 * len(self.cohort.schema.levels)) * (len(bests) + 4)
        predicting = (0.3 * sum(trial.seconds for trial in bests) * share + 0.5) if share else 0
        return registering + 2e-6 * len(self.cohort.train) + predicting / min(max(self.workers, 1), 4)

    @property
    def _bests(self) -> list[Trial]:
        return best_of_each_family(self.trials, self.settings.search.metric)

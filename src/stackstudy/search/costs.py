"""How long a trial is likely to take: the family's own guess, corrected by what its trials really took."""

from collections import defaultdict, deque
from statistics import median

import numpy as np

from stackstudy.data.cohort import Cohort
from stackstudy.families.family import Family, Size
from stackstudy.preprocessing.fitting import MAX_INDICATORS
from stackstudy.preprocessing.preparation import Preparation, model_params
from stackstudy.serving.predictors.outputs import Loss
from stackstudy.settings import Params
from stackstudy.trials.records import Trial

SECONDS_PER_TRIAL = 0.02
SECONDS_PER_PREPARED_CELL = 6e-8
REMEMBERED = 15


class Costs:
    def __init__(self, cohort: Cohort) -> None:
        folds = int(cohort.folds.max()) + 1
        self.splits = cohort.split_count
        self.rows = len(cohort.train) * (folds - 1) // folds
        self._levels = np.array(cohort.schema.levels)
        self._stratum_shares = np.bincount(cohort.strata) / len(cohort.train)
        self._outcome = outcome = cohort.outcome
        self._copies = {
            loss: outcome.for_loss(loss).learner_rows(cohort.train.targets) for loss in outcome.learner_losses
        }
        self._ratios: dict[str, deque[float]] = defaultdict(lambda: deque(maxlen=REMEMBERED))

    @property
    def slowness(self) -> float:
        """How much slower than guessed this machine has been, over all families."""
        return median([1.0, *(median(ratios) for ratios in self._ratios.values())])

    def expect(self, family: Family, params: Params) -> float:
        return self._guess(family, params) * median([self.slowness, *self._ratios.get(family.name, ())])

    def observe(self, family: Family, trial: Trial) -> None:
        if trial.status == "FINISHED":
            self._ratios[family.name].append(trial.seconds / self._guess(family, trial.params))

    def _guess(self, family: Family, params: Params) -> float:
        try:
            preparation = Preparation.of(params, family.encoding)
            size = self._size(preparation, self._outcome.loss_among(family.losses))
            fitting = family.cost(model_params(params), size)
        except (TypeError, ValueError, ArithmeticError):
            return SECONDS_PER_TRIAL  # parameters that make no sense fail at once, in the trial, where it is logged
        preparing = SECONDS_PER_PREPARED_CELL * (size.rows + self.rows / 4) * self._features(preparation)
        return SECONDS_PER_TRIAL + self.splits * (fitting + preparing)

    def _features(self, preparation: Preparation) -> int:
        return min(len(self._levels), preparation.screen or len(self._levels))

    def _size(self, preparation: Preparation, loss: Loss) -> Size:
        widths = np.minimum(self._levels, MAX_INDICATORS if preparation.encoding == "one_hot" else 1)
        columns = round(
            np.where(self._levels == 0, 1 + preparation.splines, widths).mean() * self._features(preparation)
        )
        paired = min(preparation.pairs, int(np.count_nonzero(self._levels == 0)), self._features(preparation))
        columns += paired * (paired - 1)
        components = preparation.pca if isinstance(preparation.pca, int) else None
        rows = min(self.rows, preparation.max_rows or self.rows)
        if preparation.smote:
            rows = int(rows * self._stratum_shares.max() * len(self._stratum_shares))
        columns = min(columns, preparation.select_k or columns, components or columns)
        return Size(round(rows * self._copies[loss]), columns, self._outcome.for_loss(loss).learner_outputs)

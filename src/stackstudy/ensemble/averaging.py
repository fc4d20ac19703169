"""What a champion gains from all its rows, which cross-validation cannot see.

Each out-of-fold prediction comes from one fold's model, and the champion averages them all. Under squared error the
average's loss is less than theirs by exactly their variance (Krogh and Vedelsby 1995), which needs no outcome to
measure. A member that is fitted on all rows instead gains at least as much.
"""

from collections.abc import Sequence

import numpy as np

from stackstudy.preprocessing.cache import FoldCache
from stackstudy.serving import predictors
from stackstudy.serving.stored import unpack

MOST_ROWS = 400


def fold_variance(cache: FoldCache, members: Sequence[tuple[float, bytes]]) -> float:
    """Among the folds' blends, given each member's weight and fold models.

    A row is put only to the folds that trained on it, since the one that did not differs by the row's own noise. They
    agree more on it than they would on a new row, so this errs on the low side.
    """
    repeats, fold_of_row = len(cache.cohort.folds), cache.cohort.folds[0]
    folds = int(fold_of_row.max()) + 1
    if folds < 3:
        return 0.0
    rows = np.random.default_rng(cache.seed).permutation(len(fold_of_row))[:MOST_ROWS]
    features, blended = cache.cohort.train.features[rows], np.zeros((len(rows), folds))
    for weight, content in members:
        parts = [predictors.load(part) for part in unpack(content).parts[: 2 * folds]]
        for fold, (transform, model) in enumerate(zip(parts[::2], parts[1::2], strict=True)):
            blended[:, fold] += weight * model(transform(features))[:, 0]
    trained = blended[np.arange(folds) != fold_of_row[rows, None]].reshape(len(rows), folds - 1)
    # Out-of-fold predictions are already averaged over the repeats.
    return float(trained.var(axis=1, ddof=1).mean()) * (folds - 1) / folds / repeats

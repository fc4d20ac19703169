"""Which of the champion's members are fitted once more, on all training rows, and fitting them as time allows."""

import math
import time
from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import suppress
from dataclasses import replace
from typing import Any

from stackstudy.data.cohort import Cohort
from stackstudy.families import KNOWN, find_family
from stackstudy.families.family import MIN_ROWS_FOR_WHOLE_FIT
from stackstudy.preprocessing.screening import is_wide
from stackstudy.trials.records import Trial
from stackstudy.trials.training import Trainer, fit_again
from stackstudy.trials.workers import WorkerLost, Workers

MORE_ROUNDS = 1.15  # with more rows, a booster learns for longer before it overfits
COST_IN_FOLDS = 1.6


def gains_from_whole_fit(cohort: Cohort, trial: Trial) -> bool:
    """A trial that trains on a sample would see fewer rows in one fit than in its folds.

    On a wide table the folds' models lean on different columns, so their average is too timid for the blend's weights.
    """
    fewest = find_family(trial.family).whole_fit_rows if trial.family in KNOWN else MIN_ROWS_FOR_WHOLE_FIT
    return (len(cohort.train) >= fewest or is_wide(cohort)) and "max_rows" not in trial.params


def whole_fit_seconds(cohort: Cohort, trial: Trial) -> float:
    return COST_IN_FOLDS * trial.seconds / cohort.split_count


def _lengthened(trial: Trial) -> Trial:
    if "n_estimators" not in trial.settled:
        return trial
    return replace(trial, settled=trial.settled | {"n_estimators": round(MORE_ROUNDS * trial.settled["n_estimators"])})


def fit_whole(
    cohort: Cohort,
    trials: Sequence[Trial],
    trainers: Mapping[str, Trainer],
    workers: Workers,
    under_way: Collection[Future[Any]],
    deadline: float = math.inf,
) -> dict[tuple[str, int], tuple[Trial, bytes]]:
    """The fits that finished by `deadline`. Each waits for a free worker, since its limit runs only from then."""
    busy, fits = set(under_way), []
    for trial in (trial for trial in trials if gains_from_whole_fit(cohort, trial)):
        while len(busy) >= max(workers.count, 1):
            busy = wait(busy, return_when=FIRST_COMPLETED).not_done
        left = deadline - time.monotonic()
        if 0.7 * whole_fit_seconds(cohort, trial) < left:
            longer = _lengthened(trial)
            fits.append((longer, workers.submit(fit_again, trainers[trial.family], longer, True, limit=left)))
            busy.add(fits[-1][1])
    finished = {}
    for trial, future in fits:
        with suppress(TimeoutError, WorkerLost):  # its fold models serve
            finished[trial.key] = trial, future.result()
    return finished

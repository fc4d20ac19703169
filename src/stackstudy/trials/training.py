"""What a worker runs: trials of one family on every fold. Each is a pure function of cohort, parameters and seed."""

import math
import time
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from stackstudy.data.cohort import Cohort
from stackstudy.evaluation.metrics import by_metric, mean_and_spread, score
from stackstudy.families import find_family
from stackstudy.families.family import FitRequest, OutOfTime, Trained
from stackstudy.preprocessing.cache import FoldCache, PreparedFolds
from stackstudy.preprocessing.preparation import Preparation, model_params
from stackstudy.serving.predictors import average
from stackstudy.serving.stored import pack
from stackstudy.settings import Params
from stackstudy.trials.records import Proposal, Result, Status, Trial, unscored
from stackstudy.versions import library_versions

DOUBLE_PRECISION_RISKS = 10_000  # up to here a stack equals scikit-learn's; beyond, the store's size matters more


@dataclass(frozen=True)
class Trainer:
    """All that it takes to train one family anywhere."""

    family: str
    estimator: str | None = None
    device: str = "cpu"

    def train(
        self, cache: FoldCache, variants: Sequence[Params], *, whole: bool = False, deadline: float = math.inf
    ) -> tuple[PreparedFolds, Iterator[Trained]]:
        family = find_family(self.family, self.estimator)
        preparation = Preparation.of(variants[0], family.encoding)
        if preparation.impute == "native" and not family.takes_missing:
            raise ValueError(f"{self.family} cannot take gaps, so it needs `impute: median` or `impute: flagged`.")
        folds = cache.folds(preparation, whole=whole)
        request = FitRequest(folds.splits, len(cache.cohort.outcome.classes), cache.seed, self.device, deadline)
        return folds, family.train([model_params(params) for params in variants], request)


@dataclass(frozen=True)
class TrialBatch:
    trainer: Trainer
    proposals: Sequence[Proposal]  # they share one fit
    seconds: float = math.inf
    # Fold models come back for a starting point, or a trial whose loss in one of these metrics is at most this.
    # None means that the family's models must not be stored.
    bars: dict[str, float] | None = field(default_factory=dict)


def run_trials(cache: FoldCache, task: TrialBatch) -> list[Result]:
    started = time.monotonic()
    results: list[Result] = []
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # a poor fit shows in its score
            variants = [proposal.params for proposal in task.proposals]
            folds, fits = task.trainer.train(cache, variants, deadline=started + task.seconds)
            for proposal, trained in zip(task.proposals, fits, strict=True):
                results.append(_judge(cache.cohort, task, proposal, folds, trained, started))
                started = time.monotonic()
    except MemoryError:
        raise  # the worker's fault as much as the trial's, so it gets a second try on a new one
    except Exception as error:
        if type(error).__name__ == "OutOfMemoryError":  # torch's, for a GPU that the workers share
            raise MemoryError from error
        left = task.proposals[len(results) :]
        status: Status = "KILLED" if isinstance(error, OutOfTime) else "FAILED"
        if status == "FAILED" and len(left) > 1:
            # One bad cell must not fail those that shared its fit.
            alone = (TrialBatch(task.trainer, [proposal], task.seconds, task.bars) for proposal in left)
            return results + [result for single in alone for result in run_trials(cache, single)]
        reason = "It could not finish in the time left." if status == "KILLED" else f"{type(error).__name__}: {error}"
        seconds = (time.monotonic() - started) / len(left)
        results += [Result(unscored(one, status, reason, seconds), versions=library_versions()) for one in left]
    return results


def gather(cohort: Cohort, valid_predictions: Sequence[np.ndarray]) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """Each fold's risks as one (repeat, row, class) array, and each fold's scores."""
    risks = np.empty((*cohort.folds.shape, len(cohort.outcome.classes)))
    scores = []
    for (repeat, _, valid), proba in zip(cohort.splits(), valid_predictions, strict=True):
        if not np.isfinite(proba).all():
            raise ValueError("The model gave probabilities that are not numbers.")
        risks[repeat, valid] = proba
        scores.append(score(cohort.train.targets[valid], risks[repeat, valid], cohort.outcome.positive_index))
    return risks.astype(float if risks.size <= DOUBLE_PRECISION_RISKS else np.float32), by_metric(scores)


def export(folds: PreparedFolds, trained: Trained) -> bytes:
    return pack(average.store([transform.stored() for transform in folds.transforms], trained.export()))


def fit_again(cache: FoldCache, trainer: Trainer, trial: Trial, whole: bool) -> bytes:
    """A logged trial's fold models or, with `whole`, one model on all training rows."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        folds, fits = trainer.train(cache, [trial.params | trial.settled], whole=whole)
        return export(folds, next(fits))


def _judge(
    cohort: Cohort, task: TrialBatch, proposal: Proposal, folds: PreparedFolds, trained: Trained, started: float
) -> Result:
    risks, fold_scores = gather(cohort, trained.valid_predictions)
    trial = Trial(
        proposal.family,
        proposal.number,
        proposal.params,
        proposal.is_start,
        "FINISHED",
        time.monotonic() - started,
        mean_and_spread(fold_scores),
        trained.settled,
    )
    is_kept = task.bars is not None and (
        proposal.is_start or any(trial.loss(metric) <= bar for metric, bar in task.bars.items())
    )
    return Result(trial, fold_scores, risks, export(folds, trained) if is_kept else None, library_versions())

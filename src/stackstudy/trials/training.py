"""What a worker runs: trials of one family on every fold. Each is a pure function of cohort, parameters and seed."""

import math
import re
import time
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from stackstudy.data.cohort import Cohort
from stackstudy.families import find_family
from stackstudy.families.family import Family, FitRequest, OutOfTime, Trained
from stackstudy.outcomes.metrics import by_metric, mean_and_spread
from stackstudy.outcomes.outcome import Outcome
from stackstudy.outcomes.split import Split
from stackstudy.preprocessing.cache import FoldCache, PreparedFolds
from stackstudy.preprocessing.preparation import Preparation, model_params
from stackstudy.serving.predictors import average
from stackstudy.serving.stored import Stored, pack
from stackstudy.settings import Params
from stackstudy.trials.records import Proposal, Result, Status, Trial, unscored
from stackstudy.trials.sealing import sealed
from stackstudy.versions import library_versions

DOUBLE_PRECISION_CELLS = 10_000  # up to here a stack equals scikit-learn's; beyond, the store's size matters more
# As in 3.14, 72.5 and NumPy's [72. 80.], but not in a bound such as 1.0, or a version.
_DECIMAL = re.compile(r"(?<![\w.])(?![01]\.0(?!\d))\d+\.(?:\d+(?![\d.]*\.\d)|(?=[\],]| +[-\d]))")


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
        folds = cache.folds(preparation, whole=whole, loss=cache.cohort.outcome.loss_among(family.losses))
        return folds, train_for(cache.cohort.outcome, family, variants, folds.splits, cache.seed, self.device, deadline)


def train_for(
    outcome: Outcome,
    family: Family,
    variants: Sequence[Params],
    splits: Sequence[Split],
    seed: int,
    device: str = "cpu",
    deadline: float = math.inf,
) -> Iterator[Trained]:
    """`splits` come from `outcome.for_learner`, and what the family gives goes back into the outcome's terms."""
    loss = outcome.loss_among(family.losses)
    outcome = outcome.for_loss(loss)

    def stored(trained: Trained, own: Outcome) -> list[Stored]:
        return list(map(own.around_learner, sealed(trained.export(), splits[0].levels), splits))

    def translated(trained: Trained, params: Params) -> Trained:
        settled = trained.settled | outcome.for_trial(params).settle(trained.valid_predictions, splits)
        own = outcome.for_trial(params | settled)
        predictions = list(map(own.from_learner, trained.valid_predictions, splits))
        return Trained(predictions, lambda: stored(trained, own), settled)

    request = FitRequest(splits, outcome.learner_outputs, seed, device, deadline, loss)
    fits = family.train([outcome.learner_params(model_params(params)) for params in variants], request)
    return map(translated, fits, variants)


@dataclass(frozen=True)
class TrialBatch:
    trainer: Trainer
    proposals: Sequence[Proposal]  # they share one fit
    seconds: float = math.inf
    # Fold models come back for a starting point, or a trial whose loss in one of these metrics is at most this.
    # None means that the family's models must not be stored.
    bars: dict[str, float] | None = field(default_factory=dict)


def run_trials(cache: FoldCache, batch: TrialBatch) -> list[Result]:
    started = time.monotonic()
    results: list[Result] = []
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # a poor fit shows in its score
            variants = [proposal.params for proposal in batch.proposals]
            folds, fits = batch.trainer.train(cache, variants, deadline=started + batch.seconds)
            for proposal, trained in zip(batch.proposals, fits, strict=True):
                results.append(_as_result(cache.cohort, batch, proposal, folds, trained, started))
                started = time.monotonic()
    except MemoryError:
        raise  # the worker's fault as much as the trial's, so it gets a second try on a new one
    except Exception as error:
        if type(error).__name__ == "OutOfMemoryError":  # torch's, for a GPU that the workers share
            raise MemoryError from error
        left = batch.proposals[len(results) :]
        status: Status = "KILLED" if isinstance(error, OutOfTime) else "FAILED"
        if status == "FAILED" and len(left) > 1:
            # One bad cell must not fail those that shared its fit.
            alone = (TrialBatch(batch.trainer, [proposal], batch.seconds, batch.bars) for proposal in left)
            return results + [result for single in alone for result in run_trials(cache, single)]
        reason = "It could not finish in the time left." if status == "KILLED" else _error_text(error, left[0].params)
        seconds = (time.monotonic() - started) / len(left)
        results += [Result(unscored(one, status, reason, seconds), versions=library_versions()) for one in left]
    return results


def _error_text(error: Exception, params: Params) -> str:
    """It is stored, and a library may quote the rows that it was given. Only the trial's own decimals are left in."""
    own = set(_DECIMAL.findall(repr(params)))
    return _DECIMAL.sub(lambda found: found[0] if found[0] in own else "#", f"{type(error).__name__}: {error}")


def score_folds(cohort: Cohort, valid_predictions: Sequence[np.ndarray]) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """Each fold's risks as one (repeats, rows, width) array, and each fold's scores."""
    risks = np.empty((*cohort.folds.shape, cohort.outcome.width))
    scores = []
    for (repeat, _, valid), predicted in zip(cohort.splits(), valid_predictions, strict=True):
        if not np.isfinite(predicted).all():
            raise ValueError("The model gave predictions that are not numbers.")
        risks[repeat, valid] = predicted
        scores.append(cohort.outcome.score(cohort.train.targets[valid], risks[repeat, valid]))
    return risks.astype(float if risks.size <= DOUBLE_PRECISION_CELLS else np.float32), by_metric(scores)


def export(folds: PreparedFolds, trained: Trained) -> bytes:
    return pack(average.store([transform.stored() for transform in folds.transforms], trained.export()))


def fit_again(cache: FoldCache, trainer: Trainer, trial: Trial, whole: bool) -> bytes:
    """A logged trial's fold models or, with `whole`, one model on all training rows."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        folds, fits = trainer.train(cache, [trial.params | trial.settled], whole=whole)
        return export(folds, next(fits))


def _as_result(
    cohort: Cohort, batch: TrialBatch, proposal: Proposal, folds: PreparedFolds, trained: Trained, started: float
) -> Result:
    risks, fold_scores = score_folds(cohort, trained.valid_predictions)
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
    is_kept = batch.bars is not None and (
        proposal.is_start or any(trial.loss(metric) <= bar for metric, bar in batch.bars.items())
    )
    return Result(trial, fold_scores, risks, export(folds, trained) if is_kept else None, library_versions())

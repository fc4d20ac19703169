"""The one trainer of all the networks. The folds advance together and stop on their pooled validation loss."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from stackstudy.errors import InputError, StudyError
from stackstudy.families.family import FitRequest, OutOfTime
from stackstudy.families.neural.batches import batches
from stackstudy.families.neural.layers import NewLayers, TrainingLayers
from stackstudy.families.neural.layouts import fit_layouts
from stackstudy.families.neural.networks import Networks, one_thread
from stackstudy.families.neural.optimiser import Optimiser
from stackstudy.families.neural.parameters import Training
from stackstudy.serving.networks import scores
from stackstudy.serving.networks.inputs import stack_inputs
from stackstudy.settings import Params

# Validation rows of each fold that decide when to stop. More would only slow the checks of a large table.
_WATCHED_ROWS = 4000
# A smaller fall in log loss is kept, but buys no more patience.
_LEAST_GAIN = 2e-4
_LEAST_VARIANCE = 1e-8  # of a standardised number's errors, for one that can be fitted exactly
# On fewer training rows a step is too small to repay its launch, and workers queue for a GPU that is slower than they.
MIN_ROWS_FOR_CUDA = 3000


@dataclass(frozen=True, eq=False)
class Fitted:
    networks: Networks
    settled: Params
    cut_short: bool = False  # by the deadline, so that the same call may give something else next time


@one_thread()
def fit(training: Training, request: FitRequest, *, rows_to_follow: int | None = None) -> Fitted:
    """Leaves time before the deadline to predict `rows_to_follow` rows per fold; by default, the validation rows."""
    run = _Run(training, request)
    if training.epochs is not None:
        return _train_for(training.epochs, run, request)
    if not any(len(split.valid) for split in request.splits):
        raise InputError("A network cannot stop early without validation rows. Give it a number of `epochs`.")
    return _train_until_no_gain(run, request, rows_to_follow or max(len(split.valid) for split in request.splits))


def choose_device(name: str, rows: float = math.inf) -> torch.device:
    if name == "cpu" or (name == "auto" and rows < MIN_ROWS_FOR_CUDA):
        return torch.device("cpu")
    if torch.cuda.is_available():
        return torch.device("cuda")
    if name == "cuda":
        raise InputError("--device is cuda, but torch finds no CUDA device here. Pass --device cpu or auto.")
    return torch.device("cpu")


class _Run:
    """The networks of one trial while they learn."""

    def __init__(self, training: Training, request: FitRequest) -> None:
        splits = request.splits
        for_weights, for_order, for_dropout, self.rng = np.random.default_rng(request.seed).spawn(4)
        self.training = training
        self.rows = max(len(split.train) for split in splits)
        self.batch_size = training.rows_per_batch(self.rows)
        self._layouts, sizes = fit_layouts(splits, training)
        self._design = {"network": training.network, **sizes, **training.shape()}
        if request.is_regression:
            self._loss: Callable[[Tensor, Tensor], Tensor] = _ScaledSquares()
            averages = np.array([[split.train_targets.mean()] for split in splits])
        else:
            self._design["classes"] = request.outputs
            self._loss = partial(_class_loss, kind=training.loss)
            counts = np.stack([np.bincount(split.train_targets, minlength=request.outputs) for split in splits])
            averages = np.log(counts / counts.sum(axis=1, keepdims=True))

        new = NewLayers(len(splits), for_weights)
        scores(new, stack_inputs(self._layouts, [split.train[:1] for split in splits], new), self._design)
        new.weights["output.bias"][:, 0] = torch.from_numpy(averages)

        self.optimiser = Optimiser(
            new.weights, training, self.steps_in(training.horizon), choose_device(request.device, self.rows)
        )
        self._layers = TrainingLayers(self.optimiser.weights, training.dropout, for_dropout)
        self._batches = batches(splits, self._layouts, self.batch_size, for_order, self._layers)

    def steps_in(self, epochs: float) -> int:
        return max(1, round(epochs * self.rows / self.batch_size))

    @torch.enable_grad()
    def step(self) -> None:
        inputs, targets = next(self._batches)
        self.optimiser.step(self._loss(scores(self._layers, inputs, self._design), targets))

    def snapshot(self) -> Networks:
        return Networks(self._design, self._layouts, self.optimiser.by_name(self.optimiser.average.clone()))

    def diverged(self) -> StudyError:
        return StudyError(
            f"The network's loss was no longer a number after {self.optimiser.steps} steps. Lower its "
            f"learning_rate ({self.training.learning_rate:g}) or weight_decay ({self.training.weight_decay:g})."
        )


def _class_loss(logits: Tensor, labels: Tensor, kind: str) -> Tensor:
    """(folds, rows, classes), (folds, rows) -> the sum of the folds' mean losses."""
    if kind == "cross_entropy":
        total = -logits.mT.log_softmax(1).gather(1, labels[:, None]).sum()
    else:
        # The error is that of the softmax (the Brier score), so the outputs are still probabilities.
        total = (logits.softmax(-1) - functional.one_hot(labels, logits.shape[-1])).square().sum()
    return total / labels.shape[1]


class _ScaledSquares:
    """Squared error over its own recent root, fold by fold.

    As a fit gets close its plain gradient fades and the weight decay takes over, so that no one decay would suit both a
    noisy outcome and a precise one. A batch's own error is kept out of its scale, or large values would count for less.
    """

    def __init__(self) -> None:
        self._recent: Tensor | float = 1.0

    def __call__(self, predicted: Tensor, targets: Tensor) -> Tensor:
        errors = (predicted[..., 0] - targets).square().mean(dim=1)  # (folds,)
        loss = (errors / (2 * (self._recent + _LEAST_VARIANCE) ** 0.5)).sum()
        self._recent = 0.95 * self._recent + 0.05 * errors.detach()
        return loss


def _watched_loss(outputs: np.ndarray, targets: np.ndarray, request: FitRequest) -> float:
    """The mean negative log-likelihood, which for a number is the log of the RMSE, but for a constant."""
    if request.is_regression:
        return float(np.log(np.square(outputs[:, 0] - targets).mean() + _LEAST_VARIANCE) / 2)
    return float(-np.log(outputs[np.arange(len(targets)), targets].clip(min=1e-15)).mean())


def _train_for(epochs: float, run: _Run, request: FitRequest) -> Fitted:
    for _ in range(run.steps_in(epochs)):
        if request.seconds_left < 0:
            raise OutOfTime
        run.step()
    networks = run.snapshot()
    # Weights can be finite and yet so large that the outputs are not.
    if not np.isfinite(np.concatenate(networks.outputs([split.train[:64] for split in request.splits]))).all():
        raise run.diverged()
    return Fitted(networks, settled={})


def _train_until_no_gain(run: _Run, request: FitRequest, rows_to_follow: int) -> Fitted:
    training = run.training
    picks = [(split, run.rng.permutation(split.watched)[:_WATCHED_ROWS]) for split in request.splits]
    watched = [split.valid[rows] for split, rows in picks]
    targets = np.concatenate([split.valid_targets[rows] for split, rows in picks])
    watched_rows = max(map(len, watched))
    # A row costs about a third as much to score as to train on, so the checks take a tenth of the time.
    steps_per_check = max(5, math.ceil(3 * watched_rows / run.batch_size))
    last_step = run.steps_in(training.horizon)

    best: Networks | None = None
    best_loss = loss_at_last_gain = quickest_step = math.inf
    best_step = step_of_last_gain = 0
    seconds_per_scored_row = None
    for step in range(1, last_step + 1):
        started = time.monotonic()
        run.step()
        quickest_step = min(quickest_step, time.monotonic() - started)
        reserve = (seconds_per_scored_row or quickest_step / run.batch_size / 3) * (watched_rows + rows_to_follow)
        # The first steps pay for torch's own start, and say little about the time that scoring will take.
        out_of_time = request.seconds_left < (reserve if step >= 3 else 0)
        if step % steps_per_check and step < last_step and not out_of_time:
            continue

        started = time.monotonic()
        networks = run.snapshot()
        # One stopping point for all folds: a point chosen per fold would fit that fold's own labels.
        loss = _watched_loss(np.concatenate(networks.outputs(watched)), targets, request)
        seconds_per_scored_row = (time.monotonic() - started) / watched_rows
        if loss < best_loss:
            best, best_loss, best_step = networks, loss, step
        if loss < loss_at_last_gain - _LEAST_GAIN:
            loss_at_last_gain, step_of_last_gain = loss, step
        # The average trails by a share of the run, so patience grows with the run too.
        patience = max(training.patience * steps_per_check, step_of_last_gain * training.patience // 30)
        if out_of_time or math.isnan(loss) or step - step_of_last_gain >= patience:
            break

    if best is None:
        raise run.diverged()
    settled = {"epochs": round(best_step * run.batch_size / run.rows, 7), "batch_size": run.batch_size}
    if training.schedule == "cosine":
        settled["max_epochs"] = training.horizon
    return Fitted(best, settled, cut_short=out_of_time)

"""Cox regression with a ridge penalty, one for each kind of event. It serves only a time to an event.

With `drift`, the hazard ratios may change over follow-up: it is the standard deviation that is expected of the change
in a log hazard ratio between the middle of follow-up and either end.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from stackstudy.families.estimators import quietly_on_one_thread
from stackstudy.families.family import Family, FitRequest, Size, Trained
from stackstudy.families.pacing import paced_splits
from stackstudy.outcomes.split import Split
from stackstudy.outcomes.survival.cox import MAX_NEWTON_TERMS, DriftingLikelihood, PartialLikelihood, minimise
from stackstudy.serving import predictors
from stackstudy.serving.predictors.outputs import Loss
from stackstudy.serving.stored import Stored
from stackstudy.settings import Params

LOSSES: tuple[Loss, ...] = ("partial_likelihood",)
FADING_RIDGE = 5.0  # on the share by which all the effects shrink or grow together
UNSEEN_EVENTS = 0.25  # stand in where an interval had none, since a risk of zero could never be put right


def _fit_event(
    features: np.ndarray, targets: np.ndarray, event: int, clock: np.ndarray, ridge: float = 1.0, drift: float = 0.0
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The log hazard ratios, their drifts, and each interval's log baseline rate. Rows come longest first."""
    if ridge <= 0 or drift < 0:
        raise ValueError("`ridge` must be above 0, and `drift` cannot be below it.")
    times, statuses, intervals = targets.T
    is_event, columns, each = statuses == event, features.shape[1], np.arange(len(clock))
    competes = (statuses > 0) & ~is_event
    whole = PartialLikelihood(features, times, is_event, competes)
    weights, drifts = minimise(whole, ridge, np.zeros(columns)), np.zeros(columns)
    if drift:
        entered = [slice(np.count_nonzero(intervals >= at)) for at in each]
        stretches = [
            PartialLikelihood(features[rows], times[rows], (is_event & (intervals == at))[rows], competes[rows])
            for at, rows in enumerate(entered)
        ]
        likelihood = DriftingLikelihood(stretches, clock, weights)
        ridges = np.repeat([ridge, drift**-2, FADING_RIDGE], [columns, columns, 1])
        weights, drifts = likelihood.split(minimise(likelihood, ridges, np.pad(weights, (0, columns + 1))))
        rates = np.array([stretches[at].cumulative_hazard(weights + clock[at] * drifts, np.inf) for at in each])
    else:
        ends = np.array([times[intervals <= at].max(initial=-1) for at in each])
        rates = np.diff(whole.cumulative_hazard(weights, ends), prepend=0)
    floor = UNSEEN_EVENTS * rates.sum() / max(np.count_nonzero(is_event), 1) + np.finfo(float).tiny
    return weights, drifts, np.log(np.where(rates > 0, rates, floor))


def _fit(params: Params, split: Split, outputs: int) -> Stored:
    statuses = int(split.train_targets[:, 1].max()) + 1
    clock = np.linspace(-1, 1, outputs // statuses)
    order = np.argsort(-split.train_targets[:, 0], kind="stable")
    features, targets = split.train[order].astype(float, copy=False), split.train_targets[order]
    fits = [_fit_event(features, targets, event, clock, **params) for event in range(1, statuses)]
    weights, drifts, baseline = map(np.column_stack, zip(*fits, strict=True))
    return Stored("cox", arrays={"weights": weights, "drifts": drifts, "clock": clock, "baseline": baseline})


def train(variants: Sequence[Params], request: FitRequest) -> Iterator[Trained]:
    for params in variants:
        with quietly_on_one_thread():
            fitted = [_fit(params, split, request.outputs) for split in paced_splits(request)]
            predictions = [predictors.load(one)(split.valid) for one, split in zip(fitted, request.splits, strict=True)]
        yield Trained(predictions, fitted.copy)


def cost(params: Params, size: Size) -> float:
    passes = 5 if params.get("drift") else 1
    return passes * (0.002 + size.rows * size.columns * (6e-8 + 4e-10 * min(size.columns, MAX_NEWTON_TERMS)))


FAMILY = Family(
    "cox",
    train,
    cost,
    lambda: ("ridge", "drift"),
    losses=LOSSES,
    claim=8,
    prediction_cost=lambda params, size: 5e-8 * size.outputs,
    libraries=(),
)

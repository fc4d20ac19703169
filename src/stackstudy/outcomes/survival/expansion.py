"""Lets any classifier learn hazards, from a row for each patient and each interval that they entered."""

from dataclasses import dataclass

import numpy as np

from stackstudy.outcomes.split import Split
from stackstudy.outcomes.survival.intervals import cut_follow_up, edges, exposure
from stackstudy.serving.predictors.hazards import expand
from stackstudy.serving.timeline import Timeline

# Tied times and competing events leave the intervals' average risks unequal. From this range of their log odds on,
# they get a column, which is scaled up so that a penalty hardly touches its coefficient.
UNEQUAL_LOG_ODDS = 0.8
LOG_ODDS_SCALE = 3.0
MIN_OVERLAP = 0.05  # of an interval, where a fold had no events: a risk of zero could never be put right


@dataclass(frozen=True, eq=False, kw_only=True)
class Expanded(Split):
    """Its arrays are those of `serving.predictors.hazards`."""

    clock: np.ndarray
    overlap: np.ndarray


def expand_split(split: Split, study: Timeline) -> Expanded:
    """The fold cuts its own intervals. The study's were cut knowing the validation rows, which would flatter it."""
    times, statuses = split.train_targets.T
    own = cut_follow_up(times, statuses, study.intervals)
    shares, labels = exposure(own, times, statuses)
    valid_shares, valid_labels = exposure(own, *split.valid_targets.T)
    is_kept, clock = sample_shares(shares), _clock(shares, labels)
    lengths = np.maximum(np.diff(own.position(edges(study)), prepend=0), MIN_OVERLAP)
    return Expanded(
        expand(split.train, clock, is_kept),
        labels[is_kept],
        expand(split.valid, clock),
        valid_labels.ravel(),
        (0,) * clock.shape[1] + split.levels,
        at_risk=np.flatnonzero(sample_shares(valid_shares)),
        clock=clock,
        overlap=np.diff(own.elapsed(lengths.cumsum()), prepend=0).T,
    )


def sample_shares(shares: np.ndarray) -> np.ndarray:
    """(rows, intervals) -> which cells to keep, so that each interval keeps as many as its shares add up to.

    Families take no weights, so every so many of the partly seen cells stand for them all.
    """
    return (shares == 1) | (np.diff(np.floor((shares % 1).cumsum(axis=0) + 0.5), axis=0, prepend=0) > 0)


def _clock(shares: np.ndarray, labels: np.ndarray) -> np.ndarray:
    counts = np.array([(shares * (labels == status)).sum(axis=0) + 0.5 for status in range(labels.max() + 1)])
    log_odds = np.log(counts[1:] / counts[0])
    unequal = [LOG_ODDS_SCALE * (one - one.mean()) for one in log_odds if np.ptp(one) > UNEQUAL_LOG_ODDS]
    return np.column_stack([np.linspace(-1.5, 1.5, shares.shape[1]), *unequal])

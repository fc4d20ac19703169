"""Fits a blend of hazards that leans toward Cox regression.

On a few hundred events no learner can be shown to beat it, and weights that are free to follow the data follow noise.
"""

import numpy as np

from stackstudy.outcomes import pooling
from stackstudy.outcomes.outcome import Pooled
from stackstudy.serving.combining import log_risks

BASELINE_SHARE = 0.5
TOLERATED_LOSS = 3.0  # summed; a member that is so much worse than the baseline is expected a third of a good one's share
RIDGE, RIDGE_TIMES_EVENTS = 20.0, 20_000.0
# Out of fold, members are fitted on fewer rows and look more in need of softening than they are.
SUM_RIDGE = 300.0


def fit_blend(
    hazards: np.ndarray, labels: np.ndarray, counts: np.ndarray, is_baseline: np.ndarray, start: np.ndarray | None
) -> Pooled:
    """(members, cells, statuses), then each cell's status and multiplicity. A cell is one patient's interval."""
    losses = -log_risks(hazards[:, np.arange(len(labels)), labels]) @ counts
    expected = expected_weights(losses, is_baseline)
    ridge = RIDGE + RIDGE_TIMES_EVENTS / max(counts[labels > 0].sum(), 1)
    penalty = ridge * np.eye(len(hazards)) + SUM_RIDGE
    return pooling.fit_blend(hazards, labels, counts, penalty, expected if start is None else start, expected)


def expected_weights(losses: np.ndarray, is_baseline: np.ndarray) -> np.ndarray:
    """The baseline's share, and the rest spread over the members that do about as well as it, or better."""
    if is_baseline.all():
        return np.full(len(losses), 1 / max(len(losses), 1))
    best = losses[~is_baseline].min()
    to_beat = losses[is_baseline].max(initial=best + TOLERATED_LOSS)
    shares = np.exp(np.minimum(to_beat - losses, 0) / TOLERATED_LOSS) * ~is_baseline
    if not is_baseline.any():
        return shares / shares.sum()
    return (1 - BASELINE_SHARE) * shares / shares.sum() + BASELINE_SHARE * is_baseline / is_baseline.sum()

"""Fits a blend of hazards that leans toward Cox regression.

On a few hundred events no learner can be shown to beat it, and weights that are free to follow the data follow noise.
"""

import numpy as np

from stackstudy.outcomes import pooling
from stackstudy.outcomes.outcome import BASELINE, Pooled
from stackstudy.serving.combining import log_risks

OTHERS = "others"
# Smooth learners get the most, since with few events the cuts of trees are mostly noise.
SHARES = {BASELINE: 0.45, "mlp": 0.3, "cox": 0.1, OTHERS: 0.15}
TOLERATED_LOSS = 5.0  # summed over patients; a member that is so much worse than the baseline keeps a third of its part
RIDGE, RIDGE_TIMES_EVENTS = 20.0, 40_000.0
# Out of fold, members are fitted on fewer rows and look more in need of softening than they are.
SUM_RIDGE = 300.0


def fit_blend(
    hazards: np.ndarray, labels: np.ndarray, counts: np.ndarray, sources: np.ndarray, start: np.ndarray | None
) -> Pooled:
    """(members, cells, statuses), then each cell's status and multiplicity. A cell is one patient's interval."""
    losses = -log_risks(hazards[:, np.arange(len(labels)), labels]) @ counts
    expected = expected_weights(losses, sources)
    ridge = RIDGE + RIDGE_TIMES_EVENTS / max(counts[labels > 0].sum(), 1)
    penalty = ridge * np.eye(len(hazards)) + SUM_RIDGE
    return pooling.fit_blend(hazards, labels, counts, penalty, expected if start is None else start, expected)


def expected_weights(losses: np.ndarray, sources: np.ndarray) -> np.ndarray:
    """Each source's share, spread over its members. One that does clearly worse than the baseline loses its part."""
    sources = np.where(np.isin(sources, list(SHARES)), sources, OTHERS)
    to_beat = losses[sources == BASELINE].max(initial=losses.min(initial=np.inf))
    standing, weights = np.exp(np.minimum(to_beat - losses, 0) / TOLERATED_LOSS), np.zeros(len(losses))
    for source, share in SHARES.items():
        own = sources == source
        weights[own] = share * standing[own] / max(standing[own].sum(), 1)
    return weights / weights.sum()

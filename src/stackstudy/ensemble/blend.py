"""A blend of a library's trials, and how far it may follow a search away from the starting points."""

from dataclasses import dataclass

import numpy as np

from stackstudy.ensemble.library import Library
from stackstudy.outcomes.outcome import Outcome

# Members that add next to nothing would only slow every prediction.
MAX_MEMBERS = 10
MIN_WEIGHT_SHARE = 0.02
# The luckiest of n useless trials lies about sqrt(2 ln n) standard errors out, and a weight fitted to it shows a gain
# of half as many. Several are chosen at once, which adds a little.
LUCK = 0.6


@dataclass(frozen=True, eq=False)
class Blend:
    members: np.ndarray  # indices into the library, the heaviest first
    weights: np.ndarray
    intercepts: np.ndarray

    def predict(self, outcome: Outcome, library: Library, rows: np.ndarray) -> np.ndarray:
        return outcome.blend(library.risks[np.ix_(self.members, rows)], self.weights, self.intercepts)

    def toward(self, other: "Blend", share: float) -> "Blend":
        """That share of the way to the other. Members that end up too light leave their weight to the rest."""
        members, places = np.unique(np.concatenate([self.members, other.members]), return_inverse=True)
        weights = np.bincount(places, np.concatenate([(1 - share) * self.weights, share * other.weights]))
        kept = heaviest(weights)
        intercepts = (1 - share) * self.intercepts + share * other.intercepts
        return Blend(members[kept], weights[kept] * (weights.sum() / weights[kept].sum()), intercepts)


def heaviest(weights: np.ndarray) -> np.ndarray:
    """The places of the weights that are worth a member, the heaviest first."""
    order = np.argsort(-weights, kind="stable")[:MAX_MEMBERS]
    return order[weights[order] > MIN_WEIGHT_SHARE * weights.sum()]


def earned_share(gains: np.ndarray, counts: np.ndarray, stands_for: np.ndarray, searched: int) -> float:
    """How much of a gain is beyond what the best of so many searched trials would show by luck.

    `gains` is the fall in each row's loss, `counts` how many patients' evidence each row is, and `stands_for` its
    weight in a sample.
    """
    weights = counts * stands_for
    mean = np.average(gains, weights=weights)
    error = np.sqrt((weights * stands_for) @ np.square(gains - mean)) / weights.sum()
    luck = LUCK * np.sqrt(2 * np.log1p(searched)) * error
    return float(1 - luck / mean) if mean > luck else 0.0

"""What a model remembers of its training rows, to judge new ones by. All of it is rounded: it is no patient's own."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

# Between units that are in use the factor is at least this. Without it, next year would be another scale.
LEAST_FACTOR = 1.5


@dataclass(frozen=True, eq=False)
class Reference:
    """A range is (2, features): its lower and upper ends, which are NaN for a category or a date."""

    typical: np.ndarray  # (features,): a made-up patient, with the middle or the commonest value of each
    usual: np.ndarray  # the range of nearly all training rows
    limits: np.ndarray  # a value beyond these is far outside the range of all of them

    @property
    def scale(self) -> np.ndarray:
        """The range outside which a value may be in another unit."""
        middle = self.usual.mean(axis=0)
        ends = np.vstack([self.usual, middle / LEAST_FACTOR, middle * LEAST_FACTOR])
        return np.array([ends.min(axis=0), ends.max(axis=0)])

    def to_json(self) -> dict[str, Any]:
        return {
            name: np.where(np.isfinite(one), one.astype(object), np.array(None)).tolist()
            for name, one in vars(self).items()
        }

    @classmethod
    def unknown(cls, features: int) -> Self:
        """One by which no number is odd."""
        return cls(np.full(features, np.nan), *np.full((2, 2, features), np.nan))

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        return cls(**{name: np.array(values, dtype=float) for name, values in stored.items()})

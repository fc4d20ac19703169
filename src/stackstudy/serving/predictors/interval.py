"""A number's 95% prediction interval: the prediction plus two multiples of the error that is usual for such a patient.

The logarithm of that error is linear in a few terms of the prediction, and in the few `columns` that were found to
matter. The one part, if there is one, is the preprocessing that gives the columns.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..stored import Stored
from . import load as load_part

_KNOTS = np.array([-1.0, 0.0, 1.0])
PREDICTION_TERMS = 1 + len(_KNOTS)
FARTHEST = 4  # standard deviations, beyond which a term stops growing


@dataclass(frozen=True)
class Interval:
    # The prediction, or its logarithm after `shift`, is standardised by these.
    shift: float | None
    centre: float
    spread: float
    terms: list[int]  # indices into the prediction's terms, and after them the columns
    weights: list[float]
    intercept: float
    error_limits: list[float]  # of the usual error's logarithm
    multiples: list[float]  # one below 0 and one above
    floor: float | None

    def all_terms(self, predicted: np.ndarray, columns: np.ndarray) -> list[np.ndarray]:
        """(rows,), (rows, columns) -> a (rows,) for each term. The first is the prediction itself."""
        level = predicted if self.shift is None else np.log(predicted + self.shift)
        level = ((level - self.centre) / self.spread).clip(-FARTHEST, FARTHEST)
        return [level, *np.maximum(level - _KNOTS[:, None], 0), *columns.T]

    def usual_error(self, predicted: np.ndarray, columns: np.ndarray) -> np.ndarray:
        terms = self.all_terms(predicted, columns)
        logs = np.dot(self.weights, [terms[index].clip(-FARTHEST, FARTHEST) for index in self.terms]) + self.intercept
        return np.exp(logs.clip(*self.error_limits))

    def around(self, predictions: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """(rows, 1), (rows, columns) -> (rows, 3): the prediction, then the interval's ends."""
        ends = predictions + self.usual_error(predictions[:, 0], columns)[:, None] * self.multiples
        return np.hstack([predictions, ends if self.floor is None else ends.clip(min=self.floor)])


def load(stored: Stored) -> Callable[[np.ndarray, np.ndarray], np.ndarray]:
    """Unlike the other predictors, it takes a model's predictions before the features."""
    interval, transforms = Interval(**stored.settings), [load_part(part) for part in stored.parts]
    return lambda predictions, features: interval.around(
        predictions, transforms[0](features) if transforms else features[:, :0]
    )

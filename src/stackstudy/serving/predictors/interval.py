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


def on_scale(values: np.ndarray, shift: float | None) -> np.ndarray:
    return values if shift is None else np.log(values + shift)


@dataclass(frozen=True)
class Interval:
    shift: float | None  # for a skewed number, errors are differences of logarithms, taken after adding this
    centre: float  # of the predictions on that scale
    spread: float
    terms: list[int]  # indices into the prediction's terms, and after them the columns
    weights: list[float]
    intercept: float
    error_limits: list[float]  # of the usual error's logarithm
    multiples: list[float]  # one below 0 and one above
    floor: float | None
    is_one_sided: bool = False  # so many values are at the floor that it is every patient's low end

    def all_terms(self, predicted: np.ndarray, columns: np.ndarray) -> list[np.ndarray]:
        """(rows,), (rows, columns) -> a (rows,) for each term. The first is the prediction itself."""
        level = ((on_scale(predicted, self.shift) - self.centre) / self.spread).clip(-FARTHEST, FARTHEST)
        return [level, *np.maximum(level - _KNOTS[:, None], 0), *columns.T]

    def usual_error(self, predicted: np.ndarray, columns: np.ndarray) -> np.ndarray:
        terms = self.all_terms(predicted, columns)
        logs = np.dot(self.weights, [terms[index].clip(-FARTHEST, FARTHEST) for index in self.terms]) + self.intercept
        return np.exp(logs.clip(*self.error_limits))

    def around(self, predictions: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """(rows, 1), (rows, columns) -> (rows, 3): the prediction, then the interval's ends."""
        reach = self.usual_error(predictions[:, 0], columns)[:, None] * self.multiples
        ends = predictions + (reach if self.shift is None else (predictions + self.shift) * np.expm1(reach))
        if self.is_one_sided:
            ends[:, 0] = self.floor
        return np.hstack([predictions, ends if self.floor is None else ends.clip(min=self.floor)])


def load(stored: Stored) -> Callable[[np.ndarray, np.ndarray], np.ndarray]:
    """Unlike the other predictors, it takes a model's predictions before the features."""
    interval, transforms = Interval(**stored.settings), [load_part(part) for part in stored.parts]
    return lambda predictions, features: interval.around(
        predictions, transforms[0](features) if transforms else features[:, :0]
    )

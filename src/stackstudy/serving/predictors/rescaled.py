"""A regression that was fitted on a standardised number, or on its logarithm. Its one part is that learner."""

from dataclasses import dataclass

import numpy as np

from ..stored import Stored
from . import Predictor
from . import load as load_part

_LARGEST_EXPONENT = 200


@dataclass(frozen=True)
class Scale:
    centre: float
    spread: float
    limits: tuple[float, float]
    shift: float | None = None  # added before the logarithm is taken; None for no logarithm
    # The exponential of a mean logarithm is nearer to the median than to the mean, and this factor makes up for it.
    smearing: float = 1

    def apply(self, values: np.ndarray) -> np.ndarray:
        return ((values if self.shift is None else np.log(values + self.shift)) - self.centre) / self.spread

    def undo(self, outputs: np.ndarray) -> np.ndarray:
        values = self.centre + self.spread * outputs
        if self.shift is not None:
            values = self.smearing * np.exp(values.clip(max=_LARGEST_EXPONENT)) - self.shift
        return values.clip(*self.limits)


def load(stored: Stored) -> Predictor:
    scale, learner = Scale(**stored.settings), load_part(stored.parts[0])
    return lambda features: scale.undo(learner(features))

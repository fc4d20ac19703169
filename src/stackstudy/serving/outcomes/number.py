"""A number. A member predicts its mean, and a finished model adds the 95% interval of one patient's value."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from .outcome import Outcome, OutcomeError


@dataclass(frozen=True)
class Number(Outcome):
    kind = "number"
    has_intervals = True

    # Of the training rows, and rounded, so that none is a patient's own value.
    mean: float = 0
    spread: float = 1
    skew: float = 0
    limits: tuple[float, float] = (-1, 1)  # of any prediction: wide of every training value, but 0 if none is below

    @property
    def width(self) -> int:
        return 1

    def asked(self, *, threshold: float | None = None, **others: Any) -> Self:
        if threshold is not None:
            raise OutcomeError(f"--threshold is for two classes, and {self.column!r} is a number. Leave it out.")
        return self

    def link(self, predictions: np.ndarray) -> np.ndarray:
        return predictions[..., :1].astype(float)

    def blend(self, members: np.ndarray, weights: np.ndarray, intercepts: np.ndarray) -> np.ndarray:
        return (np.tensordot(weights, members, axes=1) + intercepts).clip(*self.limits)

    def meta_features(self, members: np.ndarray) -> np.ndarray:
        return (members - self.mean) / self.spread

    def calibration_scale(self, predictions: np.ndarray) -> np.ndarray:
        return predictions.astype(float)[:, None] / self.spread

    def from_calibration_scale(self, scaled: np.ndarray) -> np.ndarray:
        """Another cohort's values may lie beyond the limits, but what was never negative stays so."""
        return (self.spread * scaled[:, 0]).clip(min=0 if self.limits[0] >= 0 else -np.inf)

    def table(self, predictions: np.ndarray) -> pd.DataFrame:
        return pd.DataFrame(predictions, columns=["prediction", "low", "high"], dtype=float)


OUTCOME = Number

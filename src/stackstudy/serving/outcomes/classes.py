"""Two classes or more. A prediction is each class's probability."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from ..combining import ODDS_CLIP, blend_risks, log_odds, softmax
from .outcome import Outcome, OutcomeError


@dataclass(frozen=True)
class Classes(Outcome):
    kind = "classes"

    classes: tuple[str, ...]
    positive: str | None  # None with more than two classes
    threshold: float | None = None

    @property
    def width(self) -> int:
        return len(self.classes)

    @property
    def positive_index(self) -> int | None:
        return None if self.positive is None else self.classes.index(self.positive)

    @cached_property
    def labels(self) -> np.ndarray:
        return typed_labels(self.classes)

    def asked(self, *, threshold: float | None = None) -> Self:
        if threshold is not None and self.positive is None:
            raise OutcomeError(
                f"--threshold is for two classes, and {self.column!r} has {self.width}. "
                "Leave it out to predict the most probable class."
            )
        return replace(self, threshold=threshold or self.threshold)

    def link(self, predictions: np.ndarray) -> np.ndarray:
        return log_odds(predictions)

    def explained(self, predictions: np.ndarray) -> np.ndarray:
        """The positive class or, among more than two, each row's predicted one."""
        positive = self.positive_index
        return self.decide(predictions) if positive is None else np.full(len(predictions), positive)

    def blend(self, members: np.ndarray, weights: np.ndarray, intercepts: np.ndarray) -> np.ndarray:
        return blend_risks(members, weights, intercepts)

    def meta_features(self, members: np.ndarray) -> np.ndarray:
        """As scikit-learn's StackingClassifier has them."""
        return members[:, :, 1:] if self.width == 2 else members

    def calibration_scale(self, predictions: np.ndarray) -> np.ndarray:
        return np.log(np.maximum(predictions.astype(float), ODDS_CLIP))[:, None]

    def from_calibration_scale(self, scaled: np.ndarray) -> np.ndarray:
        return softmax(scaled[:, 0])

    def decide(self, risks: np.ndarray) -> np.ndarray:
        """(rows,): the most probable class, or the positive one from the threshold upward."""
        if self.threshold is None or (positive := self.positive_index) is None:
            return risks.argmax(axis=1)
        return np.where(risks[:, positive] >= self.threshold, positive, 1 - positive)

    def table(self, predictions: np.ndarray) -> pd.DataFrame:
        probabilities = {f"probability_{label}": predictions[:, index] for index, label in enumerate(self.classes)}
        return pd.DataFrame({"prediction": self.labels[self.decide(predictions)], **probabilities})


def typed_labels(classes: tuple[str, ...]) -> np.ndarray:
    """Labels as pandas reads them from a file, so that predictions compare equal to the user's own column."""
    if all(re.fullmatch(r"0|-?[1-9]\d{0,17}", label) for label in classes):
        return np.array([int(label) for label in classes])
    if all(re.fullmatch(r"-?(0|[1-9]\d{0,5})(\.\d{0,5}[1-9])?", label) for label in classes):
        return np.array([float(label) for label in classes])
    if {label.casefold() for label in classes} == {"false", "true"}:
        return np.array([label.casefold() == "true" for label in classes])
    return np.array(classes, dtype=object)


OUTCOME = Classes

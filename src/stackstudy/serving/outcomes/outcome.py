"""The half of an outcome that travels with a model. Training extends it, so the two cannot drift."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd


class OutcomeError(ValueError):
    """An option that this outcome cannot honour. The message names the option and the remedy."""


@dataclass(frozen=True)
class Outcome(ABC):
    """A prediction is (rows, width), and the members' predictions are (members, rows, width)."""

    kind: ClassVar[str]  # the name of its module, and of the outcome in JSON
    has_intervals: ClassVar[bool] = False  # a finished model adds a low and a high end to its prediction

    column: str
    # For each of its columns in a table: the codes for a gap, and the value labels of the training file.
    codings: tuple[dict[str, Any], ...] = field(default=(), kw_only=True, compare=False)

    @property
    @abstractmethod
    def width(self) -> int: ...

    @property
    def answer_width(self) -> int:
        """That of a finished model's predictions."""
        return self.width + 2 * self.has_intervals

    @abstractmethod
    def asked(self, *, threshold: float | None = None) -> Self:
        """The same outcome under options that change the answer given, but not the model."""

    def at(self, horizon: str | Sequence[str]) -> Self:
        """The same outcome with its risks given at these times, if any are named."""
        if horizon:
            raise OutcomeError(f"--horizon is for a time to an event, which {self.column!r} is not. Leave it out.")
        return self

    @property
    def parameters(self) -> dict[str, str]:
        """Those that a served model takes with a request, and their defaults."""
        return {}

    @abstractmethod
    def link(self, predictions: np.ndarray) -> np.ndarray:
        """(..., width) -> (..., outputs), on the scale on which the effects of columns add up."""

    def explained(self, predictions: np.ndarray) -> np.ndarray:
        """(rows,): which of the link's outputs the effects of a row's columns add up to."""
        return np.zeros(len(predictions), dtype=np.intp)

    @abstractmethod
    def blend(self, members: np.ndarray, weights: np.ndarray, intercepts: np.ndarray) -> np.ndarray: ...

    def meta_features(self, members: np.ndarray) -> np.ndarray:
        """(members, rows, columns): what a stack's meta-learner sees of each member."""
        return members

    @abstractmethod
    def calibration_scale(self, predictions: np.ndarray) -> np.ndarray:
        """(rows, width) -> (rows, periods, outputs), on which an update for another cohort is a straight line."""

    @abstractmethod
    def from_calibration_scale(self, scaled: np.ndarray) -> np.ndarray: ...

    def recalibrated(self, predictions: np.ndarray, slope: float, intercepts: np.ndarray) -> np.ndarray:
        return self.from_calibration_scale(slope * self.calibration_scale(predictions) + intercepts)

    @abstractmethod
    def table(self, predictions: np.ndarray) -> pd.DataFrame:
        """The columns that `predict` writes."""

    def probabilities(self, predictions: np.ndarray) -> np.ndarray:
        """What `predict_proba` gives."""
        return predictions

    def to_json(self) -> dict[str, Any]:
        return {"kind": self.kind, **asdict(self)}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        fields: dict[str, Any] = {name: tuple(one) if isinstance(one, list) else one for name, one in stored.items()}
        del fields["kind"]
        return cls(**fields)

"""A fold as a family sees it."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np


@dataclass(frozen=True, eq=False)
class Split:
    """Preprocessed rows. Trials share them, so nothing may write to the arrays.

    Every class is among `train_targets`. `valid` has no rows when a model is refitted on the whole cohort.
    """

    train: np.ndarray  # (rows, columns); float64, or float32 on a large cohort; NaN only under `impute: native`
    train_targets: np.ndarray  # (rows,), 0 to classes - 1
    valid: np.ndarray
    valid_targets: np.ndarray
    # Per column: 0 for a number. Under `encoding: native` a category holds the codes 0 to levels - 1, where 0 stands
    # for missing, rare or unseen. Columns and levels can differ between the folds of one trial.
    levels: tuple[int, ...]
    # What a family derives from these rows and wants back in its next trial, such as binned data.
    derived: dict[Any, Any] = field(default_factory=dict)
    at_risk: np.ndarray | None = None  # an index into `valid`, if only some of its rows have a true target

    @property
    def watched(self) -> np.ndarray:
        """The index of the validation rows that may decide when training stops. All of them are predicted."""
        return np.arange(len(self.valid)) if self.at_risk is None else self.at_risk

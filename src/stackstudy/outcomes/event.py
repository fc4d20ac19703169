"""A yes-or-no view of predictions, from which curves of discrimination, calibration and benefit are drawn."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np


@dataclass(frozen=True, eq=False)
class Event:
    label: str
    happened: np.ndarray  # (rows,)
    risk: np.ndarray  # (rows,)
    weights: (
        np.ndarray
    )  # (rows,): 0 where it is not known whether it happened, and more where a row stands in for those
    auc_metric: str = field(default="", kw_only=True)  # the outcome's metric that is this event's own AUC, if one is

    @classmethod
    def known(cls, happened: np.ndarray, risk: np.ndarray, label: str = "", auc_metric: str = "") -> Self:
        return cls(label, happened, risk, np.ones(len(risk)), auc_metric=auc_metric)

    def among(self, rows: np.ndarray) -> Self:
        return replace(self, happened=self.happened[rows], risk=self.risk[rows], weights=self.weights[rows])

    @property
    def rate(self) -> float:
        """The observed risk."""
        return float(self.weights @ self.happened / len(self.happened))

    @property
    def effective_share(self) -> float:
        """What share of these rows, with no outcome unknown, would give as precise a rate."""
        return 1.0

    @property
    def has_both_kinds(self) -> bool:
        return bool(self.weights @ self.happened and self.weights @ ~self.happened)

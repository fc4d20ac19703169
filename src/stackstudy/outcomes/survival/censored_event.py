"""An event by a horizon, among patients some of whom were censored before it."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from stackstudy.outcomes.event import Event
from stackstudy.outcomes.survival.curves import LifeTable


@dataclass(frozen=True, eq=False, kw_only=True)
class CensoredEvent(Event):
    """Its `rate` is the Aalen-Johansen estimate, which is one minus Kaplan-Meier where no other event competes."""

    times: np.ndarray
    statuses: np.ndarray
    status: int
    horizon: float

    def among(self, rows: np.ndarray) -> Self:
        """Weighed by their own censoring, which may differ from that of the others."""
        times, statuses = self.times[rows], self.statuses[rows]
        weights = LifeTable(times, statuses).weights(self.horizon)
        return replace(super().among(rows), weights=weights, times=times, statuses=statuses)

    @property
    def effective_share(self) -> float:
        rows = LifeTable(self.times, self.statuses).effective_rows(self.status, np.array(self.horizon))
        return float(rows / len(self.times))

"""Turns the hazards of a few intervals of follow-up into risks at any time."""

from dataclasses import dataclass

import numpy as np

MIN_SURVIVAL = 1e-12  # of one interval


@dataclass(frozen=True)
class Timeline:
    """A clock that runs with the cohort's cumulative hazard, and strikes a whole number at the end of each interval.

    Inside an interval a patient's hazard is constant by this clock, so it has the shape of the cohort's own. The last
    interval's hazard also serves for the end of follow-up, where too few patients are left to learn from.
    """

    times: tuple[float, ...]  # from 0 to the end of follow-up; round numbers, or times that many patients share
    positions: tuple[float, ...]  # the clock at those times
    intervals: int

    @property
    def end(self) -> float:
        return self.times[-1]

    def position(self, times: np.ndarray) -> np.ndarray:
        return np.interp(times, self.times, self.positions)

    def risks(self, hazards: np.ndarray, times: np.ndarray) -> np.ndarray:
        """(rows, intervals * statuses), (times,) -> (rows, times, events). An interval's first status is no event."""
        hazards = hazards.reshape(len(hazards), self.intervals, hazards.shape[1] // self.intervals).astype(float)
        any_event = hazards[:, :, 1:].sum(axis=2)
        shares = hazards[:, :, 1:] / np.maximum(any_event, np.finfo(float).tiny)[:, :, None]
        rates = -np.log1p(-np.minimum(any_event, 1 - MIN_SURVIVAL))
        entering = np.ones_like(rates)
        entering[:, 1:] = np.exp(-rates[:, :-1].cumsum(axis=1))
        before = np.zeros_like(shares)
        before[:, 1:] = ((-entering * np.expm1(-rates))[:, :-1, None] * shares[:, :-1]).cumsum(axis=1)

        positions = self.position(times)
        inside = np.minimum(positions.astype(np.intp), self.intervals - 1)
        since = -entering[:, inside] * np.expm1(-rates[:, inside] * (positions - inside))
        return np.minimum(before[:, inside] + since[:, :, None] * shares[:, inside], 1)

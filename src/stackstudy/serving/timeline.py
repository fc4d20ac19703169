"""Turns the hazards of a few intervals of follow-up into risks at any time.

Hazards are (rows, intervals, statuses): for a patient who enters an interval, the chance of leaving it with no event,
and then with each event. Rates are (rows, intervals, events): the cause-specific cumulative hazards of each interval.
"""

from dataclasses import dataclass

import numpy as np

MIN_SURVIVAL = 1e-12  # of one interval
_TINY = np.finfo(float).tiny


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

    def elapsed(self, positions: np.ndarray) -> np.ndarray:
        """(intervals, positions): how much of each interval has passed."""
        passed = np.maximum(positions - np.arange(self.intervals)[:, None], 0)
        passed[:-1] = np.minimum(passed[:-1], 1)
        return passed

    def risks(self, hazards: np.ndarray, times: np.ndarray) -> np.ndarray:
        """(rows, times, events): the chance of having had each event by each time."""
        rates = as_rates(hazards)
        totals = rates.sum(axis=2)
        entering = np.exp(totals - totals.cumsum(axis=1))
        shares = rates * (entering / np.maximum(totals, _TINY))[:, :, None]
        before = np.zeros_like(shares)
        before[:, 1:] = (-np.expm1(-totals)[:, :-1, None] * shares[:, :-1]).cumsum(axis=1)

        positions = self.position(times)
        inside = np.minimum(positions.astype(np.intp), self.intervals - 1)
        since = -np.expm1(-totals[:, inside] * (positions - inside))
        # Rounding must not take the sum of competing risks past 1.
        return (1 - MIN_SURVIVAL) * (before[:, inside] + since[:, :, None] * shares[:, inside])


def as_rates(hazards: np.ndarray) -> np.ndarray:
    events = hazards[:, :, 1:].astype(float)
    any_event = events.sum(axis=2, keepdims=True)
    return events * (-np.log1p(-np.minimum(any_event, 1 - MIN_SURVIVAL)) / np.maximum(any_event, _TINY))


def as_predictions(rates: np.ndarray) -> np.ndarray:
    """Hazards, with each row's laid end to end."""
    totals = rates.sum(axis=2, keepdims=True)
    hazards = np.concatenate([np.exp(-totals), rates * (-np.expm1(-totals) / np.maximum(totals, _TINY))], axis=2)
    return hazards.reshape(len(hazards), hazards.shape[1] * hazards.shape[2])

"""What was observed of a group of patients over time, allowing for censoring.

A status is 0 for censoring and counts the kinds of event from 1. A patient who is censored at the time of another's
event is taken to have outlived it.
"""

from functools import cached_property

import numpy as np


class LifeTable:
    """Counts at each distinct time. Every curve is a step function that includes the events of the time asked for."""

    def __init__(self, times: np.ndarray, statuses: np.ndarray) -> None:
        self._row_times, self._row_statuses = times, statuses
        self.times, self._step_of_row = np.unique(times, return_inverse=True)
        leaving = np.bincount(self._step_of_row, minlength=len(self.times))
        self._at_risk = leaving[::-1].cumsum()[::-1]
        self._censored = self._count(0)
        self._events = leaving - self._censored

    def at_risk(self, at: np.ndarray) -> np.ndarray:
        return np.append(self._at_risk, 0)[np.searchsorted(self.times, at)]

    def survival(self, at: np.ndarray) -> np.ndarray:
        """The Kaplan-Meier chance of no event of any kind."""
        return self._survival[self._steps(at)]

    def cumulative_hazard(self, at: np.ndarray) -> np.ndarray:
        """The Nelson-Aalen estimate for events of any kind."""
        return _running_sum(self._events / self._at_risk)[self._steps(at)]

    def incidence(self, event: int, at: np.ndarray) -> np.ndarray:
        """The Aalen-Johansen risk of `event`, which is one minus Kaplan-Meier where no other event competes."""
        return self._incidence(event)[self._steps(at)]

    def incidence_variance(self, event: int, at: np.ndarray) -> np.ndarray:
        """By the delta method (Marubini and Valsecchi 1995), which gives Greenwood's formula for a lone event."""
        steps, incidence, at_risk = self._steps(at), self._incidence(event), self._at_risk.astype(float)
        hazard, before, so_far = self._count(event) / at_risk, self._survival[:-1], incidence[1:]
        greenwood = self._events / (at_risk * np.maximum(at_risk - self._events, 1))
        cross = before * hazard / at_risk
        # Each term is a polynomial in the incidence at the time asked for, so running sums give it for all times.
        square = _running_sum(greenwood)[steps]
        linear = -2 * _running_sum(greenwood * so_far + cross)[steps]
        constant = _running_sum(greenwood * so_far**2 + 2 * cross * so_far + cross * before * (1 - hazard))[steps]
        return np.maximum((square * incidence[steps] + linear) * incidence[steps] + constant, 0)

    def effective_rows(self, event: int, at: np.ndarray) -> np.ndarray:
        """How many rows with no censoring would give as precise an incidence."""
        incidence, variance = self.incidence(event, at), self.incidence_variance(event, at)
        # Where nobody had the event, or everybody, the variance is zero. Those whose state is known count then.
        known = len(self._row_times) - _running_sum(self._censored)[np.searchsorted(self.times, at)]
        return np.where(
            variance > 1e-12, incidence * (1 - incidence) / np.maximum(variance, 1e-12), np.maximum(known, 1)
        )

    @cached_property
    def leaving_weights(self) -> np.ndarray:
        """(rows,): one over the chance of being followed for as long as this patient was."""
        return 1 / self._uncensored[self._step_of_row]

    def weights(self, horizon: float) -> np.ndarray:
        """(rows,): those whose state at `horizon` is known stand in for those censored before it, who weigh 0."""
        is_followed = self._row_times >= horizon
        had_event = np.where(self._row_statuses > 0, self.leaving_weights, 0.0)
        if not is_followed.any():
            return had_event
        return np.where(is_followed, 1 / self._uncensored[np.searchsorted(self.times, horizon)], had_event)

    def _count(self, status: int) -> np.ndarray:
        return np.bincount(self._step_of_row[self._row_statuses == status], minlength=len(self.times))

    def _steps(self, at: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.times, at, side="right")

    def _incidence(self, event: int) -> np.ndarray:
        return _running_sum(self._survival[:-1] * self._count(event) / self._at_risk)

    @cached_property
    def _survival(self) -> np.ndarray:
        """Just before each time, and after the last."""
        return np.append(1.0, np.cumprod(1 - self._events / self._at_risk))

    @cached_property
    def _uncensored(self) -> np.ndarray:
        """The Kaplan-Meier curve of censoring, just before each time."""
        return np.append(1.0, np.cumprod(1 - self._censored / np.maximum(self._at_risk - self._events, 1)))


def _running_sum(steps: np.ndarray) -> np.ndarray:
    return np.append(0.0, steps.cumsum())

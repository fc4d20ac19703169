"""Cox regression, with Efron's handling of ties. Other events than the one fitted count as censoring."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

TOLERANCE = 1e-6  # of the log partial likelihood
MAX_STEPS = 50
MAX_NEWTON_TERMS = 400  # beyond this a Hessian costs more than the many cheap steps of L-BFGS
MAX_LOG_RATIO = 300.0  # between two patients' hazards, so that no risk set sums to zero


class Likelihood(Protocol):
    def loss(self, coefficients: np.ndarray) -> tuple[float, np.ndarray]:
        """The negative log partial likelihood, and its gradient."""

    def information(self, coefficients: np.ndarray) -> np.ndarray:
        """The loss's Hessian. At the fit, and with the ridge added, its inverse is the coefficients' covariance."""


class PartialLikelihood:
    def __init__(
        self, columns: np.ndarray, times: np.ndarray, is_event: np.ndarray, competes: np.ndarray | None = None
    ) -> None:
        """`competes` marks the rows that ended in another event."""
        # Longest first, so that a running sum is a sum over those at risk. Rows that come so are not copied.
        order = slice(None) if (np.diff(times) <= 0).all() else np.argsort(-times, kind="stable")
        self._columns, times, self._is_event = np.asarray(columns[order], dtype=float), times[order], is_event[order]
        self._cases = np.flatnonzero(self._is_event)
        self._case_times = times[self._cases]
        self._last_at_risk = np.searchsorted(-times, -self._case_times, side="right") - 1
        _, self._tie_starts, self._tie, sizes = np.unique(
            -self._case_times, return_index=True, return_inverse=True, return_counts=True
        )
        is_tied_rival = np.isin(times, self._case_times) & (False if competes is None else competes[order])
        self._rivals = np.flatnonzero(is_tied_rival)
        self._tie_of_rival = np.searchsorted(-self._case_times[self._tie_starts], -times[self._rivals])
        # Tied cases leave the risk set bit by bit, since their order is unknown.
        self._share_gone = (np.arange(len(self._cases)) - self._tie_starts[self._tie]) / sizes[self._tie]

    def loss(self, coefficients: np.ndarray) -> tuple[float, np.ndarray]:
        ratios = self._ratios(coefficients)[0]
        totals = self._at_risk(ratios)
        gradient = (self._expected(ratios, totals) - self._is_event) @ self._columns
        return float(np.log(totals / ratios[self._cases]).sum()), gradient

    def information(self, coefficients: np.ndarray) -> np.ndarray:
        ratios = self._ratios(coefficients)[0]
        totals = self._at_risk(ratios)
        means = self._at_risk(ratios[:, None] * self._columns) / totals[:, None]
        spread = self._columns * np.sqrt(self._expected(ratios, totals))[:, None]
        return spread.T @ spread - means.T @ means

    def score_residuals(self, coefficients: np.ndarray) -> np.ndarray:
        """(rows, columns), the longest time first: each row's part in the log partial likelihood's gradient."""
        ratios = self._ratios(coefficients)[0]
        totals = self._at_risk(ratios)
        means = self._at_risk(ratios[:, None] * self._columns) / totals[:, None]
        steps, passed = means / totals[:, None], np.zeros_like(self._columns)
        np.add.at(passed, self._last_at_risk, steps)
        passed = passed[::-1].cumsum(axis=0)[::-1]
        passed[self._cases] -= np.add.reduceat(self._share_gone[:, None] * steps, self._tie_starts)[self._tie]
        residuals = ratios[:, None] * passed - self._expected(ratios, totals)[:, None] * self._columns
        tied_means = np.add.reduceat(means, self._tie_starts) / np.bincount(self._tie)[:, None]
        residuals[self._cases] += self._columns[self._cases] - tied_means[self._tie]
        return residuals

    def cumulative_hazard(self, coefficients: np.ndarray, at: np.ndarray | float) -> np.ndarray:
        """The baseline: that of a patient whose columns are all 0, up to and including each time."""
        ratios, shift = self._ratios(coefficients)
        # Those with another event at the same time leave bit by bit too, or heavy ties would make all risks too low.
        rivals = np.bincount(self._tie_of_rival, ratios[self._rivals], minlength=len(self._tie_starts))[self._tie]
        steps = np.exp(-shift) / (self._at_risk(ratios) - self._share_gone * rivals)[::-1]
        return np.append(0.0, steps.cumsum())[np.searchsorted(self._case_times[::-1], at, side="right")]

    def _ratios(self, coefficients: np.ndarray) -> tuple[np.ndarray, float]:
        scores = self._columns @ coefficients
        shift = scores.max(initial=0)
        return np.exp(np.maximum(scores - shift, -MAX_LOG_RATIO)), shift

    def _at_risk(self, values: np.ndarray) -> np.ndarray:
        """(rows, ...) -> (cases, ...): the sum over each case's risk set."""
        sums = values.cumsum(axis=0)[self._last_at_risk]
        if len(self._tie_starts) < len(self._cases):
            tied = np.add.reduceat(values[self._cases], self._tie_starts)[self._tie]
            sums -= (self._share_gone * tied.T).T
        return sums

    def _expected(self, ratios: np.ndarray, totals: np.ndarray) -> np.ndarray:
        """(rows,): each patient's expected number of events."""
        hazards = np.bincount(self._last_at_risk, 1 / totals, minlength=len(ratios))[::-1].cumsum()[::-1].astype(float)
        hazards[self._cases] -= np.bincount(self._tie, self._share_gone / totals)[self._tie]
        return ratios * np.maximum(hazards, 0)


@dataclass(frozen=True, eq=False)
class DriftingLikelihood:
    """Log hazard ratios that move in a straight line from one stretch of follow-up to the next.

    Its coefficients are the ratios where `clock` is 0, each one's own drift, and one more that moves them all along
    `direction`. That last one is cheap to learn, and catches effects that fade together, as they mostly do.
    """

    stretches: Sequence[PartialLikelihood]  # of those who entered each, and the events inside it
    clock: np.ndarray  # (stretches,)
    direction: np.ndarray  # (columns,)

    def split(self, coefficients: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The log hazard ratios and their whole drifts."""
        ratios, own = coefficients[:-1].reshape(2, -1)
        return ratios, own + coefficients[-1] * self.direction

    def loss(self, coefficients: np.ndarray) -> tuple[float, np.ndarray]:
        ratios, drifts = self.split(coefficients)
        parts = [one.loss(ratios + at * drifts) for one, at in zip(self.stretches, self.clock, strict=True)]
        gradients = np.array([gradient for _, gradient in parts])
        drifting = self.clock @ gradients
        return sum(loss for loss, _ in parts), np.hstack([gradients.sum(axis=0), drifting, drifting @ self.direction])

    def information(self, coefficients: np.ndarray) -> np.ndarray:
        ratios, drifts = self.split(coefficients)
        parts = [one.information(ratios + at * drifts) for one, at in zip(self.stretches, self.clock, strict=True)]
        level, cross, drifting = np.tensordot(self.clock ** np.arange(3)[:, None], np.array(parts), axes=1)
        onto_drifts = np.column_stack([np.eye(len(ratios)), self.direction])
        cross = cross @ onto_drifts
        return np.block([[level, cross], [cross.T, onto_drifts.T @ drifting @ onto_drifts]])


def fit_cox(columns: np.ndarray, times: np.ndarray, is_event: np.ndarray, ridge: float) -> np.ndarray:
    """The log hazard ratios. `ridge`, which must be above 0, times half their sum of squares is added to the loss."""
    return minimise(PartialLikelihood(columns, times, is_event), ridge, np.zeros(columns.shape[1]))


def minimise(likelihood: Likelihood, ridge: float | np.ndarray, start: np.ndarray) -> np.ndarray:
    def penalised(theta: np.ndarray) -> tuple[float, np.ndarray]:
        loss, gradient = likelihood.loss(theta)
        return loss + (ridge * theta) @ theta / 2, gradient + ridge * theta

    if len(start) > MAX_NEWTON_TERMS:
        from scipy.optimize import minimize

        return minimize(penalised, start, jac=True, method="L-BFGS-B", options={"maxiter": 500, "ftol": 1e-8}).x
    theta, (loss, gradient) = start, penalised(start)
    for _ in range(MAX_STEPS):
        step = np.linalg.solve(likelihood.information(theta) + ridge * np.eye(len(theta)), gradient)
        if step @ gradient < TOLERANCE:
            return theta - step
        while (trial := penalised(theta - step))[0] > loss + TOLERANCE:
            step /= 2
        theta, (loss, gradient) = theta - step, trial
    return theta

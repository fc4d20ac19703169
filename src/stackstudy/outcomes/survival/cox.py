"""Cox regression by Newton's method, with Efron's handling of ties. Other events than the one fitted are censoring."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

TOLERANCE = 1e-6  # of the log partial likelihood
MAX_STEPS = 50
MAX_LOG_RATIO = 300.0  # between two patients' hazards, so that no risk set sums to zero

# A loss, its gradient and its Hessian.
Derivatives = tuple[float, np.ndarray, np.ndarray]


@dataclass(frozen=True, eq=False)
class CoxFit:
    coefficients: np.ndarray  # (columns,): log hazard ratios
    information: np.ndarray  # (columns, columns), with the penalty's: its inverse is the coefficients' covariance


class PartialLikelihood:
    def __init__(self, columns: np.ndarray, times: np.ndarray, is_event: np.ndarray) -> None:
        order = np.argsort(-times)  # so that a running sum is a sum over those at risk
        self._columns, times = np.asarray(columns[order], dtype=float), times[order]
        self._cases = np.flatnonzero(is_event[order])
        self._case_times = times[self._cases]
        self._last_at_risk = np.searchsorted(-times, -self._case_times, side="right") - 1
        _, self._tie_starts, self._tie, sizes = np.unique(
            -self._case_times, return_index=True, return_inverse=True, return_counts=True
        )
        # Tied cases leave the risk set bit by bit, since their order is unknown.
        self._share_gone = (np.arange(len(self._cases)) - self._tie_starts[self._tie]) / sizes[self._tie]

    def __call__(self, coefficients: np.ndarray) -> Derivatives:
        """Of the negative log partial likelihood."""
        columns, cases = self._columns, self._cases
        ratios = self._ratios(coefficients)[0]
        totals = self._at_risk(ratios)
        means = self._at_risk(ratios[:, None] * columns) / totals[:, None]
        hazards = np.bincount(self._last_at_risk, 1 / totals, minlength=len(ratios))[::-1].cumsum()[::-1].astype(float)
        hazards[cases] -= np.bincount(self._tie, self._share_gone / totals)[self._tie]
        spread = columns * np.sqrt(ratios * np.maximum(hazards, 0))[:, None]
        loss = float(np.log(totals / ratios[cases]).sum())
        return loss, (means - columns[cases]).sum(axis=0), spread.T @ spread - means.T @ means

    def cumulative_hazard(self, coefficients: np.ndarray, at: np.ndarray) -> np.ndarray:
        """The baseline: that of a patient whose columns are all 0, up to and including each time."""
        ratios, shift = self._ratios(coefficients)
        steps = np.exp(-shift) / self._at_risk(ratios)[::-1]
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


def fit_cox(columns: np.ndarray, times: np.ndarray, is_event: np.ndarray, ridge: float) -> CoxFit:
    """`ridge` times half the coefficients' sum of squares is added to the loss. It must be above 0."""
    return minimise(PartialLikelihood(columns, times, is_event), ridge * np.eye(columns.shape[1]))


def minimise(
    likelihood: Callable[[np.ndarray], Derivatives], penalty: np.ndarray, start: np.ndarray | None = None
) -> CoxFit:
    def penalised(theta: np.ndarray) -> Derivatives:
        loss, gradient, hessian = likelihood(theta)
        return loss + theta @ penalty @ theta / 2, gradient + penalty @ theta, hessian + penalty

    theta = np.zeros(len(penalty)) if start is None else start
    loss, gradient, hessian = penalised(theta)
    for _ in range(MAX_STEPS):
        step = np.linalg.solve(hessian, gradient)
        if step @ gradient < TOLERANCE:
            return CoxFit(theta - step, hessian)
        while (trial := penalised(theta - step))[0] > loss + TOLERANCE:
            step /= 2
        theta, (loss, gradient, hessian) = theta - step, trial
    return CoxFit(theta, hessian)

"""Fits a blend: non-negative weights on the members' log risks, and an intercept per class.

The weights need not sum to one, so their sum is a temperature and the fit calibrates as it blends. The problem is
convex, and Newton's method solves it in a few steps, which matters because the estimate solves it hundreds of times.
"""

import numpy as np

from stackstudy.outcomes.outcome import Pooled
from stackstudy.serving.combining import log_risks, softmax

# On the summed log loss, so that it fades as the cohort grows.
INTERCEPT_RIDGE = 1.0
TOLERANCE = 1e-2  # of the summed log loss
MAX_STEPS = 30


def fit_blend(
    risks: np.ndarray,
    labels: np.ndarray,
    counts: np.ndarray,
    penalty: float | np.ndarray,
    start: np.ndarray | None = None,
    expected: np.ndarray | float = 0,
) -> Pooled:
    """(members, rows, classes), (rows,), and each row's multiplicity.

    `penalty` is a ridge, or a (members, members) matrix. It pulls the weights toward `expected`.
    """
    from scipy.linalg import cho_solve, cholesky, solve_triangular  # commands that only read a study never blend
    from scipy.optimize import nnls

    members, rows, classes = risks.shape
    # An intercept is one more member, which votes for its class on every row. Softmax ignores a shift common to all
    # classes, so keeping these non-negative too loses nothing.
    votes = np.empty((members + classes, classes, rows))
    votes[:members] = log_risks(risks).transpose(0, 2, 1)
    votes[members:] = np.eye(classes)[:, :, None]
    observed = votes[:, labels, np.arange(rows)] @ counts
    ridge, centre = INTERCEPT_RIDGE * np.eye(members + classes), np.zeros(members + classes)
    ridge[:members, :members], centre[:members] = np.dot(np.eye(members), penalty), expected

    def objective(theta: np.ndarray) -> tuple[float, np.ndarray]:
        logits = np.tensordot(theta, votes, axes=1)
        fitted = softmax(logits, axis=0)
        normaliser = logits.max(axis=0) - np.log(fitted.max(axis=0))
        return normaliser @ counts - theta @ observed + (theta - centre) @ ridge @ (theta - centre) / 2, fitted

    theta = np.zeros(members + classes)
    theta[:members] = 1 / max(members, 1) if start is None else start
    value, fitted = objective(theta)
    for _ in range(MAX_STEPS):
        mean_votes = np.einsum("mcr,cr->mr", votes, fitted)
        gradient = mean_votes @ counts - observed + ridge @ (theta - centre)
        spread = ((votes - mean_votes[:, None]) * np.sqrt(fitted * counts)).reshape(len(theta), -1)
        hessian = spread @ spread.T + ridge
        root = cholesky(hessian, check_finite=False)
        target = solve_triangular(root, hessian @ theta - gradient, trans="T", check_finite=False)
        step = nnls(root, target, maxiter=30 * len(theta))[0] - theta
        while (trial := objective(theta + step))[0] > value + 1e-9 * abs(value) + 1e-9:
            step /= 2
        theta, gained, (value, fitted) = theta + step, value - trial[0], trial
        if gained < TOLERANCE:
            break
    variances = cho_solve((root, False), np.eye(len(theta)), check_finite=False).diagonal()
    return Pooled(theta[:members], theta[members:], (theta**2 / (2 * variances * value))[:members])

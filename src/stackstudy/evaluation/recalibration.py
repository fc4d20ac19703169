"""Recalibrates a model's predictions on another cohort, by the least that its rows support (Vergouwe et al. 2017)."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from scipy.optimize import minimize
from scipy.special import chdtri

from stackstudy.data.cohort import Rows
from stackstudy.outcomes.outcome import Outcome

Method = Literal["none", "intercept", "intercept_and_slope"]
# Of the test that each further step must pass. Hospitals often differ in level, and a needless shift costs little.
INTERCEPT_LEVEL, SLOPE_LEVEL = 0.1, 0.05
RIDGE = 0.1  # on the summed loss: enough to keep a class that no row has, or a perfect separation, finite


@dataclass(frozen=True, eq=False)
class Recalibration:
    method: Method
    slope: float
    intercepts: np.ndarray  # (periods, outputs), on the outcome's calibration scale

    def apply(self, outcome: Outcome, predictions: np.ndarray) -> np.ndarray:
        """(rows, answer width) -> (rows, width)."""
        own = predictions[:, : outcome.width]
        return own if self.method == "none" else outcome.recalibrated(own, self.slope, self.intercepts)

    def to_json(self) -> dict[str, Any]:
        return {"method": self.method, "slope": self.slope, "intercepts": self.intercepts.tolist()}


def recalibrate(outcome: Outcome, rows: Rows, predictions: np.ndarray) -> Recalibration:
    scaled = outcome.calibration_scale(predictions[:, : outcome.width])
    loss, centre = outcome.calibration_loss(rows.targets), scaled.mean(axis=0)
    # The slope turns about the mean, so that it leaves the level to the shifts.
    spread = scaled - centre

    def moved(theta: np.ndarray) -> np.ndarray:
        """`theta` is the slope less 1, then a shift for each output."""
        return scaled + theta[0] * spread + theta[1:]

    def objective(theta: np.ndarray) -> tuple[float, np.ndarray]:
        losses, gradient = loss(moved(theta))
        by_parameter = np.append((gradient * spread).sum(), gradient.sum(axis=(0, 1)))
        return losses.sum() + RIDGE * theta @ theta / 2, by_parameter + RIDGE * theta

    def fit(start: np.ndarray, slopes: tuple[float, float | None]) -> np.ndarray:
        bounds = [slopes, *[(None, None)] * (len(start) - 1)]
        return minimize(objective, start, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-11).x

    fits: dict[Method, np.ndarray] = {"none": np.zeros(1 + scaled.shape[2])}
    fits["intercept"] = fit(fits["none"], (0, 0))
    fits["intercept_and_slope"] = fit(fits["intercept"], (-1, None))  # a slope under 0 would reverse the model
    before, shifted, sloped = (loss(moved(theta))[0] for theta in fits.values())
    margins = [
        0,
        _evidence(before - shifted, rows.patients) - chdtri(outcome.free_intercepts, INTERCEPT_LEVEL),
        _evidence(shifted - sloped, rows.patients) - chdtri(1, SLOPE_LEVEL),
    ]
    method = list(fits)[np.cumsum(margins).argmax()]
    theta = fits[method]
    return Recalibration(method, float(1 + theta[0]), theta[1:] - theta[0] * centre)


def _evidence(gains: np.ndarray, patients: np.ndarray) -> float:
    """The likelihood-ratio statistic, from each row's fall in loss, but scaled by how those falls vary among patients.

    So it also holds where a patient has several rows, or where a number's errors are of unknown and unequal size.
    """
    if gains.sum() < 1e-9:
        return 0
    by_patient = np.bincount(np.unique(patients, return_inverse=True)[1], gains - gains.mean())
    return float(4 * gains.sum() ** 2 / max(by_patient @ by_patient, 1e-30))

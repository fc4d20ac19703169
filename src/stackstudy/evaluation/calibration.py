"""Whether predicted risks are as large as the risks observed."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from stackstudy.evaluation.bands import MIN_BAND_PATIENTS, count_patients, quantile_edges
from stackstudy.evaluation.estimate import Interval
from stackstudy.evaluation.thresholds import UNDEFINED, proportion
from stackstudy.outcomes.class_metrics import Z_95
from stackstudy.serving.combining import log_odds

MIN_CASES_TO_SMOOTH = 20  # of events, and of the others


@dataclass(frozen=True)
class Calibration:
    slope: Interval  # ideally 1; below it, the risks are too extreme
    intercept: Interval  # ideally 0; below it, the risks run high


@dataclass(frozen=True)
class RiskGroup:
    rows: int
    predicted: float
    observed: Interval


def calibration(is_event: np.ndarray, risk: np.ndarray, groups: np.ndarray) -> Calibration:
    """Two unpenalised logistic fits: the outcome on the log odds, and on a constant with the log odds as offset."""
    if is_event.all() or not is_event.any():
        return Calibration(UNDEFINED, UNDEFINED)
    odds, ones = log_odds(risk), np.ones((len(risk), 1))
    intercept = _last_coefficient(ones, odds, is_event, groups)
    events, others = odds[is_event], odds[~is_event]
    # Unless the classes overlap, the likelihood has no maximum. Constant risks are such a case.
    if events.min() >= others.max() or others.min() >= events.max():
        return Calibration(UNDEFINED, intercept)
    design = np.column_stack([ones, (odds - odds.mean()) / odds.std()])
    slope = _last_coefficient(design, np.zeros(len(odds)), is_event, groups)
    return Calibration(Interval(*(one / odds.std() for one in (slope.value, slope.low, slope.high))), intercept)


def _last_coefficient(design: np.ndarray, offset: np.ndarray, is_event: np.ndarray, groups: np.ndarray) -> Interval:
    def loss(theta: np.ndarray) -> tuple[float, np.ndarray]:
        linear = design @ theta + offset
        return np.sum(np.logaddexp(0, linear) - is_event * linear), design.T @ (expit(linear) - is_event)

    def information(theta: np.ndarray) -> np.ndarray:
        fitted = expit(design @ theta + offset)
        return design.T * (fitted * (1 - fitted)) @ design

    theta = minimize(loss, np.zeros(design.shape[1]), jac=True, hess=information, method="trust-exact", tol=1e-8).x
    covariance = np.linalg.inv(information(theta))
    influence = design @ covariance[-1] * (is_event - expit(design @ theta + offset))
    by_patient = np.bincount(np.unique(groups, return_inverse=True)[1], influence)
    # The sandwich variance allows for a patient's rows being alike, but runs low when patients are few.
    margin = Z_95 * np.sqrt(max(covariance[-1, -1], by_patient @ by_patient))
    return Interval(float(theta[-1]), float(theta[-1] - margin), float(theta[-1] + margin))


def risk_groups(is_event: np.ndarray, risk: np.ndarray, groups: np.ndarray, most: int = 10) -> list[RiskGroup]:
    """Tenths of predicted risk, or fewer groups where patients are few."""
    if count_patients(groups) < MIN_BAND_PATIENTS:
        return []
    band = np.digitize(risk, quantile_edges(risk, groups, most))
    inside = [band == index for index in np.unique(band)]
    return [
        RiskGroup(int(one.sum()), float(risk[one].mean()), proportion(is_event[one], groups[one])) for one in inside
    ]


def smoothed(is_event: np.ndarray, risk: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Predicted and observed risk along a logistic spline, over all but the outer 2% of rows at each end."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import SplineTransformer

    odds = log_odds(risk)
    knots = np.unique(np.quantile(odds, [0.02, 0.35, 0.65, 0.98]))
    if min(is_event.sum(), (~is_event).sum()) < MIN_CASES_TO_SMOOTH or len(knots) < 2:
        return np.empty(0), np.empty(0)
    spline = SplineTransformer(knots=knots[:, None], degree=2, extrapolation="linear")
    # The penalty is slight: it only keeps a stretch with no events from running off to infinity.
    model = make_pipeline(spline, LogisticRegression(C=100, solver="newton-cholesky")).fit(odds[:, None], is_event)
    grid = np.linspace(knots[0], knots[-1], 60)
    return expit(grid), model.predict_proba(grid[:, None])[:, 1]

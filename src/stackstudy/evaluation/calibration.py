"""Whether predicted risks are as large as the risks observed."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from stackstudy.data.cohort import Rows
from stackstudy.evaluation import agreement
from stackstudy.evaluation.bands import MIN_BAND_PATIENTS, count_patients, quantile_edges
from stackstudy.evaluation.estimate import Interval
from stackstudy.evaluation.thresholds import UNDEFINED, observed_risk
from stackstudy.outcomes.class_metrics import Z_95
from stackstudy.outcomes.event import Event
from stackstudy.outcomes.outcome import Outcome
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


def overall_calibration(outcome: Outcome, rows: Rows, predictions: np.ndarray) -> dict[str, Interval]:
    """`slope` and `observed_over_expected` of the outcome's last event, or of its amounts, where they are defined."""
    classes, amounts = outcome.observed(rows.targets)
    if events := outcome.events(rows.targets, predictions):
        slope = calibration(events[-1], rows.patients).slope
        observed, expected = events[-1].weights * events[-1].happened, events[-1].risk
    elif classes is None and amounts is not None:
        observed, expected = amounts, predictions[:, 0]
        slope = agreement.slope(observed, expected, rows.patients)
    else:
        return {}
    ratio = agreement.observed_over_expected(observed, expected, rows.patients)
    found = {"slope": slope, "observed_over_expected": ratio}
    return {name: one for name, one in found.items() if np.isfinite([one.value, one.low, one.high]).all()}


def calibration(event: Event, groups: np.ndarray) -> Calibration:
    """Two unpenalised logistic fits: the outcome on the log odds, and on a constant with the log odds as offset."""
    if not event.has_both_kinds:
        return Calibration(UNDEFINED, UNDEFINED)
    odds, ones = log_odds(event.risk), np.ones((len(groups), 1))
    intercept = _last_coefficient(ones, odds, event, groups)
    events, others = odds[event.happened], odds[~event.happened & (event.weights > 0)]
    # Unless the classes overlap, the likelihood has no maximum. Constant risks are such a case.
    if events.min() >= others.max() or others.min() >= events.max():
        return Calibration(UNDEFINED, intercept)
    design = np.column_stack([ones, (odds - odds.mean()) / odds.std()])
    slope = _last_coefficient(design, np.zeros(len(odds)), event, groups)
    return Calibration(Interval(*(one / odds.std() for one in (slope.value, slope.low, slope.high))), intercept)


def _last_coefficient(design: np.ndarray, offset: np.ndarray, event: Event, groups: np.ndarray) -> Interval:
    is_event, weights = event.happened, event.weights

    def loss(theta: np.ndarray) -> tuple[float, np.ndarray]:
        linear = design @ theta + offset
        return weights @ (np.logaddexp(0, linear) - is_event * linear), weights * (expit(linear) - is_event) @ design

    def information(theta: np.ndarray) -> np.ndarray:
        fitted = expit(design @ theta + offset)
        return design.T * (weights * fitted * (1 - fitted)) @ design

    theta = minimize(loss, np.zeros(design.shape[1]), jac=True, hess=information, method="trust-exact", tol=1e-8).x
    covariance = np.linalg.inv(information(theta))
    influence = design @ covariance[-1] * weights * (is_event - expit(design @ theta + offset))
    by_patient = np.bincount(np.unique(groups, return_inverse=True)[1], influence)
    # The sandwich variance allows for weights and for a patient's alike rows, but runs low when patients are few.
    margin = Z_95 * np.sqrt(max(covariance[-1, -1], by_patient @ by_patient))
    return Interval(float(theta[-1]), float(theta[-1] - margin), float(theta[-1] + margin))


def risk_groups(event: Event, groups: np.ndarray, most: int = 10) -> list[RiskGroup]:
    """Tenths of predicted risk, or fewer groups where patients are few."""
    if count_patients(groups) < MIN_BAND_PATIENTS:
        return []
    band = np.digitize(event.risk, quantile_edges(event.risk, groups, most))
    inside = [band == index for index in np.unique(band)]
    return [
        RiskGroup(int(one.sum()), float(event.risk[one].mean()), observed_risk(event.among(one), groups[one]))
        for one in inside
    ]


def smoothed(event: Event) -> tuple[np.ndarray, np.ndarray]:
    """Predicted and observed risk along a logistic spline, over all but the outer 2% of rows at each end."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import SplineTransformer

    is_event, odds = event.happened, log_odds(event.risk)
    knots = np.unique(np.quantile(odds, [0.02, 0.35, 0.65, 0.98]))
    if min(is_event.sum(), np.count_nonzero(event.weights[~is_event])) < MIN_CASES_TO_SMOOTH or len(knots) < 2:
        return np.empty(0), np.empty(0)
    spline = SplineTransformer(knots=knots[:, None], degree=2, extrapolation="linear")
    # The penalty is slight: it only keeps a stretch with no events from running off to infinity.
    model = make_pipeline(spline, LogisticRegression(C=100, solver="newton-cholesky"))
    model.fit(odds[:, None], is_event, logisticregression__sample_weight=event.weights)
    grid = np.linspace(knots[0], knots[-1], 60)
    return expit(grid), model.predict_proba(grid[:, None])[:, 1]

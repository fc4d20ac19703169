"""Whether the predicted risks are as large as those observed."""

from functools import partial

import numpy as np
import pandas as pd

from stackstudy.evaluation import calibration as calibrating
from stackstudy.evaluation.bands import MIN_BAND_PATIENTS
from stackstudy.evaluation.verdict import with_interval
from stackstudy.report.blocks import Figure, Section, Table, interval_cells, percent
from stackstudy.report.contents import Performance
from stackstudy.report.findings import by_event, calibration_verdict
from stackstudy.report.plots import curves

SLIGHT_INTERCEPT, WIDE_INTERCEPT = 0.1, 1.0  # in log odds


def calibration(performance: Performance) -> Section | None:
    if not performance.events:
        return None
    patients, noun = performance.scored.patients, performance.outcome.event_noun
    fits, points, own = [], [], {}
    panels: dict[str, tuple[list[calibrating.RiskGroup], curves.Line]] = {}
    for model, event in (pair for by_model in performance.events for pair in by_model.items()):
        fit, groups = calibrating.calibration(event, patients), calibrating.risk_groups(event, patients)
        line = {"model": model, noun: event.label}
        fits.append(
            line
            | {"mean risk": float(event.risk.mean()), "observed": event.rate}
            | interval_cells("slope", fit.slope)
            | interval_cells("intercept", fit.intercept)
        )
        points += [
            line | {"rows": one.rows, "mean risk": one.predicted} | interval_cells("observed", one.observed)
            for one in groups
        ]
        if model == performance.model:
            own[event.label] = fit
        if (performance.has_one_event or model == performance.model) and len(panels) < curves.MOST_LINES:
            panels[model if performance.has_one_event else event.label] = groups, calibrating.smoothed(event)
    across, size = curves.grid(len(panels))
    return Section(
        "Calibration",
        [
            _finding(performance, own),
            Figure(
                "calibration_plot",
                "Predicted against observed risk",
                f"Points are groups of at least {MIN_BAND_PATIENTS} patients by predicted risk, with 95% intervals. "
                "The curve, drawn where there are enough events, is a logistic spline. The dashed line is the ideal.",
                size,
                partial(curves.calibration, by_title=panels, across=across),
                pd.DataFrame(points),
            ),
            Table(
                "calibration",
                "Calibration slope and intercept",
                "With 95% intervals. The ideal slope is 1, and below that the risks are too extreme. The ideal "
                "intercept, fitted with the slope held at 1, is 0, and below that the risks run high. There is no "
                "slope where the risks separate the events from the rest completely.",
                pd.DataFrame(fits),
                grouped_by=noun,
            ),
        ],
    )


def _finding(performance: Performance, fits: dict[str, calibrating.Calibration]) -> str:
    verdicts = {
        label: calibration_verdict(fit.intercept, fit.slope, SLIGHT_INTERCEPT, WIDE_INTERCEPT)
        for label, fit in fits.items()
    }
    opening = f"{performance.subject.capitalize()}'s risks"
    if not performance.has_one_event:
        return f"{opening} {by_event(verdicts)}."
    (event,), (fit,) = performance.own_events, fits.values()
    slope = "" if np.isnan(fit.slope.value) else f", and the calibration slope is {with_interval(fit.slope)}"
    return (
        f"{opening} {verdicts[event.label]}: they average {percent(event.risk.mean())} where "
        f"{percent(event.rate)} was observed{slope}."
    )

"""How good the champion's risks are: discrimination, calibration and decisions."""

import math
from functools import partial
from itertools import islice

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score

from stackstudy.evaluation import calibration as calibrating
from stackstudy.evaluation.bands import MIN_BAND_PATIENTS
from stackstudy.evaluation.estimate import Interval
from stackstudy.evaluation.thresholds import at_threshold, called, curve, net_benefit
from stackstudy.outcomes.class_metrics import auc
from stackstudy.report.blocks import FULL_WIDTH, HALF_WIDTH, Block, Figure, Section, Table, interval_cells
from stackstudy.report.contents import Contents
from stackstudy.report.plots import curves
from stackstudy.report.plots.canvas import PALETTE, short

CHAMPION = "Champion"
SQUARE = (HALF_WIDTH, 3.8)
MAX_DRAWN_CLASSES = len(PALETTE)
CURVE_THRESHOLDS = np.arange(1, 100) / 100
TABLED_THRESHOLDS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)


def _has_one_event(contents: Contents) -> bool:
    return len(contents.outcome.explained_outputs) == 1


def _events(contents: Contents) -> list[tuple[str, np.ndarray, np.ndarray, np.ndarray]]:
    return [(own.label, own.happened, own.risk, baseline.risk) for own, baseline in contents.scored_events()]


def discrimination(contents: Contents) -> Section:
    scored, is_binary = contents.scored, _has_one_event(contents)
    text = f"This section and the next two use {scored.description}."
    if scored.kind == "corrected":
        text += " Their figures can differ a little from the corrected estimate above, which is the one to quote."
    if not is_binary:
        text += " Each class is set against all the others."
    if len(contents.outcome.explained_outputs) > MAX_DRAWN_CLASSES:
        text += f" Figures show the first {MAX_DRAWN_CLASSES} classes, and tables all."
    lines: dict[str, tuple[np.ndarray, np.ndarray]] = {}
    for label, is_event, champion, baseline in _events(contents):
        lines |= (
            {CHAMPION: (is_event, champion), contents.outcome.baseline.title: (is_event, baseline)}
            if is_binary
            else {label: (is_event, champion)}
        )
    if not lines:
        return Section("Discrimination", [text, "They are all of one class, so there are no curves."])

    roc, precision, areas = {}, {}, []
    for label, (is_event, risk) in lines.items():
        points, area, mean_precision = (
            curve(is_event, risk),
            auc(is_event, risk),
            average_precision_score(is_event, risk),
        )
        areas.append({"curve": label, "AUC": area, "average precision": mean_precision})
        if len(areas) <= MAX_DRAWN_CLASSES:
            roc[f"{short(label)} (AUC {area:.3f})"] = np.r_[0, points.false_positive_rate], np.r_[0, points.sensitivity]
            precision[f"{short(label)} (AP {mean_precision:.3f})"] = points.sensitivity, points.precision
    prevalence = float(lines[CHAMPION][0].mean()) if is_binary else None
    return Section(
        "Discrimination",
        [
            text,
            Figure(
                "roc",
                "ROC curves",
                "The dashed line is chance. Each step spans several rows.",
                SQUARE,
                partial(curves.roc, lines=roc),
                pd.DataFrame(areas),
            ),
            Figure(
                "precision_recall",
                "Precision-recall curves",
                "AP is average precision." + " The dashed line is the prevalence." * is_binary,
                SQUARE,
                partial(curves.precision_recall, lines=precision, prevalence=prevalence),
            ),
        ],
    )


def calibration(contents: Contents) -> Section | None:
    groups, fits, points = contents.scored.patients, [], []
    panels: dict[str, tuple[list[calibrating.RiskGroup], curves.Line, str]] = {}
    for label, is_event, champion, baseline in _events(contents):
        for model, risk in ((CHAMPION, champion), (contents.outcome.baseline.title, baseline)):
            fit, bins = calibrating.calibration(is_event, risk, groups), calibrating.risk_groups(is_event, risk, groups)
            line = {"model": model, "class": label}
            fits.append(
                line
                | {"mean risk": float(risk.mean()), "observed": float(is_event.mean())}
                | interval_cells("slope", fit.slope)
                | interval_cells("intercept", fit.intercept)
            )
            points += [
                line | {"rows": one.rows, "mean risk": one.predicted} | interval_cells("observed", one.observed)
                for one in bins
            ]
            if (_has_one_event(contents) or model == CHAMPION) and len(panels) < MAX_DRAWN_CLASSES:
                note = f"Slope {_brief(fit.slope)}\nIntercept {_brief(fit.intercept)}"
                title = model if _has_one_event(contents) else short(label)
                panels[title] = bins, calibrating.smoothed(is_event, risk), note
    if not fits:
        return None
    across, size = _grid(len(panels))
    return Section(
        "Calibration",
        [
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
                "slope where the risks separate the classes completely.",
                pd.DataFrame(fits),
            ),
        ],
    )


def decisions(contents: Contents) -> Section | None:
    events = _events(contents)
    if not events:
        return None
    is_binary, chosen = _has_one_event(contents), contents.settings.ensembles.threshold or 0.5
    benefits = {
        label: {
            CHAMPION: net_benefit(is_event, champion, CURVE_THRESHOLDS),
            contents.outcome.baseline.title: net_benefit(is_event, baseline, CURVE_THRESHOLDS),
            "Treat all": net_benefit(is_event, np.ones(len(is_event)), CURVE_THRESHOLDS),
            "Treat none": np.zeros(len(CURVE_THRESHOLDS)),
        }
        for label, is_event, champion, baseline in events
    }
    drawn = {"" if is_binary else short(label): one for label, one in islice(benefits.items(), MAX_DRAWN_CLASSES)}
    across, size = _grid(len(drawn))
    blocks: list[Block] = [
        Figure(
            "decision_curve",
            "Decision curve",
            "True positives per patient, less false positives weighted by the threshold's odds. It holds for a "
            "population with this cohort's prevalence.",
            size,
            partial(curves.decision, thresholds=CURVE_THRESHOLDS, by_title=drawn, across=across),
            pd.concat(pd.DataFrame({"class": k, "threshold": CURVE_THRESHOLDS} | v) for k, v in benefits.items()),
        )
    ]
    if is_binary:
        blocks.append(_by_threshold(events[0][1], events[0][2], chosen))
    lines = []
    for label, is_event, risk, _ in events:
        for threshold in sorted({*TABLED_THRESHOLDS, chosen}):
            line = {"class": label, "threshold": threshold, "called positive": int((risk >= threshold).sum())}
            for name, interval in at_threshold(is_event, risk, contents.scored.patients, threshold).items():
                line |= interval_cells(name, interval)
            lines.append(line)
    caption = "A row is called positive when its risk is at or above the threshold. With Wilson's 95% intervals."
    blocks.append(Table("thresholds", "The champion at each threshold", caption, pd.DataFrame(lines), not is_binary))
    return Section("Decisions and thresholds", blocks)


def _by_threshold(is_event: np.ndarray, risk: np.ndarray, chosen: float) -> Figure:
    true, false = called(is_event, risk, CURVE_THRESHOLDS)
    missed, cleared = is_event.sum() - true, (~is_event).sum() - false
    pairs = {
        "Sensitivity": (true, missed),
        "Specificity": (cleared, false),
        "PPV": (true, false),
        "NPV": (cleared, missed),
    }
    lines = {}
    for name, (right, wrong) in pairs.items():
        kept = right + wrong >= MIN_BAND_PATIENTS
        lines[name] = CURVE_THRESHOLDS[kept], right[kept] / (right + wrong)[kept]
    return Figure(
        "by_threshold",
        "The champion by threshold",
        f"The dashed line is the threshold in use. A curve ends where it would rest on under {MIN_BAND_PATIENTS} rows.",
        SQUARE,
        partial(curves.by_threshold, lines=lines, chosen=chosen),
    )


def _grid(count: int) -> tuple[int, tuple[float, float]]:
    """How many panels go across, and the figure's size."""
    across, height = (2, 3.5) if count in (2, 4) else (3, 2.8)
    return across, SQUARE if count == 1 else (FULL_WIDTH, math.ceil(count / across) * height)


def _brief(interval: Interval) -> str:
    if np.isnan(interval.value):
        return "undefined"
    return f"{interval.value:z.2f} ({interval.low:z.2f} to {interval.high:z.2f})".replace("-", "\N{MINUS SIGN}")

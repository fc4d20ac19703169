"""How good the champion's risks are: discrimination, calibration and decisions."""

import math
from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score

from stackstudy.evaluation import calibration as calibrating
from stackstudy.evaluation.bands import MIN_BAND_PATIENTS
from stackstudy.evaluation.estimate import Interval
from stackstudy.evaluation.thresholds import at_threshold, called, curve, net_benefit
from stackstudy.outcomes.class_metrics import weighted_auc
from stackstudy.outcomes.event import Event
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
    return len(contents.outcome.explained_outputs) == 1 and len(contents.scored_events) <= 1


def discrimination(contents: Contents) -> Section:
    scored, is_binary = contents.scored, _has_one_event(contents)
    text = f"This section and the next two use {scored.description}."
    if scored.kind == "corrected":
        text += " Their figures can differ a little from the corrected estimate above, which is the one to quote."
    text = f"{text} {contents.outcome.event_definitions}".strip()
    if len(contents.scored_events) > MAX_DRAWN_CLASSES:
        text += f" Figures show the first {MAX_DRAWN_CLASSES}, and tables all."
    lines: dict[str, Event] = {}
    for champion, baseline in contents.scored_events:
        lines |= (
            {CHAMPION: champion, contents.outcome.baseline.title: baseline} if is_binary else {champion.label: champion}
        )
    if not lines:
        return Section("Discrimination", [text, "They all have the same outcome, so there are no curves."])

    roc, precision, areas = {}, {}, []
    for label, event in lines.items():
        points, area = curve(event), weighted_auc(event.happened, event.risk, event.weights)
        mean_precision = average_precision_score(event.happened, event.risk, sample_weight=event.weights)
        areas.append({"curve": label, "AUC": area, "average precision": mean_precision})
        if len(areas) <= MAX_DRAWN_CLASSES:
            roc[f"{short(label)} (AUC {area:.3f})"] = np.r_[0, points.false_positive_rate], np.r_[0, points.sensitivity]
            precision[f"{short(label)} (AP {mean_precision:.3f})"] = points.sensitivity, points.precision
    prevalence = lines[CHAMPION].rate if is_binary else None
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
    for champion, baseline in contents.scored_events:
        for model, event in ((CHAMPION, champion), (contents.outcome.baseline.title, baseline)):
            fit, bins = calibrating.calibration(event, groups), calibrating.risk_groups(event, groups)
            line = {"model": model, contents.outcome.event_noun: event.label}
            fits.append(
                line
                | {"mean risk": float(event.risk.mean()), "observed": event.rate}
                | interval_cells("slope", fit.slope)
                | interval_cells("intercept", fit.intercept)
            )
            points += [
                line | {"rows": one.rows, "mean risk": one.predicted} | interval_cells("observed", one.observed)
                for one in bins
            ]
            if (_has_one_event(contents) or model == CHAMPION) and len(panels) < MAX_DRAWN_CLASSES:
                note = f"Slope {_brief(fit.slope)}\nIntercept {_brief(fit.intercept)}"
                title = model if _has_one_event(contents) else short(event.label)
                panels[title] = bins, calibrating.smoothed(event), note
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
                "slope where the risks separate the events from the rest completely.",
                pd.DataFrame(fits),
            ),
        ],
    )


def decisions(contents: Contents) -> Section | None:
    events, noun = contents.scored_events, contents.outcome.event_noun
    if not events:
        return None
    is_binary, chosen = _has_one_event(contents), contents.settings.ensembles.threshold or 0.5
    benefits = {
        champion.label: {
            CHAMPION: net_benefit(champion, CURVE_THRESHOLDS),
            contents.outcome.baseline.title: net_benefit(baseline, CURVE_THRESHOLDS),
            "Treat all": net_benefit(replace(champion, risk=np.ones(len(champion.risk))), CURVE_THRESHOLDS),
            "Treat none": np.zeros(len(CURVE_THRESHOLDS)),
        }
        for champion, baseline in events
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
            pd.concat(pd.DataFrame({noun: k, "threshold": CURVE_THRESHOLDS} | v) for k, v in benefits.items()),
        )
    ]
    if is_binary:
        blocks.append(_by_threshold(events[0][0], chosen))
    lines = []
    for event, _ in events:
        for threshold in sorted({*TABLED_THRESHOLDS, chosen}):
            line = {noun: event.label, "threshold": threshold, "called positive": int((event.risk >= threshold).sum())}
            for name, interval in at_threshold(event, contents.scored.patients, threshold).items():
                line |= interval_cells(name, interval)
            lines.append(line)
    caption = "A row is called positive when its risk is at or above the threshold. With Wilson's 95% intervals."
    blocks.append(Table("thresholds", "The champion at each threshold", caption, pd.DataFrame(lines), not is_binary))
    return Section("Decisions and thresholds", blocks)


def _by_threshold(event: Event, chosen: float) -> Figure:
    true, false = called(event, CURVE_THRESHOLDS)
    missed, cleared = event.weights @ event.happened - true, event.weights @ ~event.happened - false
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

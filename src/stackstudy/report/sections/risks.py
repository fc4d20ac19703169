"""How good the champion's risks are: the estimate, discrimination, calibration and decisions."""

import math
from functools import partial
from itertools import islice

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score

from stackstudy.evaluation import calibration as calibrating
from stackstudy.evaluation.bands import MIN_BAND_PATIENTS
from stackstudy.evaluation.estimate import Interval
from stackstudy.evaluation.metrics import LABELS, auc, confusion
from stackstudy.evaluation.thresholds import at_threshold, called, curve, net_benefit
from stackstudy.evaluation.verdict import kind_of_figure
from stackstudy.report.blocks import FULL_WIDTH, HALF_WIDTH, Block, Figure, Section, Table, interval_cells
from stackstudy.report.contents import Contents
from stackstudy.report.plots import charts, curves
from stackstudy.report.plots.canvas import PALETTE, short
from stackstudy.serving.combining import decide

CHAMPION, BASELINE = "Champion", "Plain logistic"
SQUARE = (HALF_WIDTH, 3.8)
MAX_DRAWN_CLASSES = len(PALETTE)
MAX_MATRIX_CLASSES = 30
CURVE_THRESHOLDS = np.arange(1, 100) / 100
TABLED_THRESHOLDS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)


def estimate(contents: Contents) -> Section:
    outcome, threshold = contents.outcome, contents.settings.ensembles.threshold
    definitions = (
        "AUC, sensitivity and specificity are means over each class against the rest."
        if outcome.positive is None
        else f"Sensitivity and specificity take “{outcome.positive}” as positive, at a threshold of {threshold or 0.5}."
    )
    blocks: list[Block] = []
    for one in contents.estimates:
        lines = [
            {"metric": LABELS.get(metric, metric)}
            | interval_cells("champion", interval)
            | interval_cells("difference from plain logistic", one.against_logistic.get(metric))
            for metric, interval in one.metrics.items()
        ]
        caption = f"With 95% intervals; differences are paired. Lower is better for log loss and Brier. {definitions}"
        title = f"The champion, {kind_of_figure(one)}"
        blocks.append(Table(f"estimate_{one.kind}", title, caption, pd.DataFrame(lines), is_folded=bool(blocks)))
    return Section("Expected performance", blocks)


def discrimination(contents: Contents) -> Section:
    scored, is_binary = contents.scored, contents.outcome.positive is not None
    text = f"This section and the next two use {scored.description}."
    if scored.kind == "corrected":
        text += " Their figures can differ a little from the corrected estimate above, which is the one to quote."
    if not is_binary:
        text += " Each class is set against all the others."
    if len(contents.events) > MAX_DRAWN_CLASSES:
        text += f" Figures show the first {MAX_DRAWN_CLASSES} classes, and tables all."
    lines: dict[str, tuple[np.ndarray, np.ndarray]] = {}
    for label, is_event, champion, baseline in contents.scored_events():
        lines |= (
            {CHAMPION: (is_event, champion), BASELINE: (is_event, baseline)}
            if is_binary
            else {label: (is_event, champion)}
        )
    if not lines:
        return Section(
            "Discrimination", [text, "They are all of one class, so there are no curves.", _confusion(contents)]
        )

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
            _confusion(contents),
        ],
    )


def _confusion(contents: Contents) -> Block:
    scored, classes, threshold = contents.scored, contents.outcome.classes, contents.settings.ensembles.threshold
    counts = {
        model: confusion(scored.targets, decide(risks, contents.outcome.positive_index, threshold), len(classes))
        for model, risks in ((CHAMPION, scored.champion), (BASELINE, scored.baseline))
    }
    frame = pd.DataFrame(
        {"model": model, "observed": classes[observed], "predicted": classes[predicted], "rows": int(rows)}
        for model, found in counts.items()
        for (observed, predicted), rows in np.ndenumerate(found)
    )
    rule = f"positive from a risk of {threshold}" if threshold else "the most probable class"
    if len(classes) > MAX_MATRIX_CLASSES:
        return Table("confusion", "Confusion matrices", f"The prediction is {rule}.", frame, is_folded=True)
    return Figure(
        "confusion",
        "Confusion matrices",
        f"Rows, shaded by their share of the observed class. The prediction is {rule}.",
        (FULL_WIDTH, min(1.6 + 0.5 * len(classes), 5)),
        partial(charts.confusion_matrices, counts=counts, classes=classes),
        frame,
    )


def calibration(contents: Contents) -> Section | None:
    groups, fits, points = contents.scored.patients, [], []
    panels: dict[str, tuple[list[calibrating.RiskGroup], curves.Line, str]] = {}
    for label, is_event, champion, baseline in contents.scored_events():
        for model, risk in ((CHAMPION, champion), (BASELINE, baseline)):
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
            if (contents.outcome.positive is not None or model == CHAMPION) and len(panels) < MAX_DRAWN_CLASSES:
                note = f"Slope {_brief(fit.slope)}\nIntercept {_brief(fit.intercept)}"
                title = short(label) if contents.outcome.positive is None else model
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
    events = list(contents.scored_events())
    if not events:
        return None
    is_binary, chosen = contents.outcome.positive is not None, contents.settings.ensembles.threshold or 0.5
    benefits = {
        label: {
            CHAMPION: net_benefit(is_event, champion, CURVE_THRESHOLDS),
            BASELINE: net_benefit(is_event, baseline, CURVE_THRESHOLDS),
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

"""How well the risks tell those who had an event from those who did not."""

from functools import partial
from itertools import islice

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score

from stackstudy.evaluation.thresholds import ROWS_PER_CURVE_POINT, curve
from stackstudy.evaluation.verdict import with_interval
from stackstudy.outcomes.class_metrics import weighted_auc
from stackstudy.outcomes.event import Event
from stackstudy.outcomes.metrics import label
from stackstudy.report.blocks import Block, Figure, Section, Table
from stackstudy.report.contents import Performance
from stackstudy.report.plots import curves

TITLE = "Discrimination"


def discrimination(performance: Performance) -> Section:
    if not performance.events:
        return Section(TITLE, [f"There are no curves: the outcome is the same in {performance.scored.description}."])
    if performance.has_one_event:
        lines = performance.events[0]
    else:
        lines = {event.label: event for event in performance.own_events}
    text = f"{performance.source} {performance.outcome.event_definitions}".strip()
    if len(lines) > curves.MOST_LINES:
        text += f" Figures show the first {curves.MOST_LINES}, and tables all."

    points = {name: curve(event) for name, event in lines.items()}
    roc = {name: (np.r_[0, one.false_positive_rate], np.r_[0, one.sensitivity]) for name, one in points.items()}
    precision = {name: (one.sensitivity, one.precision) for name, one in points.items()}
    areas = pd.DataFrame(
        {"curve": name, "AUC": _area(performance, name, event)}
        | {"average precision": average_precision_score(event.happened, event.risk, sample_weight=event.weights)}
        for name, event in lines.items()
    )
    prevalence = performance.own_events[0].rate if performance.has_one_event else None
    blocks: list[Block] = [
        Figure(
            "roc",
            "ROC curves",
            f"The dashed line is chance. Each step spans at least {ROWS_PER_CURVE_POINT} rows.",
            curves.SQUARE,
            partial(curves.roc, lines=_drawn(roc)),
            _frame(roc, "false positive rate", "sensitivity"),
        ),
        Figure(
            "precision_recall",
            "Precision-recall curves",
            "Precision is the share of those called positive who had the outcome."
            + " The dashed line is the prevalence." * performance.has_one_event,
            curves.SQUARE,
            partial(curves.precision_recall, lines=_drawn(precision), prevalence=prevalence),
            _frame(precision, "sensitivity", "precision"),
        ),
        Table("areas", "Areas under the curves", "An AUC of 0.5 is chance, and 1 is perfect.", areas),
    ]
    return Section(TITLE, [telling_apart(performance), text, *blocks])


def telling_apart(performance: Performance) -> str:
    """The finding, in the outcome's own measure of discrimination."""
    outcome, subject = performance.outcome, performance.subject.capitalize()
    if (found := performance.estimate.metrics.get(outcome.discrimination)) is None:
        return "These rows are too few to say how well patients are told apart."
    judgement = "tells patients apart" if performance.beats_chance else "is not shown to tell patients apart"
    return (
        f"{subject} {judgement} better than chance: its {label(outcome.discrimination)} is {with_interval(found)}, "
        f"where chance gives {outcome.chance:g}."
    )


def _area(performance: Performance, name: str, event: Event) -> float:
    estimate = performance.estimate
    if stated := estimate.metrics.get(event.auc_metric):
        if name == performance.model or not performance.has_one_event:
            return stated.value
        if gain := estimate.against_baseline.get(event.auc_metric):
            return stated.value - gain.value
    return weighted_auc(event.happened, event.risk, event.weights)


def _drawn(lines: dict[str, curves.Line]) -> dict[str, curves.Line]:
    return dict(islice(lines.items(), curves.MOST_LINES))


def _frame(lines: dict[str, curves.Line], across: str, up: str) -> pd.DataFrame:
    return pd.concat(pd.DataFrame({"curve": name, across: x, up: y}) for name, (x, y) in lines.items())

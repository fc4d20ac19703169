"""What would follow from acting on the risks, at each threshold."""

from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from stackstudy.evaluation.bands import MIN_BAND_PATIENTS
from stackstudy.evaluation.thresholds import at_threshold, called, net_benefit, useful_ranges
from stackstudy.outcomes.event import Event
from stackstudy.report.blocks import Block, Figure, Section, Table, interval_cells, listed, percent
from stackstudy.report.contents import Performance
from stackstudy.report.findings import by_event
from stackstudy.report.plots import curves

CURVE_THRESHOLDS = np.arange(1, 100) / 100
TABLED_THRESHOLDS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
TREAT_ALL, TREAT_NONE = "Treat all", "Treat none"
MOST_RANGES = 2


def decisions(performance: Performance) -> Section | None:
    if not performance.events:
        return None
    noun, chosen, is_single = performance.outcome.event_noun, performance.threshold or 0.5, performance.has_one_event
    benefits = {
        own.label: {model: net_benefit(event, CURVE_THRESHOLDS) for model, event in by_model.items()}
        | {TREAT_ALL: net_benefit(_treating_all(own), CURVE_THRESHOLDS), TREAT_NONE: np.zeros(len(CURVE_THRESHOLDS))}
        for own, by_model in zip(performance.own_events, performance.events, strict=True)
    }
    drawn = {"" if is_single else label: one for label, one in islice(benefits.items(), curves.MOST_LINES)}
    across, size = curves.grid(len(drawn))
    blocks: list[Block] = [
        _finding(performance, benefits),
        "A threshold is the risk from which you would act. At 10%, you accept treating nine patients needlessly for "
        "each one who needs it. Choose it on clinical grounds, and not from these figures.",
        Figure(
            "decision_curve",
            "Decision curve",
            "Net benefit is true positives per patient, less false positives weighted by the threshold's odds. It "
            "holds for a population with this cohort's prevalence.",
            size,
            partial(curves.decision, thresholds=CURVE_THRESHOLDS, by_title=drawn, across=across),
            pd.concat(pd.DataFrame({noun: k, "threshold": CURVE_THRESHOLDS} | v) for k, v in benefits.items()),
        ),
    ]
    if is_single:
        blocks.append(_by_threshold(performance, chosen))
    stated = _stated(performance)
    lines = pd.DataFrame(
        {noun: event.label} | _line(event, performance.scored.patients, threshold) | stated.get(threshold, {})
        for event in performance.own_events
        for threshold in sorted({*TABLED_THRESHOLDS, chosen})
    )
    caption = (
        "A row is called positive when its risk is at or above the threshold. Treating none has a net benefit of 0. "
        "With Wilson's 95% intervals"
    ) + (f", but sensitivity and specificity at {chosen:g} are those of the estimate." if stated else ".")
    title = f"{performance.subject.capitalize()} at each threshold"
    blocks.append(Table("thresholds", title, caption, lines, not is_single, grouped_by=noun))
    return Section("Decisions and thresholds", blocks)


def _treating_all(event: Event) -> Event:
    return replace(event, risk=np.ones(len(event.risk)))


def _finding(performance: Performance, benefits: dict[str, dict[str, np.ndarray]]) -> str:
    ranges = {
        label: _in_words(useful_ranges(CURVE_THRESHOLDS, lines[performance.model], lines[TREAT_ALL]))
        for label, lines in benefits.items()
    }
    opening = f"Acting on {performance.subject}'s risks"
    if not any(ranges.values()):
        return f"{opening} is no better than treating all or treating none, at any threshold from 1% to 99%."
    worded = {label: text or "at no threshold" for label, text in ranges.items()}
    where = next(iter(worded.values())) if performance.has_one_event else by_event(worded)
    doubt = "" if performance.beats_chance else ", but that may be chance"
    return f"{opening} beats both treating all and treating none {where}{doubt}."


def _in_words(ranges: list[tuple[float, float]]) -> str:
    if not ranges:
        return ""
    widest = sorted(sorted(ranges, key=lambda ends: ends[0] - ends[1])[:MOST_RANGES])
    texts = [f"from {percent(low)} to {percent(high)}" if low < high else f"of {percent(low)}" for low, high in widest]
    return f"at thresholds {listed(texts + ['at some others'] * (len(ranges) > MOST_RANGES))}"


def _stated(performance: Performance) -> dict[float, dict[str, Any]]:
    """The cells that the estimate has already, by threshold."""
    cells: dict[str, Any] = {}
    for metric in ("sensitivity", "specificity"):
        cells |= interval_cells(metric, performance.estimate.metrics.get(metric))
    return {performance.threshold or 0.5: cells} if cells and performance.has_one_event else {}


def _line(event: Event, patients: np.ndarray, threshold: float) -> dict[str, Any]:
    line = {
        "threshold": threshold,
        "called positive": int((event.risk >= threshold).sum()),
        "net benefit": float(net_benefit(event, np.array([threshold]))[0]),
        "net benefit of treating all": float(net_benefit(_treating_all(event), np.array([threshold]))[0]),
    }
    for name, interval in at_threshold(event, patients, threshold).items():
        line |= interval_cells(name, interval)
    return line


def _by_threshold(performance: Performance, chosen: float) -> Figure:
    (event,) = performance.own_events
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
        f"{performance.subject.capitalize()} by threshold",
        f"The dashed line is the threshold in use. A curve ends where it would rest on under {MIN_BAND_PATIENTS} rows.",
        curves.SQUARE,
        partial(curves.by_threshold, lines=lines, chosen=chosen),
    )

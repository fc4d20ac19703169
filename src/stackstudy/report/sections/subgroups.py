"""The model within each subgroup that the user named."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure as Canvas

from stackstudy.evaluation.bands import MIN_BAND_PATIENTS
from stackstudy.evaluation.calibration import calibration
from stackstudy.evaluation.estimate import Interval
from stackstudy.evaluation.verdict import spelled
from stackstudy.outcomes.metrics import label
from stackstudy.outcomes.outcome import Outcome
from stackstudy.report.blocks import FULL_WIDTH, Block, Figure, Section, Table, interval_cells, quoted
from stackstudy.report.contents import Performance, Subgroups
from stackstudy.report.findings import differ
from stackstudy.report.plots import charts
from stackstudy.report.plots.canvas import height_for
from stackstudy.serving.schema import counted

INTERCEPT = "calibration intercept"


def subgroups(performance: Performance) -> Section | None:
    if not performance.subgroups:
        return None
    blocks: list[Block] = []
    areas, frames, metric = [], {}, performance.outcome.discrimination
    for number, one in enumerate(performance.subgroups, 1):
        if not one.bands:
            blocks.append(f"No subgroup of “{one.column}” has {MIN_BAND_PATIENTS} patients, so none is shown.")
            continue
        caption = f"From {one.scored.description}, with 95% intervals."
        if hidden := len(one.scored.targets) - sum(len(band.rows) for band, _ in one.bands):
            caption += f" Not shown: {counted(hidden, 'row')} in subgroups of fewer than {MIN_BAND_PATIENTS} patients."
        frames[one.column] = _table(performance.outcome, one)
        blocks.append(Table(f"subgroups_{number}", f"By “{one.column}”", caption, frames[one.column]))
        areas += [
            (f"{one.column}: {band.label}", (area.value, area.low, area.high))
            for band, estimate in one.bands
            if one.scored.kind == performance.scored.kind and (area := estimate.metrics.get(metric))
        ]
    if areas and (overall := performance.estimate.metrics.get(metric)):
        caption = (
            f"With 95% intervals. The dashed line is the {label(metric)} of all rows. It is usually lower within a "
            "subgroup of a strong predictor, whose patients are more alike."
        )
        draw = partial(_forest, areas=areas, overall=overall.value, axis=label(metric))
        blocks.insert(
            0, Figure("subgroups", f"{label(metric)} by subgroup", caption, (FULL_WIDTH, height_for(len(areas))), draw)
        )
    return Section("Subgroups", [_finding(frames, label(metric)), *blocks])


def _finding(frames: dict[str, pd.DataFrame], metric: str) -> str:
    compared = {
        (column, name): figures
        for column, frame in frames.items()
        for name in (metric, INTERCEPT)
        if len(figures := dict(_intervals(frame, name))) > 1
    }
    if not compared:
        return "The subgroups are too small to compare."
    differences = []
    for (column, name), figures in compared.items():
        if differ(list(figures.values())):
            lowest, *_, highest = sorted(figures.items(), key=lambda item: item[1].value)
            ends = " to ".join(f"{spelled(interval)[0]} in “{band}”" for band, interval in (lowest, highest))
            differences.append(f"the {name} differs by “{column}”, from {ends}")
    if differences:
        text = "; ".join(differences)
        return f"{text[0].upper()}{text[1:]}."
    names = " or ".join(dict.fromkeys(name for _, name in compared))
    return (
        f"The subgroups of {quoted(list(dict.fromkeys(column for column, _ in compared)))} do not differ in {names} "
        "by more than chance explains, though small subgroups can hide a difference."
    )


def _intervals(frame: pd.DataFrame, name: str) -> Iterator[tuple[str, Interval]]:
    for row in frame.to_dict("records"):
        if row.get(f"{name} high", np.nan) > row.get(f"{name} low", np.nan):
            yield row["subgroup"], Interval(row[name], row[f"{name} low"], row[f"{name} high"])


def _table(outcome: Outcome, one: Subgroups) -> pd.DataFrame:
    scored, lines = one.scored, []
    events = outcome.events(scored.targets, scored.champion)
    event = events[-1] if events and len(outcome.explained_outputs) == 1 else None
    for band, estimate in one.bands:
        line = {"subgroup": band.label, "rows": len(band.rows)}
        if event:
            line["events"] = int(event.happened[band.rows].sum())
        for metric in outcome.subgroup_metrics:
            line |= interval_cells(label(metric), estimate.metrics.get(metric))
        if event:
            line |= interval_cells(INTERCEPT, calibration(event.among(band.rows), scored.patients[band.rows]).intercept)
        lines.append(line)
    return pd.DataFrame(lines)


def _forest(figure: Canvas, areas: list[tuple[str, tuple[float, float, float]]], overall: float, axis: str) -> None:
    labels, points = zip(*areas, strict=True)
    charts.ranges(figure.subplots(), labels, np.array(points), axis, overall)

"""The champion within each subgroup that the user named."""

from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure as Canvas

from stackstudy.evaluation.bands import MIN_BAND_PATIENTS
from stackstudy.evaluation.calibration import calibration
from stackstudy.outcomes.metrics import label
from stackstudy.report.blocks import FULL_WIDTH, Block, Figure, Section, Table, interval_cells
from stackstudy.report.contents import Contents, Subgroups
from stackstudy.report.plots import charts
from stackstudy.report.plots.canvas import height_for, short
from stackstudy.serving.schema import counted


def subgroups(contents: Contents) -> Section | None:
    if not contents.subgroups:
        return None
    blocks: list[Block] = []
    areas, metric = [], contents.outcome.discrimination
    for number, one in enumerate(contents.subgroups, 1):
        if not one.bands:
            blocks.append(f"No subgroup of “{one.column}” has {MIN_BAND_PATIENTS} patients, so none is shown.")
            continue
        caption = f"From {one.scored.description}, with 95% intervals."
        if hidden := len(one.scored.targets) - sum(len(band.rows) for band, _ in one.bands):
            caption += f" Not shown: {counted(hidden, 'row')} in subgroups of fewer than {MIN_BAND_PATIENTS} patients."
        blocks.append(Table(f"subgroups_{number}", f"By “{one.column}”", caption, _table(contents, one)))
        areas += [
            (f"{short(one.column, 20)}: {band.label}", (area.value, area.low, area.high))
            for band, estimate in one.bands
            if one.scored.kind == contents.scored.kind and (area := estimate.metrics.get(metric))
        ]
    if areas:
        overall = contents.outcome.score(contents.scored.targets, contents.scored.champion)[metric]
        caption = (
            f"With 95% intervals. The dashed line is the {label(metric)} of all rows. It is usually lower within a "
            "subgroup of a strong predictor, whose patients are more alike."
        )
        draw = partial(_forest, areas=areas, overall=overall, axis=label(metric))
        blocks.insert(
            0, Figure("subgroups", f"{label(metric)} by subgroup", caption, (FULL_WIDTH, height_for(len(areas))), draw)
        )
    return Section("Subgroups", blocks)


def _table(contents: Contents, one: Subgroups) -> pd.DataFrame:
    scored, outcome, lines = one.scored, contents.outcome, []
    events = outcome.events(scored.targets, scored.champion)
    event = events[-1] if events and len(outcome.explained_outputs) == 1 else None
    for band, estimate in one.bands:
        line = {"subgroup": band.label, "rows": len(band.rows)}
        if event:
            line["events"] = int(event.happened[band.rows].sum())
        for metric in outcome.subgroup_metrics:
            line |= interval_cells(label(metric), estimate.metrics.get(metric))
        if event:
            fit = calibration(event.among(band.rows), scored.patients[band.rows])
            line |= interval_cells("calibration intercept", fit.intercept)
        lines.append(line)
    return pd.DataFrame(lines)


def _forest(figure: Canvas, areas: list[tuple[str, tuple[float, float, float]]], overall: float, axis: str) -> None:
    labels, points = zip(*areas, strict=True)
    charts.ranges(figure.subplots(), labels, np.array(points), axis, overall)

"""The champion within each subgroup that the user named."""

from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure as Canvas

from stackstudy.evaluation.bands import MIN_BAND_PATIENTS
from stackstudy.evaluation.calibration import calibration
from stackstudy.evaluation.metrics import LABELS, score
from stackstudy.report.blocks import FULL_WIDTH, Block, Figure, Section, Table, interval_cells
from stackstudy.report.contents import Contents, Subgroups
from stackstudy.report.plots import charts
from stackstudy.report.plots.canvas import height_for, short
from stackstudy.serving.schema import counted


def subgroups(contents: Contents) -> Section | None:
    if not contents.subgroups:
        return None
    blocks: list[Block] = []
    areas = []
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
            if one.scored.kind == contents.scored.kind and (area := estimate.metrics.get("roc_auc"))
        ]
    if areas:
        overall = score(contents.scored.targets, contents.scored.champion, contents.outcome.positive_index)["roc_auc"]
        caption = (
            "With 95% intervals. The dashed line is the AUC of all rows. It is usually lower within a subgroup of a "
            "strong predictor, whose patients are more alike."
        )
        draw = partial(_forest, areas=areas, overall=overall)
        blocks.insert(0, Figure("subgroups", "AUC by subgroup", caption, (FULL_WIDTH, height_for(len(areas))), draw))
    return Section("Subgroups", blocks)


def _table(contents: Contents, one: Subgroups) -> pd.DataFrame:
    scored, positive = one.scored, contents.outcome.positive_index
    metrics = ("roc_auc", "log_loss", *(["accuracy"] if positive is None else ["sensitivity", "specificity"]))
    lines = []
    for band, estimate in one.bands:
        line = {"subgroup": band.label, "rows": len(band.rows)}
        if positive is not None:
            is_event = scored.targets[band.rows] == positive
            line["events"] = int(is_event.sum())
        for metric in metrics:
            line |= interval_cells(LABELS[metric], estimate.metrics.get(metric))
        if positive is not None:
            fit = calibration(is_event, scored.champion[band.rows, positive], scored.patients[band.rows])
            line |= interval_cells("calibration intercept", fit.intercept)
        lines.append(line)
    return pd.DataFrame(lines)


def _forest(figure: Canvas, areas: list[tuple[str, tuple[float, float, float]]], overall: float) -> None:
    labels, points = zip(*areas, strict=True)
    charts.ranges(figure.subplots(), labels, np.array(points), "AUC", overall)

"""How the whole search did at each site that it had not seen, or in each later period."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure as Canvas

from stackstudy.evaluation.bands import MIN_BAND_PATIENTS
from stackstudy.evaluation.breakdown import Breakdown
from stackstudy.evaluation.estimate import Interval
from stackstudy.outcomes.metrics import label
from stackstudy.report.blocks import FULL_WIDTH, Block, Figure, Section, Table, interval_cells
from stackstudy.report.contents import Contents
from stackstudy.report.plots import charts
from stackstudy.report.plots.canvas import height_for, panels

MOST_DRAWN = 40
Line = tuple[str, Mapping[str, Interval]]


def elsewhere(contents: Contents) -> Section | None:
    found, outcome = contents.breakdown, contents.outcome
    if found is None or not found.parts:
        return None
    references = {outcome.discrimination: outcome.chance, "slope": 1.0, "observed_over_expected": 1.0}
    metrics, parts = [*references, outcome.loss], [*found.parts, *found.joined]
    summaries: list[Line] = [
        ("Pooled", {metric: one.mean for metric, one in found.pooled.items()}),
        ("Range at a new site", {metric: one.new_site for metric, one in found.pooled.items() if one.new_site}),
    ]
    summaries = [line for line in summaries if line[1]]
    lines = [(part.name, part.metrics) for part in parts]
    frame = pd.DataFrame(
        {found.noun: name}
        | {k: v for metric in metrics for k, v in interval_cells(label(metric), one.get(metric)).items()}
        for name, one in (*summaries, *lines)
    )
    frame.insert(1, "rows", pd.array([None] * len(summaries) + [part.rows for part in parts], "Int64"))
    largest = sorted(parts, key=lambda part: -part.rows)[:MOST_DRAWN]
    drawn = [(part.name, part.metrics) for part in parts if part in largest and part.metrics] + summaries
    caption = (
        f"With 95% intervals. The ideal slope is 1, and so is the ideal ratio of observed to expected. A {found.noun} "
        f"of fewer than {MIN_BAND_PATIENTS} patients has no figures."
    )
    blocks: list[Block] = [found.finding(outcome)]
    if drawn:
        shown = f"The {MOST_DRAWN} largest are drawn. " * (len(parts) > MOST_DRAWN)
        blocks.append(
            Figure(
                "forest_plot",
                f"Discrimination and calibration by {found.noun}",
                f"{shown}With 95% intervals. The dashed lines are chance, and ideal calibration.",
                (FULL_WIDTH, height_for(len(drawn) + 1)),
                partial(_forest, lines=drawn, references=references),
            )
        )
    blocks += [Table(f"by_{found.noun}", f"By “{found.column}”", caption, frame), _method(found), *found.notes]
    return Section("At other sites" if found.kind == "sites" else "In later periods", blocks)


def _forest(figure: Canvas, lines: Sequence[Line], references: Mapping[str, float]) -> None:
    blank = Interval(np.nan, np.nan, np.nan)
    for axes, (metric, reference) in zip(panels(figure, 3, 3, sharey=True), references.items(), strict=True):
        intervals = [one.get(metric, blank) for _, one in lines]
        points = np.array([(one.value, one.low, one.high) for one in intervals])
        charts.ranges(axes, [name for name, _ in lines], points, label(metric), reference)


def _method(found: Breakdown) -> str:
    if found.kind == "temporal":
        return (
            "Each period was scored by a whole search and champion that had seen only earlier rows. A patient belongs "
            "to the period of their first row."
        )
    return (
        f"The whole search and champion were repeated {found.searches} times, so that each site was scored by models "
        "that had never seen it. Sites were pooled by random effects (Paule and Mandel's variance, with the "
        "Hartung-Knapp interval where it is the wider), on the logit of an AUC or C index, the logarithm of observed "
        "over expected and of 1 - R², and the slope itself. The range at a new site is the 95% prediction interval."
    )

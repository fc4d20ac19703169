"""Curves of predicted risks. Each takes its lines by their names in the legend."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from stackstudy.evaluation.calibration import RiskGroup
from stackstudy.report.blocks import FULL_WIDTH, HALF_WIDTH
from stackstudy.report.plots.canvas import BLUE, GREY, INK, PALETTE, legend, panels

Line = tuple[np.ndarray, np.ndarray]
UNIT = (-0.01, 1.01)
SQUARE = (HALF_WIDTH, 3.7)
MOST_LINES = len(PALETTE)  # or panels


def grid(count: int) -> tuple[int, tuple[float, float]]:
    """How many panels go across, and the figure's size."""
    across, height = (2, 3.5) if count in (2, 4) else (3, 2.8)
    return across, SQUARE if count == 1 else (FULL_WIDTH, math.ceil(count / across) * height)


def _lines(axes: Axes, lines: Mapping[str, Line]) -> None:
    entries = [
        (axes.plot(*line, color=PALETTE[index], zorder=3 - index / 10)[0], label)
        for index, (label, line) in enumerate(lines.items())
    ]
    legend(axes, entries)
    axes.set(xlim=UNIT, ylim=UNIT)
    axes.grid()


def roc(figure: Figure, lines: Mapping[str, Line]) -> None:
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], "--", color=GREY, linewidth=1)
    _lines(axes, lines)
    axes.set(xlabel="1 \N{MINUS SIGN} specificity", ylabel="Sensitivity")


def precision_recall(figure: Figure, lines: Mapping[str, Line], prevalence: float | None) -> None:
    axes = figure.subplots()
    if prevalence is not None:
        axes.axhline(prevalence, linestyle="--", color=GREY, linewidth=1)
    _lines(axes, lines)
    axes.set(xlabel="Recall (sensitivity)", ylabel="Precision (PPV)")


def calibration(figure: Figure, by_title: Mapping[str, tuple[Sequence[RiskGroup], Line]], across: int) -> None:
    for axes, (title, (groups, smooth)) in zip(panels(figure, len(by_title), across), by_title.items(), strict=True):
        predicted = [group.predicted for group in groups]
        low, observed, high = ([getattr(one.observed, end) for one in groups] for end in ("low", "value", "high"))
        axes.plot([0, 1], [0, 1], "--", color=GREY, linewidth=1)
        axes.plot(*smooth, color=BLUE)
        axes.vlines(predicted, low, high, color=INK, linewidth=0.9)
        axes.plot(predicted, observed, "o", color=INK)
        top = min(1.1 * max([0.05, *predicted, *high, *smooth[0], *smooth[1]]), 1)
        limits = (-0.01 * top, 1.01 * top)
        axes.set(title=title, xlabel="Predicted risk", ylabel="Observed proportion", xlim=limits, ylim=limits)
        axes.grid()


def decision(
    figure: Figure, thresholds: np.ndarray, by_title: Mapping[str, Mapping[str, np.ndarray]], across: int
) -> None:
    """Each panel's lines are those of the models, then treating all and treating none."""
    models = len(next(iter(by_title.values()))) - 2
    looks = (*((colour, "-") for colour in PALETTE[:models]), (GREY, "--"), (INK, ":"))
    for axes, (title, lines) in zip(panels(figure, len(by_title), across), by_title.items(), strict=True):
        entries = [
            (axes.plot(thresholds, benefit, color=colour, linestyle=style, zorder=3 - index / 10)[0], label)
            for index, ((label, benefit), (colour, style)) in enumerate(zip(lines.items(), looks, strict=True))
        ]
        top = max(0.01, *(benefit.max() for benefit in lines.values()))
        axes.set(title=title, xlabel="Threshold", ylabel="Net benefit", xlim=(0, 1), ylim=(-0.15 * top, 1.08 * top))
        axes.grid()
    legend(axes, entries)


def by_threshold(figure: Figure, lines: Mapping[str, Line], chosen: float) -> None:
    axes = figure.subplots()
    axes.axvline(chosen, linestyle="--", color=GREY, linewidth=1)
    _lines(axes, lines)
    axes.set(xlabel="Threshold", ylabel="Proportion")

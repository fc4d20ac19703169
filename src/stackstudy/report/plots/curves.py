"""Curves of predicted risks. Each takes its lines by their names in the legend."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from stackstudy.evaluation.calibration import RiskGroup
from stackstudy.report.plots.canvas import BLUE, GREY, INK, ORANGE, PALETTE, legend, panels

Line = tuple[np.ndarray, np.ndarray]
UNIT = (-0.01, 1.01)


def _lines(axes: Axes, lines: Mapping[str, Line], **placing: Any) -> None:
    entries = [
        (axes.plot(*line, color=PALETTE[index], zorder=3 - index / 10)[0], label)
        for index, (label, line) in enumerate(lines.items())
    ]
    legend(axes, entries, **placing)
    axes.set(xlim=UNIT, ylim=UNIT)
    axes.grid()


def roc(figure: Figure, lines: Mapping[str, Line]) -> None:
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], "--", color=GREY, linewidth=1)
    _lines(axes, lines, loc="lower right")
    axes.set(xlabel="1 \N{MINUS SIGN} specificity", ylabel="Sensitivity")


def precision_recall(figure: Figure, lines: Mapping[str, Line], prevalence: float | None) -> None:
    axes = figure.subplots()
    if prevalence is not None:
        axes.axhline(prevalence, linestyle="--", color=GREY, linewidth=1)
    _lines(axes, lines, loc="best")
    axes.set(xlabel="Recall (sensitivity)", ylabel="Precision (PPV)")


def calibration(figure: Figure, by_title: Mapping[str, tuple[Sequence[RiskGroup], Line, str]], across: int) -> None:
    for axes, (title, (groups, smooth, note)) in zip(
        panels(figure, len(by_title), across), by_title.items(), strict=True
    ):
        predicted = [group.predicted for group in groups]
        low, observed, high = ([getattr(one.observed, end) for one in groups] for end in ("low", "value", "high"))
        axes.plot([0, 1], [0, 1], "--", color=GREY, linewidth=1)
        axes.plot(*smooth, color=BLUE)
        axes.vlines(predicted, low, high, color=INK, linewidth=0.9)
        axes.plot(predicted, observed, "o", color=INK)
        axes.text(0.03, 0.97, note, transform=axes.transAxes, va="top", size=8, in_layout=False)
        top = min(1.1 * max([0.05, *predicted, *high, *smooth[0], *smooth[1]]), 1)
        limits = (-0.01 * top, 1.01 * top)
        axes.set(title=title, xlabel="Predicted risk", ylabel="Observed proportion", xlim=limits, ylim=limits)
        axes.grid()


def decision(
    figure: Figure, thresholds: np.ndarray, by_title: Mapping[str, Mapping[str, np.ndarray]], across: int
) -> None:
    """Each panel's lines are the champion's, the baseline's, treating all and treating none."""
    looks = ((BLUE, "-"), (ORANGE, "-"), (GREY, "--"), (INK, ":"))
    grid = panels(figure, len(by_title), across)
    for axes, (title, lines) in zip(grid, by_title.items(), strict=True):
        entries = [
            (axes.plot(thresholds, benefit, color=colour, linestyle=style, zorder=3 - index / 10)[0], label)
            for index, ((label, benefit), (colour, style)) in enumerate(zip(lines.items(), looks, strict=True))
        ]
        top = max(0.01, *(benefit.max() for benefit in lines.values()))
        axes.set(title=title, xlabel="Threshold", ylabel="Net benefit", xlim=(0, 1), ylim=(-0.15 * top, 1.35 * top))
        axes.grid()
        if axes is grid[0]:
            legend(axes, entries, loc="upper right", ncols=2, columnspacing=1, handlelength=1.5)


def by_threshold(figure: Figure, lines: Mapping[str, Line], chosen: float) -> None:
    axes = figure.subplots()
    axes.axvline(chosen, linestyle="--", color=GREY, linewidth=1)
    _lines(axes, lines, loc="lower center", bbox_to_anchor=(0.5, 0.98), ncols=4, columnspacing=0.8, handlelength=1)
    axes.set(xlabel="Threshold", ylabel="Proportion")

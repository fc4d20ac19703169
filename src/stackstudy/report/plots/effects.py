"""SHAP plots. A mark stands for a band of patients, where shap's own plots would draw each patient."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from stackstudy.evaluation.bands import Band
from stackstudy.report.contents import Effect
from stackstudy.report.plots.canvas import BLUE, GREY, INK, ORANGE, PALETTE, legend, name_rows, panels, short

LOW_TO_HIGH = LinearSegmentedColormap.from_list("low to high", [BLUE, "#c9c3bd", ORANGE])


def band_summary(effect: Effect, band: Band, event: int) -> tuple[float, float, float]:
    """The mean, and the lower and upper quartile."""
    values = effect.values[band.rows, event]
    low, high = np.quantile(values, [0.25, 0.75])
    return float(values.mean()), float(low), float(high)


def summary(figure: Figure, effects: Sequence[Effect], events: Mapping[str, int], axis: str) -> None:
    grid = panels(figure, len(events), 4, sharey=True)
    for axes, (title, event) in zip(grid, events.items(), strict=True):
        lines, points, colours = [], [], []
        for line, effect in enumerate(effects):
            for band, shift in zip(effect.bands, np.linspace(-0.36, 0.36, len(effect.bands) + 2)[1:], strict=False):
                lines.append(line + shift)
                points.append(band_summary(effect, band, event))
                colours.append(INK if band.place is None else LOW_TO_HIGH(band.place))
        mean, low, high = np.reshape(points, (-1, 3)).T
        for line in range(0, len(effects), 2):
            axes.axhspan(line - 0.5, line + 0.5, color="#f3f5f7", linewidth=0, zorder=0)
        axes.axvline(0, color=GREY, linewidth=1)
        axes.hlines(lines, low, high, colors=colours, linewidth=1.2)
        axes.scatter(mean, lines, 20, colours, zorder=3)
        axes.set(title=title, xlabel=axis)
        axes.locator_params(axis="x", nbins=8 if len(grid) == 1 else 4)
        name_rows(axes, [effect.column for effect in effects])
    if len(grid) == 1:
        keys = {"Low values": BLUE, "High values": ORANGE, "A category, or missing": INK}
        marks = [(Line2D([], [], color=colour, marker="o", linestyle=""), text) for text, colour in keys.items()]
        legend(grid[0], marks, loc="lower right")


def dependence(figure: Figure, effects: Sequence[Effect], events: Mapping[str, int], axis: str, across: int) -> None:
    grid = panels(figure, len(effects), across)
    shifts = np.linspace(-0.3, 0.3, len(events) + 2)[1:]
    for axes, effect in zip(grid, effects, strict=True):
        ordered = sum(band.place is not None for band in effect.bands)
        entries = []
        for (label, event), shift, colour in zip(events.items(), shifts, PALETTE, strict=False):
            mean, low, high = np.transpose([band_summary(effect, band, event) for band in effect.bands])
            places = np.arange(len(mean)) + shift
            axes.vlines(places, low, high, color=colour, linewidth=1.1)
            axes.plot(places[:ordered], mean[:ordered], color=colour, linewidth=1)
            entries.append((axes.plot(places, mean, "o", color=colour)[0], label))
        axes.axhline(0, color=GREY, linewidth=1, zorder=1)
        labels = [short(band.label, 18) for band in effect.bands]
        axes.set_xticks(range(len(labels)), labels, rotation=35, ha="right", rotation_mode="anchor", size=7.5)
        axes.set(title=short(effect.column), xlim=(-0.5, len(labels) - 0.5))
        axes.locator_params(axis="y", nbins=5)
        axes.grid(axis="y")
        if axes is grid[0] and len(events) > 1:
            legend(axes, entries, ncols=2, fontsize=7, handletextpad=0, columnspacing=0.5)
    for axes in grid[::across]:
        axes.set_ylabel(axis)

"""SHAP plots. A mark stands for a band of patients, where shap's own plots would draw each patient."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from stackstudy.evaluation.bands import Band
from stackstudy.report.contents import Effect
from stackstudy.report.plots.canvas import BLUE, GREY, INK, ORANGE, PALETTE, legend, lowest, name_rows, panels
from stackstudy.report.plots.lettering import inches

LOW_TO_HIGH = LinearSegmentedColormap.from_list("low to high", [BLUE, "#c9c3bd", ORANGE])


def band_summary(effect: Effect, band: Band, event: int) -> tuple[float, float, float]:
    """The mean, and the lower and upper quartile."""
    values = effect.values[band.rows, event]
    low, high = np.quantile(values, [0.25, 0.75])
    return float(values.mean()), float(low), float(high)


def summary_rows(effects: Sequence[Effect]) -> list[tuple[str, Effect, list[Band]]]:
    """A number's bands share a row, where colour tells them apart. Any other band is named in a row of its own."""
    rows = []
    for effect in effects:
        if ordered := [band for band in effect.bands if band.place is not None]:
            rows.append((effect.column, effect, ordered))
        rows += [(f"{effect.column}: {band.label}", effect, [band]) for band in effect.bands if band.place is None]
    return rows


def summary(figure: Figure, effects: Sequence[Effect], events: Mapping[str, int], axis: str) -> None:
    grid, rows = panels(figure, len(events), 4, sharey=True), summary_rows(effects)
    for axes, (title, event) in zip(grid, events.items(), strict=True):
        lines, points, colours = [], [], []
        for line, (_, effect, bands) in enumerate(rows):
            if effects.index(effect) % 2 == 0:
                axes.axhspan(line - 0.5, line + 0.5, color="#f3f5f7", linewidth=0, zorder=0)
            for band, shift in zip(bands, np.linspace(-0.36, 0.36, len(bands) + 2)[1:], strict=False):
                lines.append(line + shift)
                points.append(band_summary(effect, band, event))
                colours.append(INK if band.place is None else LOW_TO_HIGH(band.place))
        mean, low, high = np.reshape(points, (-1, 3)).T
        axes.axvline(0, color=GREY, linewidth=1)
        axes.hlines(lines, low, high, colors=colours, linewidth=1.2)
        axes.scatter(mean, lines, 20, colours, zorder=3)
        axes.set(title=title, xlabel=axis)
        name_rows(axes, [name for name, _, _ in rows])
    if any(band.place is not None for effect in effects for band in effect.bands):
        keys = {"Low values": BLUE, "High values": ORANGE}
        legend(grid[0], [(Line2D([], [], color=one, marker="o", linestyle=""), text) for text, one in keys.items()])


def dependence(figure: Figure, effects: Sequence[Effect], events: Mapping[str, int], axis: str) -> None:
    """Bands run down the side, where their names have room. Long names leave room for fewer panels across."""
    widest = max(inches(band.label) for effect in effects for band in effect.bands)
    across = 3 if widest < 1 else 2 if widest < 1.8 else 1
    figure.set_figheight(figure.get_figheight() * math.ceil(len(effects) / across))
    grid = panels(figure, len(effects), across)
    shifts = np.linspace(-0.3, 0.3, len(events) + 2)[1:]
    for axes, effect in zip(grid, effects, strict=True):
        ordered = sum(band.place is not None for band in effect.bands)
        entries = []
        for (label, event), shift, colour in zip(events.items(), shifts, PALETTE, strict=False):
            mean, low, high = np.transpose([band_summary(effect, band, event) for band in effect.bands])
            places = np.arange(len(mean)) + shift
            axes.hlines(places, low, high, color=colour, linewidth=1.1)
            axes.plot(mean[:ordered], places[:ordered], color=colour, linewidth=1)
            entries.append((axes.plot(mean, places, "o", color=colour)[0], label))
        axes.axvline(0, color=GREY, linewidth=1, zorder=1)
        axes.set_title(effect.column)
        name_rows(axes, [band.label for band in effect.bands])
    for axes in lowest(grid):
        axes.set_xlabel(axis)
    if len(events) > 1:
        legend(grid[0], entries)

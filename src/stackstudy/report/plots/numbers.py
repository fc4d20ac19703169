"""Plots of a predicted number. A mark stands for a band of patients, where a scatter plot would draw each."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from stackstudy.report.plots.canvas import BLUE, GREY, INK, leftmost, panels

PREDICTED = "mean prediction"
TICKS = 5  # few, since values may run to many digits


def agreement(figure: Figure, by_model: Mapping[str, pd.DataFrame]) -> None:
    grid = panels(figure, len(by_model), 2, sharex=True, sharey=True)
    for axes, (model, bands) in zip(grid, by_model.items(), strict=True):
        axes.axline((bands[PREDICTED].mean(),) * 2, slope=1, linestyle="--", color=GREY, linewidth=1)
        axes.vlines(bands[PREDICTED], bands["mean observed low"], bands["mean observed high"], INK, linewidth=0.9)
        axes.plot(bands[PREDICTED], bands["mean observed"], "o", color=BLUE)
        axes.set(title=model, xlabel="Predicted")
        axes.tick_params(labelbottom=True)
        axes.locator_params(axis="x", nbins=TICKS)
        axes.grid()
    for axes in leftmost(grid):
        axes.set_ylabel("Observed")


def residuals(figure: Figure, bands: pd.DataFrame) -> None:
    axes = figure.subplots()
    axes.axhline(0, linestyle="--", color=GREY, linewidth=1)
    axes.fill_between(bands[PREDICTED], bands["mean lower end"], bands["mean upper end"], color=BLUE, alpha=0.12)
    axes.vlines(bands[PREDICTED], bands["lower quartile"], bands["upper quartile"], INK, linewidth=0.9)
    axes.plot(bands[PREDICTED], bands["mean residual"], "o", color=BLUE)
    axes.set(xlabel="Predicted", ylabel="Observed \N{MINUS SIGN} predicted")
    axes.locator_params(axis="x", nbins=TICKS)
    axes.grid()


def histogram(figure: Figure, bars: pd.DataFrame) -> None:
    axes = figure.subplots()
    widths = np.subtract(bars["to"], bars["from"])
    axes.bar(bars["from"], bars["rows"], widths, align="edge", color=BLUE, edgecolor="white")
    axes.axvline(0, linestyle="--", color=GREY, linewidth=1)
    axes.set(xlabel="Observed \N{MINUS SIGN} predicted", ylabel="Rows")
    axes.locator_params(axis="x", nbins=TICKS)
    axes.grid(axis="y")

"""Charts of named values: bars, points with ranges, and shaded matrices."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from stackstudy.outcomes.metrics import shown
from stackstudy.report.plots.canvas import BLUE, GREY, INK, is_narrow, leftmost, name_rows, panels, row_names
from stackstudy.report.plots.lettering import inches, wrapped

MAX_ANNOTATED_CELLS = 250
NARROW_METRICS = 3  # across a heatmap on a phone
MATRIX_INCHES = 2.0  # the least that is left for the cells of a confusion matrix


def bars(figure: Figure, values: Mapping[str, float], axis: str, form: str = "{:.3f}") -> None:
    axes = figure.subplots()
    axes.bar_label(axes.barh(range(len(values)), list(values.values()), 0.7, color=BLUE), fmt=form, padding=3)
    axes.margins(x=1.4 / figure.get_figwidth())
    axes.set_xlabel(axis)
    name_rows(axes, list(values))


def ranges(axes: Axes, labels: Sequence[str], points: np.ndarray, axis: str, reference: float) -> None:
    """`points` is (labels, 3): each value with its low and high end."""
    lines = np.arange(len(labels))
    axes.axvline(reference, color=GREY, linewidth=1, linestyle="--")
    axes.hlines(lines, points[:, 1], points[:, 2], color=BLUE, linewidth=1.4)
    axes.plot(points[:, 0], lines, "o", color=BLUE)
    axes.set_xlabel(axis)
    name_rows(axes, labels)


def matrix(axes: Axes, shades: np.ndarray, texts: np.ndarray, rows: Sequence[str], columns: Sequence[str]) -> None:
    """`shades` run from 0 to 1."""
    edges = [np.arange(size + 1) - 0.5 for size in shades.shape[::-1]]
    axes.pcolormesh(*edges, shades, cmap="Blues", vmin=-0.05, vmax=1.2, edgecolors="white", linewidth=1)
    for (row, column), text in np.ndenumerate(texts if texts.size <= MAX_ANNOTATED_CELLS else texts[:0]):
        colour = "white" if shades[row, column] > 0.68 else INK
        axes.text(column, row, text, color=colour, ha="center", va="center", in_layout=False)
    axes.set_xticks(range(len(columns)), columns)
    axes.set_yticks(range(len(rows)), row_names(axes, rows))
    axes.set_ylim(len(rows) - 0.5, -0.5)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)


def heatmap(figure: Figure, scores: pd.DataFrame, losses: pd.DataFrame) -> None:
    """Models by metrics, shaded by rank within each metric, so that one very poor model does not flatten the rest."""
    shades = losses.rank(ascending=False, pct=True).fillna(0).to_numpy()
    texts = scores.map(lambda value: "" if pd.isna(value) else shown(value)).to_numpy()
    names, metrics = list(scores.index), np.array([name.replace(" ", "\n") for name in scores])
    parts = np.array_split(
        np.arange(len(metrics)), math.ceil(len(metrics) / NARROW_METRICS) if is_narrow(figure) else 1
    )
    for axes, part in zip(panels(figure, len(parts), len(parts)), parts, strict=True):
        matrix(axes, shades[:, part], texts[:, part], names, metrics[part].tolist())
        axes.xaxis.tick_top()
        axes.tick_params(length=0)


def confusion_matrices(figure: Figure, counts: Mapping[str, np.ndarray], classes: Sequence[str]) -> None:
    """Classes whose names do not fit under their columns are numbered."""
    rows = columns = list(classes)
    if max(map(inches, classes)) * len(classes) > MATRIX_INCHES:
        columns = [str(number) for number in range(1, len(classes) + 1)]
        rows = [f"{number}. {name}" for number, name in zip(columns, classes, strict=True)]
    for axes, (title, found) in zip(panels(figure, len(counts), 2, sharey=True), counts.items(), strict=True):
        shares = found / np.maximum(found.sum(axis=1, keepdims=True), 1)
        matrix(axes, shares, np.vectorize("{:,}".format)(found), rows, [wrapped(name, math.inf) for name in columns])
        axes.set(title=title, xlabel="Predicted")
    for axes in leftmost(figure.axes):
        axes.set_ylabel("Observed")

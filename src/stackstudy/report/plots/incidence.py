"""Observed and predicted risk over time, above the numbers at risk."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure

from stackstudy.evaluation.incidence import IncidenceCurve
from stackstudy.report.plots.canvas import BLUE, INK, ORANGE, legend, name_rows


def by_risk_group(
    figure: Figure,
    curves: Mapping[str, IncidenceCurve],
    predicted: Mapping[str, np.ndarray],
    ticks: np.ndarray,
    at_risk: Mapping[str, Sequence[str]],
    time_axis: str,
    event: str | None,
) -> None:
    """A lone event, for which `event` is None, is drawn as survival."""

    def shown(risk: np.ndarray) -> np.ndarray:
        return 1 - risk if event is None else risk

    axes, numbers = figure.subplots(2, height_ratios=(14, len(curves) + 0.5))
    colours, entries = np.array([BLUE, INK, ORANGE])[np.linspace(0, 2, len(curves)).astype(int)], []
    for line, ((name, curve), colour) in enumerate(zip(curves.items(), colours, strict=True)):
        entries.append((axes.plot(curve.times, shown(curve.risk), color=colour)[0], name))
        axes.plot(curve.times, shown(predicted[name]), "--", color=colour, linewidth=1)
        axes.fill_between(curve.times, shown(curve.low), shown(curve.high), color=colour, alpha=0.12, linewidth=0)
        for tick, count in zip(ticks, at_risk[name], strict=True):
            numbers.text(tick, line, count, color=colour, ha="center", va="center", size=8)
    end = max(ticks[-1], *(curve.times[-1] for curve in curves.values())) or 1
    limits = (-0.04 * end, 1.03 * end)
    risk_axis = "Free of the event" if event is None else f"Risk of “{event}”"
    axes.set(xlim=limits, xticks=ticks, xlabel=time_axis, ylabel=risk_axis)
    axes.grid()
    legend(axes, entries, loc="lower left" if event is None else "upper left", title="Predicted risk")
    name_rows(numbers, list(curves))
    numbers.set(xlim=limits, xticks=[], title="Numbers at risk")
    numbers.spines[:].set_visible(False)

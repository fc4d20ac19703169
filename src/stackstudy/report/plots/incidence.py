"""Observed and predicted risk over time, above the numbers at risk."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure

from stackstudy.evaluation.incidence import IncidenceCurve
from stackstudy.report.plots.canvas import BLUE, INK, ORANGE, is_narrow, legend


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

    shown_ticks = slice(None, None, 2 if is_narrow(figure) else 1)
    axes, numbers = figure.subplots(2, height_ratios=(14, len(curves) + 0.5))
    colours, entries = np.array([BLUE, INK, ORANGE])[np.linspace(0, 2, len(curves)).astype(int)], []
    for line, ((name, curve), colour) in enumerate(zip(curves.items(), colours, strict=True)):
        entries.append((axes.plot(curve.times, shown(curve.risk), color=colour)[0], name))
        axes.plot(curve.times, shown(predicted[name]), "--", color=colour, linewidth=1)
        axes.fill_between(curve.times, shown(curve.low), shown(curve.high), color=colour, alpha=0.12, linewidth=0)
        for tick, count in zip(ticks[shown_ticks], at_risk[name][shown_ticks], strict=True):
            numbers.text(tick, line, count, color=colour, ha="center", va="center")
    end = max(ticks[-1], *(curve.times[-1] for curve in curves.values())) or 1
    limits = (-0.07 * end, 1.05 * end)
    risk_axis = "Free of the event" if event is None else f"Risk of “{event}”"
    axes.set(xlim=limits, xticks=ticks[shown_ticks], xlabel=time_axis, ylabel=risk_axis)
    axes.grid()
    legend(axes, entries, title="Predicted risk")
    numbers.set_yticks(range(len(curves)), [name.partition(" ")[0] for name in curves])
    numbers.set(xlim=limits, ylim=(len(curves) - 0.4, -0.6), xticks=[], title="Numbers at risk")
    numbers.tick_params(length=0)
    numbers.spines[:].set_visible(False)

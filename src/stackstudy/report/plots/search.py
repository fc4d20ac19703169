"""How each family's search went, one small panel to a family."""

from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from stackstudy.report.plots.canvas import BLUE, GREY, leftmost, lowest, name_rows, panels

MOST_PARAMETERS = 5


def history(
    figure: Figure, by_family: Mapping[str, tuple[np.ndarray, np.ndarray]], axis: str, sign: int, across: int
) -> None:
    """Each family's trial numbers and scores. `sign` is 1 where lower is better, and else -1."""
    losses = [sign * scores for _, scores in by_family.values()]
    best = min(one.min() for one in losses)
    # One wild trial must not squash the rest, so the worst are drawn on the edge.
    worst = max(np.quantile(np.concatenate(losses), 0.9), *(one.min() for one in losses))
    margin = 0.08 * (worst - best) or 0.01
    grid = panels(figure, len(by_family), across, 2, sharey=True)
    for axes, (family, (numbers, _)), loss in zip(grid, by_family.items(), losses, strict=True):
        axes.plot(numbers, sign * np.minimum(loss, worst + margin), ".", color=GREY, clip_on=False, in_layout=False)
        axes.step(numbers, sign * np.minimum.accumulate(loss), where="post", color=BLUE)
        axes.set(title=family, xlim=(-0.5, numbers.max() + 0.5))
        axes.xaxis.set_major_locator(MaxNLocator(3, integer=True, min_n_ticks=1))
        axes.grid(axis="y")
    grid[0].set_ylim(*sorted([sign * (best - margin), sign * (worst + margin)]))
    grid[0].locator_params(axis="y", nbins=4)
    for axes in leftmost(grid):
        axes.set_ylabel(axis)
    for axes in lowest(grid):
        axes.set_xlabel("Trial")


def parameters(figure: Figure, by_family: Mapping[str, Mapping[str, float]], across: int) -> None:
    for axes, (family, shares) in zip(panels(figure, len(by_family), across), by_family.items(), strict=True):
        names = list(shares)[:MOST_PARAMETERS]
        axes.barh(range(len(names)), [shares[name] for name in names], 0.7, color=BLUE)
        name_rows(axes, names)
        axes.set(title=family, xlim=(0, 1), xticks=[0, 0.5, 1])
        axes.set_ylim(MOST_PARAMETERS - 0.4, -0.6)

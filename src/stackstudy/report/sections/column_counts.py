"""Under --max-columns: which columns were chosen, how steadily, and what each further one is worth."""

import pandas as pd
from matplotlib.figure import Figure as Canvas
from matplotlib.ticker import MaxNLocator

from stackstudy.outcomes import metrics
from stackstudy.report.blocks import FULL_WIDTH, Figure, Section, Table, listed
from stackstudy.report.contents import Contents
from stackstudy.report.plots.canvas import BLUE, GREY
from stackstudy.serving.schema import counted


def column_counts(contents: Contents) -> Section | None:
    if (found := contents.column_counts) is None:
        return None
    loss, count = metrics.label(contents.outcome.loss), len(found.times_chosen)
    finding = (
        f"The registered models ask for {count:,} of {counted(len(contents.predictors), 'predictor')}: "
        f"{listed([f'“{name}”' for name in found.times_chosen])}."
    )
    method = (
        "They were chosen from all training rows by forward selection. Each fold chose its own from its training "
        "rows, so the estimate allows for the choosing. The regression's confidence intervals do not: among many "
        "candidates, the chosen ones look stronger than they are."
    )

    def draw(figure: Canvas) -> None:
        axes = figure.subplots()
        axes.axvline(count, color=GREY, linewidth=1, linestyle="--")
        axes.plot(list(found.losses), list(found.losses.values()), "o-", color=BLUE)
        axes.set(xlabel="Columns", ylabel=f"Cross-validated {loss}")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.grid(axis="y")

    curve = Figure(
        "loss_by_columns",
        "Loss against the number of columns",
        f"Of {contents.outcome.baseline.description}, with the columns chosen inside each fold. Lower is better. "
        "The dashed line marks this study's number.",
        (FULL_WIDTH, 2.8),
        draw,
        pd.DataFrame(found.losses.items(), columns=["columns", loss]),
    )
    chosen = Table(
        "chosen_columns",
        "The chosen columns",
        "In the order in which they were added. One that few folds chose might not be chosen in another sample.",
        pd.DataFrame(found.times_chosen.items(), columns=["column", "folds that chose it"]).assign(folds=found.folds),
    )
    return Section("The chosen columns", [finding, method, curve, chosen])

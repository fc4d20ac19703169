"""What the models rely on, in the user's own columns."""

from functools import partial
from itertools import islice

import numpy as np
import pandas as pd
from matplotlib.figure import Figure as Canvas

from stackstudy.evaluation.bands import MIN_BAND_PATIENTS
from stackstudy.outcomes import metrics
from stackstudy.outcomes.metrics import decimals
from stackstudy.report.blocks import FULL_WIDTH, Block, Figure, Section, Table, listed, quoted
from stackstudy.report.contents import Contents, Explanation
from stackstudy.report.plots import charts, effects
from stackstudy.report.plots.canvas import height_for, width_for
from stackstudy.serving.schema import counted

MOST_DRAWN_CLASSES = 4
MOST_DEPENDENCES = 6
MOST_SELECTED = 30
MOST_NAMED, MINOR_SHARE = 3, 0.1  # of the largest importance
REST = "(all other columns)"


def reliance(contents: Contents) -> Section:
    title, found = "What the champion relies on", contents.explanation
    if found is None:
        return Section(title, ["The champion has no members, so it relies on no column."])
    text = (
        f"These come from the registered champion's predictions for {found.rows}. They show what the model uses, "
        "not what causes the outcome, and columns that carry the same information share the credit."
    )
    if found.is_in_sample:
        text += " It was fitted on these rows, so a column can look useful here and be of no use in new patients."
    return Section(title, [_finding(found), text, *_importance(contents, found), *_shap(contents, found)])


def _finding(found: Explanation) -> str:
    means = {column: rises.mean() for column, rises in found.rises.items()}
    leading = [column for column, rise in means.items() if rise > max(MINOR_SHARE * max(means.values()), 0)]
    if not leading:
        return "Shuffling any one column does not make the champion's predictions worse."
    return f"The champion relies most on {quoted(leading[:MOST_NAMED])}."


def _importance(contents: Contents, found: Explanation) -> list[Block]:
    loss = metrics.label(contents.outcome.loss)
    rises = pd.DataFrame(
        {"column": column, f"rise in {loss}": one.mean(), "lowest": one.min(), "highest": one.max()}
        for column, one in found.rises.items()
    )
    shuffles = len(next(iter(found.rises.values())))
    caption = f"The mean and range over {shuffles} shuffles of each column, each on a sample of rows."
    if len(rises) < len(contents.predictors):
        caption += f" A screen of all {len(contents.predictors):,} predictors chose {len(rises)}."
    events = list(contents.outcome.explained_outputs.values())
    sizes = {effect.column: float(np.abs(effect.values[:, events]).mean()) for effect in found.effects}
    sizes = dict(sorted(sizes.items(), key=lambda item: -item[1]))
    if found.rest is not None:
        sizes[REST] = float(np.abs(found.rest[:, events]).mean())
    drawn = rises.head(len(found.effects))
    size = (width_for([*sizes, *drawn["column"]]), height_for(len(sizes)))

    def draw(figure: Canvas) -> None:
        charts.ranges(figure.subplots(), drawn["column"].tolist(), drawn.iloc[:, 1:].to_numpy(), f"Rise in {loss}", 0)

    return [
        Figure("permutation_importance", "Permutation importance", caption, size, draw, rises),
        Figure(
            "shap_importance",
            "SHAP importance",
            f"How far each column moves the {contents.outcome.wording.link}, on average over "
            f"{counted(len(found.effects[0].values), 'row')}" + (" and all outcomes." if len(events) > 1 else "."),
            size,
            partial(charts.bars, values=sizes, axis="Mean |SHAP value|", form=f"{{:,.{decimals(sizes.values(), 2)}f}}"),
            pd.DataFrame(sizes.items(), columns=["column", "mean absolute SHAP value"]),
        ),
    ]


def _shap(contents: Contents, found: Explanation) -> list[Block]:
    events, wording = contents.outcome.explained_outputs, contents.outcome.wording
    banded = [effect for effect in found.effects if effect.bands]
    banded.sort(key=lambda effect: -np.abs(effect.values[:, list(events.values())]).mean())
    if not banded:
        return [
            f"There are too few rows for SHAP plots, where each mark stands for {MIN_BAND_PATIENTS} patients or more."
        ]
    drawn = dict(islice(events.items(), MOST_DRAWN_CLASSES))
    numbers = pd.DataFrame(
        {"column": effect.column, "band": band.label, "rows": len(band.rows), "class": label}
        | dict(
            zip(("mean", "lower quartile", "upper quartile"), effects.band_summary(effect, band, index), strict=True)
        )
        for effect in banded
        for band in effect.bands
        for label, index in events.items()
    )
    if len(events) == 1:
        meaning = f"Values above zero {wording.raises}."
    else:
        meaning = "Values above zero make a panel's outcome likelier."
        meaning += f" The first {len(drawn)} are drawn." * (len(drawn) < len(events))
    shown, axis = banded[:MOST_DEPENDENCES], f"SHAP value ({wording.link})"
    return [
        Figure(
            "shap_summary",
            "SHAP summary",
            f"Each mark is the mean and middle half of a band of at least {MIN_BAND_PATIENTS} patients. {meaning}",
            (FULL_WIDTH, 0.9 + 0.32 * len(effects.summary_rows(banded))),
            partial(
                effects.summary,
                effects=banded,
                events=drawn if len(events) > 1 else {"": next(iter(events.values()))},
                axis=axis,
            ),
        ),
        Figure(
            "shap_dependence",
            "SHAP dependence",
            "The same bands for the leading columns, in their own units. Each panel has its own scale.",
            (FULL_WIDTH, 2.4),
            partial(effects.dependence, effects=shown, events=drawn, axis=axis),
            numbers,
        ),
    ]


def selection(contents: Contents) -> Section:
    if not contents.selections:
        return Section("Feature selection", ["None of the leading models selected among the predictors."])
    lines = pd.DataFrame(
        {"column": column, "folds that selected it": count, "folds": one.folds, "trials": ", ".join(one.trials)}
        for one in contents.selections
        for column, count in one.counts.items()
    )
    first = contents.selections[0]
    counts = dict(islice(first.counts.items(), MOST_SELECTED))
    caption = f"Each of the {first.folds} folds of {listed(first.trials)} selected on its own training rows."
    draw = partial(charts.bars, values=counts, axis=f"Folds, of {first.folds}", form="{:.0f}")
    steady = sum(count == first.folds for count in first.counts.values())
    return Section(
        "Feature selection",
        [
            f"Of {counted(len(contents.predictors), 'predictor')}, {first.trials[0]} selected {steady:,} in every fold "
            f"and {len(first.counts):,} in at least one.",
            Figure(
                "selection", "The columns selected most often", caption, (FULL_WIDTH, height_for(len(counts))), draw
            ),
            Table(
                "selected", "Selected columns", "A column that no fold selected is not listed.", lines, is_folded=True
            ),
        ],
    )

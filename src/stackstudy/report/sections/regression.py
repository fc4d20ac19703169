"""The baseline: its ratios with their confidence intervals, and its whole equation."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
import pandas as pd
from matplotlib.figure import Figure as Canvas
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

from stackstudy.ensemble.baseline import EVIDENCE_PER_TERM, Equation
from stackstudy.evaluation.bands import MIN_BAND_PATIENTS
from stackstudy.outcomes.regression.regression import Regression
from stackstudy.report.blocks import FULL_WIDTH, Block, Figure, Section, Table
from stackstudy.report.contents import Contents
from stackstudy.report.plots import charts
from stackstudy.report.plots.canvas import height_for, panels
from stackstudy.serving.schema import counted

MOST_DRAWN_TERMS, MOST_DRAWN_OUTPUTS = 20, 4
MOST_SHOWN_LINES = 300
LARGEST_EXPONENT = 100


def regression(contents: Contents) -> Section:
    equation, kind, baseline = contents.equation, contents.outcome.regression, contents.outcome.baseline
    finding = f"The {baseline.description} has {counted(len(equation.terms), 'term')}, and is "
    if contents.has_baseline:
        finding += f"registered as {contents.name}@baseline."
    else:
        finding += "not registered yet: `stackstudy ensemble` will do that."
    blocks: list[Block] = [finding, " ".join(_how_fitted(equation, kind, contents.parts[0].rows))]
    if equation.terms:
        blocks += [_forest(equation, kind), _ratios(equation, kind)]
    return Section(f"{baseline.title} regression", [*blocks, equation_table(equation, kind)])


def _how_fitted(equation: Equation, kind: Regression, training_rows: int) -> Iterator[str]:
    rows = f"{'all' if equation.rows == training_rows else 'a sample of'} {equation.rows:,} training rows"
    size = f"{equation.evidence:,} {kind.counted} for {counted(len(equation.terms), 'term')}"
    undecided = np.isnan(equation.margins)
    if not equation.is_penalised:
        yield f"It is one model, fitted on {rows} without a penalty."
    else:
        yield f"It is one model, fitted on {rows} with a light ridge penalty."
        if not undecided.any():
            yield (
                f"There are {size}, under {EVIDENCE_PER_TERM} for each, so the penalty makes its predictions safer. "
                f"The {kind.ratio or 'coefficient'}s and their intervals come from the same terms without the penalty, "
                "and differ from those of the equation."
            )
        elif undecided.all():
            yield (
                "No confidence intervals are given, since an unpenalised fit is out of reach: either the columns "
                f"separate the outcomes or repeat each other, or there are too many terms ({size})."
            )
        else:
            yield (
                "A term without a confidence interval separates the outcomes, or repeats other terms, and its figure "
                "is the penalised one. The others come from the fit without the penalty, and differ from those of "
                "the equation."
            )
    if equation.patients < equation.rows and not undecided.all():
        yield f"The rows are of {equation.patients:,} patients, and the intervals allow for that (cluster-robust)."


def _ends(equation: Equation) -> np.ndarray:
    """(terms, outputs, 3): each effect with its low and high end."""
    return equation.effects[..., None] + equation.margins[..., None] * [0, -1, 1]


def _on_scale(effects: np.ndarray, kind: Regression) -> np.ndarray:
    return np.exp(effects.clip(-LARGEST_EXPONENT, LARGEST_EXPONENT)) if kind.ratio else effects


def _ratios(equation: Equation, kind: Regression) -> Table:
    name = kind.ratio or "coefficient"

    def cells(heading: str, ends: np.ndarray) -> dict[str, float]:
        return dict(zip((heading, f"{heading} low", f"{heading} high"), _on_scale(ends, kind), strict=True))

    lines = pd.DataFrame(
        {"column": term.column, "term": term.contrast, "outcome": output}
        | cells(name, ends)
        | ({"step": term.step_contrast} | cells("per step", ends * term.step) if term.step != 1 else {})
        for output, of_output in zip(kind.outputs, _ends(equation).swapaxes(0, 1), strict=True)
        for term, ends in zip(equation.terms, of_output, strict=True)
    )
    caption = "Each is adjusted for all the other terms, with its 95% Wald interval. They are associations, not causes."
    if "step" in lines:
        caption += " Where one unit is far from a column's spread, the figure is given for a round step too."
    if len(kind.outputs) == 1:
        lines = lines.drop(columns="outcome")
    return Table("ratios", f"{name.capitalize()}s", f"{caption} {kind.contrast}".strip(), lines)


def _forest(equation: Equation, kind: Regression) -> Figure:
    name, steps = kind.ratio or "coefficient", np.array([term.step for term in equation.terms])
    ends = _ends(equation) * steps[:, None, None]
    drawn = np.argsort(-np.abs(ends[..., 0]).max(axis=1), kind="stable")[:MOST_DRAWN_TERMS]
    terms = [equation.terms[index] for index in drawn]
    labels = [f"{term.column}: {term.step_contrast or term.contrast}" for term in terms]
    outputs = list(islice(kind.outputs, MOST_DRAWN_OUTPUTS))

    def draw(figure: Canvas) -> None:
        for index, axes in enumerate(panels(figure, len(outputs), 2, sharey=True)):
            charts.ranges(axes, labels, _on_scale(ends[drawn, index], kind), name.capitalize(), bool(kind.ratio))
            axes.set_title(outputs[index] * (len(kind.outputs) > 1))
            if kind.ratio:
                axes.set_xscale("log")
                decades = np.ptp(np.log10(axes.get_xlim()))
                marks = (1, 1.5, 2, 3, 5, 7) if decades < 1 else (1, 2, 5) if decades < 2 else (1,)
                axes.xaxis.set_major_locator(LogLocator(subs=marks))
                axes.xaxis.set(major_formatter=StrMethodFormatter("{x:g}"), minor_formatter=NullFormatter())

    title = f"{name.capitalize()}s" if len(drawn) == len(ends) else f"The {len(drawn)} largest {name}s"
    caption = "Lines are 95% confidence intervals." if np.isfinite(ends[..., 1]).any() else "They are penalised."
    size = (FULL_WIDTH, height_for(len(labels) + 1) * ((len(outputs) + 1) // 2))
    return Figure("coefficients", title, caption, size, draw)


def equation_table(equation: Equation, kind: Regression) -> Table:
    """Numbers are given as text, so that the page shows all their digits."""
    headings = ["coefficient"] if len(kind.outputs) == 1 else [f"coefficient for {one}" for one in kind.outputs]

    def line(column: str, term: str, values: list[float], stand_in: float | None = None) -> dict[str, str]:
        numbers = dict(zip(headings, (f"{value:z.10g}" for value in values), strict=True))
        return {"column": column, "term": term, **numbers, "if blank": "" if stand_in is None else f"{stand_in:z.15g}"}

    lines = [line("", name, values) for name, values in equation.constants.items()]
    references = set()
    for term, weights in zip(equation.terms, equation.weights.tolist(), strict=True):
        if term.reference and term.column not in references:
            references.add(term.column)
            lines.append(line(term.column, f"{term.reference} (reference)", [0.0] * len(weights)))
        lines.append(line(term.column, term.value, weights, term.stand_in))
    caption = (
        "The score is the intercept, plus each number times its coefficient, plus the coefficient of each category's "
        f"level. For a blank number, use the value under “if blank”. {kind.formula} Levels that fewer than "
        f"{MIN_BAND_PATIENTS} patients have are pooled, and a column that is not listed has no effect."
    )
    return Table("equation", "The whole equation", caption, pd.DataFrame(lines), most_shown=MOST_SHOWN_LINES)

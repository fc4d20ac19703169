"""The sections that only a number has: how near the predictions come, and whether their intervals hold."""

from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure as Canvas
from matplotlib.ticker import MaxNLocator

from stackstudy.evaluation import agreement
from stackstudy.evaluation.bands import MIN_BAND_PATIENTS, Band, count_patients, number_bands
from stackstudy.evaluation.estimate import Interval
from stackstudy.outcomes.class_metrics import wilson
from stackstudy.report.blocks import FULL_WIDTH, HALF_WIDTH, Block, Figure, Section, Table, interval_cells
from stackstudy.report.contents import Contents, Scored
from stackstudy.report.plots import charts
from stackstudy.report.plots import numbers as plots
from stackstudy.report.plots.canvas import height_for, short
from stackstudy.serving.schema import counted

DRAWN_BANDS, COVERED_BANDS, MOST_BARS = 10, 5, 20
SQUARE = (HALF_WIDTH, 3.4)
TOO_FEW = f"There are too few rows for figures, where each mark stands for {MIN_BAND_PATIENTS} patients or more."


def _bands(scored: Scored, predictions: np.ndarray, most: int) -> list[Band]:
    # Rounded, since a model with few distinct predictions has its bands named by them.
    predicted = predictions[:, 0].astype(float)
    digits = 3 - int(np.floor(np.log10(np.ptp(predicted) or 1)))
    return number_bands(predicted.round(digits), scored.patients, most)


def predicted_against_observed(contents: Contents) -> Section:
    scored = contents.scored
    text = f"This section and the next two use {scored.description}."
    if scored.kind == "corrected":
        text += " Their figures can differ a little from the corrected estimate above, which is the one to quote."
    models = {"Champion": scored.champion, contents.outcome.baseline.title: scored.baseline}
    by_model = {
        model: pd.DataFrame(
            {"model": model, "band": band.label, "rows": len(band.rows)}
            | {plots.PREDICTED: float(predictions[band.rows, 0].mean())}
            | interval_cells("mean observed", agreement.mean_of(scored.targets[band.rows], scored.patients[band.rows]))
            for band in _bands(scored, predictions, DRAWN_BANDS)
        )
        for model, predictions in models.items()
    }
    if any(bands.empty for bands in by_model.values()):
        return Section("Predicted against observed", [text, TOO_FEW])
    fits = pd.DataFrame(
        {"model": model, "mean prediction": float(predictions[:, 0].mean()), "mean observed": scored.targets.mean()}
        | interval_cells("mean residual", agreement.mean_of(scored.targets - predictions[:, 0], scored.patients))
        | interval_cells("slope", agreement.slope(scored.targets, predictions[:, 0], scored.patients))
        for model, predictions in models.items()
    )
    figure = Figure(
        "predicted_against_observed",
        f"Predicted against observed “{contents.outcome.column}”",
        f"Points are bands of at least {MIN_BAND_PATIENTS} patients by prediction, with 95% intervals for their means. "
        "The dashed line is the ideal.",
        (FULL_WIDTH, 3.5),
        partial(plots.agreement, by_model=by_model),
        pd.concat(by_model.values()),
    )
    caption = (
        "With 95% intervals. A residual is the observed value less the prediction, and their ideal mean is 0. The "
        "ideal slope is 1, and below that the predictions are too extreme."
    )
    return Section("Predicted against observed", [text, figure, Table("calibration", "Calibration", caption, fits)])


def residuals(contents: Contents) -> Section | None:
    scored = contents.scored
    predicted, low, high = scored.champion.T.astype(float)
    errors = scored.targets - predicted
    bands = pd.DataFrame(
        {"band": band.label, "rows": len(band.rows), plots.PREDICTED: predicted[band.rows].mean()}
        | {"mean residual": errors[band.rows].mean()}
        | dict(zip(("lower quartile", "upper quartile"), np.quantile(errors[band.rows], [0.25, 0.75]), strict=True))
        | {
            "mean lower end": (low - predicted)[band.rows].mean(),
            "mean upper end": (high - predicted)[band.rows].mean(),
        }
        for band in _bands(scored, scored.champion, DRAWN_BANDS)
    )
    if bands.empty:
        return None
    caption = "The mean and middle half in the same bands. The shading is the mean reach of the prediction intervals."
    blocks: list[Block] = [
        Figure("residuals", "Residuals by prediction", caption, SQUARE, partial(plots.residuals, bands=bands), bands)
    ]
    if len(bars := _bars(errors, scored.patients)):
        caption = f"Every bar has at least {MIN_BAND_PATIENTS} patients."
        if hidden := len(errors) - int(bars["rows"].sum()):
            caption += f" Not shown: {counted(hidden, 'row')}, where residuals are sparser than that."
        draw = partial(plots.histogram, bars=bars)
        blocks.append(Figure("residual_histogram", "The spread of the residuals", caption, SQUARE, draw, bars))
    return Section("Residuals", blocks)


def _bars(errors: np.ndarray, patients: np.ndarray) -> pd.DataFrame:
    count = int(np.clip(count_patients(patients) // (3 * MIN_BAND_PATIENTS), 3, MOST_BARS))
    edges = np.asarray(MaxNLocator(count).tick_values(*np.quantile(errors, [0.02, 0.98])))
    bars = ((start, end, (start <= errors) & (errors < end)) for start, end in pairwise(edges))
    return pd.DataFrame(
        {"from": start, "to": end, "rows": int(rows.sum())}
        for start, end, rows in bars
        if count_patients(patients[rows]) >= MIN_BAND_PATIENTS
    )


def coverage(contents: Contents) -> Section:
    scored = contents.scored
    groups = [("predicted", band) for band in _bands(scored, scored.champion, COVERED_BANDS)]
    lines = [_covered("all rows", scored, np.arange(len(scored.targets)))]
    lines += [_covered(f"{name} {band.label}", scored, band.rows) for name, band in groups if len(groups) > 1]
    lines += [
        _covered(f"{short(one.column, 20)}: {band.label}", one.scored, band.rows)
        for one in contents.subgroups
        for band, _ in one.bands
    ]
    frame = pd.DataFrame(lines)

    def draw(figure: Canvas) -> None:
        points = frame[["coverage", "coverage low", "coverage high"]].to_numpy()
        charts.ranges(figure.subplots(), frame["subgroup"].tolist(), points, "Coverage", 0.95)

    text = (
        "A prediction interval should hold the patient's own value 95 times in 100. It is fitted to do so over all "
        "patients, so in one subgroup it can fall short."
    ) + " Name columns in --subgroups to check their subgroups too." * (not contents.subgroups)
    caption = "With Wilson's 95% intervals. The dashed line is the aim."
    figure = Figure("coverage", "Coverage by subgroup", caption, (FULL_WIDTH, height_for(len(frame))), draw)
    caption = "Below and above are the shares of values that fell outside the interval, ideally 0.025 each."
    return Section("Prediction intervals", [text, figure, Table("coverage", "Coverage and width", caption, frame)])


def _covered(name: str, scored: Scored, rows: np.ndarray) -> dict[str, Any]:
    observed, (_, low, high) = scored.targets[rows], scored.champion[rows].T
    below, above = float(np.mean(observed < low)), float(np.mean(observed > high))
    share = 1 - below - above
    return (
        {"subgroup": name, "rows": len(rows)}
        | interval_cells("coverage", Interval(share, *wilson(share, count_patients(scored.patients[rows]))))
        | {"below": below, "above": above, "mean width": float(np.mean(high - low))}
    )

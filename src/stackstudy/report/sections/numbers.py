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
from stackstudy.evaluation.thresholds import proportion
from stackstudy.evaluation.verdict import with_interval
from stackstudy.outcomes.metrics import shown
from stackstudy.report.blocks import FULL_WIDTH, HALF_WIDTH, Block, Figure, Section, Table, interval_cells, quoted
from stackstudy.report.contents import Performance, Scored
from stackstudy.report.findings import calibration_verdict
from stackstudy.report.plots import charts
from stackstudy.report.plots import numbers as plots
from stackstudy.report.plots.canvas import height_for
from stackstudy.serving.schema import counted

DRAWN_BANDS, COVERED_BANDS, MOST_BARS = 10, 5, 20
SLIGHT_SHORTFALL, WIDE_SHORTFALL = 0.05, 0.4  # in standard deviations of the outcome
UNEVEN_ERRORS = 1.5  # between the two halves of the predictions
AIM = 0.95
SHOWN_SHARE = 0.92
SQUARE = (HALF_WIDTH, 3.4)
TOO_FEW = f"There are too few rows for figures, where each mark stands for {MIN_BAND_PATIENTS} patients or more."


def _bands(scored: Scored, predictions: np.ndarray, most: int) -> list[Band]:
    # Rounded, since a model with few distinct predictions has its bands named by them.
    predicted = predictions[:, 0].astype(float)
    digits = 3 - int(np.floor(np.log10(np.ptp(predicted) or 1)))
    return number_bands(predicted.round(digits), scored.patients, most)


def predicted_against_observed(performance: Performance) -> Section:
    scored = performance.scored
    title, models = "Predicted against observed", performance.predictions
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
        return Section(title, [TOO_FEW])
    shortfalls = {
        model: agreement.mean_of(scored.targets - predictions[:, 0], scored.patients)
        for model, predictions in models.items()
    }
    slopes = {
        model: agreement.slope(scored.targets, predictions[:, 0], scored.patients)
        for model, predictions in models.items()
    }
    fits = pd.DataFrame(
        {"model": model, "mean prediction": float(predictions[:, 0].mean()), "mean observed": scored.targets.mean()}
        | interval_cells("mean residual", shortfalls[model])
        | interval_cells("slope", slopes[model])
        for model, predictions in models.items()
    )
    figure = Figure(
        "predicted_against_observed",
        f"Predicted against observed “{performance.outcome.column}”",
        f"Points are bands of at least {MIN_BAND_PATIENTS} patients by prediction, with 95% intervals for their means. "
        "The dashed line is the ideal.",
        (FULL_WIDTH, 3.5) if len(models) > 1 else SQUARE,
        partial(plots.agreement, by_model=by_model),
        pd.concat(by_model.values()),
    )
    caption = (
        "With 95% intervals. A residual is the observed value less the prediction, and their ideal mean is 0. The "
        "ideal slope is 1, and below that the predictions are too extreme."
    )
    finding = _calibration_finding(performance, shortfalls[performance.model], slopes[performance.model])
    return Section(title, [finding, performance.source, figure, Table("calibration", "Calibration", caption, fits)])


def _calibration_finding(performance: Performance, shortfall: Interval, slope: Interval) -> str:
    scored, spread = performance.scored, float(performance.scored.targets.std())
    verdict = calibration_verdict(shortfall, slope, SLIGHT_SHORTFALL * spread, WIDE_SHORTFALL * spread)
    text = (
        f"{performance.subject.capitalize()}'s predictions {verdict}: they average "
        f"{shown(float(scored.champion[:, 0].mean()))} where {shown(float(scored.targets.mean()))} was observed"
    )
    return text + ("." if np.isnan(slope.value) else f", and the calibration slope is {with_interval(slope)}.")


def residuals(performance: Performance) -> Section | None:
    scored = performance.scored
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
    return Section("Residuals", [_residual_finding(performance, predicted, errors), *blocks])


def _residual_finding(performance: Performance, predicted: np.ndarray, errors: np.ndarray) -> str:
    lower, upper = (part.mean() for part in np.array_split(np.abs(errors)[np.argsort(predicted, kind="stable")], 2))
    trend = "by about as much for low predictions as for high ones"
    if np.ptp(predicted) and max(lower, upper) > UNEVEN_ERRORS * min(lower, upper):
        trend = f"by more where the prediction is {'high' if upper > lower else 'low'}"
    mean = with_interval(performance.estimate.metrics["mae"])
    return f"{performance.subject.capitalize()} misses by {mean} on average, and {trend}."


def _bars(errors: np.ndarray, patients: np.ndarray) -> pd.DataFrame:
    """The narrowest that hide few rows. With its tails hidden, a bell looks flat."""
    low, high = np.quantile(errors, [0.02, 0.98])
    for count in range(MOST_BARS, 2, -1):
        edges = np.asarray(MaxNLocator(count).tick_values(low, high))
        spans = ((start, end, (start <= errors) & (errors < end)) for start, end in pairwise(edges))
        bars = [(*ends, rows.sum()) for *ends, rows in spans if count_patients(patients[rows]) >= MIN_BAND_PATIENTS]
        if sum(rows for *_, rows in bars) >= SHOWN_SHARE * len(errors):
            break
    return pd.DataFrame(bars, columns=["from", "to", "rows"])


def coverage(performance: Performance) -> Section:
    scored, overall = performance.scored, performance.estimate.metrics["coverage"]
    bands = _bands(scored, scored.champion, COVERED_BANDS)
    lines = [_covered("all rows", scored, np.arange(len(scored.targets)), overall)]
    lines += [_covered(f"predicted {band.label}", scored, band.rows) for band in bands if len(bands) > 1]
    lines += [
        _covered(f"{one.column}: {band.label}", one.scored, band.rows, estimate.metrics["coverage"])
        for one in performance.subgroups
        for band, estimate in one.bands
    ]
    frame = pd.DataFrame(lines)

    def draw(figure: Canvas) -> None:
        points = frame[["coverage", "coverage low", "coverage high"]].to_numpy()
        charts.ranges(figure.subplots(), frame["subgroup"].tolist(), points, "Coverage", AIM)

    judgement = "too narrow" if overall.high < AIM else "wider than needed" if overall.low > AIM else "about right"
    finding = f"Over all rows the 95% prediction intervals are {judgement}, with a coverage of {with_interval(overall)}"
    if overall.high >= AIM and (short := frame["subgroup"][frame["coverage high"] < AIM].tolist()):
        finding += f", but they fall short in {quoted(short)}"
    text = (
        "A prediction interval should hold the patient's own value 95 times in 100. It is fitted to do so over all "
        "patients, so in one subgroup it can fall short."
    ) + " Name columns in --subgroups to check their subgroups too." * (not performance.subgroups)
    caption = "With 95% intervals. The dashed line is the aim."
    figure = Figure("coverage", "Coverage by subgroup", caption, (FULL_WIDTH, height_for(len(frame))), draw)
    caption = "Below and above are the shares of values that fell outside the interval, ideally 0.025 each."
    table = Table("coverage", "Coverage and width", caption, frame)
    return Section("Prediction intervals", [f"{finding}.", text, figure, table])


def _covered(name: str, scored: Scored, rows: np.ndarray, stated: Interval | None = None) -> dict[str, Any]:
    """`stated` is their coverage, where another section gives it too."""
    observed, (_, low, high) = scored.targets[rows], scored.champion[rows].T
    below, above = float(np.mean(observed < low)), float(np.mean(observed > high))
    return (
        {"subgroup": name, "rows": len(rows)}
        | interval_cells("coverage", stated or proportion(1 - below - above, count_patients(scored.patients[rows])))
        | {"below": below, "above": above, "mean width": float(np.mean(high - low))}
    )

"""Fits the ranges and the typical patient that a model judges and explains new rows by."""

import numpy as np

from stackstudy.data.cohort import Rows
from stackstudy.preprocessing.blurring import FEW_PATIENTS, blurred_quantiles, sample_rows
from stackstudy.serving.reference import Reference
from stackstudy.serving.schema import Schema

TRIMMED_SHARE, FEWEST_TRIMMED = 0.01, 2  # at each end, so that slips in the training table do not widen the range
MOST_GRADES = 10  # so few values are grades or codes, and the rarest is as usual as any


def fit_reference(schema: Schema, rows: Rows) -> Reference:
    sample = rows.features[sample_rows(rows.patients, seed=0)]
    counts = np.count_nonzero(~np.isnan(sample), axis=0)
    middle = blurred_quantiles(sample, np.array([0.5]))[:, 0]
    extremes = np.array([np.fmin.reduce(rows.features), np.fmax.reduce(rows.features)])
    extremes[:, [schema.columns[source].kind != "number" for source in schema.sources]] = np.nan
    # The values of a few patients can lie close together by chance, and a narrow range would show them.
    least_width = np.where(counts < 2 * FEW_PATIENTS, np.abs(middle) / 2, 0)

    typical = np.where(2 * counts < len(sample), np.nan, middle)
    for feature in np.flatnonzero(schema.levels):
        commonest = np.bincount(np.nan_to_num(sample[:, feature] + 1).astype(np.intp)).argmax()  # 0 is a gap
        typical[feature] = commonest - 1 if commonest else np.nan
    usual = _usual(sample, counts, extremes)
    return Reference(typical, _rounded_outward(usual, least_width), _limits(extremes, middle, least_width))


def _usual(sample: np.ndarray, counts: np.ndarray, extremes: np.ndarray) -> np.ndarray:
    ordered = np.sort(sample, axis=0)  # gaps come last
    trimmed = np.minimum(np.maximum(TRIMMED_SHARE * counts, FEWEST_TRIMMED).astype(np.intp), counts // 2)
    ends = np.take_along_axis(ordered, np.array([trimmed, counts - 1 - trimmed]), axis=0)
    is_graded = np.count_nonzero(np.diff(ordered, axis=0) > 0, axis=0) < MOST_GRADES
    return np.where(is_graded | (ends[0] == ends[1]) | np.isnan(extremes), extremes, ends)


def _limits(extremes: np.ndarray, middle: np.ndarray, least_width: np.ndarray) -> np.ndarray:
    least, greatest = extremes
    is_flag = (least == 0) & (greatest == 1)
    margin = np.maximum(greatest - least, least_width) * np.where(is_flag, 0.5, 1)
    # In a smaller unit, a measurement that never comes near 0 falls only a little below its range.
    lowest = np.where((least > 0) & (least > middle / 10), np.maximum(least - margin, least / 4), least - margin)
    return _rounded_outward(np.array([lowest, greatest + margin]), least_width)


def _rounded_outward(ends: np.ndarray, least_width: np.ndarray) -> np.ndarray:
    """To steps of 1, 2 or 5 times a power of ten, of which the range has 8 to 20. An end above 0 stays above it."""
    sizes = np.broadcast_to(np.maximum(ends[1] - ends[0], 2 * least_width) / 8, ends.shape)
    sizes = np.where(ends > 0, np.minimum(sizes, ends), sizes)
    sizes = np.where(sizes > 0, sizes, np.where(ends != 0, np.abs(ends), 1))
    decades = 10.0 ** np.floor(np.log10(sizes))
    steps = decades * np.select([sizes >= 5 * decades, sizes >= 2 * decades], [5, 2], 1)
    return np.array([np.floor(ends[0] / steps[0]), np.ceil(ends[1] / steps[1])]) * steps

"""Splits rows by a column's values, so that no band is small enough to point at a patient."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

MIN_BAND_PATIENTS = 10
MAX_LEVELS = 20
# A number with few values, most of them common, is a code or a score, and each value is a band.
MAX_CODES, MIN_CODED_SHARE = 12, 0.9
POOLED, MISSING = "(others, pooled)", "(missing)"


@dataclass(frozen=True, eq=False)
class Band:
    label: str
    rows: np.ndarray  # an index
    place: float | None = None  # among ordered bands, from 0 for the lowest to 1 for the highest


def count_patients(groups: np.ndarray) -> int:
    return len(np.unique(groups))


def quantile_edges(values: np.ndarray, groups: np.ndarray, most: int) -> list[float]:
    """The inner edges of bands of about equal size. They are round numbers, where a quantile is someone's value."""
    bands = min(most, count_patients(groups) // MIN_BAND_PATIENTS)
    if bands < 2:
        return []
    quantiles = np.quantile(values, np.arange(1, bands) / bands)
    # Where many rows share the lowest or the highest value, what matters is whether a row has it.
    distinct = np.unique(values)
    if len(distinct) > 2:
        quantiles = np.clip(quantiles, distinct[1], distinct[-2])
    marks = np.unique([distinct[0], *quantiles, distinct[-1]])
    edges: list[float] = []
    for below, mark, above in zip(marks, marks[1:], marks[2:], strict=False):
        digits = -int(np.floor(np.log10(min(mark - below, above - mark) * 0.99)))
        edge = round(float(mark), digits)
        under = (values < edge) & (values >= (edges[-1] if edges else -np.inf))
        if min(count_patients(groups[under]), count_patients(groups[values >= edge])) >= MIN_BAND_PATIENTS:
            edges.append(edge)
    return edges


def number_bands(values: np.ndarray, groups: np.ndarray, most: int) -> list[Band]:
    """The outer bands are open, so that no label gives one patient's value."""
    present = np.flatnonzero(~np.isnan(values))
    if len(np.unique(values[present])) <= MAX_CODES:
        by_value = level_bands(values, _number, groups)
        named = [band for band in by_value if band.label not in (POOLED, MISSING)]
        if len(named) > 1 and sum(len(band.rows) for band in named) >= MIN_CODED_SHARE * len(present):
            return [*_in_order(named), *by_value[len(named) :]]
    edges = quantile_edges(values[present], groups[present], most)
    codes, texts = np.digitize(values[present], edges), [_number(edge) for edge in edges]
    inner = [f"{low} to <{high}" for low, high in pairwise(texts)]
    labels = [f"<{texts[0]}", *inner, f"≥{texts[-1]}"] if edges else ["(any value)"]
    bands = _in_order([Band(label, present[codes == code]) for code, label in enumerate(labels)])
    return [band for band in (*bands, Band(MISSING, np.flatnonzero(np.isnan(values)))) if _is_enough(groups[band.rows])]


def level_bands(
    codes: np.ndarray, label: Callable[[float], str], groups: np.ndarray, most: int = MAX_LEVELS
) -> list[Band]:
    """`codes` are NaN for a gap. Rare levels are pooled, and left out if they are still too few."""
    found, counts = np.unique(codes[~np.isnan(codes)], return_counts=True)
    commonest = np.sort(found[np.argsort(-counts, kind="stable")[:most]])
    kept = [code for code in commonest if _is_enough(groups[codes == code])]
    bands = [Band(label(code), np.flatnonzero(codes == code)) for code in kept]
    rest = ~np.isin(codes, kept)
    if _is_enough(groups[np.isnan(codes)]):
        bands, rest = [*bands, Band(MISSING, np.flatnonzero(np.isnan(codes)))], rest & ~np.isnan(codes)
    return [*bands, Band(POOLED, np.flatnonzero(rest))] if _is_enough(groups[rest]) else bands


def cells_to_hide(patients: np.ndarray) -> np.ndarray:
    """In a table of counts: those that are small, and others until none follows by subtraction along a line."""
    is_hidden, before = patients < MIN_BAND_PATIENTS, -1
    while before != (before := is_hidden.sum()):
        for counts, hidden in (*zip(patients, is_hidden, strict=True), *zip(patients.T, is_hidden.T, strict=True)):
            if hidden.sum() == 1 < len(hidden):
                hidden[np.where(hidden, np.inf, counts).argmin()] = True
    return is_hidden


def _in_order(bands: Sequence[Band]) -> list[Band]:
    return [replace(band, place=index / max(len(bands) - 1, 1)) for index, band in enumerate(bands)]


def _is_enough(groups: np.ndarray) -> bool:
    return count_patients(groups) >= MIN_BAND_PATIENTS


def _number(value: float) -> str:
    return f"{value + 0.0:.12g}"

"""Observed risk over time in groups of patients, drawn so coarsely that no point is one patient's."""

from dataclasses import dataclass
from decimal import ROUND_FLOOR
from itertools import pairwise

import numpy as np

from stackstudy.evaluation.bands import MIN_BAND_PATIENTS, count_patients, quantile_edges
from stackstudy.outcomes.class_metrics import wilson
from stackstudy.outcomes.survival.curves import LifeTable
from stackstudy.outcomes.survival.intervals import rounded

GROUP_NAMES = {1: ("All",), 2: ("Lower", "Higher"), 3: ("Low", "Middle", "High")}
MIN_STEP_EVENTS = 5
FEWEST_GRID_POINTS = 40


@dataclass(frozen=True, eq=False)
class IncidenceCurve:
    times: np.ndarray
    risk: np.ndarray
    low: np.ndarray
    high: np.ndarray


def split_by_risk(risk: np.ndarray, patients: np.ndarray) -> dict[str, np.ndarray]:
    """The rows of each third, or of fewer groups where patients are few."""
    edges = quantile_edges(risk, patients, max(GROUP_NAMES))
    band, bounds = np.digitize(risk, edges), pairwise(f"{100 * edge:.6g}" for edge in (0, *edges, 1))
    return {
        f"{name} ({low} to {high}%)": np.flatnonzero(band == index)
        for index, (name, (low, high)) in enumerate(zip(GROUP_NAMES[len(edges) + 1], bounds, strict=True))
    }


def incidence_curve(
    times: np.ndarray, statuses: np.ndarray, patients: np.ndarray, event: int, end: float
) -> IncidenceCurve:
    """At round times up to `end`, with Wilson's interval for as many patients as would give the same variance."""
    patient_of_row = np.unique(patients, return_inverse=True)[1]
    longest = np.zeros(patient_of_row.max() + 1)
    np.maximum.at(longest, patient_of_row, times)
    step = rounded(end / FEWEST_GRID_POINTS, end / FEWEST_GRID_POINTS, ROUND_FLOOR)
    grid = step * np.arange(min(end, np.sort(longest)[-MIN_BAND_PATIENTS]) // step + 1)

    cases = np.flatnonzero(statuses == event)
    cases = cases[np.unique(patient_of_row[cases], return_index=True)[1]]
    so_far = np.searchsorted(np.sort(times[cases]), grid, side="right")
    so_far[0], kept = 0, [0]
    for point in range(1, len(grid)):
        if min(so_far[point] - so_far[kept[-1]], so_far[-1] - so_far[point]) >= MIN_STEP_EVENTS:
            kept.append(point)
    at = grid[np.unique([*kept, len(grid) - 1])]

    table = LifeTable(times, statuses)
    risk = table.incidence(event, at)
    rows = table.effective_rows(event, at) * count_patients(patients) / len(patients)
    low, high = np.array([wilson(share, count) for share, count in zip(risk, rows, strict=True)]).T
    risk[0] = low[0] = high[0] = 0  # events at time zero show in the first stretch
    return IncidenceCurve(at, risk, low, high)

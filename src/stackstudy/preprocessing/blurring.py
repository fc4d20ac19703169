"""Keeps single patients' values out of what is fitted, since all of that is stored.

Everything here rounds to a power of two, which leaves only the band that a value was in. An average would not do: the
folds overlap, so averages can be subtracted from one another.
"""

import numpy as np

# A column that fewer have is rounded before anything is fitted. Its cuts and means would give each value away.
FEW_PATIENTS = 30
VERY_FEW_PATIENTS = 10
NEIGHBOURS = 2  # on each side of a quantile. These five rows are at least three patients, at two rows for each
MAX_SAMPLED_ROWS = 50_000  # more would hardly move a quantile


def sample_rows(patients: np.ndarray, seed: int) -> np.ndarray:
    """The index of at most two rows of each patient, so that no value is common because one patient repeats it."""
    shuffled = np.random.default_rng(seed).permutation(len(patients))
    first, last = (order[np.unique(patients[order], return_index=True)[1]] for order in (shuffled, shuffled[::-1]))
    rows = np.union1d(first, last)
    return rows[:: 1 + len(rows) // MAX_SAMPLED_ROWS]


def blurred_quantiles(values: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """(rows, columns) with gaps, (shares,) -> (columns, shares), with 0 for a column that is all gaps.

    A quantile is exact if five rows share it. Any other is rounded about as coarsely as the five nearest rows spread.
    """
    ordered = np.sort(values.T, axis=1).astype(float)  # gaps come last
    last = np.maximum(np.count_nonzero(~np.isnan(ordered), axis=1) - 1, 0)[:, None]
    ordered = np.nan_to_num(ordered, copy=False)
    ranks, width = np.rint(shares * last).astype(np.intp), 2 * NEIGHBOURS

    def spread_from(first: np.ndarray) -> np.ndarray:
        first = first.clip(0, np.maximum(last - width, 0))
        ends = (np.take_along_axis(ordered, at, axis=1) for at in (np.minimum(first + width, last), first))
        return np.subtract(*ends)

    exact = np.take_along_axis(ordered, ranks, axis=1)
    is_shared = np.any([spread_from(ranks - below) == 0 for below in range(width + 1)], axis=0)
    steps = _power_of_two(spread_from(ranks - NEIGHBOURS))
    return np.sort(np.where(is_shared, exact, np.rint(exact / steps) * steps), axis=1)


def fit_rounding(features: np.ndarray, is_number: np.ndarray, patients: np.ndarray) -> dict[str, np.ndarray]:
    """The numbers that few patients have, and the step to which each is rounded."""
    is_recorded = ~np.isnan(features)
    most_rows = np.unique(patients, return_counts=True)[1].max()
    steps = {}
    for column in np.flatnonzero(is_number & (is_recorded.sum(axis=0) < FEW_PATIENTS * most_rows)):
        rows = is_recorded[:, column]
        if 0 < (count := len(np.unique(patients[rows]))) < FEW_PATIENTS:
            low, middle, high = np.quantile(np.unique(features[rows, column]), [0.25, 0.5, 0.75])
            # A handful of values can lie close together by chance, or be one value.
            is_handful = count < VERY_FEW_PATIENTS or low == high
            steps[column] = max(high - low, abs(middle) / 2) if is_handful else (high - low) / 6
    if not steps:
        return {}
    return {"rounded": np.array(list(steps)), "steps": _power_of_two(np.array(list(steps.values())))}


def between(below: np.ndarray, above: np.ndarray) -> np.ndarray:
    """A round number in the middle half of each gap."""
    steps = _power_of_two((above - below) / 2)
    return np.rint((below + above) / 2 / steps) * steps


def _power_of_two(sizes: np.ndarray) -> np.ndarray:
    """The largest that is at most each size, and 1/2 for a size of 0."""
    return np.ldexp(0.5, np.frexp(sizes)[1])

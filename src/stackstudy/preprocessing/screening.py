"""Ranks a fold's features by how strongly each alone goes with the outcome, so that a model can keep only the first."""

import numpy as np

from stackstudy.data.cohort import Cohort

FEWEST_WIDE_FEATURES = 200
BLOCK_CELLS = 2**18  # few enough to stay in the processor's cache
# A slip of the pen, or a long tail, must neither hide a feature nor make it look strong. So the outermost values count
# as the next ones in, and none as more than so many standard deviations.
OUTERMOST = 2
MOST_SPREADS = 3.0


def is_wide(cohort: Cohort) -> bool:
    """Whether features so outnumber rows that a model of them all would mostly learn noise."""
    return len(cohort.schema.levels) >= max(FEWEST_WIDE_FEATURES, len(cohort.train))


def rank_features(features: np.ndarray, levels: np.ndarray, residuals: np.ndarray) -> np.ndarray:
    """(rows, features), (features,), (rows, any) -> the features' indices, the strongest first.

    `residuals` is the outcome, less what a model without features would predict. Each feature gets the score test of
    adding it to that model. For a number and classes, that ranks as the ANOVA F does.
    """
    rows = len(features)
    directions, sizes, _ = np.linalg.svd(residuals - residuals.mean(axis=0), full_matrices=False)
    directions = directions[:, sizes > 1e-8 * sizes.max()]
    explained, terms = np.zeros(len(levels)), np.ones(len(levels))
    step = max(BLOCK_CELLS // rows, 1)
    for start in range(0, len(levels), step):
        scores = _standardised(_winsorised(features[:, start : start + step]))
        scores = _standardised(scores.clip(-MOST_SPREADS, MOST_SPREADS))
        explained[start : start + step] = np.square(directions.T @ scores).sum(axis=0)
    for category in np.flatnonzero(levels):
        codes = np.nan_to_num(features[:, category], nan=levels[category]).astype(np.intp)
        counts = np.bincount(codes)
        sums = sum(np.square(np.bincount(codes, direction)) for direction in directions.T)
        explained[category] = rows * (sums / np.maximum(counts, 1)).sum()
        terms[category] = max(int(np.count_nonzero(counts)) - 1, 1)
    # Many levels explain more by chance. Wilson and Hilferty's cube root puts every chi-square on one scale.
    freedom = terms * max(directions.shape[1], 1)
    strength = (np.cbrt(explained / freedom) - 1 + 2 / (9 * freedom)) * np.sqrt(freedom)
    return np.argsort(-np.where(explained > 1e-12, strength, -np.inf), kind="stable")


def _winsorised(values: np.ndarray) -> np.ndarray:
    ordered, last = np.sort(values.T), np.maximum(np.count_nonzero(~np.isnan(values), axis=0) - 1, 0)  # gaps come last
    columns, cut = np.arange(len(ordered)), np.minimum(OUTERMOST, last // 2)
    return values.clip(ordered[columns, cut], ordered[columns, last - cut])


def _standardised(values: np.ndarray) -> np.ndarray:
    """With 0 for a gap, and throughout a constant column."""
    is_gap = np.isnan(values)
    values = np.where(is_gap, 0, values)
    mean = values.sum(axis=0) / np.maximum(len(values) - is_gap.sum(axis=0), 1)
    values -= mean
    values[is_gap] = 0
    spread = np.sqrt(np.einsum("ij,ij->j", values, values) / len(values))
    values /= np.where(spread > 1e-12 * np.abs(mean), spread, np.inf)
    return values

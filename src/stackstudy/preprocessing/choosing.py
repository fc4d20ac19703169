"""Chooses the few columns that predict best together, by forward selection on a fold's training rows.

Each step adds the column that explains most of what the earlier ones left, so a second measure of the same thing is
passed over. A category counts as one column, and so does a date.
"""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from stackstudy.preprocessing.fitting import MAX_INDICATORS, MIN_LEVEL_ROWS, MIN_MEASURED_VALUES
from stackstudy.preprocessing.screening import rank_features
from stackstudy.serving.schema import Schema

MOST_CANDIDATES = 300  # of a wider table, those that are strongest alone
MOST_ROWS = 20_000
COST_OF_A_TERM = 3.0  # in chi-square, between Akaike's 2 and the larger one of Schwarz
RIDGE = 1.0  # on standardised terms, so that a copy of a chosen column adds nothing


class Form(NamedTuple):
    """One way for a column to enter: as a straight line, or with a curve and its gaps too."""

    column: int
    terms: np.ndarray  # an index


def choose_columns(schema: Schema, features: np.ndarray, residuals: np.ndarray, count: int) -> list[int]:
    """The indices of `count` columns, in the order in which they were added. `residuals` are as in screening."""
    levels, sources = np.array(schema.levels), np.array(schema.sources)
    candidates = np.arange(len(schema.columns))
    if len(candidates) > (most := max(MOST_CANDIDATES, count)):
        candidates = np.array(list(dict.fromkeys(sources[rank_features(features, levels, residuals)]))[:most])
    if len(features) > MOST_ROWS:
        sample = _informative_rows(residuals)
        features, residuals = features[sample], residuals[sample]

    terms: list[np.ndarray] = []
    forms = []
    for column in candidates.tolist():
        own = [_terms(features[:, feature], levels[feature]) for feature in np.flatnonzero(sources == column)]
        start = len(terms)
        terms += [*own[0][0], *own[0][1], *(term for plain, more in own[1:] for term in (*plain, *more))]
        forms += [Form(column, np.arange(start, end)) for end in {start + len(own[0][0]), len(terms)} - {start}]
    chosen = _forward(np.array(terms), forms, residuals, count) if terms else []
    return list(dict.fromkeys([*chosen, *candidates.tolist()]))[:count]


def _informative_rows(residuals: np.ndarray) -> np.ndarray:
    """A sample that favours surprising rows, or a rare event would hardly be in it."""
    sizes = np.linalg.norm(residuals - residuals.mean(axis=0), axis=1)
    chances = 1 + sizes / sizes.mean()
    return np.random.default_rng(0).choice(len(sizes), MOST_ROWS, replace=False, p=chances / chances.sum())


def _terms(values: np.ndarray, levels: int) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """A feature's plain terms, and those that it may add."""
    is_gap = np.isnan(values)
    if levels:
        codes = np.nan_to_num(values + 1).astype(np.intp)
        counts = np.bincount(codes)
        common = np.argsort(-counts, kind="stable")[1:MAX_INDICATORS]
        return [codes == code for code in common if counts[code] >= MIN_LEVEL_ROWS], []
    if is_gap.all():
        return [], []
    gaps = [is_gap] if min(is_gap.sum(), (~is_gap).sum()) >= MIN_LEVEL_ROWS else []
    distinct = np.unique(values[~is_gap])
    if len(distinct) == 1:
        return gaps, []
    low, middle, high = np.quantile(values[~is_gap], [0.01, 0.5, 0.99])
    line = np.where(is_gap, middle, values)
    if len(distinct) < MIN_MEASURED_VALUES or not low < middle < high:
        return [line], gaps
    line = line.clip(low, high)  # one slip of the pen must not decide
    return [line], [np.maximum(line, middle), *gaps]


def _forward(terms: np.ndarray, forms: list[Form], residuals: np.ndarray, count: int) -> list[int]:
    """`terms` is (terms, rows). The rows are read once: each step only sweeps their products."""
    rows, terms = len(residuals), terms.astype(float)
    terms -= terms.mean(axis=1, keepdims=True)
    terms /= np.maximum(terms.std(axis=1, keepdims=True), np.finfo(float).tiny)
    directions, sizes, _ = np.linalg.svd(residuals - residuals.mean(axis=0), full_matrices=False)
    directions = directions[:, sizes >= 1e-8 * sizes.max()]
    outputs = directions.shape[1]
    products, links = terms @ terms.T + RIDGE * np.eye(len(terms)), terms @ directions
    left = float(outputs)  # the sum of squares that is still unexplained
    by_size = defaultdict(list)
    for form in forms:
        by_size[len(form.terms)].append(form)

    chosen: list[int] = []
    while len(chosen) < count and by_size:
        offers = []
        for size, alike in by_size.items():
            index = np.array([form.terms for form in alike])
            solved = np.linalg.solve(products[index[:, :, None], index[:, None]], links[index])
            gains = (solved * links[index]).sum(axis=(1, 2))
            worth = rows * gains.max() / left - COST_OF_A_TERM * size
            offers.append((worth, gains.max(), alike[gains.argmax()]))
        _, gain, best = max(offers, key=lambda offer: offer[0])
        through = np.linalg.solve(products[np.ix_(best.terms, best.terms)], products[best.terms]).T
        links, products = links - through @ links[best.terms], products - through @ products[best.terms]
        left = max(left - gain, 1e-12)
        chosen.append(best.column)
        others = {size: [form for form in alike if form.column != best.column] for size, alike in by_size.items()}
        by_size = defaultdict(list, {size: alike for size, alike in others.items() if alike})
    return chosen

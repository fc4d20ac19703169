"""Fits preprocessing. Everything here sees one fold's training rows and no others."""

import itertools
import warnings
from collections.abc import Sequence

import numpy as np

from stackstudy.preprocessing.blurring import blurred_quantiles, fit_rounding, sample_rows
from stackstudy.preprocessing.preparation import Preparation
from stackstudy.serving.predictors.transform import Transform

MIN_LEVEL_ROWS = 3
MAX_INDICATORS = 50
MAX_LEVELS = {"one_hot": MAX_INDICATORS, "native": 250, "ordinal": None}  # the commonest; the rest share one code
QUANTILES = np.linspace(0.01, 0.99, 33)
FEATURE_INDICES = ("numbers", "categories", "rounded")  # the arrays that say which features a transform reads
MIN_MEASURED_VALUES = 7  # fewer distinct values make a score or a code, not a curve


def fit_transform(
    features: np.ndarray,
    labels: np.ndarray,
    levels: tuple[int, ...],
    preparation: Preparation,
    seed: int,
    dtype: str,
    patients: np.ndarray | None = None,
    ranking: Sequence[int] = (),
) -> Transform:
    """Each step adds its arrays to the transform, which then gives the next step its input.

    Without `patients`, each row is one. `ranking` has the features, the strongest first, for `pairs` to choose from.
    """
    patients = np.arange(len(features)) if patients is None else patients
    transform = Transform({"encoding": preparation.encoding, "scale": preparation.scale, "dtype": dtype}, {})
    arrays = transform.arrays
    arrays.update(_fit_codes(features, np.array(levels), MAX_LEVELS[preparation.encoding]))
    is_number = (np.array(levels) == 0) | (preparation.encoding == "ordinal")
    arrays["numbers"] = np.flatnonzero(is_number)
    arrays.update(fit_rounding(features, np.array(levels) == 0, patients))

    codes = transform.recode(features)
    indicators = [(category, code) for category, column in enumerate(codes.T) for code in np.unique(column)]
    arrays["indicator_category"], arrays["indicator_code"] = np.array(indicators, dtype=np.intp).reshape(-1, 2).T

    numbers = transform.numbers(features, codes)
    arrays["flagged"] = np.flatnonzero(np.isnan(numbers).any(axis=0) & (preparation.impute == "flagged"))
    sample = numbers[sample_rows(patients, seed)]
    arrays.update(_fit_scores(numbers, sample, preparation))
    scores = transform.standardise(sample)
    arrays.update(_fit_shape(np.nan_to_num(scores), preparation.scale))
    arrays.update(_fit_knots(transform.reshape(scores) if preparation.splines else scores, preparation.splines))
    if preparation.pairs:
        places = {feature: place for place, feature in enumerate(arrays["numbers"]) if not levels[feature]}
        arrays["paired"] = _fit_pairs(sample, [places[one] for one in ranking if one in places], preparation.pairs)

    if preparation.select_k:
        arrays["selected"] = _fit_selection(transform.expand(features), labels, preparation.select_k)
    if preparation.pca:
        arrays.update(_fit_components(transform.select(transform.expand(features)), preparation.pca, seed))
    return transform


def placed(transform: Transform, kept: np.ndarray) -> Transform:
    """A transform that was fitted on the `kept` features alone, as one that takes them all."""
    places = {name: kept[transform.arrays[name]] for name in FEATURE_INDICES if name in transform.arrays}
    return Transform(transform.settings, transform.arrays | places)


def column_sources(transform: Transform) -> tuple[np.ndarray, np.ndarray]:
    """For each column before PCA: the feature that it comes from, and whether it holds a code or a flag."""
    arrays, encoding = transform.arrays, transform.settings["encoding"]
    numbers, categories = arrays["numbers"], arrays["categories"]
    coded = {"native": categories, "one_hot": categories[arrays["indicator_category"]], "ordinal": categories[:0]}
    continuous = np.concatenate([numbers, numbers[arrays["hinged"]], *numbers[arrays.get("paired", [])]])
    sources = np.concatenate([continuous, numbers[arrays["flagged"]], coded[encoding]])
    is_discrete = (np.arange(len(sources)) >= len(continuous)) | np.isin(sources, categories)
    kept = arrays.get("selected", slice(None))
    return sources[kept], is_discrete[kept]


def column_levels(transform: Transform, columns: int) -> tuple[int, ...]:
    """`Split.levels` for what the transform gives."""
    if transform.settings["encoding"] != "native" or not len(transform.arrays["categories"]):
        return (0,) * columns
    levels = np.maximum.reduceat(transform.arrays["fold_codes"], transform.arrays["code_offsets"]) + 1
    return (0,) * (columns - len(levels)) + tuple(levels.tolist())


def _fit_codes(features: np.ndarray, levels: np.ndarray, most: int | None) -> dict[str, np.ndarray]:
    categories = np.flatnonzero(levels)
    tables = [np.zeros(0, dtype=np.int32)]
    for category in categories:
        column = features[:, category]
        counts = np.bincount(column[~np.isnan(column)].astype(np.intp), minlength=levels[category])
        commonest = np.argsort(-counts, kind="stable")[:most]
        kept = np.sort(commonest[counts[commonest] >= MIN_LEVEL_ROWS])
        table = np.zeros(levels[category] + 1, dtype=np.int32)  # the first entry is for a gap
        table[kept + 1] = np.arange(1, len(kept) + 1)
        tables.append(table)
    offsets = np.cumsum([len(table) for table in tables])[:-1]
    return {"categories": categories, "fold_codes": np.concatenate(tables), "code_offsets": offsets}


def _fit_scores(numbers: np.ndarray, sample: np.ndarray, preparation: Preparation) -> dict[str, np.ndarray]:
    from sklearn.preprocessing import StandardScaler

    is_gap = np.isnan(numbers)
    median = blurred_quantiles(sample, np.array([0.5]))[:, 0]
    if preparation.impute == "median":
        # Where it fills training rows it is exact, so that scores are those of scikit-learn's SimpleImputer.
        for column in np.flatnonzero(is_gap.any(axis=0) & ~is_gap.all(axis=0)):
            median[column] = np.median(numbers[~is_gap[:, column], column])
    mean, spread = np.zeros_like(median), np.ones_like(median)
    if preparation.scale != "none" and len(median):
        scaler = StandardScaler().fit(np.where(is_gap, median, numbers))
        mean, spread = scaler.mean_, scaler.scale_
    fill = np.full_like(median, np.nan) if preparation.impute == "native" else (median - mean) / spread
    return {"mean": mean, "spread": spread, "fill": fill}


def _fit_shape(scores: np.ndarray, scale: str) -> dict[str, np.ndarray]:
    if scale == "robust":
        low, centre, high = blurred_quantiles(scores, np.array([0.25, 0.5, 0.75])).T
        # Where most rows share one value the quartiles nearly meet, and dividing by their gap would saturate the rest.
        return {"centre": centre, "width": np.maximum((high - low) / 1.35, 0.25)}
    if scale == "quantile":
        from scipy.special import ndtri

        points = blurred_quantiles(scores, QUANTILES)  # (numbers, quantiles)
        tied = points[:, :, None] == points[:, None, :]
        return {"points": points, "normal": ndtri(tied @ QUANTILES / tied.sum(axis=2))}
    return {}


def _fit_knots(scores: np.ndarray, count: int) -> dict[str, np.ndarray]:
    hinged, knots = [], []
    scores = scores if count else scores[:, :0]
    quantiles = blurred_quantiles(scores, np.arange(1, count + 1) / (count + 1))
    for index, column in enumerate(scores.T):
        values = np.unique(column)
        if len(values) >= MIN_MEASURED_VALUES:
            found = np.unique(quantiles[index])
            inside = found[(found > values[0]) & (found < np.nanmax(values))]
            hinged += [index] * len(inside)
            knots += inside.tolist()
    return {"hinged": np.array(hinged, dtype=np.intp), "knots": np.array(knots, dtype=float)}


def _fit_pairs(numbers: np.ndarray, strongest: Sequence[int], count: int) -> np.ndarray:
    """(2, pairs), of the first so many numbers that are measurements."""
    measured = (one for one in strongest if len(np.unique(numbers[:, one])) >= MIN_MEASURED_VALUES)
    pairs = itertools.combinations(sorted(itertools.islice(measured, count)), 2)
    return np.array(list(pairs), dtype=np.intp).reshape(-1, 2).T


def _fit_selection(columns: np.ndarray, labels: np.ndarray, count: int) -> np.ndarray:
    from sklearn.feature_selection import SelectKBest, f_classif

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # a column that is constant in this fold has no F score, and ranks last
        return SelectKBest(f_classif, k=min(count, columns.shape[1])).fit(columns, labels).get_support(indices=True)


def _fit_components(columns: np.ndarray, wanted: float, seed: int) -> dict[str, np.ndarray]:
    from sklearn.decomposition import PCA

    pca = PCA(min(wanted, *columns.shape), random_state=seed).fit(columns)
    return {"components": pca.components_, "component_offsets": pca.mean_[None, :] @ pca.components_.T}

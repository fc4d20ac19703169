"""Changes which rows a fold trains on. The rows that it scores are never touched."""

import numpy as np

from stackstudy.preprocessing.fitting import column_sources
from stackstudy.serving.predictors.transform import Transform

SMOTE_NEIGHBOURS = 5
MIN_SAMPLED_PER_CLASS = 20


def subsample(labels: np.ndarray, most: int, seed: int) -> np.ndarray:
    """The index of about `most` rows, with the classes in their own proportions and none left out."""
    rng = np.random.default_rng(seed)
    chosen = []
    for label in np.unique(labels):
        rows = np.flatnonzero(labels == label)
        chosen.append(rng.permutation(rows)[: max(round(len(rows) * most / len(labels)), MIN_SAMPLED_PER_CLASS)])
    return np.sort(np.concatenate(chosen))


def oversample(
    transform: Transform, features: np.ndarray, labels: np.ndarray, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """The transformed rows followed by SMOTE's synthetic ones, in which every category is a real level."""
    from imblearn.over_sampling import SMOTE, SMOTEN, SMOTENC

    fewest = int(np.bincount(labels).min())
    if fewest < 2:
        raise ValueError("SMOTE needs two rows of every class among a fold's training rows, and one class has one.")
    options = {"k_neighbors": min(SMOTE_NEIGHBOURS, fewest - 1), "random_state": seed}
    columns = transform.select(transform.expand(features))
    sources, is_discrete = column_sources(transform)
    if not is_discrete.any():
        return SMOTE(**options).fit_resample(transform.project(columns), labels)

    # A category's indicator columns become one code while SMOTE runs, or it would vote on each of them apart.
    blocks = [np.flatnonzero(is_discrete & (sources == source)) for source in np.unique(sources[is_discrete])]
    patterns, codes = zip(*(np.unique(columns[:, block], axis=0, return_inverse=True) for block in blocks), strict=True)
    sampler = SMOTEN(**options) if is_discrete.all() else SMOTENC(list(range(len(blocks))), **options)
    sampled, labels = sampler.fit_resample(np.column_stack([*codes, columns[:, ~is_discrete]]), labels)
    columns = np.empty((len(labels), len(sources)), dtype=columns.dtype)
    columns[:, ~is_discrete] = sampled[:, len(blocks) :]
    for index, block in enumerate(blocks):
        columns[:, block] = patterns[index][sampled[:, index].astype(np.intp)]
    return transform.project(columns), labels

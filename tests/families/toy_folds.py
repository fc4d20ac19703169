"""Small generated cohorts, already preprocessed, and each family's parameters for them."""

from pathlib import Path

import numpy as np
import yaml
from sklearn.model_selection import KFold, StratifiedKFold

from stackstudy.families.family import FitRequest
from stackstudy.outcomes.split import Split
from stackstudy.preprocessing.preparation import Preparation
from stackstudy.serving import predictors
from stackstudy.serving.stored import pack, unpack

SPACES = Path(__file__).resolve().parents[2] / "search_spaces"
PREPROCESSING = set(Preparation.model_fields)
ROWS = 360


def toy_rows(classes=2, rows=ROWS, columns=6, *, category=False, gaps=False, dtype=np.float64):
    """Features, labels and levels. The first two columns carry the signal, and the last too if it is a category.

    With one class, the labels are a standardised number.
    """
    random = np.random.default_rng(classes)
    features = random.normal(size=(rows, columns))
    score = 2 * features[:, 0] - features[:, 1] + random.normal(size=rows)
    if category:
        features[:, -1] = random.integers(0, 5, rows)
        score += features[:, -1] % 2
    if gaps:
        features[:, 1:3][random.random((rows, 2)) < 0.15] = np.nan
    labels = np.digitize(score, np.quantile(score, np.linspace(0.2, 1, classes + 1)[1:-1]))
    if classes == 1:
        labels = (score - score.mean()) / score.std()
    return features.astype(dtype), labels, (0,) * (columns - 1) + (5 * category,)


def fold_indices(labels, folds=3):
    splitter = KFold if labels.dtype.kind == "f" else StratifiedKFold
    return list(splitter(folds, shuffle=True, random_state=0).split(labels, labels))


def fit_request(features, labels, levels, *, folds=3, seed=7):
    splits = [
        Split(features[train], labels[train], features[valid], labels[valid], levels)
        for train, valid in fold_indices(labels, folds)
    ]
    if labels.dtype.kind == "f":
        return FitRequest(splits, outputs=1, seed=seed, loss="squared_error")
    return FitRequest(splits, outputs=int(labels.max()) + 1, seed=seed)


def without_validation(split):
    return Split(split.train, split.train_targets, split.valid[:0], split.valid_targets[:0], split.levels)


def train_one(family, params, fitting):
    (trained,) = family.train([params], fitting)
    return trained


def reloaded(stored):
    return predictors.load(unpack(pack(stored)))


def read_space(name, outputs=2):
    space = yaml.safe_load((SPACES / f"{name}.yaml").read_text())
    for_numbers = space.pop("regression", {})
    return space | for_numbers if outputs == 1 else space


def for_training(space, chosen):
    """`chosen` over the space's constants, without what preprocessing takes."""
    constants = {name: each[0] for name, each in space["ranges"].items() if isinstance(each, list) and len(each) == 1}
    params = constants | space.get("fixed", {}) | chosen
    return {name: value for name, value in params.items() if name not in {"rows", *PREPROCESSING}}


def first_start(name, rows=ROWS, outputs=2):
    space = read_space(name, outputs)
    starts = (start for start in space["start"] if "rows" not in start or start["rows"][0] <= rows <= start["rows"][1])
    return for_training(space, next(starts))

"""The fold plan and the hold-out."""

import numpy as np


def make_folds(labels: np.ndarray, groups: np.ndarray, folds: int, repeats: int, seed: int) -> np.ndarray:
    from sklearn.model_selection import RepeatedStratifiedKFold

    plan = np.empty((repeats, len(labels)), dtype=np.int64)
    splitter = RepeatedStratifiedKFold(n_splits=folds, n_repeats=repeats, random_state=seed)
    for index, (_, scored) in enumerate(splitter.split(labels, labels)):
        plan[index // folds, scored] = index % folds
    return plan

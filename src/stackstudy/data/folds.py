"""The fold plan and the hold-out: stratified, and grouped when rows share a patient."""

import heapq
from collections.abc import Sequence

import numpy as np

from stackstudy.errors import InputError

ATTEMPTS = 20  # a deal fails only when a class lives in a handful of patients who also hold other classes


def make_folds(
    labels: np.ndarray, groups: np.ndarray, folds: int, repeats: int, seed: int, classes: Sequence[str] | None = None
) -> np.ndarray:
    """(repeats, rows): the fold in which each row is scored. No fold is empty.

    `classes` names the labels, from the first, that the training rows of every fold must hold. By default all.
    """
    classes = [f"number {label + 1}" for label in range(labels.max() + 1)] if classes is None else classes
    groups = np.unique(groups, return_inverse=True)[1]
    if (count := groups.max(initial=-1) + 1) < folds:
        raise InputError(f"{count} patients are too few for {folds} folds. Pass fewer --folds, or add patients.")
    _require_every_class(labels, groups, classes, "comes from a single patient")
    if count == len(labels) and np.bincount(labels).max() >= folds:
        return _stratified_folds(labels, folds, repeats, seed)
    random = np.random.default_rng(seed)
    plan = np.empty((repeats, len(labels)), dtype=np.int64)
    for fold_of_row in plan:
        for _ in range(ATTEMPTS):
            fold_of_row[:] = _deal(labels, groups, [1.0] * folds, random)
            if _confined_class(labels, fold_of_row, classes) is None:
                break
        _require_every_class(labels, fold_of_row, classes, "comes from too few patients to reach two folds")
    return plan


def split_holdout(labels: np.ndarray, groups: np.ndarray, share: float, seed: int) -> np.ndarray:
    """(rows,): whether each row is held out."""
    groups = np.unique(groups, return_inverse=True)[1]
    if groups.max() + 1 < len(labels):
        held = _deal(labels, groups, [1 - share, share], np.random.default_rng(seed)) == 1
    else:
        from sklearn.model_selection import train_test_split

        held = np.zeros(len(labels), dtype=bool)
        count = np.ceil(share * len(labels))
        if min(count, len(labels) - count) > labels.max():
            held[train_test_split(np.arange(len(labels)), test_size=share, stratify=labels, random_state=seed)[1]] = 1
    if min(len(np.unique(labels[held])), len(np.unique(labels[~held]))) < 2:
        raise InputError(
            f"--holdout {share} of {len(labels)} rows leaves fewer than two classes on one side. "
            "Choose a share nearer to a half, or leave the option out."
        )
    return held


def _stratified_folds(labels: np.ndarray, folds: int, repeats: int, seed: int) -> np.ndarray:
    """The folds of scikit-learn's RepeatedStratifiedKFold, which would cost a second to import. A test compares."""
    random, plan = np.random.RandomState(seed), np.empty((repeats, len(labels)), dtype=np.int64)
    as_first_seen = labels[np.sort(np.unique(labels, return_index=True)[1])]
    for fold_of_row in plan:
        dealt = 0
        for label in as_first_seen:
            rows = np.flatnonzero(labels == label)
            fold_of_row[rows] = random.permutation(np.sort(np.arange(dealt, dealt + len(rows)) % folds))
            dealt += len(rows)
    return plan


def _deal(labels: np.ndarray, groups: np.ndarray, shares: list[float], random: np.random.Generator) -> np.ndarray:
    """(rows,): a part for each row, so that parts get their share of every class and no group is split.

    Classes are dealt from the scarcest up and groups from the largest down, each to the part that is furthest behind.
    scikit-learn's StratifiedGroupKFold aims at the same, but scores every part for every group, which takes minutes
    on a million rows.
    """
    sizes = np.bincount(groups)
    part_of_group = np.full(len(sizes), -1)
    classes = sorted(np.unique(labels), key=lambda label: np.count_nonzero(np.bincount(groups[labels == label])))
    for label in classes:
        counts = np.bincount(groups[labels == label], minlength=len(sizes))
        dealt = part_of_group >= 0
        waiting = np.flatnonzero(~dealt & (counts > 0))
        # Only roughly by size, or every repeat would get the same folds.
        waiting = waiting[np.argsort(-counts[waiting] * random.uniform(0.6, 1.4, len(waiting)))]
        in_class, in_all = (
            np.bincount(part_of_group[dealt], weights[dealt], len(shares)).tolist() for weights in (counts, sizes)
        )
        # Half a group's head start keeps a small part from being served too early.
        lead = float(counts[counts > 0].mean()) / 2
        behind = [((in_class[part] + lead) / share, in_all[part] / share, part) for part, share in enumerate(shares)]
        heapq.heapify(behind)
        parts = []
        for count, size in zip(counts[waiting].tolist(), sizes[waiting].tolist(), strict=True):
            part = behind[0][2]
            in_class[part] += count
            in_all[part] += size
            heapq.heapreplace(behind, ((in_class[part] + lead) / shares[part], in_all[part] / shares[part], part))
            parts.append(part)
        part_of_group[waiting] = parts
    return part_of_group[groups]


def _confined_class(labels: np.ndarray, parts: np.ndarray, classes: Sequence[str]) -> str | None:
    """A class whose rows are all in one part."""
    present = np.unique(labels[labels < len(classes)])
    return next((classes[label] for label in present if np.ptp(parts[labels == label]) == 0), None)


def _require_every_class(labels: np.ndarray, parts: np.ndarray, classes: Sequence[str], cause: str) -> None:
    if (name := _confined_class(labels, parts, classes)) is not None:
        raise InputError(
            f"Class {name!r} {cause}, so one fold would be trained without it. "
            "Merge it with another class, or remove its rows."
        )

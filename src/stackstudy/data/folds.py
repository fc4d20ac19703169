"""The fold plan and the hold-out: stratified, and grouped when rows share a patient."""

import heapq
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from stackstudy.errors import InputError
from stackstudy.serving.schema import counted

ATTEMPTS = 20  # a deal fails only when a class lives in a handful of patients who also hold other classes
FEW_COPIES = 0.05  # of the rows


@dataclass(frozen=True, eq=False)
class Units:
    """What a split keeps together."""

    groups: np.ndarray  # (rows,)
    originals: np.ndarray | None = None  # (rows,): the row that each is a copy of, or itself
    noun: str = "patient"

    def take(self, index: np.ndarray) -> Self:
        """A copy's original must be taken with it."""
        rows = np.arange(len(self.groups))[index]
        originals = None if self.originals is None else np.searchsorted(rows, self.originals[rows])
        return replace(self, groups=self.groups[rows], originals=originals)

    def orders(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Groups to deal, from 0 up, and for each row the one whose part it then takes: first choice first.

        A few copies follow their originals afterwards, so that finding one moves no other patient.
        """
        itself = np.arange(len(self.groups))
        originals = itself if self.originals is None else self.originals
        if 0 < np.mean(originals != itself) <= FEW_COPIES:
            yield np.unique(self.groups, return_inverse=True)[1], originals
        yield np.unique(self.groups[originals], return_inverse=True)[1], itself


def make_folds(
    labels: np.ndarray, units: Units, folds: int, repeats: int, seed: int, classes: Sequence[str] | None = None
) -> np.ndarray:
    """(repeats, rows): the fold in which each row is scored. No fold is empty.

    `classes` names the labels, from the first, that the training rows of every fold must hold. By default all.
    """
    classes = [f"number {label + 1}" for label in range(labels.max() + 1)] if classes is None else classes
    for groups, originals in units.orders():
        if (count := groups.max(initial=-1) + 1) < folds:
            remedy = f"Pass --folds {count}, or add {units.noun}s." if count > 1 else f"Add {units.noun}s."
            raise InputError(
                f"{counted(count, units.noun)} {'is' if count == 1 else 'are'} too few for {folds} folds. {remedy}"
            )
        _require_every_class(labels, groups, classes, f"comes from a single {units.noun}")
        plan = _plan(labels, groups, folds, repeats, seed, classes)[:, originals]
        if all(
            _confined_class(labels, one, classes) is None and np.bincount(one, minlength=folds).all() for one in plan
        ):
            break
    for fold_of_row in plan:
        _require_every_class(labels, fold_of_row, classes, f"comes from too few {units.noun}s to reach two folds")
    return plan


def _plan(
    labels: np.ndarray, groups: np.ndarray, folds: int, repeats: int, seed: int, classes: Sequence[str]
) -> np.ndarray:
    if groups.max() + 1 == len(labels) and np.bincount(labels).max() >= folds:
        return _stratified_folds(labels, folds, repeats, seed)
    random = np.random.default_rng(seed)
    plan = np.empty((repeats, len(labels)), dtype=np.int64)
    for fold_of_row in plan:
        for _ in range(ATTEMPTS):
            fold_of_row[:] = _deal(labels, groups, [1.0] * folds, random)
            if _confined_class(labels, fold_of_row, classes) is None:
                break
    return plan


def split_holdout(labels: np.ndarray, units: Units, share: float, seed: int, classes: int = 2) -> np.ndarray:
    """(rows,): whether each row is held out. `classes` is how many of the labels a study cannot do without."""
    groups, originals = next(units.orders())
    if groups.max() + 1 < len(labels) or 1 in np.bincount(labels):
        held = _deal(labels, groups, [1 - share, share], np.random.default_rng(seed)) == 1
    else:
        from sklearn.model_selection import train_test_split

        held = np.zeros(len(labels), dtype=bool)
        count = np.ceil(share * len(labels))
        if min(count, len(labels) - count) > labels.max():
            held[train_test_split(np.arange(len(labels)), test_size=share, stratify=labels, random_state=seed)[1]] = 1
    held = held[originals]
    if min(len(np.unique(labels[held])), len(np.unique(labels[~held]))) < np.clip(classes, 1, 2):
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

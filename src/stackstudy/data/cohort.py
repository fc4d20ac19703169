"""A table once its columns have roles and its rows have folds."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from stackstudy.data.dictionary import Entry
from stackstudy.data.folds import Units
from stackstudy.doubts import Doubt
from stackstudy.outcomes.outcome import Outcome
from stackstudy.serving.schema import Schema

RULES = 2  # rises when the same table and options may give other roles or folds. A stored study keeps its own


@dataclass(frozen=True, eq=False)
class Rows:
    features: np.ndarray  # (rows, features) float64, as `Schema.encode` gives them
    targets: np.ndarray  # (rows, ...), as the outcome reads them
    patients: np.ndarray  # (rows,), equal for rows of one patient and for copies of a row; otherwise meaningless
    positions: np.ndarray  # (rows,), where each row is in the table's frame
    clusters: np.ndarray | None = None  # (rows,), groups of many patients, which shape the folds and nothing else

    def __len__(self) -> int:
        return len(self.targets)

    def take(self, index: np.ndarray) -> Self:
        clusters = None if self.clusters is None else self.clusters[index]
        return type(self)(
            self.features[index], self.targets[index], self.patients[index], self.positions[index], clusters
        )

    @property
    def units(self) -> Units:
        return Units(self.patients) if self.clusters is None else Units(self.clusters, noun="group")


@dataclass(frozen=True)
class Findings:
    """What was done to the table and why. It is stored with the study, so it quotes no cell."""

    left_out: dict[str, str]  # column -> reason
    group: str | None  # the column that identifies patients
    follow_up: str | None  # the column of follow-up time, if one was found
    notes: tuple[str, ...]  # what was done
    warnings: tuple[str, ...]  # what the user should look at
    cluster: str | None = None  # the column of --group, where it gives groups of many patients
    site: str | None = None
    identifiers: tuple[str, ...] = ()  # the columns by which a patient can be known in another table
    doubts: tuple[Doubt, ...] = ()
    dictionary: tuple[Entry, ...] = ()
    max_columns: int | None = None  # that a model may read. Each fold chooses its own
    rules: int = 1  # the edition of `RULES` that chose all this

    @property
    def grouped_by(self) -> str | None:
        """The column whose groups the folds keep whole."""
        return self.cluster or self.group


@dataclass(frozen=True, eq=False)
class Cohort:
    schema: Schema
    outcome: Outcome
    findings: Findings
    train: Rows
    folds: np.ndarray  # (repeats, training rows): the fold in which each row is scored
    holdout: Rows | None

    @cached_property
    def strata(self) -> np.ndarray:
        """Of the training rows."""
        return self.outcome.strata(self.train.targets)

    @property
    def counts(self) -> dict[str, int]:
        """The rows of each stratum, held out or not."""
        return self.outcome.counts(np.concatenate([rows.targets for rows in (self.train, self.holdout) if rows]))

    @property
    def split_count(self) -> int:
        return len(self.folds) * (int(self.folds.max()) + 1)

    def splits(self) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
        """(repeat, training index, validation index) for every fold of the plan, always in the same order."""
        for repeat, fold_of_row in enumerate(self.folds):
            for fold in range(fold_of_row.max() + 1):
                yield repeat, np.flatnonzero(fold_of_row != fold), np.flatnonzero(fold_of_row == fold)

    def over_repeats(self, predictions: np.ndarray) -> np.ndarray:
        """(repeats, rows, ...) -> (rows, ...), averaged as served models average their folds.

        Under --max-columns each repeat chose other columns, and their average would have read too many.
        """
        return predictions[0] if self.findings.max_columns else predictions.mean(axis=0)

    def fingerprint(self) -> str:
        """A hash of the values and labels, the same however the file was saved."""
        digest = hashlib.sha256()
        for rows in filter(None, (self.train, self.holdout)):
            for start in range(0, len(rows), 4096):
                block = rows.features[start : start + 4096]
                # NaN has many bit patterns and zero has two.
                digest.update((np.where(np.isnan(block), np.finfo(float).min, block) + 0.0).tobytes())
            digest.update(rows.targets.astype(f"<{rows.targets.dtype.kind}8").tobytes())
        return digest.hexdigest()

"""The table that describes the patients, in groups side by side, with no count small enough to point at one."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pandas as pd

from stackstudy.data.cohort import Rows
from stackstudy.evaluation.bands import (
    MIN_BAND_PATIENTS,
    MISSING,
    Band,
    cells_to_hide,
    count_patients,
    level_bands,
    number_bands,
)
from stackstudy.outcomes.outcome import Outcome
from stackstudy.report.contents import FEW, HIDDEN
from stackstudy.serving.schema import Schema
from stackstudy.study.report_inputs.samples import column_bands

MOST_GROUPS, OUTCOME_BANDS, MOST_LEVELS, DATE_BANDS = 6, 2, 10, 4
MOST_DECIMALS = 12
MOST_CODES = 3  # a number with no more values than this is counted, and not averaged
Line = tuple[str, Sequence[str]]


def by_outcome(schema: Schema, columns: Iterable[int], rows: Rows, outcome: Outcome) -> pd.DataFrame:
    classes, amounts = outcome.observed(rows.targets)

    def name(code: float) -> str:
        counts = outcome.counts(rows.targets[classes == code])
        return max(counts, key=counts.__getitem__)

    if classes is not None:
        groups = level_bands(classes.astype(float), name, rows.patients, MOST_GROUPS)
    else:
        groups = number_bands(rows.targets, rows.patients, OUTCOME_BANDS)
    headed = [Band(f"{outcome.column}: {group.label}", group.rows) for group in groups]
    table = _Characteristics(rows, headed if len(groups) > 1 else [])
    own = [] if amounts is None else table.of_number(outcome.columns[-1], amounts)
    return table.frame([*own, *table.of_columns(schema, columns)])


def by_part(schema: Schema, columns: Iterable[int], parts: dict[str, Rows]) -> pd.DataFrame:
    """The training rows beside those that were set aside. Each part has patients of its own."""
    part = np.repeat(np.arange(len(parts)), [len(one) for one in parts.values()])
    features, targets, patients, positions = (
        np.concatenate([getattr(one, field) for one in parts.values()])
        for field in ("features", "targets", "patients", "positions")
    )
    rows = Rows(features, targets, patients * len(parts) + part, positions)
    table = _Characteristics(rows, [Band(name, np.flatnonzero(part == at)) for at, name in enumerate(parts)])
    return table.frame(table.of_columns(schema, columns))


class _Characteristics:
    def __init__(self, rows: Rows, groups: Sequence[Band]) -> None:
        self._rows, self._shown = rows, [Band("All", np.arange(len(rows))), *groups]
        # Rows in no group that is shown still count towards the totals, from which a reader could subtract.
        rest = self._outside(groups) if groups else np.empty(0, int)
        self._groups = [one.rows for one in self._shown] + [rest] * bool(len(rest))

    def frame(self, lines: Iterable[Line]) -> pd.DataFrame:
        sizes = ("Rows", [f"{len(group.rows):,}" for group in self._shown])
        cells = [[name, *texts[: len(self._shown)]] for name, texts in (sizes, *lines)]
        return pd.DataFrame(cells, columns=["characteristic", *(group.label for group in self._shown)])

    def of_columns(self, schema: Schema, columns: Iterable[int]) -> Iterator[Line]:
        for index in columns:
            column, first = schema.columns[index], schema.sources.index(index)
            if column.kind == "number":
                for feature, name in enumerate(column.feature_names, first):
                    yield from self.of_number(name, self._rows.features[:, feature])
            else:
                bands = column_bands(schema, index, self._rows, DATE_BANDS, MOST_LEVELS)
                yield from self._of_bands(column.name, bands, self._rows.features[:, first])

    def of_number(self, name: str, values: np.ndarray) -> Iterator[Line]:
        """By the mean, since a median is one patient's own value."""
        is_missing, patients = np.isnan(values), self._rows.patients
        if len(np.unique(values[~is_missing])) <= MOST_CODES:
            yield from self._of_bands(name, level_bands(values, "{:.12g}".format, patients), values)
            return
        present = [rows[~is_missing[rows]] for rows in self._groups]
        places = int(np.clip(2 - np.floor(np.log10(values[present[0]].std())), 0, MOST_DECIMALS))
        means = [_mean(values[rows], patients[rows], places) for rows in present]
        if means.count(HIDDEN) == 1 < len(means):  # it would follow from the mean of all, and those of the others
            means[min((len(rows), at) for at, rows in enumerate(present) if means[at] != HIDDEN)[1]] = HIDDEN
        yield f"{name}, mean (SD)", means
        if count_patients(patients[is_missing]) >= MIN_BAND_PATIENTS:
            yield f"{name}: {MISSING}", self._counts([np.flatnonzero(is_missing), np.flatnonzero(~is_missing)])[0]

    def _of_bands(self, name: str, bands: Sequence[Band], values: np.ndarray) -> Iterator[Line]:
        if not bands:
            yield name, [HIDDEN] * len(self._groups)
            return
        rest = self._outside(bands)
        counts = self._counts([band.rows for band in bands] + [rest] * bool((~np.isnan(values[rest])).any()))
        yield from ((f"{name}: {band.label}", line) for band, line in zip(bands, counts, strict=False))

    def _outside(self, bands: Sequence[Band]) -> np.ndarray:
        return np.setdiff1d(np.arange(len(self._rows)), np.concatenate([band.rows for band in bands]))

    def _counts(self, bands: Sequence[np.ndarray]) -> list[list[str]]:
        cells = [[np.intersect1d(band, group, assume_unique=True) for group in self._groups] for band in bands]
        patients = np.array([[count_patients(self._rows.patients[cell]) for cell in line] for line in cells])
        sizes = [len(group) for group in self._groups]
        texts = np.array([list(map(_share, map(len, line), sizes)) for line in cells], dtype=object)
        texts[cells_to_hide(patients)] = HIDDEN
        texts[patients < MIN_BAND_PATIENTS] = FEW
        return list(texts.tolist())


def _share(rows: int, among: int) -> str:
    return f"{rows:,} ({rows / among:.0%})"


def _mean(values: np.ndarray, patients: np.ndarray, places: int) -> str:
    """Hidden also where nearly all share one value, since the mean would give away those of the few others."""
    if count_patients(patients) < MIN_BAND_PATIENTS:
        return HIDDEN
    distinct, counts = np.unique(values, return_counts=True)
    if 0 < count_patients(patients[values != distinct[counts.argmax()]]) < MIN_BAND_PATIENTS // 2:
        return HIDDEN
    return f"{values.mean():z,.{places}f} ({values.std(ddof=1):,.{places}f})".replace("-", "\N{MINUS SIGN}")

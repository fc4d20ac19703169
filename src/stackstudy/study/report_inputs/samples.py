"""The rows on which the champion was scored, with their table, and the subgroups among them."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from stackstudy.data.cohort import Cohort, Rows
from stackstudy.data.kinds import as_categories, profile_column
from stackstudy.data.reading import Table
from stackstudy.errors import InputError
from stackstudy.evaluation.bands import MAX_LEVELS, Band, level_bands, number_bands
from stackstudy.evaluation.estimate import Estimate, Kind, estimate_untouched
from stackstudy.outcomes.outcome import Outcome
from stackstudy.report.contents import Scored, Subgroups
from stackstudy.serving.schema import CellError, Schema
from stackstudy.settings import Settings
from stackstudy.study.intake import new_rows, read_test_table
from stackstudy.study.listener import QuietListener

SUBGROUP_BANDS = 4


@dataclass(frozen=True, eq=False)
class Sample:
    kind: Kind
    table: Table
    rows: Rows
    risks: Mapping[str, np.ndarray]  # by alias, and "baseline"

    @property
    def scored(self) -> Scored:
        rows, risks = self.rows, self.risks
        return Scored(self.kind, rows.targets, rows.patients, risks["champion"], risks.get("baseline"))

    @property
    def is_untouched(self) -> bool:
        """No model was fitted on these rows."""
        return self.kind in ("holdout", "test")


def find_samples(
    estimates: Sequence[Estimate], arrays: Mapping[str, np.ndarray], table: Table, cohort: Cohort, settings: Settings
) -> list[Sample]:
    """One for each estimate, in their order. The test file's is left out if that file is not as it was."""
    samples = []
    for kind in (estimate.kind for estimate in estimates):
        risks = {name.partition("/")[2]: arrays[name] for name in arrays if name.startswith(f"{kind}/")}
        source, rows = table, cohort.holdout if kind == "holdout" else cohort.train
        if kind == "test":
            source, rows = _test_rows(table, cohort, settings)
        if rows is not None and np.array_equal(rows.targets, risks.pop("labels")):
            scored = np.flatnonzero(~np.isnan(risks["champion"][:, 0]))  # an earliest period is never scored
            samples.append(Sample(kind, source, rows.take(scored), {name: one[scored] for name, one in risks.items()}))
    return samples


def _test_rows(training: Table, cohort: Cohort, settings: Settings) -> tuple[Table, Rows | None]:
    if path := settings.validation.test:
        with suppress(InputError):
            table = read_test_table(path, settings.reading, QuietListener())
            return table, new_rows(table, training, cohort, QuietListener())
    return training, None


def column_bands(schema: Schema, column: int, rows: Rows, most: int, most_levels: int = MAX_LEVELS) -> list[Band]:
    """Bands of a predictor, as the models read it."""
    described, values = schema.columns[column], rows.features[:, schema.sources.index(column)]
    if described.kind == "category":
        return level_bands(values, lambda code: described.levels[int(code)], rows.patients, most_levels)
    return number_bands(_years(values) if described.kind == "date" else values, rows.patients, most)


def subgroups_of(column: str, samples: Sequence[Sample], schema: Schema, outcome: Outcome, seed: int) -> Subgroups:
    names = [one.name for one in schema.columns]
    # A test file need not have a column that is no predictor.
    sample = next(one for one in samples if column in names or one.table.find(column))
    rows, risks = sample.rows, sample.risks["champion"]
    # To the models a new site is a gap, so a category goes by its cells.
    is_category = column in names and schema.columns[names.index(column)].kind == "category"
    if column in names and not is_category:
        bands = column_bands(schema, names.index(column), rows, SUBGROUP_BANDS)
    else:
        bands = _cell_bands(sample.table, column, rows, is_category)
    estimates = [
        estimate_untouched(sample.kind, rows.take(one.rows), risks[one.rows], None, outcome, seed) for one in bands
    ]
    return Subgroups(column, sample.scored, list(zip(bands, estimates, strict=True)))


def _cell_bands(table: Table, column: str, rows: Rows, is_category: bool) -> list[Band]:
    cells = table.frame[table.column(column)]
    try:
        profile = as_categories(cells) if is_category else profile_column(cells, table.spelling)
    except CellError:
        profile = as_categories(cells)
    values = profile.values[rows.positions]
    if categories := profile.categories:
        return level_bands(values, lambda code: categories.label(int(code)), rows.patients)
    return number_bands(_years(values) if profile.column.kind == "date" else values, rows.patients, SUBGROUP_BANDS)


def _years(days: np.ndarray) -> np.ndarray:
    """Down to a tenth of a year, since a day can identify someone."""
    return np.floor(10 * (1970 + days / 365.2425)) / 10

"""The baseline's equation and, under --max-columns, what each further column is worth."""

import tempfile
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from stackstudy.data.cohort import Cohort
from stackstudy.ensemble.baseline import Equation, fit_baseline, predict_fold
from stackstudy.outcomes.outcome import BASELINE
from stackstudy.preprocessing.cache import FoldCache
from stackstudy.preprocessing.choosing import choose_columns
from stackstudy.report.contents import ColumnCounts
from stackstudy.serving.model import DATA
from stackstudy.serving.stored import unpack
from stackstudy.tracking.registry.fetching import fetch_model
from stackstudy.tracking.studies.records import ResultRecord
from stackstudy.tracking.studies.stored import StoredStudy

MOST_COUNTS = 12
SHOWN_BEYOND = 10  # columns past the limit, to show what it costs


def equation(stored: StoredStudy, result: ResultRecord, cohort: Cohort, seed: int) -> Equation:
    """Studies of format 1 registered no baseline, so theirs is fitted now."""
    if BASELINE not in result.models:
        return Equation.of(unpack(fit_baseline(FoldCache(cohort, seed))))
    with tempfile.TemporaryDirectory() as scratch:
        model = fetch_model(stored.store, f"models:/{stored.name}/{result.models[BASELINE].version}", Path(scratch))
        return Equation.of(unpack(next(Path(model.folder, DATA).glob(f"{BASELINE}-*")).read_bytes()))


def column_counts(cohort: Cohort, chosen: Sequence[str] | None, seed: int) -> ColumnCounts | None:
    if chosen is None:
        return None
    schema, outcome, cache = cohort.schema, cohort.outcome, FoldCache(cohort, seed)
    most = min(len(chosen) + SHOWN_BEYOND, len(schema.columns))
    counts = sorted({len(chosen), *np.geomspace(1, most, MOST_COUNTS).round().astype(int).tolist()})
    losses, times_chosen = np.empty((len(counts), len(cohort.train))), Counter[str]()
    folds = [(train, valid) for repeat, train, valid in cohort.splits() if not repeat]
    for train, valid in folds:
        rows = cohort.train.take(train)
        order = choose_columns(schema, rows.features, outcome.residuals(rows.targets), most)
        times_chosen.update(schema.columns[index].name for index in order[: len(chosen)])
        for place, count in enumerate(counts):
            predictions = predict_fold(cache, train, valid, schema.features_of(order[:count]))
            losses[place, valid] = outcome.row_losses(cohort.train.targets[valid], predictions)
    by_count = dict(zip(counts, outcome.mean_loss(losses).tolist(), strict=True))
    return ColumnCounts({name: times_chosen[name] for name in chosen}, len(folds), by_count)

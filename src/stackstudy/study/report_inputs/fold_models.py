"""Reads which of the user's columns the fold models selected."""

from collections import Counter, defaultdict
from collections.abc import Iterable

import numpy as np

from stackstudy.data.cohort import Cohort
from stackstudy.preprocessing.fitting import column_sources
from stackstudy.report.contents import Selection
from stackstudy.serving.predictors.transform import Transform, load
from stackstudy.serving.stored import Stored, unpack
from stackstudy.trials.records import Ledger, Trial


def selections(trials: Iterable[Trial], ledger: Ledger, cohort: Cohort) -> list[Selection]:
    """Trials that selected alike share an entry."""
    schema, alike = cohort.schema, defaultdict(list)
    sources = np.array(schema.sources)
    for trial in trials:
        if (trial.params.get("select_k") or trial.params.get("screen")) and (content := ledger.model(trial)):
            chosen = (np.unique(sources[column_sources(transform)[0]]) for transform, _ in _folds(content))
            alike[tuple(tuple(columns) for columns in chosen)].append(trial.name)
    return [
        Selection(names, len(folds), dict(Counter(schema.columns[c].name for one in folds for c in one).most_common()))
        for folds, names in alike.items()
    ]


def _folds(content: bytes) -> list[tuple[Transform, Stored]]:
    parts = unpack(content).parts
    return list(zip(map(load, parts[::2]), parts[1::2], strict=True))

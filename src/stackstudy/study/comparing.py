"""The verb that sets the champions of two studies of the same patients side by side. It needs neither table."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from stackstudy.data.cohort import Rows
from stackstudy.errors import InputError
from stackstudy.evaluation import paired
from stackstudy.evaluation.estimate import Kind
from stackstudy.study.reporting import REPORT, as_saved
from stackstudy.tracking.keys import ROWS_FILE
from stackstudy.tracking.store.opening import Store, open_store
from stackstudy.tracking.studies.stored import StoredStudy, no_models

REMEDY = "Build its models again with `stackstudy ensemble`."


class _Predicted:
    """What a study has stored of each row."""

    def __init__(self, store: Store, name: str) -> None:
        study = StoredStudy.open(store, name)
        if study.result is None:
            raise no_models(name)
        self.record, self.kinds = study.record, [estimate.kind for estimate in study.result.estimates]
        self.settings = study.built_under
        self.outcome = study.record.outcome.under(self.settings.ensembles)
        self.rows: Mapping[str, np.ndarray] = study.read_arrays(ROWS_FILE, REMEDY)
        self.arrays: Mapping[str, np.ndarray] = study.read_arrays(study.result.risks_file, REMEDY)

    def targets(self, kind: Kind) -> np.ndarray:
        return self.arrays[f"{kind}/labels"]

    def champion(self, kind: Kind) -> np.ndarray:
        return self.arrays[f"{kind}/champion"]

    def patients(self, kind: Kind) -> np.ndarray:
        return self.rows[f"{'holdout' if kind == 'holdout' else 'train'}_groups"]


def compare(name: str, other: str, tracking_uri: str | None = None, output: Path | None = None) -> paired.Comparison:
    if name == other:
        raise InputError(f"Both studies are {name!r}. Name two; `stackstudy list` shows them.")
    if output is not None:
        REPORT.check(output)
    with open_store(tracking_uri) as store:
        first, second = _Predicted(store, name), _Predicted(store, other)
    kind, targets = _shared_kind(first, second, f"{name!r} and {other!r}")
    predictions = [one.champion(kind) for one in (first, second)]
    # The store does not know who is who in a test file.
    patients = np.arange(len(targets)) if kind == "test" else first.patients(kind)
    scored = np.flatnonzero(~np.isnan(predictions[0][:, 0] + predictions[1][:, 0]))
    rows = Rows(np.empty((len(targets), 0)), targets, patients, np.arange(len(targets))).take(scored)
    names, seed = (repr(name), repr(other)), first.settings.validation.seed
    comparison = paired.compare(names, kind, rows, [one[scored] for one in predictions], first.outcome, seed)
    if kind == "corrected" and not np.array_equal(first.rows["folds"], second.rows["folds"]):
        note = "The studies have different folds, which adds noise. Give both the same --seed and --folds."
        comparison = replace(comparison, notes=[note])
    if output is not None:
        from stackstudy.report.page import write_comparison

        table = Path(first.record.table) if first.record.table else None
        REPORT.write(output, as_saved(write_comparison(comparison), output), table)
    return comparison


def _shared_kind(first: _Predicted, second: _Predicted, both: str) -> tuple[Kind, np.ndarray]:
    """The most trustworthy kind of rows that both studies scored, and their targets."""
    one, other = (study.outcome.choices | {"--outcome": study.outcome.kind} for study in (first, second))
    if differing := [option for option in one | other if one.get(option) != other.get(option)]:
        raise InputError(f"{both} predict different outcomes. Run them with the same {', '.join(differing)}.")
    for kind in first.kinds:
        if kind in second.kinds and np.array_equal(targets := first.targets(kind), second.targets(kind)):
            if kind == "test" and first.record.findings.group:
                continue  # its visits would pass for patients
            return kind, targets
    raise InputError(
        f"{both} did not score the same patients, so no difference can be paired. Run both on one table, with the "
        "same --holdout and --seed, and leave columns out of one with --exclude."
    )

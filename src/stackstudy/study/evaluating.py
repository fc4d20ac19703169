"""The verb that validates a registered model on another cohort."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from stackstudy.data.cohort import Rows
from stackstudy.data.overlap import copies_training, shared_identifiers
from stackstudy.data.preparation import labelled_rows
from stackstudy.data.reading import Table, read_table
from stackstudy.errors import InputError
from stackstudy.evaluation.estimate import Estimate, Kind, estimate_untouched
from stackstudy.evaluation.verdict import performance
from stackstudy.outcomes.outcome import Outcome
from stackstudy.serving.schema import counted
from stackstudy.settings import Ensembles, Reading, checked, given
from stackstudy.study.listener import Listener
from stackstudy.study.models import load
from stackstudy.study.restoring import restore
from stackstudy.tracking.store.opening import open_store
from stackstudy.tracking.studies.evaluations import log_evaluation
from stackstudy.tracking.studies.stored import StoredStudy

UNCHECKED = "The study's own table is not at hand, so nothing has checked that these are new patients."


@dataclass(frozen=True)
class Evaluation:
    outcome: Outcome
    counts: dict[str, int]
    estimate: Estimate
    run_id: str | None  # None for a model that did not come from the registry


def evaluate(model: str, source: Any, options: Mapping[str, Any], listener: Listener) -> Evaluation:
    loaded = load(model, options.get("tracking_uri"), listener)
    table = read_table(source, loaded.reading(given(Reading, options)))
    manifest, outcome = loaded.served.manifest, loaded.outcome.under(checked(Ensembles, given(Ensembles, options)))
    outcome = replace(outcome, column=table.column(options.get("target") or outcome.column, "--target"))
    group = table.column(options["group"], "--group") if options.get("group") else manifest["group"]
    notes = list(table.notes)
    labelled = labelled_rows(table, loaded.schema, outcome, group, notes)
    for note in notes:
        listener.note(note)

    def estimate_on(kind: Kind, rows: Rows) -> Estimate:
        risks = loaded.served.predict_encoded(rows.features)
        return estimate_untouched(kind, rows, risks, None, outcome, seed=0)

    if loaded.version is None:
        listener.note(UNCHECKED)
        return Evaluation(outcome, outcome.counts(labelled.targets), estimate_on("external", labelled), None)
    with open_store(options.get("tracking_uri")) as store:
        stored = StoredStudy.open(store, manifest["study"])
        estimate = estimate_on(*_new_rows(stored, table, labelled, listener))
        params = {"model": manifest["alias"], "version": loaded.version, "table": table.path, "rows": estimate.rows}
        run_id = log_evaluation(stored, estimate, params, performance(estimate, outcome, f"Version {loaded.version}"))
    return Evaluation(outcome, outcome.counts(labelled.targets), estimate, run_id)


def _new_rows(stored: StoredStudy, table: Table, rows: Rows, listener: Listener) -> tuple[Kind, Rows]:
    """The rows that the model has not seen or, if it has seen nearly all, all of them under their true name."""
    with suppress(InputError):
        _, cohort = restore(stored, table.frame)  # which refuses any table but the study's own, or that one grown
        own = np.concatenate([part.positions for part in (cohort.train, cohort.holdout) if part])
        is_seen = np.isin(rows.patients, rows.patients[np.isin(rows.positions, own)])
        for is_shared in shared_identifiers(table, cohort, table, rows).values():
            is_seen |= is_shared
        if is_seen.all():
            return "apparent", rows
        listener.note(f"Not scored, as the study's own patients: {counted(is_seen.sum(), 'row')}.")
        return "external", rows.take(np.flatnonzero(~is_seen))
    try:
        training, cohort = restore(stored)
    except InputError:
        listener.note(UNCHECKED)
        return "external", rows
    is_seen = copies_training(cohort, rows)
    # A few copies go unproved, where their values are common ones.
    if is_seen.mean() > 0.9:
        return "apparent", rows
    if is_seen.any():
        listener.note(f"Not scored, as copies of training rows: {counted(is_seen.sum(), 'row')}.")
    # Another hospital may well use the same numbers for other people.
    for name, is_shared in shared_identifiers(training, cohort, table, rows).items():
        if count := (is_shared & ~is_seen).sum():
            listener.note(
                f"{name!r} has a training patient's value in {counted(count, 'row')}. If they are the same people, "
                "this is no external cohort: remove those rows."
            )
    return "external", rows.take(np.flatnonzero(~is_seen))

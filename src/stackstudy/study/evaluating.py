"""The verb that validates a registered model on another cohort."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from stackstudy.data.cohort import Rows
from stackstudy.data.overlap import find_overlap
from stackstudy.data.preparation import labelled_rows
from stackstudy.data.reading import Table, read_table
from stackstudy.errors import InputError
from stackstudy.evaluation.estimate import Estimate, Kind, estimate_untouched
from stackstudy.evaluation.verdict import performance
from stackstudy.outcomes.outcome import Outcome
from stackstudy.settings import Ensembles, Reading, as_texts, checked, given
from stackstudy.study.listener import Listener
from stackstudy.study.models import load
from stackstudy.study.restoring import restore
from stackstudy.study.screening import blanked, screen_encoded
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
    manifest, outcome = (
        loaded.served.manifest,
        loaded.outcome.under(checked(Ensembles, given(Ensembles, options)), as_texts(options.get("horizon"))),
    )
    if options.get("follow_up") and len(outcome.columns) == 1:
        raise InputError("--follow-up is for a model of a time to an event, which this is not. Leave it out.")
    named = zip(outcome.columns, ("target", "follow_up"), ("--target", "--follow-up"), strict=False)
    outcome = outcome.in_columns([table.column(options.get(key) or own, flag) for own, key, flag in named])
    group = table.column(options["group"], "--group") if options.get("group") else manifest["group"]
    notes = list(table.notes)
    screening = loaded.screening(options.get("exclude"), options.get("keep"))
    labelled = labelled_rows(blanked(table, screening), loaded.schema, outcome, group, notes)
    screen_encoded(labelled.features, notes, screening)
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
    """The rows that the model has not seen or, if it has seen them all, all of them under their true name."""
    # Where the study's table has moved, this may be it.
    for source in (None, table):
        with suppress(InputError):
            training, cohort = restore(stored, source)
            break
    else:
        listener.note(UNCHECKED)
        return "external", rows
    overlap = find_overlap(training, cohort, table, rows)
    for note in overlap.notes:
        listener.note(note)
    return ("apparent", rows) if overlap.is_seen.all() else ("external", rows.take(np.flatnonzero(~overlap.is_seen)))

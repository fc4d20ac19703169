"""Runs the ensemble job on a stored study, and registers what it builds."""

import hashlib
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from stackstudy.data.cohort import Cohort, Rows
from stackstudy.data.preparation import restore_rows
from stackstudy.data.reading import Table, read_table
from stackstudy.ensemble.job import EnsembleJob
from stackstudy.errors import InputError
from stackstudy.evaluation.estimate import Judge, Kind, estimate_untouched
from stackstudy.evaluation.verdict import verdict
from stackstudy.serving.schema import Schema
from stackstudy.settings import Params, Reading, Settings, checked
from stackstudy.study.listener import Listener
from stackstudy.study.tuning import contenders
from stackstudy.tracking.keys import ROWS_FILE
from stackstudy.tracking.registry.model_folder import FolderMaker
from stackstudy.tracking.registry.registrar import Registrar
from stackstudy.tracking.studies.ledger import StoreLedger
from stackstudy.tracking.studies.records import ResultRecord
from stackstudy.tracking.studies.stored import StoredStudy
from stackstudy.trials.workers import Workers


def restore(stored: StoredStudy, source: Any = None, reading: Params | None = None) -> tuple[Table, Cohort]:
    """The study's cohort from its table, with the stored roles and folds, whatever this release would choose.

    `reading` holds the reading options that differ from the study's.
    """
    record, arrays = stored.record, stored.read_arrays(ROWS_FILE)
    if source is None and (record.table is None or not Path(record.table).is_file()):
        where = f"is no longer at {record.table}" if record.table else "was passed from Python"
        raise InputError(f"The table of {stored.name!r} {where}, and the store keeps no copy. Pass --table FILE.")
    options = checked(Reading, record.settings.reading.model_dump() | (reading or {}))
    table = read_table(record.table if source is None else source, options)
    schema = Schema.from_json(record.table_schema)
    changed = InputError(
        f"{table.path or 'This'} is not the table that {stored.name!r} was tuned on: its contents differ. "
        "Pass that one with --table, or run a new study."
    )

    def part(name: str) -> Rows:
        positions, groups = arrays[f"{name}_positions"].astype(int), arrays[f"{name}_groups"].astype(int)
        if positions.max() >= len(table.frame):
            raise changed
        return restore_rows(table, schema, record.outcome, positions, groups)

    holdout = part("holdout") if "holdout_positions" in arrays else None
    cohort = Cohort(schema, record.outcome, record.findings, part("train"), arrays["folds"].astype(int), holdout)
    if cohort.fingerprint() != record.fingerprint:
        raise changed
    return table, cohort


def untouched_rows(cohort: Cohort, test: Rows | None) -> dict[Kind, Rows]:
    by_kind: dict[Kind, Rows | None] = {"test": test, "holdout": cohort.holdout}
    return {kind: rows for kind, rows in by_kind.items() if rows is not None}


def build_and_register(
    stored: StoredStudy,
    settings: Settings,
    ledger: StoreLedger,
    cohort: Cohort,
    test: Rows | None,
    workers: Workers,
    device: str,
    listener: Listener,
    deadline: float | None = None,
) -> None:
    record, untouched = stored.record, untouched_rows(cohort, test)
    listener.stage("Building ensembles")
    families = contenders(list(record.entrants.values()), device)
    built = EnsembleJob(cohort, families, settings, ledger, workers, deadline).build(untouched)

    listener.stage("Registering models")
    folders = FolderMaker(stored.name, cohort, settings.ensembles)
    estimates, risks, labels = list(built.estimates), dict(built.risks), dict(built.labels)
    for index, rows in enumerate(untouched.values()):
        identity = hashlib.sha256(np.nan_to_num(rows.features).tobytes()).hexdigest()[:12]
        times = stored.count_scoring(identity, folders.digest(built.models[-1]))
        estimates[index] = replace(estimates[index], times_scored=times)
    if record.nested_file:
        nested = risks["nested"] = dict(stored.read_arrays(record.nested_file))
        labels["nested"] = cohort.train.targets
        judge, seed = Judge(cohort.outcome.positive_index, settings.ensembles.threshold), settings.validation.seed
        estimates.insert(
            -1, estimate_untouched("nested", cohort.train, nested["champion"], nested["baseline"], judge, seed)
        )

    registrar = Registrar(stored, folders, ledger.family_runs, listener.note)
    models = {model.alias: registrar.register(model, built.untouched_scores[model.alias]) for model in built.models}
    arrays = {f"{kind}/{alias}": found for kind, by_alias in risks.items() for alias, found in by_alias.items()}
    result = ResultRecord(
        settings=settings,
        models=models,
        estimates=estimates,
        trials=sum(trial.status == "FINISHED" for trial in ledger.trials),
        risks_file=stored.write_arrays("risks.npz", arrays | {f"{kind}/labels": one for kind, one in labels.items()}),
    )
    stored.save_result(result, verdict(estimates[0], record.findings.follow_up))

"""Runs the ensemble job on a stored study, and registers what it builds."""

import hashlib
from dataclasses import replace

import numpy as np

from stackstudy.ensemble.job import EnsembleJob
from stackstudy.ensemble.narrowing import narrowed_cohort
from stackstudy.study.intake import Intake
from stackstudy.study.rivals import compare_with
from stackstudy.study.tuning import Resources
from stackstudy.tracking.registry.model_folder import FolderMaker
from stackstudy.tracking.registry.registrar import Registrar
from stackstudy.tracking.studies.ledger import StoreLedger
from stackstudy.tracking.studies.records import ResultRecord
from stackstudy.tracking.studies.stored import StoredStudy
from stackstudy.tracking.ui.refreshing import refresh_pages


def build_and_register(stored: StoredStudy, ledger: StoreLedger, intake: Intake, resources: Resources) -> None:
    """If a server goes away meanwhile and soon returns, it is all done again."""
    stored.store.with_retry(lambda: _build_and_register(stored, ledger, intake, resources), resources.listener.note)


def _build_and_register(stored: StoredStudy, ledger: StoreLedger, intake: Intake, resources: Resources) -> None:
    record, cohort, untouched, listener = stored.record, intake.cohort, intake.untouched, resources.listener
    settings = intake.settings.model_copy(update={"compute": resources.compute})
    stored.restrict(settings.validation.test)  # its labels are stored too
    listener.stage("Building ensembles")
    built = EnsembleJob(cohort, record.families, settings, ledger, resources.workers, resources.deadline).build(
        untouched
    )

    listener.stage("Registering models")
    folders = FolderMaker(stored.name, narrowed_cohort(cohort, built.chosen_columns), settings.ensembles)
    estimates, risks, targets = list(built.estimates), dict(built.risks), dict(built.targets)
    for index, rows in enumerate(untouched.values()):
        identity = hashlib.sha256(np.nan_to_num(rows.features).tobytes()).hexdigest()[:12]
        times = stored.count_scoring(identity, folders.digest(built.models[-1]))
        estimates[index] = replace(estimates[index], times_scored=times)
    outcome, seed = cohort.outcome.under(settings.ensembles), settings.validation.seed
    if record.nested_file and (outer := record.breakdown):
        nested = dict(stored.read_arrays(record.nested_file, "Run the study's last command again."))
        risks[outer.kind], targets[outer.kind] = nested, cohort.train.targets
        estimates.insert(-1, outer.estimate(cohort.train, nested, outcome, seed))
    against, kind = None, estimates[0].kind
    if intake.score:
        scored = np.flatnonzero(~np.isnan(risks[kind]["champion"][:, 0]))
        rows = untouched.get(kind, cohort.train).take(scored)
        against = compare_with(intake.score, kind, rows, risks[kind]["champion"][scored], outcome, seed)

    registrar = Registrar(stored, folders, ledger.family_runs, listener.note)
    models = {model.alias: registrar.register(model, built.untouched_scores[model.alias]) for model in built.models}
    arrays = {f"{kind}/{alias}": found for kind, by_alias in risks.items() for alias, found in by_alias.items()}
    result = ResultRecord(
        options=intake.settings.options(),
        models=models,
        estimates=estimates,
        breakdown=record.breakdown,
        against=against,
        chosen_columns=built.chosen_columns,
        trials=sum(trial.status == "FINISHED" for trial in ledger.trials),
        risks_file=stored.write_arrays("risks.npz", arrays | {f"{kind}/labels": one for kind, one in targets.items()}),
    )
    stored.save_result(result)
    refresh_pages(stored)

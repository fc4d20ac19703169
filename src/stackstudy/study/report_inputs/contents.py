"""Brings together all that a report shows."""

import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from stackstudy.bundle import open_model
from stackstudy.data.cohort import Cohort, Rows
from stackstudy.data.reading import Table
from stackstudy.ensemble.champion import count_draws
from stackstudy.ensemble.narrowing import narrowed_cohort, narrowed_rows
from stackstudy.errors import InputError
from stackstudy.evaluation.bands import count_patients
from stackstudy.evaluation.estimate import estimate_untouched
from stackstudy.evaluation.parameters import parameter_importance
from stackstudy.families.space import Space
from stackstudy.outcomes.outcome import BASELINE
from stackstudy.report.contents import Characteristics, Contents, Ensemble, Explanation, Part, Predictor
from stackstudy.settings import ENSEMBLES
from stackstudy.study.report_inputs.champion import affordable_predictions, explain
from stackstudy.study.report_inputs.characteristics import by_outcome, by_part
from stackstudy.study.report_inputs.flow import flows
from stackstudy.study.report_inputs.fold_models import selections
from stackstudy.study.report_inputs.samples import find_samples, subgroups_of
from stackstudy.study.report_inputs.small_models import column_counts, equation
from stackstudy.study.summary import summarise
from stackstudy.tracking.registry.fetching import fetch_model
from stackstudy.tracking.studies.ledger import StoreLedger
from stackstudy.tracking.studies.records import ResultRecord
from stackstudy.tracking.studies.stored import StoredStudy
from stackstudy.trials.records import Trial, best_of_each_family, by_family

MOST_DESCRIBED = 100  # predictors. A wider table is described by those that the champion relies on


def gather(
    stored: StoredStudy, result: ResultRecord, table: Table, cohort: Cohort, subgroups: Sequence[str]
) -> Contents:
    record, ledger = stored.record, StoreLedger(stored)
    settings, study = stored.built_under, summarise(stored, ledger.standings)
    seed, metric = settings.validation.seed, settings.search.metric
    outcome = cohort.outcome.under(settings.ensembles)
    samples = find_samples(result.estimates, stored.read_arrays(result.risks_file), table, cohort, settings)
    notes = []
    if len(samples) < len(result.estimates):
        notes.append(
            "The test file has moved or changed, so only the estimate comes from it. Each section names its rows."
        )
    if study.is_stale:
        notes.append("Trials have finished since the ensembles were built. The champion and its figures ignore them.")

    # A continued study gives the number of a trial that was cut short to another.
    trials = {trial.key: trial for trial in ledger.trials if trial.status == "FINISHED"}
    families = by_family(ledger.trials)
    if any((one.family, one.trial) not in trials for model in result.models.values() for one in model.members):
        raise InputError(
            f"A trial that the models of {stored.name!r} use has been deleted in MLflow. "
            "Restore its run, or build them again with `stackstudy ensemble`."
        )
    ensembles = {
        alias: Ensemble(
            [(trials[one.family, one.trial], one.weight) for one in model.members],
            model.combiner,
            sum(one.is_whole for one in model.members),
        )
        for alias in ENSEMBLES
        if (model := result.models.get(alias))
    }
    members = [trial for trial, _ in ensembles["champion"].members]
    bests = best_of_each_family(ledger.trials, metric)
    explanation = None
    if members:
        with tempfile.TemporaryDirectory() as scratch:
            # By version: a user may have pointed the alias elsewhere.
            address = f"models:/{stored.name}/{result.models['champion'].version}"
            champion = open_model(fetch_model(stored.store, address, Path(scratch)).folder)
            chosen, asked = result.chosen_columns, samples
            if chosen:
                asked = [replace(one, rows=narrowed_rows(one.rows, cohort.schema, chosen)) for one in samples]
            budget = affordable_predictions(ensembles["champion"], cohort, record.families)
            explanation = explain(champion, outcome, narrowed_cohort(cohort, chosen).schema, asked, seed, budget)

    test = next((sample.rows for sample in samples if sample.kind == "test"), None)
    named = {"Training": cohort.train, "Held out": cohort.holdout, "Test file": test}
    parts = {name: rows for name, rows in named.items() if rows is not None}
    return Contents(
        name=stored.name,
        settings=settings,
        samplers=list(record.samplers),
        was_timed=record.was_timed,
        versions=record.versions,
        fingerprint=record.fingerprint,
        outcome=outcome,
        findings=cohort.findings,
        parts=[_part(name, rows, cohort) for name, rows in parts.items()],
        flows=flows(table, cohort, result.estimates, samples),
        characteristics=_characteristics(cohort, parts, explanation),
        predictors=_predictors(cohort),
        notes=notes,
        estimates=result.estimates,
        correction_draws=count_draws(cohort),
        scored=samples[0].scored,
        subgroups=[subgroups_of(column, samples, cohort.schema, outcome, seed) for column in subgroups],
        untouched={
            one.kind: {
                alias: estimate_untouched(one.kind, one.rows, risks, None, outcome, seed)
                for alias, risks in one.risks.items()
                if alias != "champion"
            }
            | {"champion": next(estimate for estimate in result.estimates if estimate.kind == one.kind)}
            for one in samples
            if one.is_untouched
        },
        external=study.external,
        leaderboard=study.models,
        ensembles=ensembles,
        trials=ledger.trials,
        spaces={name: spec.space for name, spec in record.families.items() if name in families},
        parameter_importance={
            name: _parameter_importance(family, record.families[name].space, metric)
            for name, family in families.items()
        },
        breakdown=result.breakdown,
        against=result.against,
        explanation=explanation,
        equation=equation(stored, result, cohort, seed),
        has_baseline=BASELINE in result.models,
        column_counts=column_counts(cohort, result.chosen_columns, seed),
        selections=selections({trial.key: trial for trial in [*members, *bests]}.values(), ledger, cohort),
    )


def _parameter_importance(trials: Sequence[Trial], space: Space, metric: str) -> dict[str, float]:
    scored = [(trial.params, trial.loss(metric)) for trial in trials if metric in trial.scores]
    return parameter_importance(scored, {name: one.log for name, one in space.ranges.items() if one.choices is None})


def _part(name: str, rows: Rows, cohort: Cohort) -> Part:
    return Part(name, count_patients(rows.patients), cohort.outcome.counts(rows.targets))


def _characteristics(cohort: Cohort, parts: dict[str, Rows], explanation: Explanation | None) -> Characteristics:
    schema = cohort.schema
    columns: Sequence[int] = range(min(len(schema.columns), MOST_DESCRIBED))
    if explanation and len(schema.columns) > MOST_DESCRIBED:
        columns = [index for index, column in enumerate(schema.columns) if column.name in explanation.rises]
    return Characteristics(
        len(columns),
        by_outcome(schema, columns, cohort.train, cohort.outcome),
        by_part(schema, columns, parts) if len(parts) > 1 else None,
    )


def _predictors(cohort: Cohort) -> list[Predictor]:
    schema, missing = cohort.schema, np.isnan(cohort.train.features).sum(axis=0)
    gaps = dict(zip(schema.sources, missing.tolist(), strict=True))
    parameters = np.bincount(schema.sources, np.maximum(np.array(schema.levels) - 1, 1))
    return [
        Predictor(column.name, column.kind, int(parameters[index]), gaps[index])
        for index, column in enumerate(schema.columns)
    ]

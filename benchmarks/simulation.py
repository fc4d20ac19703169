"""Is the default estimate right? Made-up cohorts, whose truth is known, go through the real search and ensemble job.

python simulation.py bias [COHORTS]    the estimate against the champion's AUC on 20,000 fresh rows
python simulation.py all [COHORTS]     the same with every family
python simulation.py large [COHORTS]   the same with 1,000 to 4,000 rows, where all members are fitted once more
python simulation.py noise [REPEATS]   random labels, in the set-ups that usually leak
"""

import sys
from collections.abc import Callable
from contextlib import closing
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from stackstudy.data.cohort import Cohort, Rows
from stackstudy.data.preparation import make_cohort
from stackstudy.data.reading import read_table
from stackstudy.ensemble.job import EnsembleJob
from stackstudy.evaluation.estimate import Interval, estimate_untouched
from stackstudy.outcomes.class_metrics import auc
from stackstudy.search.lineup import line_up
from stackstudy.settings import Settings
from stackstudy.study.listener import Listener
from stackstudy.study.tuning import Resources, Tuner
from stackstudy.trials.local import LocalWorkers
from stackstudy.trials.records import MemoryLedger
from stackstudy.trials.workers import Workers

FRESH_ROWS = 20_000
# Enough trials for TPE to adapt to the folds, and a booster that stops early on them: the two things that
# resampling the stored risks cannot see.
SEARCH = {"families": "logistic,lightgbm,decision_tree", "trials": 14}
BIAS: dict[str, dict[str, Any]] = {"bias": {}, "all": {"families": (), "trials": 3}, "large": {"sizes": (1000, 4000)}}


def search(frame: pd.DataFrame, workers: Workers, **options: Any) -> tuple[Cohort, EnsembleJob, float]:
    """Also gives the best discrimination of any trial, which is what a plain tuner would report."""
    settings = Settings.from_options({"target": "outcome"} | SEARCH | options)
    cohort = make_cohort(read_table(frame, settings.reading), settings.columns, settings.validation)
    specs, ledger = line_up(settings.search, settings.ensembles, cohort.outcome), MemoryLedger()
    settings = cohort.outcome.with_metric(settings)
    Tuner(specs, settings, Resources(workers, settings.compute, Listener())).tune(cohort, ledger, None, None)
    job = EnsembleJob(cohort, {spec.name: spec for spec in specs}, settings, ledger, workers)
    return cohort, job, max(trial.scores.get(cohort.outcome.discrimination, -np.inf) for trial in ledger.trials)


def default_estimate(job: EnsembleJob) -> dict[str, Interval]:
    return job.corrected_estimate(job.start_draws()).metrics


def measurements(rng: np.random.Generator, rows: int) -> tuple[pd.DataFrame, np.ndarray]:
    """Correlated columns, and a z-score that follows some: linearly, through a threshold, and in one interaction."""
    columns = rng.integers(6, 21)
    values = rng.normal(size=(rows, columns)) + 0.5 * rng.normal(size=(rows, 1))
    slopes = rng.normal(size=columns) * (np.arange(columns) < rng.integers(2, 7))
    bends = rng.uniform(0, 1.5) * (2 * (values[:, 0] > 0.5) + 0.7 * values[:, 1] * values[:, 2])
    signal = values @ slopes + bends
    return pd.DataFrame(values).add_prefix("x"), (signal - signal.mean()) / signal.std()


def population(rng: np.random.Generator, rows: int) -> pd.DataFrame:
    people, signal = measurements(rng, rows)
    logit = rng.uniform(0.6, 2.0) * signal + rng.uniform(-1.8, 0)
    return people.assign(outcome=(logit + rng.logistic(size=rows) > 0).astype(int))


def one_cohort(seed: int, workers: Workers, sizes: tuple[int, int] = (200, 1000), **options: Any) -> dict[str, float]:
    rng = np.random.default_rng(seed)
    rows = int(rng.integers(*sizes, endpoint=True))
    people = population(rng, rows + FRESH_ROWS)
    cohort, job, best_tuning = search(people[:rows], workers, seed=seed, **options)
    estimate = default_estimate(job)["roc_auc"]
    features = cohort.schema.encode(people[rows:])
    risks = job.champion_risks(features)["champion"]
    is_event = people["outcome"][rows:].to_numpy() == 1

    # A plain bootstrap of the same model on as many fresh rows as the cohort has.
    fresh = Rows(features[:rows], is_event[:rows].astype(int), np.arange(rows), np.arange(rows))
    plain = estimate_untouched("external", fresh, risks[:rows], None, cohort.outcome, seed).metrics["roc_auc"]
    truth = auc(is_event, risks[:, 1])
    return {
        "error": estimate.value - truth,
        "uncorrected error": best_tuning - truth,
        "covered": estimate.low <= truth <= estimate.high,
        "width ratio": (estimate.high - estimate.low) / (plain.high - plain.low),
    }


def _noise(rng: np.random.Generator, rows: int, columns: int, share: float = 0.5) -> pd.DataFrame:
    outcome = rng.permutation(np.arange(rows) < share * rows).astype(int)
    return pd.DataFrame(rng.normal(size=(rows, columns))).add_prefix("x").assign(outcome=outcome)


def _visits(rng: np.random.Generator) -> pd.DataFrame:
    patients = _noise(rng, 40, 10).assign(patient_id=[f"P{number}" for number in range(40)])
    visits = patients.loc[patients.index.repeat(5)].reset_index(drop=True)
    visits.iloc[:, :10] += rng.normal(scale=0.05, size=(200, 10))
    return visits


NOISE: dict[str, tuple[Callable[[np.random.Generator], pd.DataFrame], dict[str, Any]]] = {
    "SMOTE": (lambda rng: _noise(rng, 200, 10, share=0.2), {"smote": True}),
    "20 of 500 noise columns": (lambda rng: _noise(rng, 200, 500), {"select_k": 20}),
    "a 30-level category": (
        lambda rng: _noise(rng, 200, 3).assign(site=[f"S{n}" for n in rng.integers(30, size=200)]),
        {},
    ),
    "40 patients, 5 rows each": (_visits, {}),
}


def random_labels(setup: str, seed: int, workers: Workers, **options: Any) -> dict[str, float]:
    make, preprocessing = NOISE[setup]
    _, job, best_tuning = search(make(np.random.default_rng(seed)), workers, preprocessing=preprocessing, **options)
    built = job.build({})
    stacks = {model.alias: model.scores["roc_auc"] for model in built.models if model.combiner["kind"] == "stack"}
    return {"estimate": built.estimates[0].metrics["roc_auc"].value, **stacks, "uncorrected": best_tuning}


def show(title: str, results: list[dict[str, float]]) -> None:
    frame = pd.DataFrame(results).astype(float)
    table = pd.DataFrame({"mean": frame.mean(), "Monte Carlo error": frame.sem(), "median": frame.median()})
    print(f"\n{title}, {len(frame)} cohorts\n{table.round(4).to_string()}", flush=True)


def repeat(title: str, one: Callable[[int, Workers], dict[str, float]], count: int) -> None:
    results = []
    with closing(LocalWorkers()) as workers:
        for seed in range(count):
            results.append(one(seed, workers))
            if len(results) % 20 == 0 or len(results) == count:
                show(title, results)


def main(study: str, count: str | None = None) -> None:
    if study in BIAS:
        repeat("AUC against the truth", partial(one_cohort, **BIAS[study]), int(count or 200))
    else:
        for setup in NOISE:
            repeat(f"AUC on random labels: {setup}", partial(random_labels, setup), int(count or 50))


if __name__ == "__main__":
    main(*sys.argv[1:])

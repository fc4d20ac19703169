"""Does the range for a new site hold? Made-up sites differ in their risk and in how much the predictors tell.

python sites.py [COHORTS]
"""

import sys
from contextlib import closing

import numpy as np
import pandas as pd

from stackstudy.ensemble.job import EnsembleJob
from stackstudy.evaluation.breakdown import break_down
from stackstudy.outcomes.class_metrics import auc
from stackstudy.settings import Settings
from stackstudy.study.intake import take_in
from stackstudy.study.listener import QuietListener
from stackstudy.study.tuning import Resources, Tuner
from stackstudy.trials.local import LocalWorkers
from stackstudy.trials.records import MemoryLedger
from stackstudy.trials.workers import Workers

OPTIONS = {"target": "outcome", "site": "site", "families": "logistic", "trials": 1, "folds": 3}
FRESH_SITES, FRESH_ROWS = 20, 5000


def one_site(rng: np.random.Generator, rows: int) -> pd.DataFrame:
    values = rng.normal(size=(rows, 5))
    logit = rng.normal(-0.8, 0.4) + rng.lognormal(0, 0.25) * values @ [0.9, 0.6, 0.4, 0, 0]
    return pd.DataFrame(values).add_prefix("x").assign(outcome=(logit + rng.logistic(size=rows) > 0).astype(int))


def one_cohort(seed: int, workers: Workers) -> dict[str, float]:
    """The share of fresh sites whose truth, under the model of all rows, lies in the range."""
    rng = np.random.default_rng(seed)
    frame = pd.concat(one_site(rng, rng.integers(100, 500)).assign(site=site) for site in range(rng.integers(4, 11)))
    intake = take_in(frame, Settings.from_options(OPTIONS), QuietListener())
    cohort, settings, ledger = intake.cohort, intake.settings, MemoryLedger()
    tuner = Tuner(intake.specs, settings, Resources(workers, settings.compute, QuietListener()))
    predictions = tuner.nest(cohort, intake.outer.splits)
    pooled = break_down(intake.outer, cohort.train, predictions, cohort.outcome, seed).pooled

    tuner.tune(cohort, ledger, None, None)
    job = EnsembleJob(cohort, {spec.name: spec for spec in intake.specs}, settings, ledger, workers)
    fresh = pd.concat(one_site(rng, FRESH_ROWS) for _ in range(FRESH_SITES))
    risks = job.champion_risks(cohort.schema.encode(fresh))["champion"][:, 1].reshape(FRESH_SITES, -1)
    events = fresh["outcome"].to_numpy().reshape(FRESH_SITES, -1) == 1
    truths = {
        "roc_auc": np.array(list(map(auc, events, risks))),
        "observed_over_expected": events.sum(axis=1) / risks.sum(axis=1),
    }
    ranges = {metric: pooled[metric].new_site for metric in truths}
    return {
        metric: np.mean((one.low <= truths[metric]) & (truths[metric] <= one.high)) for metric, one in ranges.items()
    }


if __name__ == "__main__":
    with closing(LocalWorkers(1)) as workers:
        found = pd.DataFrame(one_cohort(seed, workers) for seed in range(int(sys.argv[1]) if sys.argv[1:] else 100))
    print(f"Coverage over {len(found)} cohorts:\n{found.agg(['mean', 'sem']).round(3)}")

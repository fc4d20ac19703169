"""Are the default estimate of R² and the prediction intervals right? As simulation.py, for a number.

python number_simulation.py bias [COHORTS]    the estimate against the champion's R² on 20,000 fresh rows
python number_simulation.py skewed [COHORTS]  the same, for the outcome's exponential
python number_simulation.py noise [COHORTS]   the same, for an outcome that no column foretells
"""

import sys
from functools import partial

import numpy as np
import pandas as pd
from simulation import FRESH_ROWS, default_estimate, measurements, repeat, search

from stackstudy.trials.workers import Workers


def one_cohort(study: str, seed: int, workers: Workers) -> dict[str, float]:
    rng = np.random.default_rng(seed)
    rows = int(rng.integers(200, 1001))
    people, signal = measurements(rng, rows + FRESH_ROWS)
    explained = 0 if study == "noise" else rng.uniform(0.1, 0.8)
    values = np.sqrt(explained) * signal + np.sqrt(1 - explained) * rng.normal(size=len(signal))
    people["outcome"] = np.exp(0.7 * values) if study == "skewed" else values
    cohort, job, best_tuning = search(people[:rows], workers, seed=seed)
    estimate = default_estimate(job)
    answers = job.champion_risks(cohort.schema.encode(people[rows:]))["champion"]
    observed = people["outcome"][rows:].to_numpy()
    truth = cohort.outcome.score(observed, answers)
    is_inside = pd.Series((answers[:, 1] <= observed) & (observed <= answers[:, 2]))
    by_fifth = is_inside.groupby(pd.qcut(pd.Series(answers[:, 0]).rank(method="first"), 5)).mean()
    return {
        "estimate": estimate["r2"].value,
        "error": estimate["r2"].value - truth["r2"],
        "uncorrected error": best_tuning - truth["r2"],
        "covered": estimate["r2"].low <= truth["r2"] <= estimate["r2"].high,
        "interval coverage": truth["coverage"],
        "its estimate": estimate["coverage"].value,
        "in the lowest fifth": by_fifth.iloc[0],
        "in the highest fifth": by_fifth.iloc[-1],
    }


def main(study: str, count: str = "200") -> None:
    repeat(f"R² against the truth ({study})", partial(one_cohort, study), int(count))


if __name__ == "__main__":
    main(*sys.argv[1:])

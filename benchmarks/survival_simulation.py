"""Is the default estimate of the C index right? As simulation.py, for a time to an event.

python survival_simulation.py light [COHORTS]  about a fifth censored; the truth is from 20,000 fresh, uncensored rows
python survival_simulation.py heavy [COHORTS]  about two thirds censored
python survival_simulation.py noise [COHORTS]  times that no column foretells
"""

import sys
from functools import partial

import numpy as np
from simulation import FRESH_ROWS, default_estimate, measurements, repeat, search

from stackstudy.trials.workers import Workers

# The time by which all are censored, as a quantile of the times to the event.
LAST_CENSORED = {"light": 0.97, "heavy": 0.55, "noise": 0.8}


def one_cohort(study: str, seed: int, workers: Workers) -> dict[str, float]:
    rng = np.random.default_rng(seed)
    rows = int(rng.integers(200, 1001))
    people, signal = measurements(rng, rows + FRESH_ROWS)
    strength = 0 if study == "noise" else rng.uniform(0.3, 1.2)
    times = (rng.exponential(size=len(signal)) / np.exp(strength * signal)) ** rng.uniform(0.6, 1.4)
    lost = rng.uniform(0, np.quantile(times, LAST_CENSORED[study]), rows)
    frame = people[:rows].assign(time=np.minimum(times[:rows], lost), outcome=(times[:rows] <= lost).astype(int))
    cohort, job, best_tuning = search(frame, workers, seed=seed, follow_up="time", families="cox,logistic,lightgbm")
    estimate = default_estimate(job)
    predictions = job.champion_risks(cohort.schema.encode(people[rows:]))["champion"]
    truth = cohort.outcome.score(np.column_stack([times[rows:], np.ones(FRESH_ROWS)]), predictions)
    c_index, brier = estimate["c_index"], estimate["integrated_brier"]
    return {
        "censored": 1 - frame["outcome"].mean(),
        "estimate": c_index.value,
        "error": c_index.value - truth["c_index"],
        "uncorrected error": best_tuning - truth["c_index"],
        "covered": c_index.low <= truth["c_index"] <= c_index.high,
        "integrated Brier's error": brier.value - truth["integrated_brier"],
        "integrated Brier covered": brier.low <= truth["integrated_brier"] <= brier.high,
    }


def main(study: str, count: str = "200") -> None:
    repeat(f"C index against the truth ({study})", partial(one_cohort, study), int(count))


if __name__ == "__main__":
    main(*sys.argv[1:])

"""What `update` does at simulated sites whose truth is known, judged on fresh patients. No model is trained.

python updating.py [SITES]
"""

import sys
from collections import Counter

import numpy as np
from scipy.special import expit

from stackstudy.data.cohort import Rows
from stackstudy.evaluation.recalibration import recalibrate
from stackstudy.outcomes.classes import Classes

ROWS, FRESH_ROWS = 300, 20_000
OUTCOME = Classes("outcome", ("no", "yes"), "yes")
MEAN_LOG_ODDS = (-1.0, -2.5, -3.5)  # of the model's risks
SITES = {"the same": (1, 1), "twice the odds": (2, 1), "half the odds": (0.5, 1), "slope 0.5": (1, 0.5)}


def cohort(
    rows: int, mean: float, odds: float, slope: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The model's predictions, and the true risks."""
    spread = rng.normal(0, 1.2, rows)
    risk = expit(mean + spread)
    return np.column_stack([1 - risk, risk]), expit(mean + slope * spread + np.log(odds))


def simulate(mean: float, odds: float, slope: float, sites: int) -> str:
    rng, ratios, methods = np.random.default_rng(0), [], Counter[str]()
    fresh, truth = cohort(FRESH_ROWS, mean, odds, slope, rng)
    for _ in range(sites):
        predictions, risks = cohort(ROWS, mean, odds, slope, rng)
        rows = Rows(np.empty((ROWS, 0)), (rng.random(ROWS) < risks).astype(int), np.arange(ROWS), np.arange(ROWS))
        found = recalibrate(OUTCOME, rows, predictions)
        methods[found.method] += 1
        ratios.append(truth.sum() / found.apply(OUTCOME, fresh)[:, 1].sum())
    low, high = np.quantile(ratios, [0.05, 0.95])
    chosen = "".join(f"{methods[name] / sites:11.0%}" for name in ("none", "intercept", "intercept_and_slope"))
    before = truth.sum() / fresh[:, 1].sum()
    return f"{fresh[:, 1].mean():10.0%}{before:8.2f}{np.mean(ratios):8.2f}  {low:.2f} to {high:.2f}{chosen}"


def main() -> None:
    sites = int(sys.argv[1]) if len(sys.argv) > 1 else 500
    print(f"Observed over expected on fresh patients, over {sites} sites of {ROWS} rows, and what was refitted")
    print(f"{'site':16} mean risk  before   after   90% of sites   nothing  intercept  and slope")
    for name, (odds, slope) in SITES.items():
        for mean in MEAN_LOG_ODDS:
            print(f"{name:16}{simulate(mean, odds, slope, sites)}", flush=True)


if __name__ == "__main__":
    main()

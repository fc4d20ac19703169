"""Fits a peer on train.csv, and writes its risks for test.csv to risks.csv.

python fit_survival.py cox|mlsurv HORIZON,HORIZON,...
"""

import sys

import numpy as np
import pandas as pd
from sksurv.util import Surv


def cox(train: pd.DataFrame, outcomes: np.ndarray, test: pd.DataFrame, horizons: np.ndarray) -> np.ndarray:
    from sksurv.linear_model import CoxPHSurvivalAnalysis

    numbers = train.select_dtypes("number").columns
    centre, spread = train[numbers].mean(), train[numbers].std(ddof=0).replace(0, 1)
    train, test = (part.assign(**(part[numbers] - centre) / spread).astype(float) for part in (train, test))
    model = CoxPHSurvivalAnalysis(alpha=1).fit(train, outcomes)
    return 1 - np.array([curve(horizons) for curve in model.predict_survival_function(test)])


def mlsurv(train: pd.DataFrame, outcomes: np.ndarray, test: pd.DataFrame, horizons: np.ndarray) -> np.ndarray:
    from mlsurv import SurvivalLearner

    learner = SurvivalLearner(train.astype(float), outcomes)
    # By default it would set three tenths of the rows aside, and spend time on scoring them.
    learner.setup(test_fraction=0.05, n_jobs=2, verbose=False)
    learner.run(evaluate=False, bootstrap=False, verbose=False, show_progress_bar=False)
    predicted = learner.predict(test.astype(float), learner.best_model, list(horizons), verbose=False)
    return 1 - predicted.survival_at_times.to_numpy()


def main(tool: str, horizons: str) -> None:
    train, test = pd.read_csv("train.csv"), pd.read_csv("test.csv")
    outcomes = Surv.from_arrays(train["status"] == 1, train["time"])
    columns = pd.concat([train, test], ignore_index=True).drop(columns=["time", "status"])
    columns = pd.get_dummies(columns, drop_first=tool == "mlsurv")  # its Cox model has no penalty
    fit = {"cox": cox, "mlsurv": mlsurv}[tool]
    risks = fit(columns[: len(train)], outcomes, columns[len(train) :], np.array(horizons.split(","), dtype=float))
    pd.DataFrame(risks, columns=horizons.split(",")).add_prefix("risk_").to_csv("risks.csv", index=False)


if __name__ == "__main__":
    main(*sys.argv[1:])

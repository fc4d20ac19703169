"""Fits one peer, or predicts with it, in the peers' own environment.

python fit.py fit PEER SECONDS OUTCOME    reads train.csv in the working folder
python fit.py predict PEER OUTCOME        reads test.csv, and prints what `stackstudy predict` would
"""

import os
import pickle
import sys
from pathlib import Path

import pandas as pd


def numbered(frame: pd.DataFrame) -> pd.DataFrame:
    """FLAML hands column names to LightGBM, which refuses some."""
    return frame.set_axis([f"x{index}" for index in range(frame.shape[1])], axis=1)


def fit(peer: str, seconds: float, outcome: str) -> None:
    train = pd.read_csv("train.csv")
    task, metric = ("regression", "rmse") if outcome == "number" else (None, "log_loss")
    if peer == "autogluon":
        from autogluon.tabular import TabularPredictor

        predictor = TabularPredictor("target", problem_type=task, eval_metric=metric, path="autogluon", verbosity=0)
        options = {"presets": "best_quality_v150", "dynamic_stacking": False, "num_cpus": os.cpu_count()}
        predictor.fit(train, time_limit=seconds, **options)
    else:
        from flaml import AutoML

        automl = AutoML()
        automl.fit(
            numbered(train.drop(columns="target")),
            train["target"],
            task=task or "classification",
            metric=metric,
            time_budget=seconds,
        )
        Path("flaml.pickle").write_bytes(pickle.dumps(automl))


def predict(peer: str, outcome: str) -> None:
    test = pd.read_csv("test.csv").drop(columns="target")
    if peer == "autogluon":
        from autogluon.tabular import TabularPredictor

        model = TabularPredictor.load("autogluon")
    else:
        model, test = pickle.loads(Path("flaml.pickle").read_bytes()), numbered(test)
    if outcome == "number":
        answers = pd.DataFrame({"prediction": model.predict(test)})
    else:
        answers = pd.DataFrame(model.predict_proba(test), columns=model.classes_).add_prefix("probability_")
    answers.to_csv(sys.stdout, index=False)


if __name__ == "__main__":
    fit(sys.argv[2], float(sys.argv[3]), sys.argv[4]) if sys.argv[1] == "fit" else predict(*sys.argv[2:])

"""Small studies, and what a store holds of them."""

import json
from pathlib import Path

from cohorts import patients

from stackstudy.errors import InputError
from stackstudy.tracking.store.opening import open_store
from stackstudy.tracking.studies.ledger import StoreLedger
from stackstudy.tracking.studies.stored import StoredStudy

WITH_MISBEHAVING = {"PYTHONPATH": str(Path(__file__).parent)}
QUICK = {"target": "outcome", "families": "logistic,decision_tree", "trials": 2, "folds": 3, "no_report": True}


def write_table(folder):
    patients(90).to_csv(folder / "cohort.csv", index=False)
    return folder / "cohort.csv"


def flags(options):
    return [f"--{key.replace('_', '-')}" + ("" if value is True else f"={value}") for key, value in options.items()]


def own_family(folder, estimator):
    """Options for five trials of a class in `misbehaving`. The first two are harmless."""
    space = {
        "estimator": f"misbehaving.{estimator}",
        "fixed": {"folder": str(folder)},
        "ranges": {"C": {"low": 0.01, "high": 0.9}},
        "start": [{"C": value} for value in (0.1, 0.2, 2.0, 3.0, 4.0)],
    }
    (folder / "spaces").mkdir()
    (folder / "spaces" / "own.yaml").write_text(json.dumps(space))
    return QUICK | {"families": "own", "search_spaces": folder / "spaces", "trials": 5, "workers": 1}


def embedded(folder):
    return f"sqlite:///{folder}/mlruns/mlflow.db"


def logged(uri, name="cohort"):
    """What must be the same however a study was run. Nothing, until the study exists."""
    try:
        with open_store(uri) as store:
            trials = StoreLedger(StoredStudy.open(store, name)).trials
    except InputError:
        return []
    return [(trial.name, trial.status, trial.params, trial.scores) for trial in trials]


def run_ids(uri, name="cohort", status="FINISHED"):
    with open_store(uri) as store:
        return {run.id for run in store.read.runs(store.read.experiment(name).id, "trial") if run.status == status}

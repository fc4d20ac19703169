"""Small studies, and what a store holds of them."""

import json
import os
from pathlib import Path

from cohorts import patients

from stackstudy.errors import InputError
from stackstudy.tracking.store.opening import open_store
from stackstudy.tracking.studies.ledger import StoreLedger
from stackstudy.tracking.studies.stored import StoredStudy

WITH_MISBEHAVING = {"PYTHONPATH": os.pathsep.join(filter(None, [str(Path(__file__).parent), os.getenv("PYTHONPATH")]))}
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


def add_colleagues_work(store, name):
    """A run in the study's experiment, and in its model a version and an alias from another experiment."""
    client = store.client
    places = [store.read.experiment(name).id, client.create_experiment(f"beside {name}", store.new_artifact_location())]
    inside, outside = (client.create_run(place).info for place in places)
    for run in (inside, outside):
        store.files(run.artifact_uri).write({"notes.txt": b"theirs"})
    version = int(client.create_model_version(name, outside.artifact_uri, outside.run_id).version)
    client.set_registered_model_alias(name, "theirs", str(version))
    return inside, outside, version


def assert_colleagues_work_stands(store, name, work):
    inside, outside, version = work
    assert [run.info.run_id for run in store.client.search_runs([inside.experiment_id])] == [inside.run_id]
    assert all(store.files(run.artifact_uri).find("notes.txt") == b"theirs" for run in (inside, outside))
    assert store.read.registered_model(name).aliases == {"theirs": version}
    assert [int(one.version) for one in store.client.search_model_versions(f"name = '{name}'")] == [version]

"""The embedded store beside MLflow's file store, and on a disk that takes no writes."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from cohorts import Notes, patients
from mlflow import MlflowClient
from processes import run_with_mount
from stored import QUICK, embedded, write_table

import stackstudy
from stackstudy.errors import InputError
from stackstudy.study import browsing, deleting, running
from stackstudy.tracking.store.opening import open_store


@pytest.fixture
def file_store(folder, monkeypatch):
    monkeypatch.setenv("MLFLOW_ALLOW_FILE_STORE", "true")
    return lambda: MlflowClient((folder / "mlruns").as_uri())


def test_a_file_store_in_mlruns_is_left_to_itself(folder, file_store, caplog):
    file_store().create_experiment("mine")
    before = set(folder.glob("mlruns/**/*"))
    running.run(table := write_table(folder), QUICK, Notes(), builds=False)
    assert "studies go in" in caplog.text
    assert browsing.leaderboard("cohort", None).trials == 4
    with pytest.raises(InputError, match="is an MLflow file store"):
        running.run(table, QUICK | {"tracking_uri": embedded(folder)}, Notes())
    assert set(folder.glob("mlruns/**/*")) == before


def test_a_file_store_that_already_shares_mlruns_works_again(folder, table, file_store):
    (folder / "mlruns" / ".mlflow.db-state").mkdir()  # as the first release left it
    running.run(table, QUICK | {"trials": 3}, Notes(), builds=False)
    file_store().create_experiment("mine")
    assert [experiment.name for experiment in file_store().search_experiments()] == ["mine"]
    assert browsing.leaderboard("cohort", None).trials == 6


def test_a_database_that_is_not_mlflows_gets_no_tables(folder):
    with closing(sqlite3.connect("visits.db")) as connection:
        connection.execute("CREATE TABLE visits (day)")
    before = Path("visits.db").read_bytes()
    with pytest.raises(InputError, match="not MLflow's"):
        running.run(write_table(folder), QUICK | {"tracking_uri": "sqlite:///visits.db"}, Notes())
    assert Path("visits.db").read_bytes() == before


def test_a_store_on_a_read_only_disk_is_read_wherever_that_is_mounted(folder, table):
    """One copy was made at rest. The others have the latest write in SQLite's log, with its index or without."""
    shutil.copytree("mlruns", "disk/at-rest/mlruns")
    with open_store(None) as store:
        store.client.rename_experiment(store.read.experiment("cohort").id, "renamed")
        shutil.copytree("mlruns", "disk/in-use/mlruns")
        shutil.copytree("mlruns", "disk/no-index/mlruns", ignore=shutil.ignore_patterns("*-shm"))
    shutil.rmtree("mlruns")
    mount = 'mount --bind "$0" "$0" && mount -o remount,bind,ro "$0"'
    assert run_with_mount(mount, folder / "disk", read_only, table) == "read\n"


def read_only(disk, table):
    for copy, name in {"at-rest": "cohort", "in-use": "renamed", "no-index": "renamed"}.items():
        uri = embedded(Path(disk, copy))
        assert [(one["study"], one["trials"]) for one in browsing.list_studies(uri)] == [(name, 4)]
        assert len(stackstudy.load("cohort", uri).predict(patients(10))) == 10
        with pytest.raises(InputError, match="is read-only"):
            deleting.delete(name, uri, lambda question: True)
    print("read")

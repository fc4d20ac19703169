"""Beside older releases of MLflow: a 3.15 server that keeps its files on S3, and stores that they made."""

import os
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace

import boto3
import pytest
from cohorts import Notes, patients
from moto.server import ThreadedMotoServer
from processes import Running, answers, free_port
from stored import QUICK, add_colleagues_work, assert_colleagues_work_stands, embedded, flags, logged, write_table

import stackstudy
from stackstudy.errors import InputError, StudyError
from stackstudy.study import browsing, deleting, running
from stackstudy.tracking import keys
from stackstudy.tracking.store import sqlite_reader
from stackstudy.tracking.store.opening import open_store
from stackstudy.tracking.store.reading import ClientReader

ONE_TRIAL = QUICK | {"families": "logistic", "trials": 1}


def with_mlflow(version):
    """The environment in which that release stands in for the installed one."""
    folder = Path(__file__).parents[2] / ".venv-mlflow" / version
    if not folder.is_dir():
        pytest.skip(f"MLflow {version} is not installed; `make test` installs it")
    return {"PYTHONPATH": os.pathsep.join([str(folder), *sys.path])}


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    home, older, port = tmp_path_factory.mktemp("older"), with_mlflow("3.15.2"), free_port()
    s3 = ThreadedMotoServer("127.0.0.1", s3_port := free_port(), verbose=False)
    variables = {
        "AWS_ACCESS_KEY_ID": "dummy",
        "AWS_SECRET_ACCESS_KEY": "dummy",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{s3_port}",
        "MLFLOW_S3_ENDPOINT_URL": f"http://127.0.0.1:{s3_port}",
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
        "MLFLOW_MODEL_CATALOG_URI": "",
        "XDG_STATE_HOME": str(home / "state"),
        "no_proxy": "127.0.0.1",
    }
    command = [sys.executable, "-m", "mlflow", "server", "--host=127.0.0.1", f"--port={port}", "--workers=1"]
    where = ["--backend-store-uri=sqlite:///mlflow.db", "--artifacts-destination=s3://files"]
    with pytest.MonkeyPatch.context() as patch:
        for name, value in variables.items():
            patch.setenv(name, value)
        s3.start()
        try:
            bucket = boto3.resource("s3").create_bucket(Bucket="files")
            with Running([*command, *where], cwd=home, env=older) as server:
                server.until(lambda: answers(f"http://127.0.0.1:{port}/version"), pause=0.5)
                yield SimpleNamespace(uri=f"http://127.0.0.1:{port}", bucket=bucket, home=home)
        finally:
            s3.stop()


def run(folder, uri, name, **options):
    return running.run(write_table(folder), ONE_TRIAL | {"name": name, "tracking_uri": uri}, Notes(), **options)


def test_deleting_experiment_1_spares_the_files_of_experiment_10(served, folder):
    def files():
        return {one.key for one in served.bucket.objects.all()}

    run(folder, served.uri, "first")
    with open_store(served.uri) as store:
        doomed = store.read.experiment("first").id
        while (other := store.client.create_experiment(f"other {len(files())}")) != doomed + "1":
            store.files(store.client.create_run(other).info.artifact_uri).write({"notes.txt": b"theirs"})
    others = {key for key in files() if not key.startswith(f"{doomed}/")}
    assert others < files() and any(key.startswith(f"{doomed}0/") for key in others)
    assert "files and model versions are erased" in deleting.delete("first", served.uri, lambda question: True)
    assert files() == others
    assert not (served.home / "state" / "stackstudy").stat().st_mode & 0o077  # where results waited


def test_delete_on_a_server_spares_what_a_colleague_put_beside_the_study(served, folder):
    run(folder, served.uri, "shared")
    with open_store(served.uri) as store:
        work = add_colleagues_work(store, "shared")
        deleting.delete("shared", served.uri, lambda question: True)
        assert_colleagues_work_stands(store, "shared", work)
    assert "shared" not in [one["study"] for one in browsing.list_studies(served.uri)]


def test_files_that_the_server_leaves_on_s3_need_boto3_and_a_bucket(served, folder, monkeypatch):
    with open_store(served.uri) as store:
        # As a server with --default-artifact-root would place it.
        store.write.create_experiment("direct", "s3://direct/study", {keys.FORMAT_TAG: str(keys.STUDY_FORMAT)})
    with monkeypatch.context() as patch, pytest.raises(StudyError, match=r"s3://direct/study.*pip install boto3$"):
        patch.setitem(sys.modules, "boto3", None)
        run(folder, served.uri, "direct")
    with pytest.raises(StudyError, match=r"s3://direct/study.*NoSuchBucket"):
        run(folder, served.uri, "direct")
    bucket = boto3.resource("s3").create_bucket(Bucket="direct")
    run(folder, served.uri, "direct")
    assert len(stackstudy.load("direct", served.uri).predict(patients(10))) == 10
    deleting.delete("direct", served.uri, lambda question: True)
    assert not list(bucket.objects.all())


@pytest.mark.parametrize("is_known", [True, False])
def test_a_users_older_store_is_never_migrated(served, folder, monkeypatch, is_known):
    run(folder, served.uri, "theirs", builds=False)
    database, uri = Path(shutil.copy(served.home / "mlflow.db", "theirs.db")), "sqlite:///theirs.db"
    before = database.read_bytes()
    if is_known:
        with open_store(uri) as own, open_store(served.uri) as store:
            experiment = store.read.experiment("theirs")
            assert own.read.experiment("theirs") == experiment
            assert list(own.read.runs(experiment.id, "trial")) == list(store.read.runs(experiment.id, "trial"))
    else:
        monkeypatch.setattr(sqlite_reader, "KNOWN_REVISIONS", set())
    for command in (
        lambda: run(folder, uri, "mine"),
        lambda: deleting.delete("theirs", uri, lambda question: True),
        lambda: browsing.browse(None, uri, None, print),
        lambda: stackstudy.load("runs:/0/model", uri),
    ):
        with pytest.raises(InputError, match=r"older MLflow.*mlflow db upgrade"):
            command()
    assert database.read_bytes() == before


def test_a_study_runs_on_the_oldest_mlflow_allowed_and_its_store_is_upgraded_with_a_backup(folder, caplog):
    command = [sys.executable, "-m", "stackstudy", "run", write_table(folder), *flags(ONE_TRIAL), "--workers=1"]
    with Running(command, cwd=folder, env=with_mlflow("3.17.2")) as older:
        older.ends()
    database, uri = folder / "mlruns" / "mlflow.db", embedded(folder)
    revision, trials = sqlite_reader.revision(database), logged(uri)
    assert len(stackstudy.load("cohort").predict(patients(10))) == 10
    assert sqlite_reader.revision(database) == revision  # reading changes nothing

    assert running.run("cohort.csv", ONE_TRIAL | {"trials": 2}, Notes()).trials == 2
    backup = folder / "mlruns" / f"mlflow.db.backup-{revision}"
    assert str(backup) in caplog.text
    assert sqlite_reader.revision(backup) == revision != sqlite_reader.revision(database)
    assert logged(f"sqlite:///{backup}") == trials == logged(uri)[:1]
    with open_store(uri) as store:
        assert store.read.registered_model("cohort") == ClientReader(store.client).registered_model("cohort")
    assert f"still in {backup}" in deleting.delete("cohort", uri, lambda question: True)
    assert not list(folder.glob("mlruns/artifacts/*"))

"""PostgreSQL, MLflow's server and Dask, started as docker-compose.yml starts them."""

import json
import re
import shlex
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import asdict
from urllib.parse import quote

import numpy as np
import pytest
import requests
from cohorts import Notes, patients
from compose import SECRETS, Stack
from processes import Running, is_gone, launch, wait_until
from stored import QUICK, WITH_MISBEHAVING, embedded, flags, logged, own_family, run_ids, write_table

import stackstudy
from stackstudy.errors import InputError, StudyError
from stackstudy.study import browsing, deleting, running
from stackstudy.tracking import keys
from stackstudy.tracking.store import databases
from stackstudy.tracking.store.opening import open_store
from stackstudy.tracking.studies import lease
from stackstudy.tracking.studies.stored import StoredStudy

PASSWORD = SECRETS["MLFLOW_ADMIN_PASSWORD"]


@pytest.fixture(scope="module")
def services():
    with Stack() as stack:
        stack.start("postgres")
        stack.server = stack.start("mlflow")
        yield stack


@pytest.fixture
def stack(services, folder, monkeypatch):
    """With the study container's environment."""
    for name, value in services.environment("study").items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("XDG_STATE_HOME", str(folder / "state"))
    monkeypatch.setattr("stackstudy.tracking.store.server.ANSWER_SECONDS", 60)  # the tests poll a busy server
    write_table(folder)
    yield services
    if services.server.popen.poll() is not None:
        services.server = services.start("mlflow")


def run(name, notes=None, **options):
    return running.run("cohort.csv", QUICK | {"name": name} | options, notes or Notes())


def test_a_study_on_dask_and_the_server_equals_a_local_one_and_shows_no_password(stack, folder, monkeypatch):
    options = QUICK | {"trials": 12, "name": "team"}
    local = run(**options, tracking_uri=embedded(folder))
    monkeypatch.delenv("MLFLOW_TRACKING_PASSWORD")
    uri = stack.uri.replace("://", f"://admin:{PASSWORD}@")
    where = ["--scheduler", stack.scheduler, "--tracking-uri", uri]
    with (
        stack.start("scheduler"),
        stack.start("worker"),
        launch("run", "cohort.csv", *flags(options), *where, cwd=folder) as study,
    ):
        study.ends()
        assert PASSWORD not in study.stdout + study.stderr
        assert "View run" not in study.stdout
    assert logged(uri, "team") == logged(embedded(folder), "team")
    assert browsing.leaderboard("team", uri).estimate == local.estimate
    rows = patients(20, seed=1)
    served, own = (stackstudy.load("team", one).predict_proba(rows) for one in (uri, embedded(folder)))
    np.testing.assert_allclose(served, own)
    links = []
    browsing.browse("team", uri, None, links.append)
    assert links[0].startswith(f"{stack.uri}/#/experiments/")
    assert not any(PASSWORD.encode() in path.read_bytes() for path in stack.artifacts.rglob("*") if path.is_file())


def test_the_server_admits_nobody_without_the_password(stack, monkeypatch):
    assert requests.get(f"{stack.uri}/api/2.0/mlflow/experiments/get?experiment_id=0").status_code == 401
    monkeypatch.delenv("MLFLOW_TRACKING_PASSWORD")
    with pytest.raises(StudyError, match=r"refused this account.*MLFLOW_TRACKING_PASSWORD") as refusal:
        browsing.list_studies(stack.uri.replace("://", "://admin:not-the-password@"))
    assert "not-the-password" not in str(refusal.value)


def database_uri(stack):
    password = quote(SECRETS["POSTGRES_PASSWORD"], safe="")
    address = stack.environment("mlflow")["MLFLOW_BACKEND_STORE_URI"].partition("@")[2]
    return f"postgresql://mlflow:{password}@{address}"


def test_the_database_can_be_a_store_without_the_server(stack, folder):
    study = run("direct", tracking_uri=(uri := database_uri(stack)))
    assert browsing.leaderboard("direct", uri).models == study.models
    assert len(stackstudy.load("direct", uri).predict(patients(10))) == 10

    [shared_folder] = (folder / "mlruns").iterdir()
    (shared_folder / "another-stores-run").mkdir()
    deleting.delete("direct", uri, lambda question: True)
    assert [path.name for path in shared_folder.iterdir()] == ["another-stores-run"]


def test_delete_through_the_database_claims_no_files_that_it_cannot_reach(stack, folder):
    run("afar-files", trials=1, tracking_uri=(uri := database_uri(stack)))
    (folder / "mlruns").rename(folder / "another-machine")
    said = deleting.delete("afar-files", uri, lambda question: "so they stay" in question)
    assert "so they stay" in said and str(folder / "mlruns") in said and "files and" not in said

    run("served", trials=1)
    with pytest.raises(InputError, match="Only its MLflow server"):
        deleting.delete("served", uri, lambda question: True)
    assert len(stackstudy.load("served").predict(patients(10))) == 10


def test_a_database_of_an_older_mlflow_is_not_migrated(stack):
    import psycopg2

    with closing(psycopg2.connect(uri := database_uri(stack))) as connection, connection.cursor() as cursor:
        connection.autocommit = True
        latest, earlier, *_ = databases.revisions()
        cursor.execute("UPDATE alembic_version SET version_num = %s", [earlier])
        try:
            with pytest.raises(InputError, match=r"older MLflow.*mlflow db upgrade postgresql") as refusal:
                browsing.list_studies(uri)
        finally:
            cursor.execute("UPDATE alembic_version SET version_num = %s", [latest])
    assert "word" not in str(refusal.value)


def test_a_colleague_has_their_own_studies_and_can_delete_and_purge_them(stack, monkeypatch):
    run("private", trials=1)
    account = {"username": "colleague", "password": "another-long-password"}
    requests.post(f"{stack.uri}/api/2.0/mlflow/users/create", json=account, auth=("admin", PASSWORD)).raise_for_status()
    before = {path for path in stack.artifacts.rglob("*") if path.is_file()}
    with monkeypatch.context() as colleague:
        colleague.setenv("MLFLOW_TRACKING_USERNAME", account["username"])
        colleague.setenv("MLFLOW_TRACKING_PASSWORD", account["password"])
        with pytest.raises(InputError, match="another account"):
            run("private")
        run("theirs")
        run("theirs", trials=3)
        assert [study["study"] for study in browsing.list_studies(None)] == ["theirs"]
        assert stackstudy.load("theirs").predict(patients(10)).shape == (10,)
        message = deleting.delete("theirs", None, lambda question: True)
        assert {path for path in stack.artifacts.rglob("*") if path.is_file()} == before
        assert browsing.list_studies(None) == []

    with open_store(None) as store:
        hidden = store.client.create_run(store.client.create_experiment("restorable")).info.run_id
        store.client.delete_run(hidden)
    purge = shlex.split(message.splitlines()[-1])
    purge[purge.index("DATABASE_URI")] = stack.environment("mlflow")["MLFLOW_BACKEND_STORE_URI"]
    with Running(purge, env=stack.environment("mlflow")) as purging:
        purging.ends()
    with open_store(None) as store:
        store.client.restore_run(hidden)
        assert store.read.registered_model("theirs") is None
        assert store.read.experiment("theirs") is None
        assert purge[-1] not in [one.experiment_id for one in store.client.search_experiments(view_type=3)]
    assert len(logged(None, "private")) == 2


def test_work_goes_on_while_the_server_is_away_and_nothing_is_lost(stack, folder, monkeypatch):
    """One study is still there when the server returns. The other gives up, and is run again."""
    monkeypatch.setattr("stackstudy.tracking.store.opening.PATIENCE_SECONDS", 300)
    options, notes = own_family(folder, "Gated"), Notes()
    impatient = (
        "from stackstudy.tracking.store import opening; opening.PATIENCE_SECONDS = 1; import stackstudy.__main__"
    )
    command = [sys.executable, "-c", impatient, "search", "cohort.csv", *flags(options), "--name=leaves"]
    with Running(command, cwd=folder, env=WITH_MISBEHAVING) as leaves, ThreadPoolExecutor() as threads:
        stays = threads.submit(run, "stays", notes, **options)
        try:
            leaves.until(lambda: len(logged(None, "leaves")) == len(logged(None, "stays")) == 2, pause=0.5)
            wait_until(lambda: not list(folder.glob("state/stackstudy/outbox-*/*.npz")))
            stack.server.kill_all()
        finally:
            (folder / "open").touch()
        leaves.ends(1)
        assert re.search(rf"{stack.uri} has not come back.* 3 results wait in", leaves.stderr)
        wait_until(lambda: len(list(folder.glob("state/stackstudy/outbox-*/*.npz"))) == 6)
        stack.server = stack.start("mlflow")
        assert stays.result().trials == 5
    assert "is away" in notes.text and "is back" in notes.text

    for mark in [folder / "open", *folder.glob("waiting-*")]:
        mark.unlink()  # a trial that ran again would now wait, and be seen
    assert running.run("cohort.csv", options | {"name": "leaves"}, Notes(), builds=False).trials == 5
    assert not list(folder.glob("waiting-*"))
    assert logged(None, "leaves") == logged(None, "stays")
    assert not run_ids(None, "leaves", "RUNNING") | run_ids(None, "stays", "RUNNING")
    assert not list(folder.glob("state/stackstudy/outbox-*"))


def test_a_second_launch_is_refused_and_a_killed_holder_is_replaced_at_once(stack, folder):
    options = own_family(folder, "Gated") | {"name": "twice"}
    # Another state folder, so that only the lease on the server stands between the two.
    elsewhere = WITH_MISBEHAVING | {"XDG_STATE_HOME": str(folder / "other")}
    with launch("search", "cohort.csv", *flags(options), cwd=folder, env=elsewhere) as first:
        first.until(lambda: len(logged(None, "twice")) == 2, pause=0.5)
        finished, workers = run_ids(None, "twice"), first.descendants()
        with pytest.raises(StudyError, match=f"already running on .*process {first.popen.pid}"):
            run(**options)
        with pytest.raises(StudyError, match="already running"):
            deleting.delete("twice", None, lambda question: True)
        assert browsing.leaderboard("twice", None).is_running
        first.popen.kill()
        wait_until(lambda: all(map(is_gone, workers)))
    assert not browsing.leaderboard("twice", None).is_running
    (folder / "open").touch()
    assert running.run("cohort.csv", options, Notes(), builds=False).trials == 5
    assert finished < run_ids(None, "twice")


def test_a_reader_outlasts_the_next_search_of_a_study_on_the_server(stack):
    run("read", trials=1)
    with open_store(None) as store:
        opened = StoredStudy.open(store, "read")
        run("read", trials=2)
        assert opened.record.settings.search.trials == 1


def test_a_study_that_has_lost_its_files_is_listed_as_unreadable_and_can_be_deleted(stack):
    run("torn", trials=1)
    with open_store(None) as store:
        store.files(store.read.experiment("torn").artifact_location).delete()
    assert [study["study"] for study in browsing.list_studies(None) if "error" in study] == ["torn"]
    deleting.delete("torn", None, lambda question: True)
    assert "torn" not in [study["study"] for study in browsing.list_studies(None)]


def test_ctrl_c_does_not_wait_for_a_hung_server(stack, folder):
    options = own_family(folder, "Gated") | {"name": "hung"}
    with launch("search", "cohort.csv", *flags(options), cwd=folder, env=WITH_MISBEHAVING) as study:
        study.until(lambda: len(logged(None, "hung")) == 2, pause=0.5)
        frozen = stack.server.descendants()
        for process in frozen:
            process.suspend()
        try:
            (folder / "open").touch()
            study.until(lambda: len(list(folder.glob("state/stackstudy/outbox-*/*.npz"))) == 3)
            study.popen.send_signal(signal.SIGINT)
            study.popen.wait(40)  # less than one call's time-out
            study.ends(130)
        finally:
            for process in frozen:
                process.resume()
    assert running.run("cohort.csv", options, Notes(), builds=False).trials == 5
    assert [name for name, *_ in logged(None, "hung")] == [f"own-{number}" for number in range(5)]


def test_another_machines_lease_holds_until_it_lapses_and_the_loser_stops(stack, monkeypatch):
    def lease_from_afar(age):
        holder = lease.Holder("theirs", "another-host", 1, time.time() - age)
        store.client.set_experiment_tag(store.read.experiment("afar").id, keys.LEASE_TAG, json.dumps(asdict(holder)))

    def has_lost():
        try:
            confirm()
        except lease.StudyBusy:
            return True

    monkeypatch.setattr(lease, "BEAT_SECONDS", 0.1)
    with open_store(None) as store:
        with lease.hold(store, "afar") as confirm:
            beats = set()
            wait_until(lambda: beats.add(store.read.experiment("afar").tags[keys.LEASE_TAG]) or len(beats) > 2)
            wait_until(lambda: lease_from_afar(0) or has_lost(), pause=0.3)
        with pytest.raises(lease.StudyBusy, match="another-host"), lease.hold(store, "afar"):
            pass
        lease_from_afar(lease.LAPSE_SECONDS + 1)
        with lease.hold(store, "afar") as confirm:
            assert not has_lost()

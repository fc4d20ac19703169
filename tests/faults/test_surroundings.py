"""Full disks, crowded stores, moved folders, and servers that are not there."""

import shutil
import socket
from contextlib import ExitStack, suppress
from pathlib import Path

import mlflow
import numpy as np
import pytest
from cohorts import Notes, patients
from processes import free_port, launch, run_with_mount
from stored import QUICK, embedded, flags, logged, write_table

import stackstudy
from stackstudy.errors import StudyError
from stackstudy.study import browsing, deleting, running


def test_four_studies_at_once_share_a_store_that_none_of_them_found(tmp_path):
    table, options = write_table(tmp_path), QUICK | {"trials": 15, "workers": 1}
    with ExitStack() as stack:
        studies = [launch("run", table, *flags(options), f"--seed={seed}", cwd=tmp_path) for seed in range(4)]
        for study in map(stack.enter_context, studies):
            assert "lock" not in study.ends().stderr
    listed = {one["study"]: (one["trials"], bool(one["estimate"])) for one in browsing.list_studies(embedded(tmp_path))}
    assert listed == dict.fromkeys(["cohort", "cohort-2", "cohort-3", "cohort-4"], (30, True))


def test_a_full_disk_gives_a_plain_error_and_the_study_continues_afterwards(folder):
    """The disk is a small file system that only the processes inside one mount namespace can see."""
    (disk := folder / "disk").mkdir()
    table, mount = write_table(folder), 'mount -t tmpfs -o size=16m tmpfs "$0"'
    running.run(table, QUICK | {"trials": 30}, Notes())
    assert run_with_mount(mount, disk, fill_disk, table, embedded(folder)) == "continued\n"


def fill_disk(disk, table, unbroken):
    uri, ballast = embedded(disk), Path(disk, "ballast")
    options = QUICK | {"trials": 30, "tracking_uri": uri, "workers": 1}

    def fill():
        with suppress(OSError), ballast.open("ab") as file:
            file.write(bytes(2**25))

    class FillsMidway(Notes):
        def progress(self, progress):
            if progress.trials >= 20:
                fill()

    class FillsAtTheEnd(Notes):
        def stage(self, text):
            if text.startswith("Registering"):
                fill()

    for listener in (FillsMidway(), FillsAtTheEnd()):
        with pytest.raises(StudyError, match=r"^The disk is full"):
            running.run(table, options, listener)
        fill()
        assert browsing.leaderboard("cohort", uri).trials > 0
        ballast.unlink()
    assert running.run(table, options, Notes()).estimate == browsing.leaderboard("cohort", unbroken).estimate
    assert logged(uri) == logged(unbroken)
    print("continued")


def test_a_moved_or_copied_folder_keeps_its_studies_and_models(folder, monkeypatch):
    first, moved, copied = folder / "first", folder / "moved 100% é", folder / "copied"
    first.mkdir()
    monkeypatch.chdir(first)
    running.run(write_table(first), QUICK, Notes())
    rows = patients(10, seed=1)
    expected = stackstudy.load("cohort").predict_proba(rows)
    first.rename(moved)
    shutil.copytree(moved, copied)

    monkeypatch.chdir(moved)
    assert running.ensemble("cohort", None, {}, Notes()).trials == 4  # the table came along
    assert running.run("cohort.csv", QUICK | {"trials": 3}, Notes()).trials == 6
    deleting.delete("cohort", None, lambda question: True)
    assert not first.exists()

    monkeypatch.chdir(copied)
    assert browsing.leaderboard("cohort", None).trials == 4
    np.testing.assert_array_equal(stackstudy.load("cohort").predict_proba(rows), expected)
    source = mlflow.MlflowClient(embedded(copied), embedded(copied)).get_model_version_download_uri("cohort", "6")
    assert source.startswith(copied.as_uri())
    np.testing.assert_array_equal(mlflow.pyfunc.load_model(source).predict(rows).iloc[:, 1:-1], expected)


def test_a_server_that_is_down_is_named_without_its_password(tmp_path):
    address = f"127.0.0.1:{free_port()}"
    variables = {"MLFLOW_TRACKING_URI": f"http://me:hunter2@{address}", "no_proxy": "127.0.0.1"}
    with launch("run", write_table(tmp_path), *flags(QUICK), "--workers=1", cwd=tmp_path, env=variables) as study:
        assert f"http://{address} does not answer" in study.ends(1).stderr
        assert "hunter2" not in study.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["cohort.csv"]


def test_a_server_that_accepts_and_says_nothing_counts_as_down(monkeypatch):
    monkeypatch.setattr("stackstudy.tracking.store.server.ANSWER_SECONDS", 0.3)
    with socket.create_server(("127.0.0.1", 0)) as mute, pytest.raises(StudyError, match="does not answer"):
        browsing.list_studies(f"http://127.0.0.1:{mute.getsockname()[1]}")


def test_a_database_that_is_down_is_named_without_its_password():
    pytest.importorskip("psycopg2")
    address = f"127.0.0.1:{free_port()}/mlflow"
    with pytest.raises(StudyError, match=f"://{address} does not answer"):
        browsing.list_studies(f"postgresql://me:hunter2@{address}")

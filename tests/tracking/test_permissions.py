"""Nothing in a store is more open than the table that it was made from."""

import os
import stat
from pathlib import Path

import pytest
from cohorts import Notes, patients
from stored import QUICK, write_table

from stackstudy.permissions import allowed_mode
from stackstudy.study import running
from stackstudy.tracking.store.opening import open_store


@pytest.fixture(autouse=True)
def usual_umask():
    earlier = os.umask(0o022)
    yield
    os.umask(earlier)


def open_to_others(root):
    return [path for path in (root, *root.rglob("*")) if path.stat().st_mode & 0o077]


def test_a_private_table_gives_a_private_store(folder):
    class Watcher(Notes):
        def stage(self, text):
            if text.startswith("Registering"):  # while SQLite's log and the locks are there
                assert not open_to_others(folder / "mlruns")

    (table := write_table(folder)).chmod(0o600)
    running.run(table, QUICK, Watcher())
    assert not open_to_others(folder / "mlruns")
    (open_folder := folder / "open").mkdir()
    with open_store("sqlite:///open/mlflow.db", create=True, table=table):
        assert open_to_others(open_folder) == [open_folder]


def test_a_study_is_closed_in_a_store_that_stays_open(folder, table):
    [shared] = folder.glob("mlruns/artifacts/*")
    table.chmod(0o600)
    running.run(table, QUICK | {"name": "private"}, Notes())
    [private] = set(folder.glob("mlruns/artifacts/*")) - {shared}
    assert not open_to_others(private)
    assert all(path.stat().st_mode & stat.S_IROTH for path in [Path("mlruns/mlflow.db"), *shared.rglob("*")])

    patients(60, seed=1).to_csv("test.csv", index=False)
    Path("test.csv").chmod(0o600)
    running.ensemble("cohort", None, {"test": "test.csv"}, Notes())
    assert not open_to_others(shared)


@pytest.mark.parametrize(
    "of_table, of_folder, allowed",
    [(0o644, 0o755, 0o777), (0o444, 0o711, 0o777), (0o640, 0o755, 0o770), (0o644, 0o700, 0o700), (0o400, 0o755, 0o700)],
)
def test_a_table_is_as_open_as_the_way_to_it(tmp_path, of_table, of_folder, allowed):
    (tables := tmp_path / "tables").mkdir()
    (table := tables / "cohort.csv").touch()
    table.chmod(of_table), tables.chmod(of_folder)
    assert allowed_mode(table, tmp_path / "mlruns") == allowed


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file to any group")
def test_a_table_of_one_group_is_not_opened_to_another(tmp_path):
    (table := tmp_path / "cohort.csv").touch(0o640)
    os.chown(table, -1, tmp_path.stat().st_gid + 1)
    assert allowed_mode(table, tmp_path / "mlruns") == 0o700

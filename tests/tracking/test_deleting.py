"""`delete` erases all that a study made, and nothing else."""

import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from cohorts import Notes, stackstudy
from stored import QUICK, add_colleagues_work, assert_colleagues_work_stands, embedded, logged

from stackstudy.errors import InputError, StudyError
from stackstudy.study import browsing, deleting, running
from stackstudy.tracking.store import databases
from stackstudy.tracking.store.opening import open_store


def agree(question):
    return True


def holds(text):
    return any(text in path.read_bytes() for path in Path("mlruns").rglob("*") if path.is_file())


def test_delete_leaves_no_byte_of_the_study_and_spares_the_others(folder, table):
    others = set(folder.glob("mlruns/artifacts/**/*"))
    options = QUICK | {"name": "doomed", "families": "adaboost", "trials": 1}
    running.run(table, options, Notes())
    with pytest.raises(StudyError, match="not deleted"):
        deleting.delete("doomed", None, lambda question: False)
    assert holds(b"doomed") and holds(b"adaboost")
    assert "Erased" in stackstudy("delete", "doomed", "--yes", cwd=folder).stdout
    assert not holds(b"doomed") and not holds(b"adaboost")
    assert set(folder.glob("mlruns/artifacts/**/*")) == others
    assert [study["study"] for study in browsing.list_studies(None)] == ["cohort"]
    assert running.run(table, options | {"seed": 1}, Notes()).models[0]["version"] <= 4


def test_delete_with_nobody_to_ask_changes_nothing(folder, table):
    command = [sys.executable, "-m", "stackstudy", "delete", "cohort"]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert done.returncode == 2
    assert "6 model versions" in done.stderr and "--yes" in done.stderr
    assert len(logged(None)) == 4


def test_delete_warns_of_copies_that_it_would_break(table):
    with open_store(None) as store:
        store.client.copy_model_version("models:/cohort/5", "production")
    questions = []
    with pytest.raises(StudyError):
        deleting.delete("cohort", None, questions.append)
    assert "6 model versions" in questions[0] and "'production' will not load" in questions[0]


def test_delete_takes_a_study_that_the_ui_hid_but_no_other_experiment(table):
    with open_store(None) as store:
        store.client.delete_experiment(store.read.experiment("cohort").id)
        store.client.create_experiment("a colleague's")
    with pytest.raises(InputError, match="no study"):
        deleting.delete("a colleague's", None, agree)
    deleting.delete("cohort", None, agree)
    assert running.run(table, QUICK, Notes(), builds=False).name == "cohort"


def test_deleting_from_a_copy_of_the_database_alone_spares_the_originals_files(folder, table):
    (folder / "copy" / "mlruns").mkdir(parents=True)
    shutil.copy(folder / "mlruns" / "mlflow.db", folder / "copy" / "mlruns")
    assert "so they stay" in deleting.delete("cohort", embedded(folder / "copy"), agree)
    assert browsing.leaderboard("cohort", None).estimate is not None


def test_delete_spares_a_study_that_took_the_name_while_it_asked(table):
    def replace_it(question):
        deleting.delete("cohort", None, agree)
        return running.run(table, QUICK | {"trials": 1}, Notes(), builds=False)

    with pytest.raises(StudyError, match="Another study"):
        deleting.delete("cohort", None, replace_it)
    assert len(logged(None)) == 2


@pytest.mark.parametrize("is_hidden", [False, True])
def test_delete_spares_what_a_colleague_put_beside_the_study(table, is_hidden):
    with open_store(None) as store:
        work, experiment_id = add_colleagues_work(store, "cohort"), store.read.experiment("cohort").id
        if is_hidden:
            store.client.delete_experiment(experiment_id)
    said = deleting.delete("cohort", None, agree)
    assert "registered model stays" in said and "experiment stays" in said
    assert browsing.list_studies(None) == []
    assert not list(Path("mlruns").rglob("*.npz")) and not holds(b"cv_log_loss_std")
    with open_store(None) as store:
        assert store.read.experiment("cohort").is_active != is_hidden
        if is_hidden:
            store.client.restore_experiment(experiment_id)
        assert_colleagues_work_stands(store, "cohort", work)


def test_delete_spares_a_model_that_was_logged_to_the_experiment_without_a_run(table):
    with open_store(None) as store:
        model = store.client.create_logged_model(store.read.experiment("cohort").id)
        deleting.delete("cohort", None, agree)
        assert store.client.get_logged_model(model.model_id).name == model.name


def test_files_stay_until_the_last_database_in_the_folder_has_let_go_of_them(folder, table):
    shutil.copy("mlruns/mlflow.db", "mlruns/copy")
    files = set(folder.glob("mlruns/artifacts/**/*"))
    assert "mlflow.db has the same study" in deleting.delete("cohort", "sqlite:///mlruns/copy", agree)
    assert set(folder.glob("mlruns/artifacts/**/*")) == files
    assert browsing.list_studies("sqlite:///mlruns/copy") == []
    assert "its runs, files and" in deleting.delete("cohort", None, agree)
    assert not list(folder.glob("mlruns/artifacts/*"))


def test_the_next_command_finishes_a_scrub_that_was_cut_short(table, monkeypatch):
    def purge_and_die(*args):
        purge(*args)
        raise KeyboardInterrupt

    purge = databases.purge_experiment
    monkeypatch.setattr(databases, "purge_experiment", purge_and_die)
    # An open connection keeps SQLite from tidying its log away, as a kill does.
    with closing(sqlite3.connect("mlruns/mlflow.db")) as other:
        other.execute("SELECT 1 FROM runs").fetchall()
        with pytest.raises(KeyboardInterrupt):
            deleting.delete("cohort", None, agree)
        assert holds(b"decision_tree")
        assert browsing.list_studies(None) == []
        assert not holds(b"decision_tree")

import os
import shutil
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing
from pathlib import Path

import pytest
import yaml
from cohorts import Notes, stackstudy
from hypothesis import given
from hypothesis import strategies as st
from processes import PATIENCE_SECONDS
from stored import QUICK, logged, write_table

from stackstudy.errors import InputError, StudyError
from stackstudy.study import browsing, running
from stackstudy.tracking import keys
from stackstudy.tracking.store import failures, server
from stackstudy.tracking.store.environment import mlflow_environment
from stackstudy.tracking.store.opening import open_store
from stackstudy.tracking.store.reading import ClientReader
from stackstudy.tracking.store.writing import Writer, json_tags, read_json_tags
from stackstudy.tracking.studies.stored import StoredStudy


def test_the_embedded_stores_reader_agrees_with_mlflows_client(table):
    for name in ('it\'s "other" é', "hidden"):
        running.run(table, QUICK | {"name": name}, Notes(), builds=False)
    with open_store(None) as store:
        own, client = store.read, ClientReader(store.client)
        study = own.experiment("cohort").id
        store.client.create_experiment("no study")
        store.client.delete_experiment(own.experiment("hidden").id)
        store.client.delete_run(next(own.runs(study, "trial")).id)
        store.client.log_metric(next(own.runs(study, "trial")).id, "seconds", 0.1 + 0.2, step=1)
        store.client.delete_model_version("cohort", "5")
        store.client.create_registered_model("empty")

        assert list(own.studies()) == list(client.studies()) and len(list(own.studies())) == 2
        for name in ("cohort", "Cohort", "hidden", "no study", "empty"):
            assert own.experiment(name) == client.experiment(name)
            assert own.registered_model(name) == client.registered_model(name)
        for version in (1, 5, 10**30):
            expected = client.version_location("cohort", min(version, 99))
            assert own.version_location("cohort", version) == expected
        made, expected = (
            {one.number: one for one in reader.versions(next(own.runs(study, "study")).id)} for reader in (own, client)
        )
        assert made == expected and sorted(made) == [1, 2, 3, 4, 6]
        for kind, count in {"study": 1, "family": 2, "trial": 3, "ensemble": 4}.items():
            runs = {run.id: run for run in own.runs(study, kind)}
            assert runs == {run.id: run for run in client.runs(study, kind)} and len(runs) == count
            assert all(own.run(run_id) == run for run_id, run in runs.items())


def test_mlflow_reads_back_all_that_a_model_says_of_itself(table):
    from mlflow.models import Model

    path = next(Path("mlruns").rglob("MLmodel"))
    written, read = yaml.safe_load(path.read_text()), Model.load(path)
    assert written.items() <= read.to_dict().items()
    assert read.signature.outputs.input_names()[0] == "prediction"
    assert list(read.load_input_example(str(path.parent))) == read.signature.inputs.input_names()


def test_a_study_on_the_embedded_store_leaves_the_heavy_imports_to_its_workers(table):
    script = (
        f"import sys, stackstudy; stackstudy.run('cohort.csv', name='other', **{QUICK}); "
        "print({'sklearn', 'torch'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


def test_looking_at_the_embedded_store_and_predicting_import_no_mlflow(table):
    script = (
        "import sys, stackstudy; from stackstudy.study import browsing; browsing.list_studies(None); "
        "browsing.leaderboard('cohort', None); stackstudy.load('cohort').predict('cohort.csv'); "
        "print({'mlflow', 'sqlalchemy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


def test_a_store_that_was_thrown_away_is_made_anew_in_the_same_process(folder, table):
    shutil.rmtree(folder / "mlruns")
    assert running.run(table, QUICK | {"trials": 1}, Notes()).trials == len(logged(None)) == 2


def test_a_file_that_is_no_store_is_named_and_left_alone(folder):
    (folder / "notes.db").write_text("These are not tables.\n" * 100)
    with pytest.raises(StudyError, match=r"notes\.db.*not a database"), open_store("sqlite:///notes.db", create=True):
        pass
    assert (folder / "notes.db").read_text().startswith("These")


@pytest.mark.parametrize(
    "uri", ["mlruns", "file:///tmp/mlruns", "localhost:5000", "http://", "me:hunter2@host", "http://me:hun/ter2@host"]
)
def test_what_is_no_address_is_refused_without_its_password(uri):
    with pytest.raises(InputError, match="not a tracking store") as refusal, open_store(uri):
        pass
    assert "ter2" not in str(refusal.value)


@pytest.mark.parametrize("uri", ["databricks", "databricks://profile", "databricks-uc"])
def test_databricks_is_refused_before_anything_is_asked_of_it(uri):
    with pytest.raises(InputError, match="Databricks cannot hold a study"):
        server.checked_uri(uri)


@given(st.recursive(st.text(), st.lists, max_leaves=3), st.integers(0, 30_000), st.integers(0, 30_000))
def test_a_value_of_any_length_comes_back_from_tags_that_held_another(value, length, earlier):
    tags = json_tags("key", "y" * earlier) | json_tags("key", [value, "x" * length])
    assert max(map(len, tags.values())) <= 8000
    assert read_json_tags("key", tags) == [value, "x" * length]


@given(st.text(st.sampled_from("aZ9:/@?#% \\é"), max_size=8))
def test_no_password_reaches_a_message(middle):
    uri = f"https://me:SECRET{middle}SECRET@host:5000/path"
    assert failures.public_address(uri) == "https://host:5000/path"
    assert "SECRET" not in failures.explain(uri, OSError(f"Request to {uri}/api failed"))


def test_a_reason_that_stands_below_a_heading_is_kept():
    error = OSError("The following failures occurred:\n##### File study.json #####\n404 Not Found")
    assert failures.reason("http://host", error).endswith("File study.json ##### 404 Not Found.")


def test_a_reader_and_a_backup_of_the_database_outlast_the_studys_next_search(folder, table):
    with open_store(None) as store:
        opened = StoredStudy.open(store, "cohort")
        with closing(sqlite3.connect(store.database)) as live, closing(sqlite3.connect("mlruns/backup.db")) as backup:
            live.backup(backup)
        running.run(table, QUICK | {"trials": 3}, Notes())
        assert (opened.record.settings.search.trials, opened.result.trials) == (2, 4)
        assert len(opened.read_arrays(opened.result.risks_file)["corrected/champion"]) == 90
    assert browsing.leaderboard("cohort", "sqlite:///mlruns/backup.db").trials == 4


def test_a_study_that_cannot_be_read_does_not_hide_the_others(folder, table):
    running.run(table, QUICK | {"name": "later"}, Notes(), builds=False)
    with open_store(None) as store:
        store.write.tag_experiment(store.read.experiment("later").id, {keys.FORMAT_TAG: "99"})
    done = stackstudy("list", cwd=folder)
    assert "cohort" in done.stdout and "'later' cannot be read" in done.stderr and "Upgrade" in done.stderr


def test_a_familys_run_that_was_deleted_in_the_ui_is_made_again(table):
    with open_store(None) as store:
        store.client.delete_run(next(store.read.runs(store.read.experiment("cohort").id, "family")).id)
    running.ensemble("cohort", None, {}, Notes())
    assert sum(line["trials"] or 0 for line in browsing.leaderboard("cohort", None).models) == 4


def test_an_alias_stays_on_a_later_version_than_the_one_that_the_study_went_back_to(table):
    def champion_after(threshold):
        running.run(table, QUICK | {"threshold": threshold}, Notes())
        with open_store(None) as store:
            return store.read.registered_model("cohort").aliases["champion"]

    first, second, again = map(champion_after, (0.3, 0.4, 0.3))
    assert again == first < second
    with open_store(None) as store:
        store.client.set_registered_model_alias("cohort", "champion", str(second))
    assert champion_after(0.3) == champion_after(0.3) == second


def test_studies_that_overlap_in_threads_give_the_environment_back(monkeypatch):
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "false")
    before, first, second = dict(os.environ), mlflow_environment(), mlflow_environment()
    first.__enter__(), second.__enter__(), first.__exit__(None, None, None)
    assert os.environ["MLFLOW_DISABLE_TELEMETRY"] == "true"
    second.__exit__(None, None, None)
    assert os.environ == before


def test_a_new_studys_trials_do_not_wait_for_mlflow(folder, monkeypatch):
    class Watcher(Notes):
        def progress(self, progress):
            if progress.trials >= 3:
                may_create.set()

    def create_late(*args):
        assert may_create.wait(PATIENCE_SECONDS)
        return create(*args)

    may_create, create = threading.Event(), Writer.create_experiment
    monkeypatch.setattr(Writer, "create_experiment", create_late)
    study = running.run(write_table(folder), QUICK | {"trials": 8}, Watcher(), builds=False)
    assert study.trials == len(logged(None)) == 16


def test_trials_that_finished_before_mlflow_was_ready_outlast_ctrl_c(folder, monkeypatch):
    class Interrupts(Notes):
        def progress(self, progress):
            if progress.trials:
                may_create.set()
                raise KeyboardInterrupt

    may_create, create = threading.Event(), Writer.create_experiment
    monkeypatch.setattr(Writer, "create_experiment", lambda *args: may_create.wait() and create(*args))
    monkeypatch.setattr("stackstudy.tracking.studies.ledger.LEAVING_SECONDS", PATIENCE_SECONDS)
    with pytest.raises(KeyboardInterrupt):
        running.run(write_table(folder), QUICK, Interrupts())
    assert logged(None)

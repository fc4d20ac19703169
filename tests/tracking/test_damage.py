"""What can be rebuilt is rebuilt, and what cannot is named."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from cohorts import Notes, patients
from stored import QUICK, logged, write_table

import stackstudy
from stackstudy.errors import StudyError
from stackstudy.study import browsing, running
from stackstudy.tracking import keys
from stackstudy.tracking.store.opening import open_store
from stackstudy.tracking.studies.ledger import StoreLedger, read_standings
from stackstudy.tracking.studies.outbox import Outbox
from stackstudy.tracking.studies.stored import StoredStudy
from stackstudy.trials.records import Result

DAMAGES = {
    "missing": Path.unlink,
    "cut short": lambda path: path.write_bytes(path.read_bytes()[: path.stat().st_size // 2]),
    "overwritten": lambda path: path.write_bytes(bytes(path.stat().st_size)),
}


def damage(pattern, how="cut short"):
    paths = [path for path in Path("mlruns/artifacts").rglob(pattern) if path.is_file()]
    assert paths
    for path in paths:
        DAMAGES[how](path)


def state():
    study = browsing.leaderboard("cohort", None)
    risks = [stackstudy.load(f"cohort@{alias}").predict_proba(patients(9)) for alias in ("champion", "logistic")]
    return study.models, study.estimate, logged(None), np.round(risks, 9).tolist()


@pytest.mark.parametrize(
    "verb, how", [("run", "missing"), ("ensemble", "cut short"), ("ensemble", "overwritten")], ids=str
)
def test_all_but_the_record_is_rebuilt_as_it_was(table, verb, how):
    before, notes = state(), Notes()
    for pattern in ("model-*/**/*", "*.npz", "fold_models.zst", "result-*.json"):
        damage(pattern, how)
    if verb == "run":
        running.run(table, QUICK, notes)
    else:
        running.ensemble("cohort", None, {}, notes)
    assert state() == before
    assert "logistic-0 was missing or damaged" in notes.text and "version 1 were missing or damaged" in notes.text
    with open_store(None) as store:
        study = StoredStudy.open(store, "cohort")
        assert len(study.read_arrays(study.result.risks_file)["corrected/champion"]) == 90
    running.ensemble("cohort", None, {}, notes := Notes())
    assert "damaged" not in notes.text


def test_a_reader_names_the_file_and_the_command_that_rebuilds_it(table):
    damage("scores.npz")
    with open_store(None) as store, pytest.raises(StudyError, match=r"scores\.npz is .*stackstudy ensemble cohort"):
        ledger = StoreLedger(StoredStudy.open(store, "cohort"))
        ledger.risks(ledger.trials[0])
    damage("result-*.json")
    with pytest.raises(StudyError, match=r"result-\w+\.json is .*stackstudy ensemble cohort"):
        browsing.leaderboard("cohort", None)


def test_rows_are_not_rebuilt_from_another_table(table):
    damage("rows.npz")
    with pytest.raises(StudyError, match=r"rows\.npz is missing or damaged\. The table no longer"):
        running.ensemble("cohort", patients(90, seed=1), {}, Notes())


def test_only_the_command_that_wrote_a_record_can_rebuild_it(folder):
    running.run(table := write_table(folder), QUICK, Notes(), builds=False)
    damage("study-*.json")
    with pytest.raises(StudyError, match=r"study-\w+\.json is missing or damaged"):
        running.run(table, QUICK | {"seed": 1}, Notes(), builds=False)
    assert running.run(table, QUICK, Notes(), builds=False).trials == 4


def test_an_alias_that_was_moved_by_hand_outlasts_a_damaged_result(table):
    running.run(table, QUICK | {"threshold": 0.3}, Notes())
    with open_store(None) as store:
        store.client.set_registered_model_alias("cohort", "champion", "5")
        damage("result-*.json")
        running.ensemble("cohort", None, {}, Notes())
        assert store.read.registered_model("cohort").aliases["champion"] == 5


def test_parameters_of_any_length_come_back_and_a_damaged_waiting_result_is_dropped(table):
    with open_store(None) as store:
        study = StoredStudy.open(store, "cohort")
        outbox = Outbox(store, study.artifact_location, study.run_id)
        first = StoreLedger(study).trials[0]
        outbox.put(Result(replace(first, number=7)))
        damage("outbox-*/*")
        long = replace(first, family="own", params={"weights": list(range(5000))})
        with StoreLedger(study) as ledger:
            ledger.add(Result(long))
        assert StoreLedger(study).trials[4:] == [long]
        assert read_standings(study)["own"].best == long


def test_a_trial_whose_parameters_the_first_release_cut_off_is_run_again(table):
    before = logged(None)
    with open_store(None) as store:
        for kind, tag in (("trial", keys.TRIAL_TAG), ("family", keys.STANDING_TAG)):
            runs = store.read.runs(store.read.experiment("cohort").id, kind)
            run = max(runs, key=lambda run: run.tags["mlflow.runName"])
            store.write.log(run.id, tags={tag: run.tags[tag][:30]})
    assert browsing.list_studies(None)[0]["trials"] == 3
    running.run(table, QUICK, Notes(), builds=False)
    assert logged(None) == before

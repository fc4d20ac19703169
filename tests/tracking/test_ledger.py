"""A result reaches the store exactly once, wherever its delivery is cut."""

import numpy as np
import pytest
from cohorts import Notes
from stored import QUICK, logged, run_ids, write_table

from stackstudy.serving.stored import Stored, pack
from stackstudy.study import running
from stackstudy.tracking.store.opening import open_store
from stackstudy.tracking.store.writing import Writer
from stackstudy.tracking.studies.ledger import StoreLedger, read_standings
from stackstudy.tracking.studies.outbox import Outbox
from stackstudy.tracking.studies.stored import StoredStudy
from stackstudy.tracking.studies.trial_runs import log_trial
from stackstudy.trials.records import Result, Trial

TRIAL = Trial("svm", 0, {"C": 0.1 + 0.2, "layers": [1, None]}, True, "FINISHED", 1.5, {"log_loss": 1 / 3}, {"n": 7})
RESULT = Result(TRIAL, {"log_loss": np.arange(3.0)}, np.full((1, 90, 2), 0.5), pack(Stored("svm")), {"numpy": "2"})


@pytest.fixture
def study(folder):
    running.run(write_table(folder), QUICK | {"families": "logistic", "trials": 1}, Notes(), builds=False)
    with open_store(None) as store:
        yield StoredStudy.open(store, "cohort")


def fail_once_after(monkeypatch, client, call, error):
    real = getattr(client, call)

    def failing(*args, **options):
        real(*args, **options)
        monkeypatch.setattr(client, call, real)
        raise error

    monkeypatch.setattr(client, call, failing)


def assert_arrived_once(study):
    ledger = StoreLedger(study)
    assert ledger.trials[1:] == [TRIAL]
    np.testing.assert_array_equal(ledger.risks(TRIAL), RESULT.risks)
    assert ledger.model(TRIAL) == RESULT.model
    assert not run_ids(None, status="RUNNING")
    assert len(list(study.store.read.runs(study.experiment_id, "family"))) == 2
    assert read_standings(StoredStudy.open(study.store, "cohort"))["svm"].trials == 1
    assert not Outbox(study.store, study.artifact_location, study.run_id).tickets()


@pytest.mark.parametrize("call", ["create_run", "log_batch", "set_terminated"])
def test_when_an_answer_is_lost(study, monkeypatch, call):
    monkeypatch.setattr("stackstudy.tracking.studies.write_queue.RETRY_SECONDS", 0.01)
    with StoreLedger(study) as ledger:
        fail_once_after(monkeypatch, study.store.client, call, OSError("database is locked"))
        ledger.add(RESULT)
    assert_arrived_once(study)


@pytest.mark.parametrize("call", ["create_run", "log_batch", "set_terminated"])
def test_when_the_search_ends_there_and_is_continued(study, monkeypatch, call):
    with pytest.raises(OSError, match="for good"), StoreLedger(study) as ledger:
        fail_once_after(monkeypatch, study.store.client, call, OSError("gone for good"))
        ledger.add(RESULT)
    with StoreLedger(study) as ledger:
        assert ledger.trials[1:] == [TRIAL]
    assert_arrived_once(study)


def test_a_trial_that_arrived_twice_counts_once(study):
    for ticket in ("first", "second"):
        log_trial(study, "parent", RESULT, ticket)
    assert StoreLedger(study).trials[1:] == [TRIAL]


def test_a_waiting_result_is_dropped_if_another_machine_ran_the_trial_meanwhile(study):
    with StoreLedger(study) as ledger:
        ledger.add(RESULT)
    Outbox(study.store, study.artifact_location, study.run_id).put(RESULT)
    with StoreLedger(study):
        pass
    assert_arrived_once(study)
    assert len(logged(None)) == 2


def test_registering_starts_again_after_a_passing_failure(study, monkeypatch):
    monkeypatch.setattr("stackstudy.tracking.store.opening.RETRY_SECONDS", 0.01)
    fail_once_after(monkeypatch, Writer, "create_version", OSError("database is locked"))
    assert running.ensemble("cohort", None, {}, notes := Notes()).estimate is not None
    assert "is away" in notes.text
    registered = study.store.read.registered_model("cohort")
    assert sorted(registered.aliases.values()) == [1, 2, 3, 4, 5] and registered.latest == 5

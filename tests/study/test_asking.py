"""`run` asks where `check` only shows, and a study that is stored already is not asked again."""

import shlex

import numpy as np
import pandas as pd
import pytest
from cohorts import Notes, patients
from cohorts import stackstudy as command

import stackstudy
from stackstudy.data import cohort, preparation
from stackstudy.data.leaks import LeakDetector, Leaks
from stackstudy.study import models, running

QUICK = {"target": "outcome", "families": "logistic", "trials": 1, "no_report": True}


def followed():
    frame, random = patients(), np.random.default_rng(0)
    is_event = frame["outcome"] == "yes"
    cause = np.where(is_event & (random.random(200) < 0.45), "cardiac", None)
    return frame.assign(**{"time (days)": random.integers(1, 900, 200) + 300 * ~is_event, "cause": cause})


def test_all_doubts_come_in_one_message_whose_commands_run_as_they_are(folder):
    followed().to_csv("my cohort.csv", index=False)
    asked = command("run", "my cohort.csv", "--target", "outcome", "--exclude", "noise", cwd=folder, status=2).stderr
    assert "2 questions" in asked and "--keep cause" in asked
    assert not (folder / "mlruns").exists()
    kinds = []
    for line in [line for line in asked.splitlines() if line.strip().startswith("stackstudy run")]:
        table, *words = shlex.split(line)[2:]
        options = {flag[2:].replace("-", "_"): value for flag, value in zip(words[::2], words[1::2], strict=True)}
        found = running.check(table, options, Notes()).to_json()
        assert (found["doubts"], found["features"]) == ([], ["age", "marker", "site"])
        kinds.append(found["outcome"])
    assert kinds == ["time_to_event", "classes"]
    assert len(running.check("my cohort.csv", {"target": "outcome"}, Notes()).to_json()["doubts"]) == 2


def test_the_dictionary_is_stored_with_the_study_and_its_models(folder):
    followed().to_csv("cohort.csv", index=False)
    running.check("cohort.csv", {"target": "outcome"}, Notes(), folder / "columns.csv")
    running.run("cohort.csv", QUICK | {"target": None, "columns": "columns.csv"}, Notes())
    models.pull("cohort", folder / "pulled", None, Notes())
    roles = pd.read_csv("columns.csv")["role"].tolist()
    copies = [folder / "pulled" / "columns.csv", *(folder / "mlruns").rglob("columns.csv")]
    assert [pd.read_csv(path)["role"].tolist() for path in copies] == [roles] * 7


def test_a_study_of_earlier_rules_keeps_its_roles_until_its_table_changes(folder, monkeypatch):
    followed().to_csv("cohort.csv", index=False)
    with monkeypatch.context() as earlier:
        earlier.setattr(LeakDetector, "find", lambda self: Leaks())
        earlier.setattr(preparation, "RULES", cohort.RULES - 1)
        running.run("cohort.csv", QUICK, Notes(), builds=False)
    study = running.run("cohort.csv", QUICK | {"trials": 2}, notes := Notes(), builds=False)
    assert (study.name, study.trials, "cause" in study.cohort.kinds) == ("cohort", 2, True)
    assert "A new one would leave out 'time (days)', 'cause'" in notes.text
    followed().assign(extra=1.5).to_csv("cohort.csv", index=False)
    with pytest.raises(stackstudy.InputError, match="--follow-up"):
        running.run("cohort.csv", QUICK, Notes())


def test_the_estimator_never_asks_and_takes_the_greater_code(folder):
    frame = followed()
    labels = frame.pop("outcome").map({"yes": 1, "no": 2})
    model = stackstudy.StackStudyClassifier(families="logistic", trials=1).fit(frame, labels)
    assert (model.classes_.tolist(), model.study_.cohort.outcome.positive) == ([1, 2], "2")


def test_with_a_few_large_groups_the_champion_is_calibrated(folder):
    frame = patients(600).assign(hospital=np.arange(600) % 4)
    frame["outcome"] = (frame["outcome"] == "yes") & (np.arange(600) % 3 == 0)
    running.run(frame, QUICK | {"group": "hospital", "folds": 4, "families": "logistic,decision_tree"}, Notes())
    assert stackstudy.load("study").predict_proba(frame)[:, 1].mean() == pytest.approx(
        frame["outcome"].mean(), abs=0.015
    )

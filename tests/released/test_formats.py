"""Each archive is a working folder as a release left it, made from made-up rows. Never regenerate one: add another."""

import json
import tarfile
from pathlib import Path

import mlflow
import pandas as pd
import pytest
from cohorts import Notes
from numpy.testing import assert_allclose

import stackstudy
from stackstudy.study import browsing, reporting, running
from stackstudy.study.options import ReportOptions


@pytest.fixture(params=sorted(Path(__file__).parent.glob("*.tar.xz")), ids=lambda path: path.name)
def expected(request, folder):
    with tarfile.open(request.param) as archive:
        archive.extractall(folder, filter="data")
    return json.loads((folder / "expected.json").read_text())


def test_its_leaderboard_and_every_model_open_unchanged(expected, monkeypatch, folder):
    found = browsing.leaderboard("cohort", None).to_json()
    assert all(found[key] == value for key, value in expected["study"].items())
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{folder}/mlruns/mlflow.db")
    rows = pd.read_csv("cohort.csv").head(5)
    for alias, risks in expected["risks"].items():
        assert_allclose(stackstudy.load(f"cohort@{alias}").predict_proba(rows)[:, 1], risks, atol=1e-6)
        served = mlflow.pyfunc.load_model(f"models:/cohort@{alias}").predict(rows)
        assert_allclose(served["probability_yes"], risks, atol=1e-6)


def test_it_can_be_reported_on_and_continued(expected):
    assert reporting.report("cohort", None, ReportOptions.of(), Notes()).stat().st_size > 10_000
    options = {"target": "outcome", "name": "cohort", "folds": 2, "holdout": 0.25, "no_report": True}
    study = running.run("cohort.csv", options | {"families": "decision_tree", "trials": 2}, Notes())
    assert study.trials > expected["study"]["trials"]
    assert stackstudy.load("cohort@stack").predict_proba("cohort.csv").shape == (80, 2)

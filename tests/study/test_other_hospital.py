"""A finished model in another cohort: validated there, and updated for it."""

import json
import re
import shutil
import tarfile
import zipfile
from importlib import import_module
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from cohorts import Notes, costs, followed_patients, patients
from cohorts import stackstudy as command
from numpy.testing import assert_allclose
from scipy.special import expit, logit

import stackstudy
from stackstudy import InputError
from stackstudy.study import browsing, deleting, models
from stackstudy.tracking.store.opening import open_store

QUICK = {"families": "logistic", "trials": 1, "folds": 2, "no_report": True, "name": "cohort"}


def risks(model, rows):
    return stackstudy.load(model).predict_proba(rows)[:, 1]


def at_a_site(odds, rows, seed, model="cohort"):
    """Patients whose true odds are so many times the model's."""
    frame = patients(rows, seed=seed)
    happened = np.random.default_rng(seed).random(rows) < expit(logit(risks(model, frame)) + np.log(odds))
    return frame.assign(outcome=np.where(happened, "yes", "no"))


def report_text(path):
    with zipfile.ZipFile(path) as archive:
        return archive.read("report.html").decode()


@pytest.fixture
def studied(folder):
    patients().to_csv("cohort.csv", index=False)
    return stackstudy.run("cohort.csv", "outcome", **QUICK)


def test_a_validation_is_whole_and_reaches_the_leaderboard_the_ui_and_the_report(studied, folder):
    new = at_a_site(3, 400, seed=1).assign(score=lambda frame: frame["age"] // 10)
    blank = patients(7, seed=2).assign(outcome=None)
    pd.concat([new, blank, patients().head(20)]).to_csv("<north>.csv", index=False)
    words = "evaluate", "cohort", "<north>.csv", "--subgroups", "site", "--against", "score", "-o", "north.zip"
    found = json.loads(command(*words, "--json", cwd=folder).stdout)

    risk, happened = risks("cohort", new), (new["outcome"] == "yes").to_numpy()
    slope = sm.Logit(happened, sm.add_constant(logit(risk))).fit(disp=False).params[1]
    assert found["calibration"]["slope"]["value"] == pytest.approx(slope, abs=1e-3)
    assert found["calibration"]["observed_over_expected"]["value"] == pytest.approx(happened.sum() / risk.sum())
    assert found["calibration"]["observed_over_expected"]["low"] > 1
    benefit = next(line["model"] for line in found["net_benefit"] if line["threshold"] == 0.2)
    assert benefit == pytest.approx(np.mean((risk >= 0.2) * np.where(happened, 1, -0.25)))
    assert (found["rows"], list(found["not_scored"].values())) == (400, [7, 20])
    assert {one["subgroup"]: one["rows"] for one in found["subgroups"]["site"]} == new["site"].value_counts().to_dict()
    assert found["against"]["difference"]["roc_auc"]["low"] > 0
    page = report_text("north.zip")
    assert all(part in page for part in ("Decision curve", "side by side", "Development", "run low", "Subgroups"))
    assert "<north>" not in page

    (listed,) = browsing.leaderboard("cohort", None).to_json()["external"]
    assert (listed["run"], listed["calibration"]) == (found["run"], found["calibration"])
    with open_store(None) as store:
        assert store.files(store.read.run(found["run"]).artifact_uri).has("report.html")
        assert f"{found['run']}/artifacts/report.html" in store.read.experiment("cohort").tags["mlflow.note.content"]
    assert "External validation" in stackstudy.report("cohort").read_text()


def test_an_update_that_changes_nothing_claims_no_change(studied):
    found = stackstudy.update("cohort", at_a_site(1.2, 300, seed=3))
    assert (found.method, found.after) == ("none", found.before)
    assert "went from" not in found.verdict


def test_an_update_needs_no_training_table_and_is_a_model_like_any_other(studied, folder):
    Path("cohort.csv").unlink()
    site, fresh = at_a_site(3, 600, seed=3), at_a_site(3, 4000, seed=4)
    earlier = risks("cohort", fresh)
    found = stackstudy.update("cohort", site)

    assert (found.model, found.method) == ("cohort@updated", "intercept")
    assert found.before.calibration["observed_over_expected"].low > 1
    assert found.after.calibration["observed_over_expected"].value == pytest.approx(1, abs=0.02)
    updated = risks("cohort@updated", fresh)
    assert (fresh["outcome"] == "yes").sum() / updated.sum() == pytest.approx(1, abs=0.08)
    assert np.ptp(logit(updated) - logit(earlier)) < 1e-6
    assert_allclose(risks("cohort", fresh), earlier)
    assert stackstudy.update("cohort", site).version == found.version

    models.pull("cohort@updated", Path("pulled"), None, Notes())
    served = mlflow.pyfunc.load_model("pulled").predict(fresh.head(5).drop(columns="outcome"), {"explain": True})
    assert_allclose(served["probability_yes"], updated[:5])
    assert_allclose(served.filter(regex="^base|^effect_").sum(axis=1), logit(updated[:5]), atol=1e-6)

    assert stackstudy.evaluate("pulled", site[::-1]).kind == "apparent"
    assert "are too extreme" in stackstudy.evaluate("pulled", site.assign(age=site["age"][::-1].to_numpy())).verdict
    with pytest.raises(InputError, match="these very rows"):
        stackstudy.update("cohort@updated", site)
    again = stackstudy.update("cohort@updated", at_a_site(1, 2000, seed=5), alias="back")
    assert_allclose(risks(again.model, fresh), earlier, atol=0.08)

    deleting.delete("cohort", None, lambda _: True)
    with open_store(None) as store:
        assert store.read.registered_model("cohort") is None
    assert not list(folder.glob("mlruns/artifacts/*/*"))


def test_training_rows_are_known_whichever_columns_the_model_reads(folder):
    patients().to_csv("cohort.csv", index=False)
    stackstudy.run("cohort.csv", "outcome", max_columns=1, **QUICK)
    (taken,) = stackstudy.load("cohort").columns
    mixed = pd.concat([patients().head(60), patients(100, seed=8)])
    assert stackstudy.update("cohort@baseline", mixed).rows == 100
    assert stackstudy.update("cohort", mixed, exclude=taken).rows == 100


def test_what_an_update_refuses(studied):
    site = at_a_site(2, 100, seed=6)
    for alias in ("champion", "Champion", "baseline", "stack", "logistic", "latest", "v2", "a b"):
        with pytest.raises(InputError, match="--alias"):
            stackstudy.update("cohort", site, alias=alias)
    for rows, cause in (
        (site.head(15), "at least 20"),
        (site.assign(outcome="no"), "at least 5"),
        ("cohort.csv", "very"),
    ):
        with pytest.raises(InputError, match=cause):
            stackstudy.update("cohort", rows)
    with pytest.raises(InputError, match="Did you mean 'alias'"):
        stackstudy.update("cohort", site, aliass="north")
    with open_store(None) as store:
        assert "updated" not in store.read.registered_model("cohort").aliases


def test_a_hospital_that_has_only_the_folder_validates_updates_and_deletes(studied, folder):
    site = at_a_site(3, 300, seed=7)
    models.pull("cohort", Path("pulled"), None, Notes())
    shutil.rmtree("mlruns")
    assert stackstudy.evaluate("pulled", site, output="there.zip").validation.run is None
    assert re.search(r"about (59|60|61)[.\d]* \(\d+ to \d+\)", report_text("there.zip"))
    assert not Path("mlruns").exists()

    stackstudy.run(patients(seed=9), "outcome", **QUICK)
    with pytest.raises(InputError, match="did not make this model"):
        stackstudy.update("pulled", site)
    assert stackstudy.update("pulled", site, name="ours").model == "ours@updated"
    assert risks("ours@updated", site).mean() == pytest.approx((site["outcome"] == "yes").mean(), abs=0.005)
    deleting.delete("ours", None, lambda _: True)
    with open_store(None) as store:
        assert store.read.registered_model("ours") is None


def test_a_numbers_update_refits_its_interval(folder):
    stackstudy.run(costs(300), "outcome", **QUICK)
    site, fresh = (costs(rows, seed=seed).eval("outcome = 3 * outcome") for rows, seed in ((500, 1), (2000, 2)))
    found = stackstudy.update("cohort", site)
    assert found.method == "intercept_and_slope"
    assert found.before.estimate["coverage"].high < 0.9
    models.pull("cohort@updated", Path("pulled"), None, Notes())
    there = stackstudy.evaluate("pulled", fresh)
    assert there.estimate["coverage"]["value"] == pytest.approx(0.95, abs=0.03)
    assert there.calibration["observed_over_expected"]["value"] == pytest.approx(1, abs=0.12)


def test_competing_events_are_updated_each_by_itself(folder):
    stackstudy.run(followed_patients(400, events=2), "status", follow_up="days", censored=0, horizon=500, **QUICK)
    site, fresh = (
        followed_patients(rows, seed, events=2).eval("days = days / 2") for rows, seed in ((800, 1), (3000, 2))
    )
    found = stackstudy.update("cohort", site)
    assert found.before.calibration["observed_over_expected"].low > 1
    models.pull("cohort@updated", Path("pulled"), None, Notes())
    assert stackstudy.evaluate("pulled", fresh).calibration["observed_over_expected"]["value"] == pytest.approx(
        1, abs=0.15
    )


def test_a_model_of_format_1_is_updated_with_all_its_members(folder):
    with tarfile.open(Path(__file__).parents[1] / "released" / "format-1-every-family.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    site = pd.read_csv("cohort.csv")
    Path("cohort.csv").unlink()
    site = site.assign(outcome=np.where(np.arange(len(site)) % 8, "yes", "no"), age=site["age"] + 0.5)
    found = stackstudy.update("cohort@stack", site)
    answers = stackstudy.load(found.model).predict_table(site, explain=False)
    assert answers["probability_yes"].mean() == pytest.approx(7 / 8, abs=0.02)
    assert answers.columns[-1] == "note"


def test_python_has_every_verb(folder):
    assert stackstudy.check(patients(), "outcome", output="columns.csv")["rows"] == 200
    assert Path("columns.csv").exists()
    import_module("stackstudy.report.page")  # the package must not take the place of the verb
    assert all(callable(getattr(stackstudy, name)) for name in stackstudy.__all__)

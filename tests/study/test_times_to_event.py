"""A study of a time to an event, from the table to its models, estimates and report."""

import json
import re
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
import pytest
from cohorts import Notes, followed_patients, patients, report_of
from numpy.testing import assert_allclose
from sksurv import metrics as reference
from sksurv.nonparametric import cumulative_incidence_competing_risks
from sksurv.util import Surv

import stackstudy
from stackstudy import InputError
from stackstudy.serving.stored import unpack
from stackstudy.study import models, predicting
from stackstudy.study.options import PredictOptions

QUICK = {
    "target": "status",
    "follow_up": "days",
    "families": "cox,lightgbm",
    "trials": 2,
    "folds": 3,
    "no_report": True,
}


def numbers_in(folder):
    found = [float(text) for text in re.findall(r"\d+\.\d+", (folder / "data/manifest.json").read_text())]
    nodes = (node for path in folder.glob("data/*.zst") for node in unpack(path.read_bytes()).walk())
    return np.concatenate([found, *(array.ravel() for node in nodes for array in node.arrays.values())])


def test_censored_patients_get_risks_at_any_horizon_true_estimates_and_a_report(folder):
    (frame := followed_patients(500)).to_csv("cohort.csv", index=False)
    (new := followed_patients(1500, seed=1)).to_csv("new.csv", index=False)
    options = QUICK | {"horizon": "365,1000.0", "holdout": 0.2, "test": "new.csv"}
    study = stackstudy.run("cohort.csv", **options).to_json()

    assert (study["outcome"], set(study["estimates"])) == ("time_to_event", {"test", "holdout", "corrected"})
    assert study["against_cox"].keys() == {"c_index", "integrated_brier", "log_loss"}
    assert next(iter(study["weights"])).startswith("cox")
    for alias in ("cox", "lightgbm", "stack", "super_learner", "champion"):
        risks = stackstudy.load(f"cohort@{alias}").predict_table(new.drop(columns=["days", "status"]))
        assert list(risks)[:2] == ["risk_365", "risk_1000.0"]
        assert np.corrcoef(risks["risk_365"], new["age"])[0, 1] > 0.4, alias
    outcomes, risks = Surv.from_arrays(new["status"] == 1, new["days"]), risks.iloc[:, :2].to_numpy(float)
    assert_allclose(stackstudy.load("cohort").predict_proba(new), risks)
    expected = [
        reference.concordance_index_ipcw(outcomes, outcomes, risks[:, 1], tau=1000)[0],
        *reference.cumulative_dynamic_auc(outcomes, outcomes, risks, [365, 1000])[0],
        *reference.brier_score(outcomes, outcomes, 1 - risks, [365, 1000])[1],
    ]
    keys = ("c_index", "roc_auc_365", "roc_auc_1000.0", "brier_365", "brier_1000.0")
    assert_allclose([study["estimate"][key]["value"] for key in keys], expected, atol=1e-6)
    assert stackstudy.run("cohort.csv", **options).trials == study["trials"]

    new.rename(columns={"days": "followed"}).to_csv("other.csv", index=False)
    evaluation = stackstudy.evaluate("cohort", "other.csv", follow_up="followed", horizon="365")
    assert evaluation.validation.estimate.metrics["roc_auc_365"].value == pytest.approx(expected[1])
    with pytest.raises(InputError, match=r"1000\.0 is beyond the follow-up"):
        stackstudy.evaluate("cohort", new[new["days"] < 900])
    predicting.predict(
        "cohort", Path("new.csv"), PredictOptions.of(horizon="90,365", output=Path("risks.csv")), Notes()
    )
    written = pd.read_csv("risks.csv")[["risk_90", "risk_365"]]
    assert_allclose(written["risk_365"], risks[:, 0], atol=1e-6)
    for wrong, message in (({"horizon": [1e6]}, "beyond the follow-up"), ({"threshold": 0.2}, "for two classes")):
        with pytest.raises(InputError, match=message):
            stackstudy.load("cohort").predict_table(new, **wrong)

    models.pull("cohort", Path("pulled"), None, Notes())
    served = mlflow.pyfunc.load_model("pulled")
    assert_allclose(served.predict(new).filter(like="risk"), risks)
    assert_allclose(served.predict(new, params={"horizon": "90,365"}).filter(like="risk"), written, atol=1e-6)
    with pytest.raises(mlflow.MlflowException, match="beyond the follow-up"):
        served.predict(new, params={"horizon": "99999"})
    assert not np.isin(frame["days"].astype(np.float32), numbers_in(Path("pulled")).astype(np.float32)).any()

    text, tables = report_of("cohort", subgroups="site")
    assert sum(map(int, tables["at_risk"]["0"])) == len(new)
    groups = tables["risk_groups"].groupby("risk group", sort=False)
    low, middle, high = (np.interp(365, one["time"], one["observed risk"]) for _, one in groups)
    assert low < middle < high
    assert (
        set(tables["calibration"]["event"])
        == set(tables["decision_curve"]["event"])
        == {"Event by 365", "Event by 1000.0"}
    )
    assert tables["ratios"].set_index("column")["hazard ratio"]["age"] == pytest.approx(np.exp(0.06), abs=0.02)
    assert "Kaplan-Meier" in text and "censoring was ignored" not in text
    assert not re.search("odds ratio|ogistic regression|imbalance |[Cc]lass(es)? ", text)


def test_competing_events_get_a_risk_each_that_agrees_with_aalen_johansen(folder):
    frame = followed_patients(900, events=2)
    at, incidences = cumulative_incidence_competing_risks(frame["status"].to_numpy(), frame["days"].to_numpy())
    frame["status"] = np.array(["censored", "relapse", "death"])[frame["status"]]
    frame.to_csv("cohort.csv", index=False)
    study = stackstudy.run("cohort.csv", **QUICK | {"trials": 1}, censored="censored", positive="relapse", horizon=730)

    observed = incidences[1:, np.searchsorted(at, 730) - 1]
    for alias in ("champion", "stack"):
        model = stackstudy.load(f"cohort@{alias}")
        risks = model.predict_table(frame)[["risk_relapse_730", "risk_death_730"]]
        assert_allclose(model.predict(frame), risks["risk_relapse_730"])
        assert_allclose(risks.mean(), observed, atol=0.02)
    assert (
        json.loads(json.dumps(study.to_json()))["events"] == frame["status"].value_counts().drop("censored").to_dict()
    )
    text, tables = report_of("cohort")
    assert "Cumulative incidence of “death”" in text
    assert_allclose(tables["calibration"]["observed"], observed[0], atol=1e-6)


def test_noise_scores_as_noise_under_nested_validation_with_no_horizon_given(folder):
    frame = followed_patients(300)
    frame[["days", "status"]] = frame[["days", "status"]].to_numpy()[::-1]
    study = stackstudy.run(frame, **QUICK | {"trials": 1}, outer_folds=2, name="noise").to_json()

    assert frame["days"].quantile(0.3) < study["horizons"][0] < frame["days"].quantile(0.7)
    for estimate in study["estimates"].values():
        assert estimate["c_index"]["low"] < 0.5 < estimate["c_index"]["high"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"threshold": 0.3}, "--threshold is for two classes"),
        ({"metric": "roc_auc"}, "'c_index'"),
        ({"recipe": "pca-smote"}, "smote"),
        ({"follow_up": None, "target": "outcome"}, "'cox' cannot predict"),
    ],
)
def test_options_for_another_kind_of_outcome_are_refused(folder, options, message):
    frame = followed_patients() if "follow_up" not in options else patients()
    with pytest.raises(InputError, match=message):
        stackstudy.run(frame, **QUICK | options)

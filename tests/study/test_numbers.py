"""A study of a number, from the table to its models, estimates and report."""

import re
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
import pytest
from cohorts import Notes, costs, patients, report_of
from numpy.testing import assert_allclose
from sklearn.metrics import root_mean_squared_error

import stackstudy
from stackstudy.evaluation.bands import MIN_BAND_PATIENTS
from stackstudy.study import models
from stackstudy.study.demo import DEMOS

QUICK = {"target": "outcome", "families": "logistic,lightgbm", "trials": 2, "folds": 3, "no_report": True}
METRICS = {"rmse", "mae", "r2", "coverage"}


def test_costs_get_models_with_intervals_true_estimates_and_a_report(folder):
    costs(900).to_csv("costs.csv", index=False)
    (new := costs(4000, seed=1)).to_csv("new.csv", index=False)
    study = stackstudy.run("costs.csv", **QUICK, holdout=0.2, test="new.csv").to_json()

    assert (study["outcome"], study["estimate_kind"]) == ("number", "test")
    assert {kind: set(one) for kind, one in study["estimates"].items()} == dict.fromkeys(
        ("test", "holdout", "corrected"), METRICS
    )
    assert study["against_linear"]["rmse"]["high"] < 0
    for alias in ("logistic", "lightgbm", "stack", "super_learner", "champion"):
        answers = stackstudy.load(f"costs@{alias}").predict_table(new)
        assert list(answers)[:3] == ["prediction", "low", "high"]
        assert ((answers["low"] >= 0) & answers["prediction"].between(answers["low"], answers["high"])).all()
        is_inside = new["outcome"].between(answers["low"], answers["high"])
        assert is_inside.mean() == pytest.approx(0.95, abs=0.025), alias
    by_third = pd.qcut(answers["prediction"], 3, labels=False)
    assert is_inside.groupby(by_third).mean().min() > 0.9
    widths = (answers["high"] - answers["low"]).groupby(by_third).mean()
    assert widths[2] > 3 * widths[0]
    rmse = root_mean_squared_error(new["outcome"], answers["prediction"])
    assert study["estimate"]["rmse"]["value"] == pytest.approx(rmse)
    assert study["estimate"]["coverage"]["value"] == pytest.approx(is_inside.mean())

    assert stackstudy.evaluate("costs", "new.csv").validation.estimate.metrics["rmse"].value == pytest.approx(rmse)
    assert stackstudy.run("costs.csv", **QUICK, holdout=0.2, test="new.csv").trials == study["trials"]
    models.pull("costs", Path("pulled"), None, Notes())
    columns = ["prediction", "low", "high"]
    assert_allclose(mlflow.pyfunc.load_model("pulled").predict(new[:50])[columns], answers[columns][:50])

    text, tables = report_of("costs", subgroups="site")
    covered = tables["coverage"].set_index("subgroup")
    assert covered.loc["site: east", "coverage"] == pytest.approx(is_inside[new["site"] == "east"].mean())
    for name in ("predicted_against_observed", "residuals", "residual_histogram", "coverage"):
        assert tables[name]["rows"].min() >= MIN_BAND_PATIENTS
    assert tables["residual_histogram"]["rows"].sum() > 0.9 * tables["residuals"]["rows"].sum()
    per_year = np.polyfit(new["age"], new["outcome"], 1)[0]
    assert tables["ratios"].set_index("column")["coefficient"]["age"] == pytest.approx(per_year, rel=0.3)
    assert "smearing factor" in text
    assert not re.search("odds|ogistic regression|risk|AUC|Class imbalance", text)


def test_noise_in_a_tiny_unit_scores_as_noise_under_nested_validation_and_shows_its_digits(folder):
    frame = patients(150).assign(outcome=np.random.default_rng(5).normal(0, 1e-5, 150))
    frame.to_csv("noise.csv", index=False)
    study = stackstudy.run("noise.csv", **QUICK | {"trials": 1}, outer_folds=2)
    for estimate in study.to_json()["estimates"].values():
        assert set(estimate) == METRICS
        assert -0.1 < estimate["r2"]["value"] < 0.02
        assert estimate["r2"]["low"] < -0.005 < estimate["r2"]["high"]
        assert estimate["coverage"]["value"] > 0.88
    assert re.search(r"RMSE 0\.0000\d{3}", study.verdict)
    assert "Prediction intervals" in report_of("noise")[0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"threshold": 0.3}, "--threshold is for two classes"),
        ({"metric": "roc_auc"}, "rmse"),
        ({"preprocessing": {"smote": True}}, "'smote' does not apply"),
        ({"spaces": {"logistic": {"fixed": {"class_weight": "balanced"}}}}, "'class_weight' does not apply"),
        ({"spaces": {"bayes": {"estimator": "sklearn.naive_bayes.GaussianNB"}}, "families": "bayes"}, "cannot predict"),
    ],
)
def test_what_is_for_classes_is_refused_before_anything_is_stored(folder, options, message):
    with pytest.raises(stackstudy.InputError, match=message):
        stackstudy.run(costs(), **QUICK | options)
    assert not list(folder.iterdir())


@pytest.mark.parametrize("kind", DEMOS)
def test_each_demo_is_of_its_kind_and_finds_a_signal(folder, kind):
    demo = DEMOS[kind]
    study = stackstudy.run(demo.write_table(), **QUICK | {"families": "logistic", "trials": 1} | demo.options)
    outcome = study.cohort.outcome
    assert (outcome.kind, study.cohort.findings.left_out) == (kind, {})
    assert study.estimate[outcome.discrimination]["low"] > outcome.chance + 0.1

import json
import logging
import os
import pickle
import random
import subprocess
import sys

import mlflow
import numpy as np
import polars as pl
import pyreadstat
import pytest
from cohorts import costs, patients
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import estimator_checks_generator, parametrize_with_checks

import stackstudy
from stackstudy import StackStudyClassifier, StackStudyRegressor

QUICK = {"families": ["logistic"], "trials": 1, "folds": 2}


def test_frames_arrays_and_paths_give_the_same_study_and_predictions(folder):
    frame = patients(mixed=False).assign(outcome=lambda rows: (rows["outcome"] == "yes").astype(int))
    frame.to_csv("cohort.csv", index=False)
    tables = {"pandas": frame, "polars": pl.from_pandas(frame), "path": "cohort.csv", "array": frame.to_numpy()}

    studies = [
        stackstudy.run(table, target=4 if name == "array" else "outcome", name=name, no_report=True, **QUICK)
        for name, table in tables.items()
    ]

    assert all(study.estimate == studies[0].estimate for study in studies)
    assert set(studies[0].leaderboard["model"]) == {"champion", "stack", "super_learner", "logistic"}
    model = stackstudy.load("pandas@champion")
    for table in (tables["polars"], "cohort.csv", frame.to_numpy()[:, :3]):
        assert_allclose(model.predict_proba(table), model.predict_proba(frame))
    assert_array_equal(model.predict(frame), model.predict_proba(frame).argmax(axis=1))


def test_a_study_shows_itself_as_a_table_in_which_names_stay_text(folder):
    page = stackstudy.run(patients(), target="outcome", name="<b>x", no_report=True, **QUICK)._repr_html_()
    assert "<td>champion</td>" in page
    assert "&lt;b&gt;x" in page


def test_a_misspelt_option_is_refused_with_the_nearest():
    with pytest.raises(stackstudy.InputError, match="Did you mean 'trials'"):
        stackstudy.run(patients(), target="outcome", trails=3)


def test_the_callers_mlflow_logging_environment_and_random_state_are_left_alone(folder):
    def state():
        return (
            mlflow.get_tracking_uri(),
            mlflow.active_run().info.run_id,
            dict(os.environ),
            (logging.root.level, list(logging.root.handlers)),
            random.getstate(),
            np.random.get_state()[1].tolist(),  # noqa: NPY002
        )

    stackstudy.run(patients(), target="outcome", tracking_uri="sqlite:///theirs/mlflow.db", no_report=True, **QUICK)
    mlflow.set_tracking_uri(f"sqlite:///{folder}/theirs/mlflow.db")
    try:
        with mlflow.start_run():
            before = state()
            stackstudy.run(patients(), target="outcome", tracking_uri="sqlite:///ours/mlflow.db", **QUICK)
            stackstudy.load("study", "sqlite:///ours/mlflow.db").predict(patients())
            assert state() == before
    finally:
        mlflow.set_tracking_uri(None)


def test_a_script_needs_no_main_guard(tmp_path):
    patients().to_csv(tmp_path / "cohort.csv", index=False)
    call = f"stackstudy.run('cohort.csv', target='outcome', no_report=True, **{QUICK})"
    (tmp_path / "script.py").write_text(f"import stackstudy\nprint({call}.trials)")
    done = subprocess.run([sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert json.loads(done.stdout) == 1


def test_the_estimator_works_in_a_pipeline_and_leaves_nothing_behind(folder):
    frame = patients(mixed=False)
    pipeline = make_pipeline(StandardScaler(), StackStudyClassifier(**QUICK))
    assert (
        cross_val_score(pipeline, frame.drop(columns="outcome"), frame["outcome"], cv=2, scoring="roc_auc").min() > 0.8
    )
    assert not list(folder.iterdir())


def test_the_estimator_keeps_scikit_learns_class_order_on_raw_columns_and_through_pickling(folder):
    frame = patients(classes=3)
    labels = frame.pop("outcome").map({"stage 0": "grade 2", "stage 1": "grade 9", "stage 2": "grade 10"})
    fitted = pickle.loads(pickle.dumps(StackStudyClassifier(**QUICK).fit(frame, labels)))
    assert list(fitted.classes_) == ["grade 10", "grade 2", "grade 9"]
    assert_array_equal(fitted.predict(frame), fitted.classes_[fitted.predict_proba(frame).argmax(axis=1)])
    assert fitted.score(frame, labels) > 0.55


def test_the_estimator_knows_a_leak_by_the_outcomes_name(folder):
    frame = patients().assign(days_to_stroke=np.arange(200) % 41 * 3)
    fitted = StackStudyClassifier(**QUICK).fit(frame, frame.pop("outcome").rename("stroke"))
    assert list(fitted.study_.to_json()["left_out"]) == ["days_to_stroke"]


def test_the_regressor_reads_a_named_outcome_and_keeps_its_intervals_through_pickling(folder):
    frame = costs(400)
    frame.assign(outcome=frame["outcome"].map("${:,.2f}".format).mask(frame.index < 3)).to_csv("costs.csv", index=False)
    fitted = pickle.loads(pickle.dumps(StackStudyRegressor(**QUICK).fit("costs.csv", "outcome")))
    low, high = fitted.predict_interval(frame).T
    assert fitted.study_.cohort.rows == 397
    assert fitted.score(frame, frame["outcome"]) > 0.4
    assert 0.92 < frame["outcome"].between(low, high).mean() < 0.98


def test_each_fit_into_a_store_is_a_study_of_its_own(folder):
    estimator = StackStudyClassifier(**QUICK, tracking_uri="sqlite:///store/mlflow.db", name="risk")
    assert estimator.fit(patients(), "outcome").study_.name == "risk"
    study = estimator.set_params(families=["decision_tree"]).fit(patients(), "outcome").study_
    assert (study.name, study.trials) == ("risk-2", 1)


def test_the_estimator_predicts_the_table_that_named_its_outcome(folder):
    frame = patients().assign(outcome=lambda rows: (rows["outcome"] == "yes").astype("Int64").mask(rows.index < 3))
    frame.to_csv("cohort.csv", index=False)
    for table in (frame, "cohort.csv"):
        fitted = StackStudyClassifier(**QUICK).fit(table, "outcome")
        assert fitted.score(frame[3:], frame["outcome"][3:].astype(int)) > 0.75


def test_the_estimator_takes_the_codes_of_a_files_value_labels(folder):
    frame = patients().assign(smoker=lambda rows: 1.0 + ((rows["outcome"] == "yes") ^ (rows.index % 4 == 0)))
    pyreadstat.write_sav(frame, "cohort.sav", variable_value_labels={"smoker": {1: "No", 2: "Yes"}})
    fitted = StackStudyClassifier(**QUICK).fit("cohort.sav", "outcome")
    assert_allclose(fitted.predict_proba(frame), fitted.predict_proba("cohort.sav"))


EXCEPTIONS = {"check_pipeline_consistency": "each column of its data gives the outcome away, and is left out as a leak"}


@parametrize_with_checks([StackStudyClassifier(**QUICK)], expected_failed_checks=lambda _: EXCEPTIONS)
def test_scikit_learns_estimator_checks(folder, estimator, check):
    check(estimator)


def test_the_checks_of_what_the_regressor_does_not_share_with_the_classifier(folder):
    own = {"check_regressors_int", "check_supervised_y_2d", "check_supervised_y_no_nan", "check_fit2d_1sample"}
    for estimator, check in estimator_checks_generator(StackStudyRegressor(**QUICK)):
        if check.func.__name__ in own:
            check(estimator)
            own.remove(check.func.__name__)
    assert not own

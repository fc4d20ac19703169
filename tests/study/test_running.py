import json
import shutil

import mlflow
import numpy as np
import pandas as pd
import pytest
from cohorts import Notes, patients
from numpy.testing import assert_allclose
from sklearn.ensemble import RandomForestClassifier, StackingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import stackstudy
from stackstudy.study import browsing, models, predicting, running
from stackstudy.study.options import PredictOptions
from stackstudy.tracking.store.environment import mlflow_environment

QUICK = {"target": "outcome", "families": "logistic,decision_tree", "trials": 2, "no_report": True}


def run(table, **options):
    notes = Notes()
    return running.run(table, QUICK | options, notes), notes.text


def client(folder):
    with mlflow_environment():
        return mlflow.MlflowClient(uri := f"sqlite:///{folder}/mlruns/mlflow.db", uri)


@pytest.fixture
def table(folder):
    patients().to_csv(folder / "cohort.csv", index=False)
    return folder / "cohort.csv"


def test_every_trial_is_a_run_with_parameters_metrics_cost_and_risks(folder, table):
    study, _ = run(table, repeats=2)
    store = client(folder)
    runs = store.search_runs([store.get_experiment_by_name("cohort").experiment_id])
    kinds = [one.data.tags["stackstudy.kind"] for one in runs]
    trial = next(one for one in runs if one.info.run_name == "logistic-0")
    stored = np.load(store.download_artifacts(trial.info.run_id, "scores.npz", str(folder)))
    metrics = (
        "log_loss",
        "roc_auc",
        "brier",
        "accuracy",
        "balanced_accuracy",
        "precision",
        "recall",
        "f1",
        "specificity",
    )

    assert {kind: kinds.count(kind) for kind in kinds} == {"study": 1, "family": 2, "trial": 4, "ensemble": 4}
    assert study.trials == 4
    assert float(trial.data.params["C"]) > 0
    assert trial.data.metrics.keys() >= {"seconds", *(f"cv_{name}{end}" for name in metrics for end in ("", "_std"))}
    assert stored["out_of_fold"].shape == (2, 200, 2)
    assert trial.data.metrics["cv_log_loss"] == pytest.approx(stored["log_loss"].mean())
    pooled = np.mean([log_loss(patients()["outcome"], repeat) for repeat in stored["out_of_fold"]])
    assert trial.data.metrics["cv_log_loss"] == pytest.approx(pooled)
    assert "scikit-learn" in json.loads(trial.data.tags["stackstudy.versions"])


def test_the_same_command_continues_and_may_add_trials_and_families(table):
    first, _ = run(table)
    again, quiet = run(table)
    more, notes = run(table, trials=5, families="logistic,knn")

    assert again.to_json() == first.to_json()
    assert "moved" not in quiet
    assert {line["model"]: line["trials"] for line in more.models if line["trials"]} == {
        "logistic": 5,
        "decision_tree": 2,
        "knn": 5,
    }
    assert "@champion moved from version 6 to" in notes
    assert next(line for line in more.models if line["model"] == "stack")["holds_rows"]


def test_aliases_that_a_user_set_never_move(folder, table):
    run(table)
    client(folder).set_registered_model_alias("cohort", "production", "5")
    client(folder).set_registered_model_alias("cohort", "champion", "2")
    _, notes = run(table, trials=6)
    aliases = client(folder).get_registered_model("cohort").aliases
    assert (int(aliases["production"]), int(aliases["champion"])) == (5, 2)
    assert "@champion stays on version 2" in notes


def test_another_study_under_the_same_name_is_refused_or_moves_on(table):
    run(table)
    for options, difference in [
        ({"seed": 1}, "--seed was 0 and is now 1"),
        ({"exclude": "noise"}, "differ in 'noise'"),
    ]:
        with pytest.raises(stackstudy.InputError, match=difference):
            run(table, name="cohort", **options)
    patients(seed=1).to_csv(table, index=False)
    study, notes = run(table)
    assert study.name == "cohort-2"
    assert "the table's contents differ" in notes


def test_the_ensemble_job_refits_missing_fold_models_and_follows_a_moved_table(folder, table):
    families = "logistic,lightgbm,xgboost,catboost,mlp"
    run(table, families=families, name="whole")
    running.run(table, QUICK | {"families": families, "name": "stripped"}, Notes(), builds=False)
    kept = list(folder.rglob("fold_models.zst"))
    for path in kept:
        path.unlink()
    moved = shutil.move(table, folder / "moved.csv")
    with pytest.raises(stackstudy.InputError, match="Pass --table"):
        running.ensemble("stripped", None, {}, Notes())
    with pytest.raises(stackstudy.InputError, match="contents differ"):
        running.ensemble("stripped", patients(seed=1), {}, Notes())

    running.ensemble("stripped", moved, {}, Notes())

    assert len(kept) == 20
    for alias in ("champion", "stack"):
        found, expected = (stackstudy.load(f"{name}@{alias}").predict_proba(moved) for name in ("stripped", "whole"))
        assert_allclose(found, expected, atol=1e-6)


def test_held_out_rows_choose_nothing_and_each_new_scoring_is_counted(folder, table):
    study, _ = run(table, holdout=0.25)
    positions = np.load(next(folder.rglob("rows.npz")))["holdout_positions"]
    frame = patients()
    risks = stackstudy.load("cohort").predict_proba(frame.iloc[positions])
    frame.loc[positions, "age"] = frame.loc[positions, "age"].to_numpy()[::-1]
    other, _ = run(frame, holdout=0.25)

    assert study.to_json()["estimate_kind"] == "holdout"
    assert study.estimate["log_loss"]["value"] == pytest.approx(log_loss(frame["outcome"].iloc[positions], risks))
    assert other.weights == study.weights
    assert other.estimate != study.estimate
    assert "scored 2 times" in run(table, holdout=0.25, trials=6)[0].verdict


def test_a_test_file_and_an_external_cohort_are_scored_alike(folder, table):
    fresh = patients(150, seed=5)
    fresh.to_csv("fresh.csv", index=False)
    study, _ = run(table, test="fresh.csv", threshold=0.2)
    external = stackstudy.evaluate("cohort", "fresh.csv")
    predicted = stackstudy.load("cohort").predict_table(fresh)

    assert (study.estimates[0].kind, external.validation.estimate.kind) == ("test", "external")
    assert external.validation.estimate.metrics["roc_auc"] == study.estimates[0].metrics["roc_auc"]
    assert ((predicted["prediction"] == "yes") == (predicted["probability_yes"] >= 0.2)).all()
    assert study.estimate["accuracy"]["value"] == pytest.approx((predicted["prediction"] == fresh["outcome"]).mean())
    store = client(folder)
    experiment = store.get_experiment_by_name("cohort").experiment_id
    (logged,) = store.search_runs([experiment], "tags.`stackstudy.kind` = 'evaluation'")
    assert logged.data.metrics["external_roc_auc"] == study.estimate["roc_auc"]["value"]


def test_training_rows_cannot_pass_for_a_test_file_or_an_external_cohort(table):
    pd.concat([patients(30, seed=5), patients().head(40)]).to_csv("mixed.csv", index=False)
    study, notes = run(table, test="mixed.csv")
    assert study.estimates[0].rows == 30
    assert "40 rows" in notes
    with pytest.raises(stackstudy.InputError, match="training rows"):
        run(table, test=table)
    assert stackstudy.evaluate("cohort", table).validation.estimate.kind == "apparent"
    assert stackstudy.evaluate("cohort", patients()[::-2]).validation.estimate.kind == "apparent"
    mixed = stackstudy.evaluate("cohort", "mixed.csv").validation.estimate
    assert (mixed.kind, mixed.rows) == ("external", 30)
    grown = stackstudy.evaluate("cohort", pd.concat([patients(), patients(15, seed=6)])).validation.estimate
    assert (grown.kind, grown.rows) == ("external", 15)


@pytest.mark.parametrize("first, scored", [(70_001, 35), (1, 60)])
def test_later_visits_of_patients_who_were_trained_on_once(folder, first, scored):
    """Two exports that each count from 1 may hold different people, so then there is only a note."""
    patients().assign(patient_id=range(first, first + 200)).to_csv("cohort.csv", index=False)
    patients(60, seed=5).assign(patient_id=range(first + 175, first + 235)).to_csv("later.csv", index=False)
    study, notes = run("cohort.csv", test="later.csv")
    assert study.estimates[0].rows == scored
    assert "25 rows" in notes


def test_a_study_follows_its_table_when_the_unlabelled_rows_are_deleted(folder):
    pd.concat([patients(3, seed=5).assign(outcome=None), patients()]).to_csv("cohort.csv", index=False)
    run("cohort.csv")
    patients().to_csv("cohort.csv", index=False)
    study, _ = run("cohort.csv")
    assert study.name == "cohort"
    assert running.ensemble("cohort", None, {}, Notes()).estimate == study.estimate


def test_figures_keep_the_threshold_that_they_were_measured_at(table):
    run(table, threshold=0.3)
    running.run(table, QUICK | {"threshold": 0.2}, Notes(), builds=False)
    assert browsing.leaderboard("cohort", None).cohort.outcome.threshold == 0.3
    assert running.ensemble("cohort", None, {}, Notes()).cohort.outcome.threshold == 0.2


def test_a_continued_study_keeps_its_threshold(table):
    run(table, threshold=0.1)
    study, notes = run(table, trials=3)
    assert study.cohort.outcome.threshold == stackstudy.load("cohort").outcome.threshold == 0.1
    assert "--threshold 0.1" in notes


def test_outer_folds_search_every_family_that_the_champion_draws_on(table):
    run(table, families="logistic", name="in steps")
    in_steps, _ = run(table, families="decision_tree", name="in steps", outer_folds=2)
    at_once, _ = run(table, name="at once", outer_folds=2)
    assert in_steps.estimate == at_once.estimate


def test_reading_options_reach_the_test_file_of_the_ensemble_job(table):
    run(table)
    with pd.ExcelWriter("sites.xlsx") as workbook:
        for rows, sheet in ((40, "north"), (70, "south")):
            patients(rows, seed=rows).to_excel(workbook, sheet_name=sheet, index=False)
    assert running.ensemble("cohort", None, {"test": "sites.xlsx", "sheet": "south"}, Notes()).estimates[0].rows == 70


def test_a_test_workbook_need_not_have_the_training_sheet(folder):
    patients().to_excel("cohort.xlsx", sheet_name="Derivation", index=False)
    patients(40, seed=5).to_excel("later.xlsx", index=False)
    study, notes = run("cohort.xlsx", sheet="Derivation", test="later.xlsx")
    assert study.estimates[0].rows == 40 and "no sheet 'Derivation'" in notes


def test_fractional_classes_are_predicted_as_numbers(folder):
    frame = patients(classes=3).replace({"outcome": {"stage 0": 0, "stage 1": 0.5, "stage 2": 1}})
    frame.to_csv("cohort.csv", index=False)
    run("cohort.csv")
    predicting.predict("cohort", folder / "cohort.csv", PredictOptions.of(output=folder / "out.csv"), Notes())
    assert (stackstudy.load("cohort").predict(frame) == frame["outcome"]).mean() > 0.55
    assert set(pd.read_csv("out.csv", dtype=str)["prediction"]) == {"0", "0.5", "1"}


@pytest.mark.parametrize(("identifier", "written"), [(198502101234.0, "198502101234"), (b"\xff\x01", "ff01")])
def test_a_typed_identifier_is_written_in_full(folder, table, identifier, written):
    run(table, trials=1)
    patients(2).assign(id=[identifier, None]).to_parquet("new.parquet")
    predicting.predict("cohort", folder / "new.parquet", PredictOptions.of(output=folder / "out.csv", id="id"), Notes())
    assert pd.read_csv("out.csv", dtype=str, keep_default_na=False)["id"].tolist() == [written, ""]


def test_pull_takes_the_registrys_model_although_a_folder_has_its_name(folder, table):
    run(table, trials=1)
    models.pull("cohort", folder / "cohort", None, Notes())
    run(table, threshold=0.2)
    models.pull("cohort", folder / "newer", None, Notes())
    assert stackstudy.load("newer").outcome.threshold == 0.2


def test_a_model_takes_one_row_an_index_and_durations_as_pandas_gives_them(folder):
    frame = patients().assign(delay=pd.to_timedelta(np.arange(200) % 37, "h"), ward=pd.Categorical(np.arange(200) % 3))
    indexed = frame.set_index(frame.columns[0])
    study, _ = run(indexed)
    model = stackstudy.load("study")
    assert (study.cohort.kinds["delay"], study.cohort.kinds["ward"]) == ("number", "category")
    assert_allclose(model.predict_proba(indexed), model.predict_proba(frame))
    for row in (frame.iloc[4], frame.iloc[4].to_dict()):
        assert_allclose(model.predict_proba(row), model.predict_proba(frame)[4:5])


def test_percentages_are_refused_where_training_had_fractions(folder):
    frame = patients().assign(ejection=np.arange(200) % 50 / 100)
    run(frame)
    with pytest.raises(stackstudy.InputError, match=r"'ejection'.*40% as 0\.4"):
        stackstudy.load("study").predict(frame.assign(ejection="35%"))


@pytest.mark.parametrize("spelling", ["{}/{}", "E{}.{}"])
def test_pressures_and_diagnoses_are_not_taken_for_patients_and_their_visits(spelling):
    random = np.random.default_rng(0)
    cells = [spelling.format(random.integers(100, 170), random.integers(60, 99)) for _ in range(200)]
    assert running.check(patients().assign(x=cells), {"target": "outcome"}, Notes()).cohort.findings.group is None


def test_the_estimator_takes_a_path_and_a_columns_name(table):
    fitted = stackstudy.StackStudyClassifier(families="logistic", trials=1).fit(table, "outcome")
    assert list(fitted.classes_) == ["no", "yes"] and "outcome" not in fitted.feature_names_in_
    assert_allclose(fitted.predict_proba(table), fitted.predict_proba(patients().drop(columns="outcome")))


def test_outer_folds_score_each_row_with_a_whole_study_that_never_saw_it(folder, table):
    study, _ = run(table, outer_folds=2)
    frame, risks = patients(), np.empty((200, 2))
    for index, (train, scored) in enumerate(
        StratifiedKFold(2, shuffle=True, random_state=0).split(frame, frame["outcome"])
    ):
        run(frame.iloc[train], name=f"outer{index}")
        risks[scored] = stackstudy.load(f"outer{index}").predict_proba(frame.iloc[scored])

    assert [estimate.kind for estimate in study.estimates] == ["nested", "corrected"]
    assert study.estimate["log_loss"]["value"] == pytest.approx(log_loss(frame["outcome"], risks), abs=1e-6)


@pytest.mark.parametrize("classes", [2, 3])
def test_a_refitted_stack_predicts_what_stacking_classifier_does(folder, classes):
    frame, new = patients(classes=classes, mixed=False), patients(50, seed=1, mixed=False).drop(columns="outcome")
    (folder / "logistic.yaml").write_text("fixed: {C: 0.5}")
    (folder / "random_forest.yaml").write_text("fixed: {n_estimators: 15, max_depth: 3}")
    run(frame, families="logistic,random_forest", search_spaces=folder, sampler="grid", refit=True)
    members = [LogisticRegression(C=0.5), RandomForestClassifier(15, max_depth=3, random_state=0)]
    stack = StackingClassifier(
        [(str(index), make_pipeline(StandardScaler(), member)) for index, member in enumerate(members)],
        LogisticRegression(),
        cv=StratifiedKFold(5, shuffle=True, random_state=0),
        passthrough=True,
    )
    reference = make_pipeline(StandardScaler(), stack).fit(frame.drop(columns="outcome"), frame["outcome"])
    assert_allclose(stackstudy.load("study@stack").predict_proba(new), reference.predict_proba(new), atol=1e-6)


@pytest.mark.parametrize(("recipe", "families"), [("anova-stack", 6), ("five-model-stack", 5), ("pca-smote", 14)])
def test_a_recipe_scores_every_model_in_cross_validation_and_on_its_hold_out(table, recipe, families):
    study, notes = run(table, recipe=recipe, families=None, trials=1, folds=2)
    board = study.leaderboard
    assert len(board) == families + 3
    assert not board["failed"].any()
    assert board[["cv_f1", "cv_f1_std", "holdout_accuracy", "holdout_roc_auc", "version"]].notna().all(axis=None)
    assert "The grid is incomplete" in notes


def test_a_users_own_classifier_becomes_a_family(folder, table):
    (folder / "lda.yaml").write_text("estimator: sklearn.discriminant_analysis.LinearDiscriminantAnalysis")
    run(table, families="lda", search_spaces=folder)
    assert (stackstudy.load("cohort@lda").predict(table) == patients()["outcome"]).mean() > 0.75


def test_a_study_whose_every_trial_fails_says_why(folder, table):
    (folder / "logistic.yaml").write_text("fixed: {C: -1}")
    with pytest.raises(stackstudy.StudyError, match=r"No trial has finished.*'C' parameter"):
        run(table, families="logistic", search_spaces=folder)


def test_a_champion_with_nothing_to_learn_predicts_the_base_rate(folder):
    frame = pd.DataFrame({"sex": ["f", "f", "m", "m"] * 25, "outcome": ["no", "yes"] * 50})
    run(frame)
    assert_allclose(stackstudy.load("study").predict_proba(frame), 0.5, atol=0.02)

import json
import time
from contextlib import closing

import numpy as np
import pandas as pd
from cohorts import Notes, cohort_of, patients
from numpy.testing import assert_allclose
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import stackstudy
from stackstudy.ensemble.whole_fits import fit_whole, gains_from_whole_fit
from stackstudy.families import BUILT_IN
from stackstudy.study import running
from stackstudy.trials.local import LocalWorkers
from stackstudy.trials.records import Trial
from stackstudy.trials.training import Trainer


def test_from_a_thousand_rows_the_champions_member_is_one_fit_of_all_rows(folder):
    (folder / "logistic.yaml").write_text(json.dumps({"fixed": {"C": 0.01}}))
    options = {"target": "outcome", "families": "logistic", "search_spaces": folder, "trials": 1, "no_report": True}
    frame = patients(1000, mixed=False)
    running.run(frame, options, Notes())
    running.run(frame[:999], options | {"name": "fewer"}, Notes())

    rows = frame.drop(columns="outcome")
    expected = make_pipeline(StandardScaler(), LogisticRegression(C=0.01)).fit(rows, frame["outcome"])

    def gap(model):
        (member,) = stackstudy.load(model).served.members
        return np.abs(member(rows.to_numpy()) - expected.predict_proba(rows)).max()

    assert_allclose(gap("study@champion"), 0, atol=1e-6)
    assert min(gap("study@logistic"), gap("fewer@champion")) > 0.01


def test_on_a_small_cohort_only_forests_and_boosters_are_fitted_whole():
    cohort, trials = cohort_of(patients(200)), [Trial(family, 0, {}, True, "FINISHED") for family in (*BUILT_IN, "own")]
    whole = {trial.family for trial in trials if gains_from_whole_fit(cohort, trial)}
    assert whole == {"random_forest", "extra_trees", "gradient_boosting", "adaboost", "xgboost", "lightgbm", "catboost"}


def test_on_a_wide_table_a_regression_is_fitted_whole_too():
    genes = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 200))).add_prefix("gene")
    cohort = cohort_of(genes.assign(outcome=np.arange(60) % 2))
    assert gains_from_whole_fit(cohort, Trial("logistic", 0, {"screen": 10}, True, "FINISHED"))


def test_a_whole_fit_that_would_miss_the_deadline_is_left_out():
    def finished(family, params, seconds=0.1):
        return Trial(family, 0, params, False, "FINISHED", seconds)

    trials = [
        finished("logistic", {}),
        finished("gradient_boosting", {"n_estimators": 10**7}),  # misjudged, so it is stopped
        finished("decision_tree", {}, seconds=1000),
        finished("extra_trees", {"max_rows": 100}),
    ]
    cohort, trainers = cohort_of(patients(1000)), {trial.family: Trainer(trial.family) for trial in trials}
    with closing(LocalWorkers(2, ["random_forest"])) as workers:
        workers.load(cohort, 0)
        fit_whole(cohort, trials[:1], trainers, workers, [])  # pays for the imports
        fits = fit_whole(cohort, trials, trainers, workers, [], time.monotonic() + 4)
    assert list(fits) == [("logistic", 0)]

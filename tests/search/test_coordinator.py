import time
from contextlib import closing

import numpy as np
import pytest
from cohorts import cohort_of, patients, settings_of
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import Pipeline
from lightgbm import LGBMClassifier
from numpy.testing import assert_allclose
from sklearn.calibration import CalibratedClassifierCV
from sklearn.decomposition import PCA
from sklearn.ensemble import (
    AdaBoostClassifier,
    ExtraTreesClassifier,
    GradientBoostingClassifier,
    RandomForestClassifier,
)
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

from stackstudy.families.space import Space
from stackstudy.search.budget import Budget
from stackstudy.search.coordinator import Coordinator
from stackstudy.trials.family_spec import FamilySpec
from stackstudy.trials.local import LocalWorkers
from stackstudy.trials.records import MemoryLedger, Proposal, Trial, ranked

TREES = {"n_estimators": [5, 12], "max_depth": [2, 3]}
GRIDS = {
    "logistic": (LogisticRegression(), {"C": [0.1, 10]}),
    "svm": (CalibratedClassifierCV(SVC(), ensemble=False), {"C": [1, 10], "gamma": [0.1]}),
    "knn": (KNeighborsClassifier(), {"n_neighbors": [5, 15], "weights": ["uniform", "distance"]}),
    "decision_tree": (DecisionTreeClassifier(random_state=3), {"criterion": ["entropy"], "ccp_alpha": [0.01, 0.05]}),
    "random_forest": (RandomForestClassifier(random_state=3), TREES),
    "extra_trees": (ExtraTreesClassifier(random_state=3), TREES),
    "gradient_boosting": (GradientBoostingClassifier(random_state=3), TREES),
    "adaboost": (AdaBoostClassifier(random_state=3), {"n_estimators": [5, 12]}),
    "xgboost": (XGBClassifier(random_state=3, n_jobs=1), TREES | {"subsample": [0.8]}),
    "lightgbm": (LGBMClassifier(random_state=3, n_jobs=1, verbose=-1), TREES),
}


class Recording(MemoryLedger):
    def __init__(self):
        super().__init__()
        self.fold_scores = {}

    def add(self, result):
        super().add(result)
        self.fold_scores[result.trial.key] = result.fold_scores


def search(cohort, spaces, workers, seconds=None, ledger=None, **options):
    ledger, specs = ledger or Recording(), [FamilySpec(name, space, True, True) for name, space in spaces.items()]
    budget = seconds and Budget(cohort, specs, time.monotonic() + seconds, lambda *_: 0)
    Coordinator(cohort, specs, settings_of(time=seconds, **options), ledger, workers, budget).run(lambda _: None)
    return ledger


@pytest.mark.parametrize("family", GRIDS)
def test_each_cells_fold_scores_equal_grid_search_cvs(family, workers):
    estimator, grid = GRIDS[family]
    frame = patients().drop(columns="site").assign(extra=np.random.default_rng(1).normal(size=200).round(3))
    steps = [SimpleImputer(strategy="median"), StandardScaler(), SelectKBest(k=3), PCA(2), SMOTE(random_state=3)]
    prefix = "model__estimator__" if family == "svm" else "model__"
    reference = (
        GridSearchCV(
            Pipeline([*((f"step{index}", step) for index, step in enumerate(steps)), ("model", estimator)]),
            {prefix + name: values for name, values in grid.items()},
            scoring=["neg_log_loss", "roc_auc"],
            cv=StratifiedKFold(5, shuffle=True, random_state=3),
            refit=False,
        )
        .fit(frame.drop(columns="outcome").to_numpy(), (frame["outcome"] == "yes").astype(int))
        .cv_results_
    )

    space = Space(grid=grid, fixed={"select_k": 3, "pca": 2, "smote": True})
    ledger = search(cohort_of(frame, seed=3), {family: space}, workers, sampler="grid", seed=3)

    assert len(ledger.trials) == len(reference["params"])
    for trial in ledger.trials:
        cell = reference["params"].index({prefix + name: trial.params[name] for name in grid})
        for ours, theirs, sign in (("log_loss", "neg_log_loss", -1), ("roc_auc", "roc_auc", 1)):
            expected = [sign * reference[f"split{fold}_test_{theirs}"][cell] for fold in range(5)]
            assert_allclose(ledger.fold_scores[trial.key][ours], expected, atol=1e-6, rtol=0)


def test_every_cell_runs_once_with_the_same_scores_on_one_worker_or_four():
    spaces = {name: Space(grid=GRIDS[name][1]) for name in ("logistic", "knn", "random_forest")}
    found = []
    for count in (1, 4):
        with closing(LocalWorkers(count)) as pool:
            trials = search(cohort_of(patients()), spaces, pool, sampler="grid").trials
        found.append(sorted((trial.key, str(trial.params), trial.loss("log_loss")) for trial in trials))
    assert found[0] == found[1]
    assert len({(key[0], params) for key, params, _ in found[0]}) == len(found[0]) == 10


def test_a_failing_cell_is_logged_with_its_error_and_spares_those_that_shared_its_fit(workers):
    spaces = {"logistic": Space(grid={"C": [-1, 1]}), "random_forest": Space(grid={"n_estimators": [-3, 4]})}
    trials = search(cohort_of(patients()), spaces, workers, sampler="grid").trials
    assert {(*trial.params.values(), trial.status) for trial in trials} == {
        (-1, "FAILED"),
        (1, "FINISHED"),
        (-3, "FAILED"),
        (4, "FINISHED"),
    }
    assert [trial.family for trial in trials if "'C' parameter" in (trial.error or "")] == ["logistic"]


def test_only_the_trials_that_an_ensemble_may_want_keep_their_fold_models(workers):
    space = Space(ranges={"C": {"low": 1e-3, "high": 10, "log": True}}, start=[{"C": 1e-5}])
    ledger = search(cohort_of(patients()), {"logistic": space}, workers, trials=12)
    by_loss = sorted(ledger.trials, key=lambda trial: trial.loss("log_loss"))
    assert [ledger.model(trial) is not None for trial in by_loss] == [True] * 3 + [False] * 8 + [True]


def test_a_trial_that_plainly_cannot_finish_in_time_is_not_started(workers):
    spaces = {"gradient_boosting": Space(fixed={"n_estimators": 10**7})}
    cohort, ledger = cohort_of(patients()), Recording()
    search(cohort, {"logistic": Space()}, workers, ledger=ledger, trials=1)
    assert [trial.family for trial in search(cohort, spaces | {"logistic": Space()}, workers, 60, ledger).trials] == [
        "logistic"
    ]


def test_a_trial_that_outlasts_its_seconds_is_killed_and_never_ranked(workers):
    endless = {"max_iter": 10**9, "tol": 0, "n_iter_no_change": 10**9}  # the budget takes it for a small forest
    spaces = {"logistic": Space(), "endless": Space(estimator="sklearn.neural_network.MLPClassifier", fixed=endless)}
    cohort, ledger = cohort_of(patients(), folds=2), Recording()
    search(cohort, {"logistic": Space()}, workers, ledger=ledger, trials=1)
    finished, killed = search(cohort, spaces, workers, 600, ledger).trials
    assert (killed.family, killed.status, killed.scores, killed.is_spent) == ("endless", "KILLED", {}, False)
    assert killed.error == "It was stopped when its time ran out." and killed.seconds > 1
    assert ranked(ledger.trials, "log_loss") == [finished] and ledger.model(killed) is None
    assert search(cohort, {"logistic": Space()}, workers, trials=1).trials[0].status == "FINISHED"


def test_a_cell_with_no_time_to_wait_for_a_worker_runs_once_one_is_free(workers, monkeypatch):
    admit, refused = Budget.admit, []

    def admit_unless_waiting(budget, proposals, *, is_grid, wait=0):
        if wait:
            return refused.append(proposals)
        return admit(budget, proposals, is_grid=is_grid)[0], 10

    monkeypatch.setattr(Budget, "admit", admit_unless_waiting)
    spaces = {"logistic": Space(grid={"C": [1, 2, 3, 4, 5, 6]})}
    trials = search(cohort_of(patients()), spaces, workers, seconds=600, sampler="grid").trials
    assert refused and sorted(trial.params["C"] for trial in trials) == [1, 2, 3, 4, 5, 6]


def test_a_first_trial_that_gives_nothing_is_followed_by_another(workers, monkeypatch):
    monkeypatch.setattr(Budget, "_fitted", lambda _, family, proposal, left: (proposal, None))  # nothing fits
    space = Space(ranges={"C": {"low": 0.1, "high": 10}}, start=[{"C": -1}])
    trials = search(cohort_of(patients()), {"logistic": space}, workers, seconds=600).trials
    assert [trial.status for trial in trials] == ["FAILED", "FINISHED"]


def test_a_family_too_slow_for_a_large_cohort_is_tried_on_a_sample_of_its_rows():
    cohort, spec = cohort_of(patients(60_000)), FamilySpec("svm", Space(), True, True)
    budget = Budget(cohort, [spec], time.monotonic() + 60, lambda *_: 0)
    budget.observe(Trial("svm", 0, {"max_rows": 100}, False, "FINISHED", seconds=0.3))
    budget._started_trials.clear()

    (proposal,), seconds = budget.admit([Proposal("svm", 1, {"C": 1})], is_grid=False)

    assert 1000 <= proposal.params["max_rows"] < 48_000
    assert seconds <= 60
    assert budget.admit([Proposal("svm", 2, {"C": 1})], is_grid=True) is None

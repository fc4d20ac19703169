"""With the same folds and seed, a cell scores what `GridSearchCV` gives over the library's own estimator."""

from itertools import groupby

import numpy as np
import pytest
from families.toy_folds import fit_request, fold_indices, reloaded, toy_rows, train_one
from lightgbm import LGBMClassifier, LGBMRegressor
from numpy.testing import assert_allclose
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import (
    AdaBoostClassifier,
    AdaBoostRegressor,
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    GradientBoostingClassifier,
    GradientBoostingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.linear_model import ElasticNet, LinearRegression, LogisticRegression, Ridge
from sklearn.metrics import log_loss, root_mean_squared_error
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.svm import SVC, SVR
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from xgboost import XGBClassifier, XGBRegressor

from stackstudy.families import find_family

SEED = 7
TREES = {"n_estimators": [4, 15]}
FORESTS = [
    TREES | {"max_depth": [3, None], "criterion": ["gini", "entropy"]},
    TREES | {"max_leaf_nodes": [12], "max_features": [0.7], "min_samples_leaf": [0.02], "min_samples_split": [0.1]},
    TREES | {"bootstrap": [True], "max_samples": [0.6, 50], "min_impurity_decrease": [0.003]},
    TREES | {"bootstrap": [False], "min_samples_leaf": [4], "max_features": [None], "random_state": [3]},
    TREES | {"class_weight": ["balanced"], "ccp_alpha": [0.01]},
]
# Family -> the library's estimator, and grids in its parameter names.
GRIDS = {
    "logistic": (
        LogisticRegression(random_state=SEED),
        [
            {"C": [0.01, 10], "class_weight": [None, "balanced"]},
            {"l1_ratio": [0.5, 1], "solver": ["saga"], "C": [0.1]},
            {"fit_intercept": [False]},
        ],
    ),
    "svm": (
        CalibratedClassifierCV(SVC(), ensemble=False),
        [
            {"estimator__C": [0.5, 50], "estimator__gamma": ["scale", "auto", 0.01]},
            {"estimator__kernel": ["linear", "poly", "sigmoid"], "estimator__coef0": [0.5]},
            {"estimator__class_weight": ["balanced"]},
        ],
    ),
    "knn": (
        KNeighborsClassifier(),
        [{"n_neighbors": [1, 15], "weights": ["uniform", "distance"], "p": [1, 2]}, {"metric": ["chebyshev"]}],
    ),
    "decision_tree": (
        DecisionTreeClassifier(random_state=SEED),
        [{"criterion": ["gini", "entropy"], "ccp_alpha": [0, 0.01, 1.0]}],
    ),
    "random_forest": (RandomForestClassifier(random_state=SEED), FORESTS),
    "extra_trees": (ExtraTreesClassifier(random_state=SEED), FORESTS),
    "gradient_boosting": (
        GradientBoostingClassifier(random_state=SEED),
        [TREES | {"subsample": [0.6, 1.0], "max_features": ["sqrt"]}, TREES | {"init": ["zero"]}],
    ),
    "adaboost": (
        AdaBoostClassifier(DecisionTreeClassifier(max_depth=1), random_state=SEED),
        [TREES | {"learning_rate": [0.3]}, TREES | {"estimator__max_depth": [3, 30]}],
    ),
    "xgboost": (
        XGBClassifier(random_state=SEED, n_jobs=1),
        [
            TREES | {"max_depth": [2, 5], "subsample": [0.7, 1.0], "colsample_bytree": [0.6], "max_bin": [16, None]},
            TREES | {"tree_method": ["exact", "approx"], "colsample_bylevel": [0.5]},
        ],
    ),
    "lightgbm": (
        LGBMClassifier(random_state=SEED, n_jobs=1, verbose=-1),
        [
            TREES | {"min_child_samples": [5, 70, 200], "colsample_bytree": [0.6], "max_bin": [16, 255]},
            TREES | {"subsample": [0.5], "subsample_freq": [1], "min_split_gain": [0, 12], "learning_rate": [0.3]},
            TREES | {"boosting_type": ["goss", "dart"], "learning_rate": [0.3], "min_child_samples": [5]},
            TREES | {"data_sample_strategy": ["goss"], "top_rate": [0.3], "other_rate": [0.2], "learning_rate": [0.3]},
            TREES | {"class_weight": ["balanced"], "extra_trees": [True]},
        ],
    ),
}
REGRESSION_GRIDS = {
    "svm": (SVR(), [{"C": [0.5, 20], "gamma": ["scale", 0.01], "epsilon": [0.1, 9]}, {"kernel": ["linear", "poly"]}]),
    "knn": (KNeighborsRegressor(), GRIDS["knn"][1]),
    "decision_tree": (DecisionTreeRegressor(random_state=SEED), {"ccp_alpha": [0, 0.01], "min_samples_leaf": [1, 9]}),
    "random_forest": (RandomForestRegressor(random_state=SEED), [TREES, *FORESTS[1:4], {"ccp_alpha": [0.01]} | TREES]),
    "extra_trees": (ExtraTreesRegressor(random_state=SEED), [TREES | {"criterion": ["absolute_error"]}, *FORESTS[1:4]]),
    "gradient_boosting": (
        GradientBoostingRegressor(random_state=SEED),
        [*GRIDS["gradient_boosting"][1], TREES | {"loss": ["huber"], "alpha": [0.8]}],
    ),
    "adaboost": (AdaBoostRegressor(random_state=SEED), TREES | {"learning_rate": [0.3], "loss": ["linear", "square"]}),
    "xgboost": (XGBRegressor(random_state=SEED, n_jobs=1), GRIDS["xgboost"][1][:1]),
    "lightgbm": (LGBMRegressor(random_state=SEED, n_jobs=1, verbose=-1), GRIDS["lightgbm"][1][:3]),
}


def assert_scores_as_grid_search(name, estimator, grids, features, labels, levels):
    loss = root_mean_squared_error if labels.dtype.kind == "f" else log_loss
    search = GridSearchCV(estimator, grids, scoring=f"neg_{loss.__name__}", cv=fold_indices(labels), refit=False)
    results = search.set_params(error_score="raise").fit(features, labels).cv_results_
    cells = [
        ({key.removeprefix("estimator__"): value for key, value in cell.items()}, index)
        for index, cell in enumerate(results["params"])
    ]
    family, fitting = find_family(name), fit_request(features, labels, levels, seed=SEED)

    def shared_part(cell):
        return repr({key: value for key, value in cell[0].items() if key not in family.shares_fit})

    for _, group in groupby(sorted(cells, key=shared_part), key=shared_part):
        variants, indices = zip(*group, strict=True)
        for params, index, trained in zip(variants, indices, family.train(variants, fitting), strict=True):
            folds = zip(fitting.splits, trained.valid_predictions, trained.export(), strict=True)
            for fold, (split, proba, stored) in enumerate(folds):
                expected = -results[f"split{fold}_test_score"][index]
                assert loss(split.valid_targets, proba) == pytest.approx(expected, abs=1e-6), params
                assert_allclose(reloaded(stored)(split.valid), proba, atol=1e-6, err_msg=str(params))


@pytest.mark.parametrize("name", GRIDS)
@pytest.mark.parametrize("classes", [2, 3])
def test_fold_scores_equal_those_of_grid_search(name, classes):
    features, labels, levels = toy_rows(classes, rows=240)
    if name != "knn":  # where ties are broken by the algorithm
        features[:, -1] = features[:, -1] > 0.8  # a rare flag, which LightGBM drops under large leaves
    assert_scores_as_grid_search(name, *GRIDS[name], features, labels, levels)


@pytest.mark.parametrize("name", ["decision_tree", "random_forest", "extra_trees", "xgboost", "lightgbm"])
def test_fold_scores_equal_those_of_grid_search_with_missing_values(name):
    grid = {"max_depth": [6]} | ({} if name == "decision_tree" else TREES)
    assert_scores_as_grid_search(name, GRIDS[name][0], grid, *toy_rows(gaps=True))


@pytest.mark.parametrize("name", REGRESSION_GRIDS)
def test_a_number_s_fold_scores_equal_those_of_grid_search(name):
    assert_scores_as_grid_search(name, *REGRESSION_GRIDS[name], *toy_rows(1, rows=240))


@pytest.mark.parametrize(
    ("params", "expected"),
    [
        ({"C": 0.02}, Ridge(50)),
        ({"C": 0.02, "l1_ratio": 0.5, "solver": "saga"}, ElasticNet(50 / 240, l1_ratio=0.5)),
        ({"penalty": None, "fit_intercept": False}, LinearRegression(fit_intercept=False)),
    ],
)
def test_logistic_is_linear_regression_for_a_number(params, expected):
    fitting = fit_request(*toy_rows(1))
    split, trained = fitting.splits[0], train_one(find_family("logistic"), params, fitting)
    assert_allclose(
        trained.valid_predictions[0][:, 0], expected.fit(split.train, split.train_targets).predict(split.valid)
    )


def test_exponential_loss_and_wide_neighbours_equal_grid_search():
    grid = TREES | {"loss": ["exponential"]}
    assert_scores_as_grid_search("gradient_boosting", GRIDS["gradient_boosting"][0], grid, *toy_rows())
    assert_scores_as_grid_search("knn", *GRIDS["knn"], *toy_rows(columns=30))


@pytest.mark.parametrize("name", [name for name in GRIDS if name not in ("xgboost", "lightgbm")])
def test_no_parameters_means_the_library_s_defaults(name):
    assert_scores_as_grid_search(name, GRIDS[name][0], {}, *toy_rows(rows=90))


@pytest.mark.parametrize(
    "name", ["logistic", "svm", "decision_tree", "random_forest", "extra_trees", "gradient_boosting"]
)
def test_parameter_names_are_those_of_the_estimator(name):
    estimator = SVC() if name == "svm" else GRIDS[name][0]
    current = {key for key, default in estimator.get_params().items() if default != "deprecated"}
    family = find_family(name)
    for_classes = set(family.parameter_names()) - set(family.only_under.get("squared_error", ()))
    assert current <= for_classes <= set(estimator.get_params())


@pytest.mark.parametrize(
    ("name", "classes", "asked", "meant"),
    [
        ("logistic", 2, {"l1_ratio": 0.5}, {"l1_ratio": 0.5, "solver": "saga"}),
        ("logistic", 3, {"l1_ratio": 1, "solver": "liblinear"}, {"l1_ratio": 1, "solver": "saga"}),
        ("logistic", 3, {"solver": "liblinear"}, {}),
        ("knn", 2, {"n_neighbors": 5000}, {"n_neighbors": 240}),
        ("svm", 2, {"probability": True}, {}),
        ("extra_trees", 2, {"max_samples": 0.5, "n_estimators": 5}, {"n_estimators": 5}),
        ("lightgbm", 2, {"boosting_type": "goss", "subsample": 0.5, "subsample_freq": 1}, {"boosting_type": "goss"}),
        (
            "lightgbm",
            2,
            {"min_data_in_leaf": 3, "feature_fraction": 0.5},
            {"min_child_samples": 3, "colsample_bytree": 0.5},
        ),
        (
            "catboost",
            2,
            {"iterations": 5, "bootstrap_type": "No", "subsample": 0.5},
            {"n_estimators": 5, "bootstrap_type": "No"},
        ),
    ],
)
def test_a_combination_that_the_library_refuses_is_read_as_it_was_meant(name, classes, asked, meant):
    family, fitting = find_family(name), fit_request(*toy_rows(classes))
    assert_allclose(
        *(np.concatenate(train_one(family, params, fitting).valid_predictions) for params in (asked, meant))
    )


@pytest.mark.parametrize("events", [1, 4])
def test_an_svm_is_calibrated_with_fewer_events_than_inner_folds(events):
    fitting = fit_request(*toy_rows())
    split = fitting.splits[0]
    split.train_targets[:] = 0
    split.train_targets[np.argsort(split.train[:, 0])[-events:]] = 1
    risks = train_one(find_family("svm"), {"kernel": "linear"}, fitting).valid_predictions[0][:, 1]
    assert risks[split.valid_targets == 1].mean() > risks[split.valid_targets == 0].mean()

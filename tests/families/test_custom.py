from dataclasses import replace
from importlib.metadata import version

import pytest
from families.toy_folds import fit_request, reloaded, toy_rows, train_one
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import BaggingClassifier, HistGradientBoostingClassifier
from sklearn.linear_model import HuberRegressor
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier

from stackstudy.errors import InputError
from stackstudy.families import find_family

OWN_MODULE = """
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LogisticRegression

class Careless(ClassifierMixin, BaseEstimator):
    def __init__(self, strength=1.0):
        self.strength = strength

    def fit(self, X, y):
        X *= 2
        self.inner_ = LogisticRegression(C=self.strength).fit(X, y)
        return self

    def predict_proba(self, X):
        X *= 2
        return self.inner_.predict_proba(X)

    def predict(self, X):
        return self.predict_proba(X).argmax(axis=1)
"""


@pytest.mark.parametrize(
    ("import_path", "params", "expected"),
    [
        ("sklearn.naive_bayes.GaussianNB", {"var_smoothing": 0.1}, GaussianNB(var_smoothing=0.1)),
        ("sklearn.ensemble.BaggingClassifier", {"n_jobs": -1}, BaggingClassifier(random_state=7)),
        ("sklearn.neighbors.KNeighborsClassifier", {}, KNeighborsClassifier()),
        (
            "sklearn.ensemble.HistGradientBoostingClassifier",
            {"max_iter": 5},
            HistGradientBoostingClassifier(max_iter=5, random_state=7),
        ),
    ],
)
def test_a_classifier_is_scored_and_served_as_it_predicts(import_path, params, expected):
    fitting = fit_request(*toy_rows(3), seed=7)
    trained, split = train_one(find_family("own", import_path), params, fitting), fitting.splits[0]
    proba = expected.fit(split.train, split.train_targets).predict_proba(split.valid)
    stored = trained.export()[0]
    assert_allclose(trained.valid_predictions[0], proba)
    assert_allclose(reloaded(stored)(split.valid), proba)
    assert stored.requires == ("skops", "scikit-learn")
    assert stored.settings["versions"] == {"scikit-learn": version("scikit-learn")}


def test_a_regressor_serves_numbers_and_no_classes():
    family, fitting = find_family("own", "sklearn.linear_model.HuberRegressor"), fit_request(*toy_rows(1))
    trained, split = train_one(family, {"epsilon": 1.1}, fitting), fitting.splits[0]
    expected = HuberRegressor(epsilon=1.1).fit(split.train, split.train_targets).predict(split.valid)[:, None]
    assert family.losses == ("squared_error",)
    assert_allclose(trained.valid_predictions[0], expected)
    assert_allclose(reloaded(trained.export()[0])(split.valid), expected)


def test_a_class_from_the_user_s_own_module_cannot_spoil_shared_rows(tmp_path, monkeypatch):
    (tmp_path / "own_careless.py").write_text(OWN_MODULE)
    monkeypatch.syspath_prepend(tmp_path)
    family, fitting = find_family("own", "own_careless.Careless"), fit_request(*toy_rows())
    trained = train_one(family, {"strength": 0.1}, fitting)
    assert_allclose(reloaded(trained.export()[0])(fitting.splits[0].valid), trained.valid_predictions[0])
    fresh = fit_request(*toy_rows()).splits[0]
    assert_array_equal(fitting.splits[0].train, fresh.train)
    assert_array_equal(fitting.splits[0].valid, fresh.valid)
    assert set(family.parameter_names()) == {"strength"}
    assert family.holds_rows


def test_a_classifier_of_another_library_takes_its_parameters_and_requires_that_library():
    family = find_family("own", "xgboost.XGBRFClassifier")
    assert {"n_estimators", "max_depth"} <= set(family.parameter_names())
    fitting = fit_request(*toy_rows())
    first, second = (train_one(family, {"n_estimators": 3}, replace(fitting, seed=seed)) for seed in (1, 2))
    assert (first.valid_predictions[0] != second.valid_predictions[0]).any()
    stored = first.export()[0]
    assert any(name.startswith("xgboost") for name in stored.requires)
    assert_allclose(reloaded(stored)(fitting.splits[0].valid), first.valid_predictions[0])


@pytest.mark.parametrize(
    ("import_path", "holds_rows"),
    [
        ("sklearn.naive_bayes.GaussianNB", False),
        ("sklearn.ensemble.HistGradientBoostingClassifier", False),
        ("sklearn.neighbors.RadiusNeighborsClassifier", True),
        ("sklearn.gaussian_process.GaussianProcessClassifier", True),
        ("sklearn.svm.NuSVC", True),
    ],
)
def test_it_is_taken_to_hold_rows_unless_known_not_to(import_path, holds_rows):
    assert find_family("own", import_path).holds_rows == holds_rows


@pytest.mark.parametrize(
    ("import_path", "reason"),
    [
        ("no_such_package.Classifier", "cannot be imported"),
        ("sklearn.naive_bayes.Gaussian", "cannot be imported"),
        ("not a path", "cannot be imported"),
        ("sklearn.naive_bayes", "not a scikit-learn estimator"),
        ("collections.Counter", "not a scikit-learn estimator"),
        ("sklearn.svm.LinearSVC", "no class probabilities"),
        ("sklearn.mixture.GaussianMixture", "no class probabilities"),
    ],
)
def test_what_is_no_regressor_and_gives_no_probabilities_is_refused(import_path, reason):
    with pytest.raises(InputError, match=reason):
        find_family("own", import_path)


def test_parameters_that_turn_probabilities_off_fail_the_trial_with_the_reason():
    family, fitting = find_family("own", "sklearn.linear_model.SGDClassifier"), fit_request(*toy_rows())
    with pytest.raises(ValueError, match="gives no probabilities"):
        train_one(family, {"loss": "hinge"}, fitting)
    assert train_one(family, {"loss": "log_loss"}, fitting).valid_predictions[0].shape == (120, 2)


def test_it_does_not_load_under_another_release():
    stored = train_one(find_family("own", "sklearn.naive_bayes.GaussianNB"), {}, fit_request(*toy_rows())).export()[0]
    stored.settings["versions"]["scikit-learn"] = "0.24.2"
    with pytest.raises(RuntimeError, match=r"pip install scikit-learn==0\.24\.2"):
        reloaded(stored)

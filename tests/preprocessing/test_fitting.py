from dataclasses import replace

import numpy as np
import pytest
from cohorts import cohort_of, patients
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from stackstudy.preprocessing.cache import FoldCache
from stackstudy.preprocessing.fitting import fit_transform
from stackstudy.preprocessing.preparation import Preparation
from stackstudy.serving import predictors
from stackstudy.serving.stored import pack, unpack

CHOICES = [
    {},
    {"impute": "flagged", "scale": "robust", "splines": 3},
    {"impute": "native", "encoding": "native", "scale": "quantile"},
    {"encoding": "ordinal", "select_k": 2},
    {"pca": 3, "smote": True},
    {"smote": True, "encoding": "native"},
    {"max_rows": 100},
]


@pytest.fixture(scope="module")
def cohort():
    return cohort_of(patients())


@pytest.mark.parametrize("choices", CHOICES, ids=str)
def test_changing_a_held_out_fold_changes_nothing_fitted_for_it(cohort, choices):
    held_out = cohort.folds[0] == 0
    features, labels = cohort.train.features.copy(), cohort.train.targets.copy()
    features[held_out] = np.where(np.array(cohort.schema.levels) > 0, 0, 1000 - 50 * features[held_out])
    labels[held_out] = 1 - labels[held_out]
    changed = replace(cohort, train=replace(cohort.train, features=features, targets=labels))

    before, after = (FoldCache(one, 0).folds(Preparation.of(choices, "native")) for one in (cohort, changed))

    assert pack(before.transforms[0].stored()) == pack(after.transforms[0].stored())
    assert_array_equal(before.splits[0].train, after.splits[0].train)
    assert pack(before.transforms[1].stored()) != pack(after.transforms[1].stored())


def test_numbers_are_prepared_as_scikit_learn_does():
    cohort = cohort_of(patients().drop(columns="site").assign(visits=np.arange(200) % 7))
    _, train, valid = next(cohort.splits())
    features, labels = cohort.train.features, cohort.train.targets
    pipeline = make_pipeline(SimpleImputer(strategy="median"), StandardScaler(), SelectKBest(k=3), PCA(2))

    split = FoldCache(cohort, 0).splits(Preparation(select_k=3, pca=2))[0]

    assert_allclose(split.valid, pipeline.fit(features[train], labels[train]).transform(features[valid]), atol=1e-12)


def test_smote_balances_training_rows_without_interpolating_categories(cohort):
    plain, sampled = (FoldCache(cohort, 0).splits(Preparation(smote=smote))[0] for smote in (False, True))

    assert len(set(np.bincount(sampled.train_targets))) == 1
    assert {tuple(row) for row in sampled.train[:, -3:]} == {(1, 0, 0), (0, 1, 0), (0, 0, 1)}
    assert_array_equal(sampled.valid, plain.valid)


def test_smote_works_on_categories_alone():
    frame = patients().assign(sex=np.resize(["f", "m"], 200))
    split = FoldCache(cohort_of(frame[["site", "sex", "outcome"]]), 0).splits(Preparation(smote=True))[0]
    assert set(split.train.sum(axis=1)) == {2}
    assert split.train_targets.mean() == 0.5


def test_smote_uses_fewer_neighbours_when_a_class_is_small():
    frame = patients(60).assign(outcome=["yes"] * 5 + ["no"] * 55)
    assert FoldCache(cohort_of(frame), 0).splits(Preparation(smote=True))[0].train_targets.mean() == 0.5


@pytest.mark.parametrize("choices", [{"select_k": 500}, {"pca": 500}])
def test_asking_for_more_columns_than_there_are_keeps_them_all(cohort, choices):
    assert FoldCache(cohort, 0).splits(Preparation(**choices))[0].train.shape[1] == 6


def test_folds_are_prepared_once(cohort):
    cache = FoldCache(cohort, 0)
    assert cache.splits(Preparation.of({"C": 1})) is cache.splits(Preparation.of({"C": 2}))


@given(
    numbers=arrays(float, st.tuples(st.just(12), st.integers(0, 3)), elements=st.floats(-1e9, 1e9) | st.just(np.nan)),
    codes=arrays(float, (12, 1), elements=st.sampled_from([0, 1, 2, np.nan])),
    scale=st.sampled_from(["standard", "robust", "quantile", "none"]),
    encoding=st.sampled_from(["one_hot", "ordinal", "native"]),
)
def test_any_table_becomes_finite_and_survives_storing(numbers, codes, scale, encoding):
    features, levels = np.hstack([numbers, codes]), (0,) * numbers.shape[1] + (3,)
    preparation = Preparation(impute="flagged", scale=scale, encoding=encoding, splines=2)
    transform = fit_transform(features[:9], np.arange(9) % 2, levels, preparation, 0, "float64")

    loaded = predictors.load(unpack(pack(transform.stored())))

    assert np.isfinite(transform(features)).all()
    assert_array_equal(loaded(features[-1:]), transform(features)[-1:])


@given(arrays(float, (30, 3), elements=st.integers(-40, 40).map(float)))
def test_quantile_scaling_interpolates_each_column_by_itself(numbers):
    features = numbers * [1, 1e-6, 1e6]
    transform = fit_transform(features[:20], np.arange(20) % 2, (0, 0, 0), Preparation(scale="quantile"), 0, "float64")
    numbers = transform.numbers(features, transform.recode(features))
    columns = zip(transform.standardise(numbers).T, transform.arrays["points"], transform.arrays["normal"], strict=True)
    assert_allclose(transform(features).T, [np.interp(*column) for column in columns], atol=1e-9)

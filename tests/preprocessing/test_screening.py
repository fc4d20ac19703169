import numpy as np
import pandas as pd
import pytest
from cohorts import classes_of, cohort_of, patients
from numpy.testing import assert_array_equal
from sklearn.feature_selection import f_classif

from stackstudy.preprocessing.cache import FoldCache
from stackstudy.preprocessing.fitting import column_sources
from stackstudy.preprocessing.preparation import Preparation
from stackstudy.preprocessing.screening import rank_features


def rank(features, labels, levels=None):
    levels = np.zeros(features.shape[1], dtype=int) if levels is None else np.array(levels)
    return rank_features(features, levels, classes_of(labels.max() + 1).residuals(labels))


@pytest.mark.parametrize("classes", [2, 4])
def test_numbers_without_wild_values_rank_as_by_the_anova_f(classes):
    rng = np.random.default_rng(classes)
    features, labels = rng.random((90, 4000)).clip(0.2, 0.8), rng.integers(classes, size=90)
    assert_array_equal(rank(features, labels), np.argsort(-f_classif(features, labels)[0]))


def test_neither_many_levels_nor_a_wild_value_nor_gaps_decide_the_rank():
    rng = np.random.default_rng(0)
    labels = np.arange(400) % 2
    with_gaps = np.where(rng.random(400) < 0.3, np.nan, labels + rng.normal(size=400))
    with_a_slip = np.r_[1e9, (labels + rng.normal(size=400))[1:]]
    category = np.where(rng.random(400) < 0.4, 2 * labels, rng.integers(3, size=400))
    useless = [rng.integers(150, size=400), np.full(400, 0.1), np.full(400, np.nan)]
    features = np.column_stack([*useless, with_gaps, with_a_slip, category])
    assert set(rank(features, labels, [150, 0, 0, 0, 0, 3])[:3]) == {3, 4, 5}


@pytest.fixture(scope="module")
def cohort():
    noise = pd.DataFrame(np.random.default_rng(1).normal(size=(600, 30))).add_prefix("x")
    frame = pd.concat([noise, patients(600)], axis=1)
    return cohort_of(
        frame.assign(site=frame["site"].where(frame["outcome"] == "no", frame["site"].shift().replace("north", "east")))
    )


@pytest.mark.parametrize("encoding", ["one_hot", "native", "ordinal"])
def test_a_screened_transform_reads_the_strongest_features_and_no_others(cohort, encoding):
    preparation = Preparation(screen=3, encoding=encoding, impute="flagged", splines=2)
    folds, features = FoldCache(cohort, 0).folds(preparation), cohort.train.features
    for transform, split, (_, _, valid) in zip(folds.transforms, folds.splits, cohort.splits(), strict=True):
        kept = np.unique(column_sources(transform)[0])
        assert [cohort.schema.feature_names[index] for index in kept] == ["age", "marker", "site"]
        blanked = np.where(np.isin(np.arange(features.shape[1]), kept), features, np.nan)
        assert_array_equal(transform(blanked[valid]), split.valid)


def test_screening_never_sees_the_rows_that_a_fold_scores():
    rng = np.random.default_rng(0)
    cohort = cohort_of(pd.DataFrame(rng.normal(size=(80, 300))).add_prefix("x").assign(outcome=np.arange(80) % 2))
    transforms = FoldCache(cohort, 0).folds(Preparation(screen=5)).transforms
    for transform, (_, train, _) in zip(transforms, cohort.splits(), strict=True):
        expected = rank(cohort.train.features[train], cohort.train.targets[train])[:5]
        assert set(column_sources(transform)[0]) == set(expected)

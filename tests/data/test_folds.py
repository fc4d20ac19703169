import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import RepeatedStratifiedKFold, StratifiedKFold, train_test_split

from stackstudy.data.folds import Units, make_folds, split_holdout
from stackstudy.errors import InputError


def test_without_groups_the_splits_are_those_of_scikit_learn():
    labels, rows = np.random.default_rng(0).integers(3, size=200), np.arange(200)
    plan = make_folds(labels, Units(rows), 5, 2, 7)
    for fold, (_, scored) in enumerate(StratifiedKFold(5, shuffle=True, random_state=7).split(rows, labels)):
        assert np.flatnonzero(plan[0] == fold).tolist() == scored.tolist()
    held = train_test_split(rows, test_size=0.2, stratify=labels, random_state=7)[1]
    assert rows[split_holdout(labels, Units(rows), 0.2, 7)].tolist() == sorted(held)


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 15)), min_size=10, max_size=80), st.integers(2, 5))
def test_groups_stay_whole_and_every_fold_trains_on_every_class(rows, folds):
    labels, groups = np.array(rows).T
    if len(set(groups)) < folds or any(len(set(groups[labels == label])) < 2 for label in set(labels)):
        with pytest.raises(InputError):
            make_folds(labels, Units(groups), folds, 2, 0)
        return
    for fold_of_row in make_folds(labels, Units(groups), folds, 2, 0):
        assert len(set(zip(groups, fold_of_row, strict=True))) == len(set(groups))
        assert set(fold_of_row) == set(range(folds))
        assert all(set(labels[fold_of_row != fold]) == set(labels) for fold in range(folds))


def test_grouped_splits_are_balanced_and_repeats_differ():
    random = np.random.default_rng(0)
    groups = random.integers(1000, size=5000)
    labels = (random.random(5000) < 0.1).astype(int)
    plan = make_folds(labels, Units(groups), 5, 2, 0)
    held = split_holdout(labels, Units(groups), 0.2, 0)
    for label in (0, 1):
        assert np.bincount(plan[0][labels == label]) / (labels == label).sum() == pytest.approx(0.2, abs=0.01)
        assert held[labels == label].mean() == pytest.approx(0.2, abs=0.01)
    assert not set(groups[held]) & set(groups[~held])
    assert (plan[0] != plan[1]).mean() > 0.5


def test_a_class_from_one_patient_is_refused_by_name():
    with pytest.raises(InputError, match="'rare'"):
        make_folds(np.repeat([0, 1], [45, 5]), Units(np.arange(50) // 5), 5, 1, 0, ("common", "rare"))


@pytest.mark.filterwarnings("ignore:The least populated class")
@given(st.lists(st.integers(2, 30), min_size=1, max_size=4), st.integers(2, 7), st.integers(0, 2**32 - 1))
def test_repeated_folds_are_scikit_learns_for_any_classes(sizes, folds, seed):
    labels = np.random.default_rng(seed).permutation(np.repeat(np.arange(len(sizes) + 1), [*sizes, 7]))
    plan = make_folds(labels, Units(np.arange(len(labels))), folds, 3, seed)
    splitter = RepeatedStratifiedKFold(n_splits=folds, n_repeats=3, random_state=seed)
    for index, (_, scored) in enumerate(splitter.split(labels, labels)):
        assert np.array_equal(np.flatnonzero(plan[index // folds] == index % folds), scored)

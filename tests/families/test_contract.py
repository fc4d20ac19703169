"""What every built-in family promises. Listing a family in `BUILT_IN` enrols it."""

import math
import subprocess
import sys
import time
import warnings
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from families.toy_folds import (
    PREPROCESSING,
    first_start,
    fit_request,
    read_space,
    reloaded,
    toy_rows,
    train_one,
    without_validation,
)
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import roc_auc_score

from stackstudy.families import BUILT_IN, find_family
from stackstudy.families.family import OutOfTime, Size
from stackstudy.outcomes.split import Split
from stackstudy.serving.stored import pack

FAMILIES = [find_family(name) for name in BUILT_IN]
SINGLE_PRECISION = 1e-5


def for_families(keep=lambda family: True):
    return pytest.mark.parametrize("family", list(filter(keep, FAMILIES)), ids=lambda family: family.name)


every_family = for_families()
both_outcomes = pytest.mark.parametrize("classes", [2, 3])


def toy_job(family, classes=2, **options):
    return fit_request(*toy_rows(classes, category=family.encoding == "native", **options))


@cache
def first_trial(name, classes):
    family = find_family(name)
    fitting = toy_job(family, classes)
    trained = train_one(family, first_start(name), fitting)
    return fitting, trained, trained.export()


def assert_probabilities(proba, rows, classes):
    assert proba.shape == (rows, classes)
    assert proba.dtype == np.float64
    assert (proba >= 0).all()
    assert_allclose(proba.sum(axis=1), 1, atol=1e-12)


def assert_stored_as_scored(fitting, trained):
    for split, proba, stored in zip(fitting.splits, trained.valid_predictions, trained.export(), strict=True):
        assert_probabilities(proba, len(split.valid), fitting.classes)
        assert_allclose(reloaded(stored)(split.valid), proba, atol=SINGLE_PRECISION)


@every_family
@both_outcomes
def test_every_validation_row_gets_a_probability_for_every_class(family, classes):
    fitting, trained, _ = first_trial(family.name, classes)
    for split, proba in zip(fitting.splits, trained.valid_predictions, strict=True):
        assert_probabilities(proba, len(split.valid), classes)


@every_family
@both_outcomes
def test_it_learns_a_signal(family, classes):
    fitting, trained, _ = first_trial(family.name, classes)
    labels = np.concatenate([split.valid_targets for split in fitting.splits])
    assert roc_auc_score(np.eye(classes)[labels], np.concatenate(trained.valid_predictions)) > 0.75


@every_family
@both_outcomes
def test_the_stored_form_predicts_what_was_scored(family, classes):
    fitting, trained, stored = first_trial(family.name, classes)
    for split, proba, model in zip(fitting.splits, trained.valid_predictions, stored, strict=True):
        served = reloaded(model)(split.valid)
        assert_probabilities(served, len(split.valid), classes)
        assert_allclose(served, proba, atol=SINGLE_PRECISION)


@every_family
@both_outcomes
def test_a_row_scores_the_same_alone_as_in_a_batch(family, classes):
    fitting, _, stored = first_trial(family.name, classes)
    predict, rows = reloaded(stored[0]), fitting.splits[0].valid[:5]
    assert_allclose(np.concatenate([predict(row[None]) for row in rows]), predict(rows), atol=SINGLE_PRECISION)


@every_family
def test_a_batch_of_many_blocks_keeps_its_order(family):
    fitting, _, stored = first_trial(family.name, 2)
    predict, rows = reloaded(stored[0]), fitting.splits[0].valid
    order = np.random.default_rng(0).integers(0, len(rows), 20_000)
    assert_allclose(predict(rows[order]), predict(rows)[order], atol=SINGLE_PRECISION)


@every_family
def test_the_same_seed_gives_the_same_result_whatever_an_earlier_trial_left_behind(family):
    used_job, first, _ = first_trial(family.name, 2)
    for fitting in (used_job, toy_job(family)):
        again = train_one(family, first_start(family.name), fitting)
        assert again.settled == first.settled
        assert_array_equal(np.concatenate(again.valid_predictions), np.concatenate(first.valid_predictions))


@for_families(lambda family: "n_estimators" in family.shares_fit)
@both_outcomes
def test_a_shared_fit_equals_separate_ones(family, classes):
    variants = [first_start(family.name) | {"n_estimators": trees} for trees in (12, 25, 5)]
    fitting = toy_job(family, classes)
    for params, shared in zip(variants, list(family.train(variants, fitting)), strict=True):
        alone = train_one(family, params, fitting)
        assert_allclose(np.concatenate(shared.valid_predictions), np.concatenate(alone.valid_predictions), atol=1e-12)
        assert_stored_as_scored(fitting, shared)


@every_family
@both_outcomes
def test_settled_parameters_give_the_same_models_without_validation_rows(family, classes):
    fitting, trained, _ = first_trial(family.name, classes)
    blind = replace(fitting, splits=[without_validation(split) for split in fitting.splits])
    again = train_one(family, first_start(family.name) | trained.settled, blind)
    for split, proba, stored in zip(fitting.splits, trained.valid_predictions, again.export(), strict=True):
        assert_allclose(reloaded(stored)(split.valid), proba, atol=SINGLE_PRECISION)


@every_family
def test_it_refits_on_one_split_with_no_validation_rows(family):
    fitting, trained, _ = first_trial(family.name, 2)
    split = fitting.splits[0]
    refit = replace(fitting, splits=[without_validation(split)])
    refitted = train_one(family, first_start(family.name) | trained.settled, refit)
    assert [proba.shape for proba in refitted.valid_predictions] == [(0, 2)]
    (stored,) = refitted.export()
    assert roc_auc_score(split.valid_targets, reloaded(stored)(split.valid)[:, 1]) > 0.75


@every_family
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_it_leaves_its_inputs_the_console_and_the_folder_alone(family, dtype, capfd, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fitting, params = toy_job(family, dtype=dtype), first_start(family.name)
    with warnings.catch_warnings(record=True, action="always") as caught:
        assert_stored_as_scored(fitting, train_one(family, params, fitting))
    for used, fresh in zip(fitting.splits, toy_job(family, dtype=dtype).splits, strict=True):
        for name in ("train", "train_targets", "valid", "valid_targets"):
            assert_array_equal(getattr(used, name), getattr(fresh, name))
    assert params == first_start(family.name)
    assert [str(warning.message) for warning in caught] == []
    assert capfd.readouterr() == ("", "")
    assert list(tmp_path.iterdir()) == []


@every_family
def test_folds_may_differ_in_their_columns_and_be_read_only(family):
    fitting = toy_job(family)
    first = fitting.splits[0]
    narrow = Split(first.train[:, :1], first.train_targets, first.valid[:, :1], first.valid_targets, (0,))
    fitting = replace(fitting, splits=[narrow, fitting.splits[1]])
    for split in fitting.splits:
        for array in (split.train, split.train_targets, split.valid, split.valid_targets):
            array.flags.writeable = False
    assert_stored_as_scored(fitting, train_one(family, first_start(family.name), fitting))


@for_families(lambda family: family.takes_missing)
def test_one_that_takes_missing_values_serves_them_as_it_scored_them(family):
    fitting = toy_job(family, gaps=True)
    fitting.splits[0].valid[::7, 0] = np.nan  # in a column that had none in training
    assert_stored_as_scored(fitting, train_one(family, first_start(family.name), fitting))


@every_family
def test_it_trains_on_a_few_rows_with_a_class_of_two(family):
    features, labels, levels = toy_rows(rows=30)
    labels = np.isin(np.arange(30), np.argsort(features[:, 0])[-3:]).astype(int)
    fitting = fit_request(features, labels, levels)
    assert_stored_as_scored(fitting, train_one(family, first_start(family.name, rows=30), fitting))


@every_family
def test_past_its_deadline_it_scores_every_row_or_gives_up_as_it_declares(family):
    fitting, params = replace(toy_job(family), deadline=time.monotonic() - 1), first_start(family.name)
    if family.stops_in_time(params):
        assert_stored_as_scored(fitting, train_one(family, params, fitting))
    else:
        with pytest.raises(OutOfTime):
            train_one(family, params, fitting)


@every_family
def test_the_stored_form_holds_training_rows_only_if_it_says_so(family):
    fitting, _, stored = first_trial(family.name, 2)
    content = b"".join(array.tobytes() for part in stored[0].walk() for array in part.arrays.values())
    rows = fitting.splits[0].train
    found = any(row[:3].astype(dtype).tobytes() in content for row in rows for dtype in (np.float64, np.float32))
    assert found == family.holds_rows


@every_family
def test_every_key_of_its_space_is_a_parameter(family):
    space = read_space(family.name)
    assert space.keys() <= {"ranges", "grid", "fixed", "start"}
    keys = {key for part in (space["ranges"], space["grid"], space.get("fixed", {}), *space["start"]) for key in part}
    assert keys - PREPROCESSING - {"rows"} <= set(family.parameter_names())
    assert set(family.shares_fit) <= set(family.parameter_names())


@every_family
@pytest.mark.parametrize("rows", [20, 1000, 2000, 5000, 10_000, 5_000_000])
def test_a_cohort_of_any_size_has_a_start_with_a_cost(family, rows):
    params = first_start(family.name, rows)
    assert 0 < family.cost(params, Size(rows, 1, 2)) <= family.cost(params, Size(10 * rows, 750, 5)) < math.inf


def run_python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()


def test_families_import_without_their_libraries():
    loaded = run_python(
        "import sys; from stackstudy.families import BUILT_IN, find_family\n"
        "[find_family(name) for name in BUILT_IN]; print(*sys.modules)"
    )
    assert not {"sklearn", "xgboost", "lightgbm", "catboost", "torch"} & set(loaded)


def test_stored_forms_predict_without_scikit_learn(tmp_path):
    for family in FAMILIES:
        fitting, _, stored = first_trial(family.name, 3)
        (tmp_path / f"{family.name}.model").write_bytes(pack(stored[0]))
        np.save(tmp_path / f"{family.name}.npy", fitting.splits[0].valid)
    served = run_python(
        "import sys, pathlib, numpy; sys.modules['sklearn'] = None\n"
        "from stackstudy.serving import predictors, stored\n"
        f"for path in pathlib.Path({str(tmp_path)!r}).glob('*.model'):\n"
        "    predictors.load(stored.unpack(path.read_bytes()))(numpy.load(path.with_suffix('.npy')))\n"
        "    print(path.stem)"
    )
    assert sorted(served) == sorted(BUILT_IN)

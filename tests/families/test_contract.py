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
from cohorts import CLASSIFIERS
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
from sklearn.metrics import r2_score, roc_auc_score

from stackstudy.families import find_family
from stackstudy.families.family import OutOfTime, Size
from stackstudy.outcomes.split import Split
from stackstudy.serving.stored import pack

FAMILIES = [find_family(name) for name in CLASSIFIERS]
SINGLE_PRECISION = 1e-5


def for_families(keep=lambda family: True):
    return pytest.mark.parametrize("family", list(filter(keep, FAMILIES)), ids=lambda family: family.name)


def for_pairs(keep=lambda family: True, widths=(1, 2, 3)):
    """Each family with each outcome that it serves, as its number of outputs: a number has one."""
    pairs = [
        pytest.param(family, outputs, id=f"{family.name}-{outputs}")
        for family in filter(keep, FAMILIES)
        for outputs in widths
        if ("squared_error" if outputs == 1 else "log_loss") in family.losses
    ]
    return pytest.mark.parametrize(("family", "outputs"), pairs)


every_family = for_families()
every_pair = for_pairs()
both_losses = for_pairs(widths=(1, 2))


def toy_job(family, outputs=2, **options):
    return fit_request(*toy_rows(outputs, category=family.encoding == "native", **options))


@cache
def first_trial(name, outputs):
    family = find_family(name)
    fitting = toy_job(family, outputs)
    trained = train_one(family, first_start(name, outputs=outputs), fitting)
    return fitting, trained, trained.export()


def assert_outputs(proba, rows, outputs):
    assert proba.shape == (rows, outputs)
    assert proba.dtype == np.float64
    assert np.isfinite(proba).all()
    if outputs > 1:
        assert (proba >= 0).all()
        assert_allclose(proba.sum(axis=1), 1, atol=1e-12)


def assert_stored_as_scored(fitting, trained):
    for split, proba, stored in zip(fitting.splits, trained.valid_predictions, trained.export(), strict=True):
        assert_outputs(proba, len(split.valid), fitting.outputs)
        assert_allclose(reloaded(stored)(split.valid), proba, atol=SINGLE_PRECISION)


@every_pair
def test_every_validation_row_gets_every_output(family, outputs):
    fitting, trained, _ = first_trial(family.name, outputs)
    for split, proba in zip(fitting.splits, trained.valid_predictions, strict=True):
        assert_outputs(proba, len(split.valid), outputs)


@every_pair
def test_it_learns_a_signal(family, outputs):
    fitting, trained, _ = first_trial(family.name, outputs)
    labels = np.concatenate([split.valid_targets for split in fitting.splits])
    predicted = np.concatenate(trained.valid_predictions)
    if outputs == 1:
        assert r2_score(labels, predicted) > 0.5
    else:
        assert roc_auc_score(np.eye(outputs)[labels], predicted) > 0.75


@every_pair
def test_the_stored_form_predicts_what_was_scored(family, outputs):
    fitting, trained, stored = first_trial(family.name, outputs)
    for split, proba, model in zip(fitting.splits, trained.valid_predictions, stored, strict=True):
        served = reloaded(model)(split.valid)
        assert_outputs(served, len(split.valid), outputs)
        assert_allclose(served, proba, atol=SINGLE_PRECISION)


@every_pair
def test_a_row_scores_the_same_alone_as_in_a_batch(family, outputs):
    fitting, _, stored = first_trial(family.name, outputs)
    predict, rows = reloaded(stored[0]), fitting.splits[0].valid[:5]
    assert_allclose(np.concatenate([predict(row[None]) for row in rows]), predict(rows), atol=SINGLE_PRECISION)


@every_family
def test_a_batch_of_many_blocks_keeps_its_order(family):
    fitting, _, stored = first_trial(family.name, 2)
    predict, rows = reloaded(stored[0]), fitting.splits[0].valid
    order = np.random.default_rng(0).integers(0, len(rows), 20_000)
    assert_allclose(predict(rows[order]), predict(rows)[order], atol=SINGLE_PRECISION)


@both_losses
def test_the_same_seed_gives_the_same_result_whatever_an_earlier_trial_left_behind(family, outputs):
    used_job, first, _ = first_trial(family.name, outputs)
    for fitting in (used_job, toy_job(family, outputs)):
        again = train_one(family, first_start(family.name, outputs=outputs), fitting)
        assert again.settled == first.settled
        assert_array_equal(np.concatenate(again.valid_predictions), np.concatenate(first.valid_predictions))


@for_pairs(lambda family: "n_estimators" in family.shares_fit)
def test_a_shared_fit_equals_separate_ones(family, outputs):
    variants = [first_start(family.name, outputs=outputs) | {"n_estimators": trees} for trees in (12, 25, 5)]
    fitting = toy_job(family, outputs)
    for params, shared in zip(variants, list(family.train(variants, fitting)), strict=True):
        alone = train_one(family, params, fitting)
        assert_allclose(np.concatenate(shared.valid_predictions), np.concatenate(alone.valid_predictions), atol=1e-12)
        assert_stored_as_scored(fitting, shared)


@every_pair
def test_settled_parameters_give_the_same_models_without_validation_rows(family, outputs):
    fitting, trained, _ = first_trial(family.name, outputs)
    blind = replace(fitting, splits=[without_validation(split) for split in fitting.splits])
    again = train_one(family, first_start(family.name, outputs=outputs) | trained.settled, blind)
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


@both_losses
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_it_leaves_its_inputs_the_console_and_the_folder_alone(family, outputs, dtype, capfd, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fitting, params = toy_job(family, outputs, dtype=dtype), first_start(family.name, outputs=outputs)
    with warnings.catch_warnings(record=True, action="always") as caught:
        assert_stored_as_scored(fitting, train_one(family, params, fitting))
    for used, fresh in zip(fitting.splits, toy_job(family, outputs, dtype=dtype).splits, strict=True):
        for name in ("train", "train_targets", "valid", "valid_targets"):
            assert_array_equal(getattr(used, name), getattr(fresh, name))
    assert params == first_start(family.name, outputs=outputs)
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


@for_pairs(lambda family: family.takes_missing, widths=(1, 2))
def test_one_that_takes_missing_values_serves_them_as_it_scored_them(family, outputs):
    fitting = toy_job(family, outputs, gaps=True)
    fitting.splits[0].valid[::7, 0] = np.nan  # in a column that had none in training
    assert_stored_as_scored(fitting, train_one(family, first_start(family.name, outputs=outputs), fitting))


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


@both_losses
def test_every_key_of_its_space_is_a_parameter(family, outputs):
    space = read_space(family.name, outputs)
    assert space.keys() <= {"ranges", "grid", "fixed", "start", "wide"}
    keys = {key for part in (space["ranges"], space["grid"], space.get("fixed", {}), *space["start"]) for key in part}
    assert keys - PREPROCESSING - {"rows"} <= set(family.parameter_names())
    assert not keys & set(family.only_under.get("log_loss" if outputs == 1 else "squared_error", ()))
    assert set(family.shares_fit) <= set(family.parameter_names())


@every_pair
def test_a_cohort_of_any_size_has_a_start_with_a_cost(family, outputs):
    for rows in (20, 1000, 2000, 5000, 10_000, 5_000_000):
        params = first_start(family.name, rows, outputs)
        small, large = Size(rows, 1, outputs), Size(10 * rows, 750, outputs)
        assert 0 < family.cost(params, small) <= family.cost(params, large) < math.inf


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
    assert sorted(served) == sorted(CLASSIFIERS)

import itertools
import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
import pytest
import torch
from families.toy_folds import fit_request, reloaded, toy_rows, train_one, without_validation
from numpy.testing import assert_allclose, assert_array_equal

from stackstudy.errors import InputError, StudyError
from stackstudy.families import find_family
from stackstudy.families.family import OutOfTime
from stackstudy.families.neural import trainer

MLP = find_family("mlp")


@pytest.fixture
def fitting():
    return fit_request(*toy_rows())


def risks(params, fitting):
    return np.concatenate(train_one(MLP, params, fitting).valid_predictions)


def log_loss(params, fitting):
    labels = np.concatenate([split.valid_targets for split in fitting.splits])
    return -np.log(risks(params, fitting)[np.arange(len(labels)), labels]).mean()


def test_a_fold_learns_nothing_from_the_rows_of_the_others(fitting):
    first, *others = fitting.splits
    spoilt = [replace(split, train=100 * split.train, train_targets=1 - split.train_targets) for split in others]
    params = {"epochs": 5, "max_grad_norm": 0.1}
    assert_array_equal(
        train_one(MLP, params, fitting).valid_predictions[0],
        train_one(MLP, params, replace(fitting, splits=[first, *spoilt])).valid_predictions[0],
    )


def test_named_epochs_ignore_the_validation_labels(fitting):
    flipped = replace(
        fitting, splits=[replace(split, valid_targets=1 - split.valid_targets) for split in fitting.splits]
    )
    assert_array_equal(risks({"epochs": 12}, fitting), risks({"epochs": 12}, flipped))


def test_early_stopping_beats_training_on(fitting):
    free = {"dropout": 0, "weight_decay": 0}
    assert log_loss(free, fitting) < 0.7 * log_loss(free | {"epochs": 100}, fitting)


@pytest.mark.parametrize(
    "choice",
    [
        {"loss": "squared_error"},
        {"optimizer": "adam"},
        {"schedule": "cosine", "max_epochs": 20},
        {"averaging": 0},
        {"dropout": 0.4},
        {"max_grad_norm": 0.01},
        {"activation": "silu"},
        {"frequencies": 4},
    ],
    ids=str,
)
def test_each_choice_changes_the_fit_still_learns_and_settles(choice, fitting):
    trained = train_one(MLP, choice, fitting)
    assert not np.array_equal(np.concatenate(trained.valid_predictions), risks({}, fitting))
    assert log_loss(choice, fitting) < 0.45  # the class shares alone give 0.67
    assert_array_equal(risks(choice | trained.settled, fitting), np.concatenate(trained.valid_predictions))


def test_the_seed_matters_and_global_state_is_left_alone(fitting):
    state, threads = torch.get_rng_state(), torch.get_num_threads()
    assert not np.array_equal(risks({}, fitting), risks({}, replace(fitting, seed=fitting.seed + 1)))
    assert torch.equal(state, torch.get_rng_state())
    assert torch.get_num_threads() == threads


def test_periodic_embeddings_find_a_wave_that_a_plain_network_misses():
    features = np.random.default_rng(0).normal(size=(900, 2))
    fitting = fit_request(features, (np.sin(9 * features[:, 0]) > 0).astype(int), (0, 0))
    short = {"max_epochs": 20, "frequency_scale": 6}
    assert log_loss(short | {"frequencies": 8}, fitting) < 0.5 * log_loss(short, fitting)


@pytest.mark.parametrize("length", [{}, {"epochs": 5}], ids=str)
def test_a_loss_that_is_nan_from_the_start_fails_with_a_plain_reason(length, fitting):
    with pytest.raises(StudyError, match=r"no longer a number.*Lower its learning_rate \(1e\+30\)"):
        train_one(MLP, {"learning_rate": 1e30} | length, fitting)


def test_a_loss_that_turns_nan_later_gives_the_best_earlier_state(fitting, monkeypatch):
    real_loss, steps = trainer._class_loss, itertools.count(1)
    with monkeypatch.context() as patch:
        patch.setattr(
            trainer, "_class_loss", lambda *args, kind: real_loss(*args, kind) * (np.nan if next(steps) > 8 else 1)
        )
        trained = train_one(MLP, {}, fitting)
    assert next(steps) < 15
    assert_array_equal(np.concatenate(trained.valid_predictions), risks(trained.settled, fitting))


def test_a_run_cut_short_by_its_deadline_can_be_repeated_from_what_it_settled(fitting):
    trained = train_one(MLP, {}, replace(fitting, deadline=time.monotonic() - 1))
    assert trained.settled["epochs"] < 1
    assert_array_equal(np.concatenate(trained.valid_predictions), risks(trained.settled, fitting))


def test_named_epochs_give_up_at_the_deadline(fitting):
    assert not MLP.stops_in_time({"epochs": 3})
    with pytest.raises(OutOfTime):
        train_one(MLP, {"epochs": 3}, replace(fitting, deadline=time.monotonic() - 1))


def test_every_row_is_scored_when_only_a_sample_is_watched(fitting, monkeypatch):
    monkeypatch.setattr(trainer, "_WATCHED_ROWS", 30)
    trained = train_one(MLP, {}, fitting)
    for split, proba, stored in zip(fitting.splits, trained.valid_predictions, trained.export(), strict=True):
        assert_allclose(proba, reloaded(stored)(split.valid), atol=1e-5)


def test_early_stopping_without_validation_rows_is_refused(fitting):
    with pytest.raises(InputError, match="epochs"):
        train_one(MLP, {}, replace(fitting, splits=[without_validation(fitting.splits[0])]))


@pytest.mark.parametrize("params", [{"activation": "tanh"}, {"dropout": 1}, {"widht": 8}], ids=str)
def test_a_bad_parameter_is_named(params, fitting):
    with pytest.raises(InputError, match=next(iter(params))):
        train_one(MLP, params, fitting)


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a CUDA device")
def test_without_a_gpu_auto_takes_the_cpu_and_cuda_is_refused(fitting):
    assert_array_equal(risks({}, replace(fitting, device="auto")), risks({}, fitting))
    with pytest.raises(InputError, match="--device cpu"):
        train_one(MLP, {}, replace(fitting, device="cuda"))


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")
def test_auto_takes_the_gpu_only_for_a_large_cohort():
    assert [trainer.choose_device("auto", rows).type for rows in (500, 20_000)] == ["cpu", "cuda"]
    assert trainer.choose_device("cuda", 500).type == "cuda"


def test_training_does_not_import_the_compiler():
    code = (
        "import sys, numpy as np\n"
        "from stackstudy.families import find_family\n"
        "from stackstudy.families.family import FitRequest, Split\n"
        "x, y = np.eye(4), np.arange(4) % 2\n"
        "next(find_family('ft_transformer').train([{'epochs': 1}], FitRequest([Split(x, y, x, y, (0,) * 4)], 2, 0)))\n"
        "print('torch._dynamo' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "False\n"

import time
from dataclasses import replace

import numpy as np
import pytest
from families.toy_folds import fit_request, reloaded, toy_rows, train_one, without_validation
from numpy.testing import assert_allclose
from sklearn.metrics import log_loss

from stackstudy.families import boosting, catboost, find_family

BOOSTERS = pytest.mark.parametrize("name", ["xgboost", "lightgbm", "catboost"])
# Sampling of rows and columns, so that a random stream shared between folds would show.
RANDOMISED = {
    "xgboost": {"learning_rate": 0.25, "max_depth": 3, "subsample": 0.7, "colsample_bytree": 0.7},
    "lightgbm": {"learning_rate": 0.25, "subsample": 0.7, "subsample_freq": 1, "colsample_bytree": 0.7},
    "catboost": {"learning_rate": 0.25, "depth": 3, "subsample": 0.7, "rsm": 0.7, "border_count": 16},
}


def pooled_loss(fitting, trained):
    return log_loss(
        np.concatenate([split.valid_targets for split in fitting.splits]), np.concatenate(trained.valid_predictions)
    )


@BOOSTERS
@pytest.mark.parametrize("classes", [2, 3])
def test_all_folds_stop_at_the_round_with_the_best_pooled_loss(name, classes):
    family, fitting, params = find_family(name), fit_request(*toy_rows(classes, category=True)), RANDOMISED[name]
    if name == "xgboost":
        params = params | {"cut_between_values": False}  # its cuts move only once it has stopped
    stopped = train_one(family, params, fitting)
    best = stopped.settled["n_estimators"]
    variants = [params | stopped.settled | {"n_estimators": rounds} for rounds in range(1, best + 10)]
    every_round = list(family.train(variants, fitting))
    assert np.argmin([pooled_loss(fitting, trained) for trained in every_round]) + 1 == best
    assert_allclose(
        np.concatenate(every_round[best - 1].valid_predictions), np.concatenate(stopped.valid_predictions), atol=1e-7
    )


@BOOSTERS
def test_named_rounds_are_all_grown_however_badly_they_overfit(name):
    family, fitting, params = find_family(name), fit_request(*toy_rows()), RANDOMISED[name]
    named = train_one(family, params | {"n_estimators": 300}, fitting)
    assert named.settled == {}
    assert not family.stops_in_time(params | {"n_estimators": 300})
    assert pooled_loss(fitting, named) > 1.2 * pooled_loss(fitting, train_one(family, params, fitting))


@BOOSTERS
def test_a_deadline_ends_a_slow_run_at_a_round_that_can_be_repeated(name):
    family, fitting, params = find_family(name), fit_request(*toy_rows()), RANDOMISED[name] | {"learning_rate": 0.002}
    cut = train_one(family, params, replace(fitting, deadline=time.monotonic() + 0.03))
    assert cut.settled["n_estimators"] < 1000  # left alone it runs for thousands
    again = train_one(family, params | cut.settled, fitting)
    assert_allclose(np.concatenate(again.valid_predictions), np.concatenate(cut.valid_predictions), atol=1e-7)


@BOOSTERS
def test_category_codes_are_not_read_as_an_order(name):
    codes = np.random.default_rng(0).integers(0, 8, 1500)
    fitting = fit_request(codes[:, None].astype(float), codes % 2, (8,))
    one_split = {"num_leaves": 2} if name == "lightgbm" else {"max_depth": 1}
    trained = train_one(find_family(name), one_split | {"n_estimators": 2, "learning_rate": 1}, fitting)
    served = reloaded(trained.export()[0])(fitting.splits[0].valid)
    assert (served.argmax(axis=1) == fitting.splits[0].valid_targets).all()


@pytest.mark.parametrize("name", ["xgboost", "lightgbm"])
def test_with_nothing_to_stop_on_a_booster_grows_its_library_s_default(name):
    family, fitting = find_family(name), fit_request(*toy_rows())
    blind = train_one(family, {}, replace(fitting, splits=[without_validation(fitting.splits[0])]))
    expected = train_one(family, {"n_estimators": 100}, fitting).valid_predictions[0]
    assert_allclose(reloaded(blind.export()[0])(fitting.splits[0].valid), expected)


@BOOSTERS
@pytest.mark.parametrize("rounds", [0, 2.5, "many"])
def test_a_senseless_number_of_trees_fails_with_its_reason(name, rounds):
    with pytest.raises(ValueError, match="number of trees"):
        train_one(find_family(name), {"n_estimators": rounds}, fit_request(*toy_rows()))


@pytest.mark.parametrize("name", ["xgboost", "lightgbm"])  # CatBoost refuses them, and says why
def test_columns_that_never_vary_give_the_class_shares(name):
    features, labels, levels = toy_rows()
    fitting = fit_request(np.zeros_like(features), labels, levels)
    trained = train_one(find_family(name), {}, fitting)
    assert_allclose(reloaded(trained.export()[0])(features)[:, 1], fitting.splits[0].train_targets.mean(), atol=0.01)


def test_lightgbm_s_file_does_not_quote_a_column_s_extremes():
    features, labels, levels = toy_rows()
    features[:3, 0] = 4321.125
    trained = train_one(find_family("lightgbm"), {"n_estimators": 5}, fit_request(features, labels, levels))
    assert not any(b"4321.125" in stored.arrays["model"].tobytes() for stored in trained.export())


def test_binned_rows_are_kept_until_their_settings_change():
    split = fit_request(*toy_rows()).splits[0]
    first = boosting.binned_once(split, "library", 16, object)
    assert boosting.binned_once(split, "library", 16, object) is first
    assert boosting.binned_once(split, "library", 32, object) is not first
    assert len(split.derived) == 1


def test_a_first_fold_whose_classes_separate_does_not_set_catboosts_length(monkeypatch):
    class Counted(catboost._Fit):
        def __init__(self, *arguments):
            super().__init__(*arguments)
            lengths.append(self.model.tree_count_)

    features, lengths = np.random.default_rng(0).integers(0, 2, (150, 6)).astype(float), []
    fitting = fit_request(features, features[:, 0].astype(int), (0,) * 6)
    for split in fitting.splits[1:]:
        split.valid_targets[:4] = 1 - split.valid_targets[:4]
    monkeypatch.setattr(catboost, "_Fit", Counted)
    train_one(find_family("catboost"), {"learning_rate": 0.1, "depth": 2, "leaf_estimation_iterations": 1}, fitting)
    assert lengths[-1] < lengths[0] / 3

import json

import numpy as np
import xgboost
from families.toy_folds import fit_request, toy_rows, train_one
from numpy.testing import assert_array_equal

from stackstudy.families import find_family
from stackstudy.families.xgboost_cuts import move_cuts


def cuts_at_values(booster, cells):
    trees = json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]["model"]["trees"]
    return np.isin(np.float32([cut for tree in trees for cut in tree["split_conditions"]]), np.float32(cells)).sum()


def test_xgboost_keeps_its_predictions_and_cuts_at_no_value():
    rng = np.random.default_rng(0)
    rows = np.column_stack([rng.normal(size=(200, 2)), rng.integers(0, 6, 200)]).astype(np.float32)
    rows[:40, 0] = np.nan
    labels = (rng.random(200) < 0.3) | np.isnan(rows[:, 0]) | (rows[:, 2] == 3)
    matrix = xgboost.DMatrix(rows, labels, feature_types=["q", "q", "c"], enable_categorical=True)
    booster = xgboost.train({"nthread": 1, "min_child_weight": 0}, matrix, 20)

    move_cuts(model := booster.save_raw("ubj"), rows, (0, 0, 6))

    moved = xgboost.Booster(model_file=model)
    assert_array_equal(moved.predict(matrix), booster.predict(matrix))
    assert cuts_at_values(booster, rows[:, :2]) > 100
    assert cuts_at_values(moved, rows[:, :2]) == 0


def test_a_trial_that_stops_by_itself_stores_no_cut_at_a_value():
    fitting = fit_request(*toy_rows(2))
    trained = train_one(find_family("xgboost"), {}, fitting)
    for split, stored in zip(fitting.splits, trained.export(), strict=True):
        assert cuts_at_values(xgboost.Booster(model_file=bytearray(stored.arrays["model"])), split.train) == 0

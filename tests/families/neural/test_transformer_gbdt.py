import time
from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import pytest
from families.toy_folds import fit_request, reloaded, toy_rows, train_one, without_validation
from numpy.testing import assert_allclose, assert_array_equal

from stackstudy.families import find_family
from stackstudy.families.neural import encoding

HYBRID = find_family("transformer_gbdt")
QUICK = {"max_epochs": 2, "width": 8, "booster_learning_rate": 0.3}


def new_job(classes=2):
    return fit_request(*toy_rows(classes, category=True))


def risks(trained):
    return np.concatenate(trained.valid_predictions)


@pytest.fixture
def fit(monkeypatch):
    """Counts the encoders that are trained."""
    monkeypatch.setattr(encoding, "fit", Mock(wraps=encoding.fit))
    return encoding.fit


@pytest.mark.parametrize("booster", ["lightgbm", "xgboost", "catboost"])
@pytest.mark.parametrize(("classes", "passthrough"), [(2, True), (3, False)])
def test_each_booster_settles_and_serves_what_it_scored(booster, classes, passthrough):
    fitting, params = new_job(classes), QUICK | {"booster": booster, "passthrough": passthrough}
    trained = train_one(HYBRID, params, fitting)
    blind = replace(fitting, splits=[without_validation(split) for split in fitting.splits])
    again = train_one(HYBRID, params | trained.settled, blind)
    for split, proba, stored in zip(fitting.splits, trained.valid_predictions, again.export(), strict=True):
        assert [part.kind for part in stored.parts] == ["network", booster]
        assert_allclose(reloaded(stored)(split.valid), proba, atol=1e-5)


def test_variants_share_one_encoder_and_equal_separate_trials(fit):
    changes = [{}, {}, {"n_estimators": 5}, {"n_estimators": 9}, {"booster": "xgboost"}, {"passthrough": False}]
    variants = [QUICK | change for change in changes]
    together = list(HYBRID.train(variants, new_job()))
    assert fit.call_count == 1
    for params, shared in zip(variants, together, strict=True):
        assert_array_equal(risks(shared), risks(train_one(HYBRID, params, new_job())))


def test_a_later_trial_reuses_the_encoder_only_if_it_would_be_the_same(fit):
    fitting = new_job()
    train_one(HYBRID, QUICK, fitting)
    reused = train_one(HYBRID, QUICK | {"max_depth": 2}, fitting)
    assert fit.call_count == 1
    train_one(HYBRID, QUICK | {"width": 4}, fitting)
    train_one(HYBRID, QUICK, replace(fitting, seed=1))
    train_one(HYBRID, QUICK, replace(fitting, splits=fitting.splits[:2]))
    assert fit.call_count == 4
    assert_array_equal(risks(reused), risks(train_one(HYBRID, QUICK | {"max_depth": 2}, new_job())))


def test_an_encoder_that_the_deadline_cut_short_is_not_kept():
    fitting = new_job()
    train_one(HYBRID, QUICK, replace(fitting, deadline=time.monotonic() - 1))
    assert_array_equal(risks(train_one(HYBRID, QUICK, fitting)), risks(train_one(HYBRID, QUICK, new_job())))


def test_training_rows_which_lie_on_xgboosts_thresholds_score_the_same_alone_as_in_a_batch():
    fitting = new_job()
    predict = reloaded(train_one(HYBRID, QUICK | {"booster": "xgboost", "n_estimators": 50}, fitting).export()[0])
    rows = fitting.splits[0].train
    assert_allclose(np.concatenate([predict(row[None]) for row in rows]), predict(rows), atol=1e-6)

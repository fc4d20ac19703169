import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

from stackstudy.serving import effects as module
from stackstudy.serving.combining import softmax
from stackstudy.serving.outcomes.classes import Classes
from stackstudy.serving.outcomes.number import Number
from stackstudy.serving.outcomes.time_to_event import TimeToEvent
from stackstudy.serving.schema import Column, Schema
from stackstudy.serving.timeline import Timeline


def explain(predict, outcome, features, schema=None):
    schema = schema or Schema(tuple(Column(f"x{at}", "number") for at in range(features.shape[1])))
    return module.effects(predict, outcome, schema, np.zeros(features.shape[1]), features, predict(features))


@pytest.mark.parametrize("columns", [1, 2, 7, 300])
def test_a_logistic_model_is_explained_by_its_terms(columns):
    rng = np.random.default_rng(0)
    weights, features = rng.normal(size=columns) / columns, rng.normal(size=(5, columns))

    def predict(rows):
        return np.column_stack([expit(rows @ weights - 1), expit(1 - rows @ weights)])

    found = explain(predict, Classes("y", ("dead", "well"), "dead"), features)
    assert_allclose(found, np.column_stack([np.full(5, -1), features * weights]), atol=1e-9)


def test_an_interaction_is_shared_evenly_and_an_unused_column_gets_nothing():
    found = explain(lambda rows: rows[:, :1] * rows[:, 2:3] + 5, Number("y"), np.array([[2.0, 9, 3, 9]]))
    assert found.to_dict("records") == [{"base": 5, "effect_x0": 3, "effect_x1": 0, "effect_x2": 3, "effect_x3": 0}]


def test_effects_add_up_to_the_predicted_class_and_ignore_the_other_rows(monkeypatch):
    rng, outcome = np.random.default_rng(0), Classes("y", ("a", "b", "c"), None)
    schema = Schema((Column("age", "number"), Column("seen", "date"), Column("bmi", "number")))
    weights, features = rng.normal(size=(5, 3)), rng.normal(size=(9, 5))

    def predict(rows):
        return softmax(np.sin(rows @ weights) * 3)

    together = explain(predict, outcome, features, schema)
    monkeypatch.setattr(module, "BATCH_CELLS", 35)

    assert list(together) == ["base", "effect_age", "effect_seen", "effect_bmi"]
    assert_allclose(expit(together.sum(axis=1)), predict(features).max(axis=1))
    assert_allclose(explain(predict, outcome, features[6:], schema), together[6:])
    assert explain(predict, outcome, features[:0], schema).shape == (0, 4)


def test_a_time_to_an_event_is_explained_for_the_named_event_at_the_last_horizon():
    timeline = Timeline((0.0, 5.0, 10.0), (0.0, 1.0, 2.0), 2)
    outcome = TimeToEvent("status", "years", "well", ("death", "relapse"), "relapse", ("8", "2"), timeline)
    rng = np.random.default_rng(0)
    weights, features = rng.normal(size=(4, 6)), rng.normal(size=(5, 4))

    def predict(rows):
        return softmax((rows @ weights).reshape(-1, 2, 3)).reshape(-1, 6)

    risks = outcome.table(predict(features))["risk_relapse_8"]
    assert_allclose(expit(explain(predict, outcome, features).sum(axis=1)), risks)

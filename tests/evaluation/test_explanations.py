import numpy as np
from cohorts import classes_of
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit

from stackstudy.evaluation import explanations
from stackstudy.evaluation.explanations import Probe, permutation_importance, shap_values
from stackstudy.evaluation.parameters import parameter_importance


class Counting:
    def __init__(self, log_odds):
        self.log_odds, self.rows = log_odds, 0

    def __call__(self, features):
        self.rows += len(features)
        risk = expit(self.log_odds(features))
        return np.column_stack([1 - risk, risk])


def probe_of(log_odds, rows, sources):
    features = np.random.default_rng(0).normal(size=(rows, len(sources)))
    return Probe(classes_of(), Counting(log_odds), features, np.array(sources))


def test_shap_values_of_a_linear_model_are_exact_and_summed_by_column():
    weights = np.array([1.0, -0.5, 0.25, 0.0, 0.3, 0.2])
    probe = probe_of(lambda x: x @ weights, 60, [0, 1, 1, 2, 3, 4])
    found = shap_values(probe, np.array([0, 1, 2]), seed=0, predictions=60_000)
    terms = ((probe.features - probe.features.mean(axis=0)) * weights)[found.rows]
    expected = np.column_stack([terms[:, 0], terms[:, 1:3].sum(axis=1), terms[:, 3], terms[:, 4:].sum(axis=1)])
    assert_allclose(found.values[:, :, 1], expected, atol=1e-6)


def test_an_interaction_is_shared_between_its_columns():
    probe = probe_of(lambda x: x[:, 0] + 0.3 * x[:, 1] * x[:, 2], 400, range(8))
    found = shap_values(probe, np.arange(8), seed=0, predictions=60_000)
    half = 0.15 * probe.features[found.rows, 1] * probe.features[found.rows, 2]
    slopes = found.values[:, :, 1].T @ half / (half @ half)
    assert_allclose(slopes[1:], [1, 1, 0, 0, 0, 0, 0], atol=0.15)


def test_a_wide_tables_few_useful_columns_are_found_within_the_budget():
    probe = probe_of(lambda x: 2 * x[:, 1234] - x[:, 7] + 0.6 * x[:, 1999], 200, range(2000))
    labels = (probe.predict.log_odds(probe.features) > 0).astype(int)
    found = permutation_importance(probe, labels, seed=0, predictions=30_000)
    assert found.columns[:3].tolist() == [1234, 7, 1999]
    assert_allclose(found.rises[3:], 0)
    assert probe.predict.rows < 30_000 + 4 * max(explanations.SCREENING_PREDICTIONS)
    assert permutation_importance(probe, labels, seed=0, predictions=0).columns[:3].tolist() == [1234, 7, 1999]


def test_many_rows_cost_no_more_than_the_budget_and_none_still_gives_one_block():
    probe = probe_of(lambda x: x[:, 0], 50_000, range(14))
    shap_values(probe, np.arange(12), seed=0, predictions=60_000)
    assert probe.predict.rows < 1.1 * 60_000
    assert len(shap_values(probe, np.arange(12), seed=0, predictions=0).rows) == explanations.BLOCK_ROWS


def test_the_seed_alone_decides_and_the_callers_generator_is_untouched():
    probe = probe_of(lambda x: x[:, :3].prod(axis=1), 50, range(10))
    first = shap_values(probe, np.arange(10), seed=3, predictions=60_000)
    np.random.seed(99)  # noqa: NPY002
    assert_array_equal(shap_values(probe, np.arange(10), seed=3, predictions=60_000).values, first.values)
    assert np.random.random() == np.random.RandomState(99).random()  # noqa: NPY002


def test_the_parameter_that_sets_the_loss_ranks_first():
    rng = np.random.default_rng(0)
    tried = [{"rate": 10 ** rng.uniform(-4, 0), "layers": [int(rng.integers(2))], "fixed": 1} for _ in range(40)]
    trials = [(params, abs(np.log10(params["rate"]) + 3)) for params in tried]
    found = parameter_importance(trials, {"rate": True})
    assert list(found) == ["rate", "layers"]
    assert found["rate"] > 0.8
    assert parameter_importance(trials[:5], {"rate": True}) == {}

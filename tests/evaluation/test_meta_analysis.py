import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from statsmodels.stats.meta_analysis import combine_effects

from stackstudy.evaluation.estimate import Interval
from stackstudy.evaluation.meta_analysis import pool


def aucs(logits, errors):
    return [
        Interval(*expit([one, one - 1.959964 * se, one + 1.959964 * se]))
        for one, se in zip(logits, errors, strict=True)
    ]


@given(sites=st.integers(4, 30), seed=st.integers(0, 1000))
def test_pooling_agrees_with_statsmodels(sites, seed):
    rng = np.random.default_rng(seed)
    logits, errors = np.linspace(0.3, 1.8, sites) + rng.normal(0, 0.1, sites), rng.uniform(0.1, 0.3, sites)
    expected = combine_effects(logits, errors**2, method_re="iterated", use_t=True)
    found = pool(aucs(logits, errors), (0, 1))
    assert found.mean.value == pytest.approx(expit(expected.mean_effect_re), abs=1e-4)
    assert (found.mean.low, found.mean.high) == pytest.approx(expit(expected.conf_int()[3]), abs=1e-4)
    assert found.new_site.low < found.mean.low and found.mean.high < found.new_site.high


def test_the_range_covers_a_new_site():
    rng, covered = np.random.default_rng(0), []
    for _ in range(300):
        truths, errors = rng.normal(1, 0.3, 9), rng.uniform(0.1, 0.3, 8)
        found = pool(aucs(truths[1:] + rng.normal(0, errors), errors), (0, 1)).new_site
        covered.append(found.low <= expit(truths[0]) <= found.high)
    assert 0.9 <= np.mean(covered) < 0.99


def test_two_sites_that_happen_to_agree_give_no_false_precision_and_no_range():
    found = pool(aucs([1.0, 1.0], [0.3, 0.3]), (0, 1))
    assert found.mean.high - found.mean.low > 0.2
    assert found.new_site is None


@given(r2s=st.lists(st.floats(-1, 0.99), min_size=3, max_size=8))
def test_no_new_site_is_expected_to_explain_more_than_everything(r2s):
    found = pool([Interval(one, 1 - 1.2 * (1 - one), 1 - 0.8 * (1 - one)) for one in r2s], (-np.inf, 1))
    assert min(r2s) - 1e-9 <= found.mean.value <= max(r2s) + 1e-9
    assert found.new_site.low <= found.mean.low < found.mean.high <= found.new_site.high <= 1

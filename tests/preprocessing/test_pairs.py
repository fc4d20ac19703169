import numpy as np
import pandas as pd
import pytest
from cohorts import cohort_of
from families.toy_folds import reloaded
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import spearmanr

from stackstudy.preprocessing.cache import FoldCache
from stackstudy.preprocessing.fitting import column_sources
from stackstudy.preprocessing.preparation import Preparation


@pytest.fixture(scope="module")
def cohort():
    """The outcome follows urea over creatinine. The score and the ward say much too, but are no measurements."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.lognormal(size=(300, 4)), columns=["noise", "urea", "other", "creatinine"])
    outcome = (frame["urea"] / frame["creatinine"] > 1).astype(int)
    told = np.where(rng.random(300) < 0.7, outcome, 1 - outcome)
    return cohort_of(
        frame.assign(score=told + rng.integers(2, size=300), ward=np.array(["a", "b"])[told], outcome=outcome)
    )


@pytest.mark.parametrize("screen", [None, 4])
@pytest.mark.parametrize("scale", ["standard", "quantile", "none"])
@pytest.mark.parametrize("encoding", ["native", "ordinal"])
def test_the_strongest_measurements_get_their_ratio_and_difference(cohort, screen, scale, encoding):
    plain = Preparation(screen=screen, scale=scale, encoding=encoding)
    cache, features = FoldCache(cohort, 0), cohort.train.features
    without, transform = (cache.folds(one).transforms[0] for one in (plain, plain.model_copy(update={"pairs": 2})))
    columns, at = reloaded(transform.stored())(features), len(transform.arrays["numbers"])
    sources = column_sources(transform)[0].tolist()

    assert_array_equal(np.delete(columns, [at, at + 1], axis=1), without(features))
    assert len(sources) == columns.shape[1] and sources[at : at + 2] == [1, 3]
    assert spearmanr(columns[:, at], features[:, 1] / features[:, 3]).statistic == pytest.approx(1)
    assert_allclose(columns[:, at + 1], columns[:, sources.index(1)] - columns[:, sources.index(3)])


@pytest.mark.parametrize("impute, gaps", [("median", 0), ("native", 3)])
def test_a_zero_makes_no_gap_in_a_pair_and_a_gap_stays_one_only_for_a_booster(cohort, impute, gaps):
    transform = FoldCache(cohort, 0).folds(Preparation(pairs=2, impute=impute)).transforms[0]
    rows = cohort.train.features[:2].copy()
    rows[0, [1, 3]], rows[1, 3] = 0, np.nan
    assert (~np.isfinite(transform(rows))).sum(axis=1).tolist() == [0, gaps]


def test_a_table_without_two_measurements_has_no_pairs():
    rng = np.random.default_rng(0)
    cohort = cohort_of(pd.DataFrame({"ward": rng.choice(["a", "b"], 60), "outcome": np.arange(60) % 2}))
    cache = FoldCache(cohort, 0)
    assert_array_equal(cache.splits(Preparation(pairs=5))[0].train, cache.splits(Preparation())[0].train)

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from cohorts import cohort_of, patients

from stackstudy.preprocessing.cache import FoldCache
from stackstudy.preprocessing.fitting import column_sources
from stackstudy.preprocessing.preparation import Preparation


@pytest.mark.parametrize("seed", range(3))
def test_a_curve_a_category_and_a_gap_are_found_and_a_second_measure_is_passed_over(seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(600, 12))).add_prefix("x").assign(ward=rng.choice(list("abcde"), 600))
    frame["twin"] = frame["x0"] + rng.normal(0, 0.5, 600)
    frame.loc[rng.random(600) < 0.3, "x2"] = np.nan
    signal = 2 * frame["x0"] + 1.5 * frame["x1"].abs() + 2 * frame["x2"].isna() + 2 * (frame["ward"] == "c")
    cohort = cohort_of(frame.assign(outcome=signal + rng.normal(size=600)), max_columns=4)

    chosen = [cohort.schema.columns[index].name for index in FoldCache(cohort, 0).served_columns]
    assert chosen[0] == "x0" and set(chosen) == {"x0", "x1", "x2", "ward"}


def test_a_folds_trials_all_read_the_columns_that_its_training_rows_chose():
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 40))).add_prefix("x")
    cohort = cohort_of(patients(300).join(noise), max_columns=6)
    _, _, valid = next(cohort.splits())
    targets = cohort.train.targets.copy()
    targets[valid] = 1 - targets[valid]
    altered = replace(cohort, train=replace(cohort.train, targets=targets))

    def read(cohort, **choices):
        return set(column_sources(FoldCache(cohort, 0).folds(Preparation(**choices)).transforms[0])[0])

    assert len(read(cohort)) == 6 and read(cohort) == read(altered) == read(cohort, max_rows=100)
    assert read(cohort, screen=3, pairs=2) < read(cohort)

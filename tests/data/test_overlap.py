"""Which rows of another table a study has seen."""

import numpy as np
import pandas as pd
import pytest
from cohorts import cohort_of, patients

from stackstudy.data.overlap import find_overlap
from stackstudy.data.preparation import labelled_rows
from stackstudy.data.reading import read_table
from stackstudy.settings import Reading


def seen(training, other, **options):
    cohort, (own, table) = cohort_of(training, **options), (read_table(one, Reading()) for one in (training, other))
    rows = labelled_rows(table, cohort.schema, cohort.outcome, cohort.findings.group, [])
    return np.flatnonzero(find_overlap(own, cohort, table, rows).is_seen).tolist()


def visits(first, count, seed):
    """Three rows each. One seed gives the same people, by their numbers."""
    who = np.repeat(np.arange(first, first + count), 3)
    ages = np.random.default_rng(seed).integers(20, 90, 1000)
    return patients(3 * count, seed=first + seed).assign(patient_id=who, age=ages[who])


def test_copies_are_seen_and_so_are_held_out_rows():
    assert seen(patients(), pd.concat([patients(30, seed=5), patients().head(40)]), holdout=0.3) == list(range(30, 70))


def test_on_a_few_flags_only_the_table_itself_is_seen():
    random = np.random.default_rng(0)
    own, other = (pd.DataFrame(random.random((200, 4)) < 0.5, columns=[*"abc", "outcome"]) for _ in range(2))
    assert seen(own, other) == []
    assert seen(own, pd.concat([own, other])) == list(range(200))


@pytest.mark.parametrize("name", ["patient_id", "tunnus"])
def test_an_identifier_decides_either_way(name):
    codes = [f"H{at * 7919 % 100_000}" for at in range(400)]
    training = patients().assign(**{name: codes[:200]})
    other = pd.concat([patients(50, seed=5), patients().head(10)]).assign(**{name: codes[180:240]})
    assert seen(training, other) == list(range(20))


def test_the_whole_table_is_seen_under_new_identifiers():
    training, renamed = (patients().assign(patient_id=np.arange(200) * 7 + first) for first in (1000, 90_000))
    assert len(seen(training, renamed[::-1])) == 200


def test_where_each_file_counts_from_one_the_other_columns_decide():
    training = visits(1, 100, seed=0)
    later = visits(1, 130, seed=0).assign(noise=lambda frame: frame["noise"] + 1)
    assert seen(training, later) == list(range(300))
    assert seen(training, visits(1, 130, seed=1)) == []

"""Who is who: identifiers under any name, copies, large groups, and folds that do not depend on the columns."""

import numpy as np
import pandas as pd
import pytest
from cohorts import cohort_of, patients
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from stackstudy.data.copies import identical_rows
from stackstudy.data.preparation import labelled_rows
from stackstudy.data.reading import read_table
from stackstudy.errors import InputError
from stackstudy.settings import Reading

SEEDS = range(3)
PEOPLE = 80


def visits(seed, columns=("k1", "k2")):
    """Two to five rows for each person, with two columns that are the person's own, and who each row is."""
    random = np.random.default_rng(seed)
    who = np.repeat(np.arange(PEOPLE), random.integers(2, 6, PEOPLE))
    own = random.integers(30, 90, PEOPLE)[who], random.normal(170, 10, PEOPLE)[who] + random.normal(0, 0.5, len(who))
    frame = pd.DataFrame({"crp": random.lognormal(size=len(who)).round(2), **dict(zip(columns, own, strict=False))})
    return frame.assign(outcome=random.integers(2, size=len(who))), who


def words(count, seed=0):
    return np.array(["".join(one) for one in np.random.default_rng(seed).choice(list("abcdefghik"), (count, 9))])


CODES = {
    "serial": np.array([f"{at * 37 % 1000:03}-{at * 7919 % 10_000}" for at in range(PEOPLE)]),
    "names": words(PEOPLE),
    "addresses": np.char.add(words(PEOPLE), "@example.org"),
    "long numbers": np.random.default_rng(0).choice(np.arange(100_000, 999_999), PEOPLE, replace=False),
    "numbered in turn": np.arange(PEOPLE) + 1,
}


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", CODES)
def test_a_code_whose_rows_agree_identifies_patients_whatever_its_name(kind, seed):
    frame, who = visits(seed)
    frame.insert(2, "tunnus", CODES[kind][who])
    cohort = cohort_of(frame.sample(frac=1, random_state=0) if seed else frame)
    assert (cohort.findings.group, list(cohort.findings.left_out), cohort.findings.doubts) == ("tunnus", ["tunnus"], ())
    assert len(set(cohort.train.patients)) == PEOPLE
    stored = repr((cohort.schema.to_json(), cohort.findings))
    assert kind == "numbered in turn" or not [code for code in CODES[kind] if str(code) in stored]


@pytest.mark.parametrize("seed", SEEDS)
def test_so_does_one_whose_rows_are_merely_alike_in_most_columns(seed):
    random, (frame, who) = np.random.default_rng(seed), visits(seed, columns=())
    voice = pd.DataFrame(random.normal(size=(PEOPLE, 8))[who] + random.normal(0, 0.5, (len(who), 8))).add_prefix("v")
    frame = frame.join(voice).assign(tunnus=CODES["names"][who]).sample(frac=1, random_state=0)
    findings = cohort_of(frame).findings
    assert (findings.group, findings.doubts) == ("tunnus", ())


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("name", ["patient_id", "tunnus"])
@pytest.mark.parametrize("kind", ["serial", "numbered in turn"])
def test_an_identifier_on_first_rows_is_carried_down(kind, name, seed):
    frame, who = visits(seed)
    frame.insert(0, name, pd.Series(CODES[kind][who]).mask(pd.Series(who).duplicated()))
    cohort = cohort_of(frame)
    assert_array_equal(cohort.train.patients, who)
    assert (list(cohort.findings.left_out), cohort.findings.doubts) == ([name], ())


@pytest.mark.parametrize(("name", "is_on_first_rows", "other"), [("mrn", True, "exclude"), ("tunnus", False, "keep")])
def test_without_evidence_it_asks(name, is_on_first_rows, other):
    frame, who = visits(0, columns=())
    frame[name] = pd.Series(CODES["names"][who]).mask(pd.Series(who).duplicated() & is_on_first_rows)
    (doubt,) = cohort_of(frame).findings.doubts
    assert [answer.option for answer in doubt.answers] == ["--group", f"--{other}"]
    grouped, apart = cohort_of(frame, group=name), cohort_of(frame, **{other: name})
    assert (len(set(grouped.train.patients)), len(set(apart.train.patients))) == (PEOPLE, len(frame))
    assert grouped.findings.doubts == apart.findings.doubts == ()


@pytest.mark.parametrize("seed", SEEDS)
def test_codes_and_numbers_that_fix_other_columns_are_no_patients(seed):
    random, frame = np.random.default_rng(seed), patients(400, seed=seed)
    diagnosis, hospital = random.integers(60, size=400), np.sort(random.integers(40, size=400))
    frame = frame.assign(
        icd=[f"C{code:02}" for code in diagnosis],
        icd_text=words(60)[diagnosis],
        chapter=words(8)[diagnosis % 8],
        hospital=words(40)[hospital],
        beds=random.integers(100, 900, 40)[hospital],
        volume=random.integers(100, 900, 40)[hospital],
        pulse=(pulse := random.integers(50, 120, 400)),
        interval=(60_000 / pulse).round(),
        double_product=pulse * 120,
    )
    findings = cohort_of(frame).findings
    assert (findings.group, findings.left_out, findings.doubts) == (None, {}, ())


def test_telephone_numbers_are_left_out_but_large_measurements_stay():
    random, (frame, who) = np.random.default_rng(0), visits(0)
    large = {"cells": random.integers(350, 600, len(who)) * 10_000, "copies": random.lognormal(15, 2, len(who)).round()}
    frame = frame.assign(patient_id=who, k9=random.integers(2 * 10**9, 10**10, PEOPLE)[who], **large)
    assert set(cohort_of(frame).findings.left_out) == {"patient_id", "k9"}
    assert set(cohort_of(frame.drop_duplicates("patient_id")).findings.left_out) == {"patient_id", "k9"}


@pytest.mark.parametrize("name", ["record_id", "tunnus"])
def test_values_on_other_rows_of_the_record_are_asked_about(name):
    records = pd.DataFrame({name: range(100)})
    baseline = records.join(patients(100).assign(outcome=None))
    later = records.join(patients(100, seed=1)[["noise", "outcome"]])
    frame = pd.concat([baseline, later]).sort_values(name, kind="stable")
    (doubt,) = cohort_of(frame).findings.doubts
    assert doubt.columns == ("age", "marker", "site") and "other rows" in doubt.text
    settled = cohort_of(frame, exclude=doubt.answers[0].value)
    assert (settled.findings.doubts, settled.schema.feature_names) == ((), ("noise",))


@given(st.lists(st.lists(st.sampled_from([0.0, -0.0, 1.0, 2.5, np.nan]), min_size=3, max_size=3), min_size=1))
def test_identical_rows_are_those_that_pandas_finds(rows):
    frame = pd.DataFrame(rows) + 0.0
    first = pd.Series(range(len(rows))).groupby([frame[at] for at in frame], dropna=False).transform("first")
    assert_array_equal(identical_rows(list(np.array(rows).T), len(rows)), first)


@pytest.mark.parametrize("seed", SEEDS)
def test_chance_matches_are_no_copies(seed):
    random = np.random.default_rng(seed)
    columns = {"age": random.integers(30, 90, 600), "creatinine": random.normal(1, 0.3, 600).round(2)}
    frame = pd.DataFrame(columns).assign(size=random.integers(3, size=600))
    assert frame.duplicated().any()
    assert len(set(cohort_of(frame.assign(outcome=random.integers(2, size=600))).train.patients)) == 600


def test_rows_with_different_identifiers_are_never_copies():
    twice = pd.concat([patients(100)] * 2)
    assert len(set(cohort_of(twice).train.patients)) == 100
    for name, codes in (("patient_id", range(200)), ("tunnus", [f"A{at * 7}" for at in range(200)])):
        assert len(set(cohort_of(twice.assign(**{name: codes})).train.patients)) == 200


def test_a_copy_moves_no_other_patient():
    frame = patients(300)
    copied = frame.copy()
    copied.iloc[[250, 251], :4] = frame.iloc[[3, 4], :4].to_numpy()
    before, after = cohort_of(frame).folds[0], cohort_of(copied).folds[0]
    assert_array_equal(after[[250, 251]], after[[3, 4]])
    assert set(np.flatnonzero(before != after)) <= {250, 251}


@pytest.mark.parametrize("holdout", [None, 0.2])
@pytest.mark.parametrize("identifier", [{}, {"patient_id": np.arange(340) % 300}])
def test_the_same_patients_have_the_same_folds_whatever_the_columns(identifier, holdout):
    frame = pd.concat([patients(300), patients(300).head(40)]).assign(**identifier)
    whole = cohort_of(frame, holdout=holdout)
    for other in (
        cohort_of(frame, holdout=holdout, exclude="marker,noise"),
        cohort_of(frame.assign(double=2 * frame["age"]), holdout=holdout),
    ):
        assert_array_equal(other.train.positions, whole.train.positions)
        assert_array_equal(other.folds, whole.folds)


@pytest.mark.parametrize("hospitals", [4, 30])
def test_a_few_large_groups_shape_the_folds_only(hospitals):
    frame = patients(600).assign(hospital=words(hospitals)[np.arange(600) % hospitals])
    frame["drug"] = np.where((np.arange(600) % hospitals == 0) & (np.arange(600) < 300), "local", "usual")
    cohort = cohort_of(frame, group="hospital", folds=3)
    assert (cohort.findings.group, cohort.findings.cluster) == (None, "hospital")
    assert len(set(cohort.train.patients)) == 600
    assert (pd.Series(cohort.folds[0]).groupby(frame["hospital"]).nunique() == 1).all()
    assert cohort.schema.columns[-1].levels == ("local", "usual")
    nested = cohort_of(frame.assign(patient_id=np.arange(600) // (2 * hospitals)), group="hospital", folds=3)
    assert (nested.findings.group, len(set(nested.train.patients))) == ("patient_id", 300)


def test_nor_are_they_patients_in_a_table_to_test_on():
    cohort, other = cohort_of(patients()), read_table(patients(seed=1).assign(hospital=np.arange(200) % 4), Reading())
    assert len(set(labelled_rows(other, cohort.schema, cohort.outcome, "hospital", []).patients)) == 200


def test_refusals_call_groups_groups():
    with pytest.raises(InputError, match="4 groups are too few for 5 folds"):
        cohort_of(patients().assign(hospital=np.arange(200) % 4), group="hospital")


def test_a_few_people_with_many_rows_are_patients():
    frame = patients(400).assign(k=np.arange(400) // 50, age=np.arange(400) // 50 * 7 % 11 + 50)
    assert len(set(cohort_of(frame, group="k").train.patients)) == 8

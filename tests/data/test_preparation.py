import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.datasets import load_breast_cancer, load_iris, load_wine

from stackstudy.data.preparation import labelled_rows, make_cohort, restore_rows
from stackstudy.data.reading import read_table
from stackstudy.errors import InputError
from stackstudy.settings import Columns, Reading, Validation

ROWS = 200
Y = np.random.default_rng(0).permutation(np.arange(ROWS) % 2)
PATIENT = np.arange(ROWS) // 5


def noise(seed=1):
    return np.random.default_rng(seed).normal(size=ROWS)


def table_of(**columns):
    return read_table(pd.DataFrame({"x": noise(2), "y": Y} | columns), Reading())


def cohort_of(options=None, holdout=None, **columns):
    return make_cohort(table_of(**columns), Columns(target="y", **options or {}), Validation(holdout=holdout))


def column_of(cohort, name):
    return next(column for column in cohort.schema.columns if column.name == name)


@pytest.mark.parametrize(
    ("cells", "classes", "positive"),
    [
        ([0.0, 1.0, 1.0, 1.0], ("0", "1"), "1"),
        ([True, False, True, True], ("False", "True"), "True"),
        (["Yes", "yes ", "Yes", "No"], ("No", "Yes"), "Yes"),
        (["ckd", "ckd", "ckd", "notckd"], ("ckd", "notckd"), "ckd"),
        (["<65", "<65", "<65", ">=65"], ("<65", ">=65"), ">=65"),
        (["10", "2", "-1", "None"], ("-1", "2", "10", "None"), None),
    ],
)
def test_classes_and_the_positive_one(cells, classes, positive):
    outcome = cohort_of(y=cells * 50).outcome
    assert (outcome.classes, outcome.positive) == (classes, positive)


@pytest.mark.parametrize(
    ("options", "y", "message"),
    [
        ({"outcome": "classes"}, noise(), "past the limit"),
        ({}, 1, "only one class"),
        ({}, np.nan, "no values"),
        ({}, [f"w{at}" for at in range(ROWS)], "limit of 100"),
        ({}, ["a"] * 100 + ["b"] * 99 + ["c"], "Class 'c' of 'y' has 1 row"),
        ({"positive": "2"}, Y, "--positive"),
        ({"exclude": "x"}, Y, "No column is left"),
        ({"exclude": "y"}, Y, "names the outcome"),
        ({"group": "z"}, Y, "--group"),
    ],
)
def test_refusals(options, y, message):
    with pytest.raises(InputError, match=message):
        cohort_of(options, y=y)


def test_blank_outcomes_are_counted_and_few_events_pointed_out():
    cohort = cohort_of(y=[None, "", "NA"] + ["1"] * 6 + ["0"] * 191)
    assert cohort.train.positions.tolist() == list(range(3, ROWS))
    assert "3 rows with a blank outcome" in cohort.findings.notes[0]
    assert any("6 rows for 1 predictor" in warning for warning in cohort.findings.warnings)


MONTHS = np.abs(noise() * 30).round()
UNIQUE = np.random.default_rng(0).choice(5000, ROWS, replace=False)
LEFT_OUT = {
    **dict.fromkeys(["PATNO", "PatientID", "mrn", "sample_id"], UNIQUE),
    **dict.fromkeys(["eventtime", "Time", "futime", "OS_MONTHS", "Follow-up (days)", "days_to_death"], MONTHS),
    **dict.fromkeys(["hospital_number", "chart_no", "UHID", "MR_number", "screening_no"], UNIQUE),
    **dict.fromkeys(["progression_free_survival_months", "Disease Free (Months)", "PFI.time"], MONTHS),
    "EVENT_ID": ["BL", "V04"] * 100,
    "counter": np.arange(ROWS) + 1,
    "copy": np.where(np.arange(ROWS) < 2, 1 - Y, Y),
    "score": Y * 10 + noise(),
    "out of range": np.where(Y, np.sign(noise(3)) * 10, 0) + noise(),
    "cause": np.where(Y, noise(), np.nan),
    "remark": [f"seen by doctor {at} today" for at in range(ROWS)],
    "once": [1.5] + [np.nan] * 199,
    "empty": np.nan,
    "constant": 7,
    "infinite": np.inf,
}
KEPT = {
    **dict.fromkeys(["clotting_time", "years_since_diagnosis", "time_to_treatment", "PT", "lipid", "duration"], MONTHS),
    **dict.fromkeys(["Osm", "disease_free_interval"], MONTHS),
    "hospital_number": np.arange(ROWS) % 12,
    "platelet_count": np.random.default_rng(0).permutation(ROWS),
    "wbc": UNIQUE,
    "troponin": Y * 3 + noise(),
    "site_id": np.arange(ROWS) % 6,
    "ward": [f"W{at % 30}" for at in UNIQUE],
    "ticked": np.where(noise() > 0, 1, np.nan),
}


@pytest.mark.parametrize("name", LEFT_OUT)
def test_what_is_left_out(name):
    assert list(cohort_of(**{name: LEFT_OUT[name]}).findings.left_out) == [name]


@pytest.mark.parametrize("name", KEPT)
def test_real_predictors_that_look_alike_stay(name):
    findings = cohort_of(**{name: KEPT[name]}).findings
    assert (findings.left_out, findings.group) == ({}, None)


@pytest.mark.parametrize("load", [load_iris, load_wine, load_breast_cancer])
def test_strong_measurements_stay(load):
    table = read_table(load(as_frame=True).frame, Reading())
    assert make_cohort(table, Columns(target="target"), Validation()).findings.left_out == {}


@pytest.mark.parametrize(
    ("target", "name", "is_left_out"),
    [
        ("had_stroke", "days_to_stroke", True),
        ("stroke_event", "stroke_time", True),
        ("MI", "time_to_mi", True),
        ("diabetes", "diabetes_duration", True),
        ("survival_status", "survival_duration", True),
        ("remission_status", "remission_duration", True),
        ("death_or_mi", "death_or_mi_time", True),
        ("cvd", "cvdtime_years", True),
        ("y", "OS (m)", True),
        ("MI", "time_to_admission", False),
        ("disease_progression", "disease_duration", False),
        ("in_hospital_mortality", "time_to_intubation", False),
        ("is_dead", "time_to_thrombolysis", False),
    ],
)
def test_follow_up_time_is_known_by_the_outcomes_name(target, name, is_left_out):
    table = read_table(pd.DataFrame({"x": noise(2), name: MONTHS, target: Y}), Reading())
    assert (name in make_cohort(table, Columns(target=target), Validation()).findings.left_out) == is_left_out


def test_keep_overrides_and_follow_up_is_still_reported():
    findings = cohort_of({"keep": "time,copy"}, time=MONTHS, copy=Y).findings
    assert (findings.left_out, findings.follow_up) == ({}, "time")


def test_held_out_rows_decide_nothing():
    held = np.isin(np.arange(ROWS), cohort_of(holdout=0.3).holdout.positions)
    cohort = cohort_of(
        holdout=0.3, copy=np.where(held, 1 - Y, Y), site=np.where(held, "c", np.where(UNIQUE % 2, "a", "b"))
    )
    assert list(cohort.findings.left_out) == ["copy"]
    assert column_of(cohort, "site").levels == ("a", "b")


@pytest.mark.parametrize(
    ("name", "cells", "options"),
    [
        ("patient_id", PATIENT, {}),
        ("Subject", PATIENT, {"exclude": "subject"}),
        ("recording", [f"S{at // 5:02}_{at % 5}" for at in range(ROWS)], {}),
        ("id", [f"{at // 5}V{at % 5}" for at in range(ROWS)], {}),
        ("kod", [f"K{at}" for at in PATIENT], {}),
        ("family", PATIENT * 1.5, {"group": "family"}),
    ],
)
def test_a_patient_stays_on_one_side_of_every_split(name, cells, options):
    cohort = cohort_of(options, 0.2, y=Y[PATIENT], height=noise()[PATIENT], **{name: cells})
    assert (cohort.findings.group, list(cohort.findings.left_out)) == (name, [name])
    patients = PATIENT[cohort.train.positions]
    assert not set(patients) & set(PATIENT[cohort.holdout.positions])
    assert all(not set(patients[fit]) & set(patients[scored]) for _, fit, scored in cohort.splits())


def test_copies_share_a_fold_whatever_their_labels_but_look_alikes_do_not():
    twice = np.arange(ROWS) % 100
    folds = cohort_of(x=noise()[twice], z=noise(3)[twice], w=noise(4)[twice], index=UNIQUE).folds[0]
    assert_array_equal(folds[:100], folds[100:])
    flags = {f"flag{at}": noise(at) > 0 for at in range(5)}
    assert len(set(cohort_of({"exclude": "x"}, **flags).train.patients)) == ROWS


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        (["<0.5"] * 5 + list(MONTHS[5:]), "number"),
        (["haemolysed"] + list(MONTHS[1:]), "number"),  # noqa: RUF005
        ([f"{value} kg" for value in MONTHS], "number"),
        (["<65", ">=65"] * 100, "category"),
        (["01", "02"] * 100, "category"),
        (["None", "1", "2", "3"] * 50, "category"),
        ([*map(str, range(250, 267)), "V45", "V58", "E885"] * 10, "category"),
        ([f"{13 + at % 15}/01/2020" for at in UNIQUE], "date"),
    ],
)
def test_kinds(cells, kind):
    assert column_of(cohort_of(lab=[str(cell) for cell in cells]), "lab").kind == kind


def test_gaps_and_their_codes_are_pointed_out():
    columns = {"a": np.where(noise() > 1, 999, MONTHS), "b": np.where(noise() > 0.5, MONTHS, np.nan)}
    warnings = " ".join(cohort_of(**columns).findings.warnings)
    assert "In 'a', 999 counts as a gap" in warnings
    assert "missing in 'b'" in warnings
    assert list(cohort_of({"max_missing": 0.5}, **columns).findings.left_out) == ["b"]


def test_nothing_of_one_patient_is_remembered():
    cohort = cohort_of(
        patient=PATIENT + 86420,
        job=["astronaut"] * 5 + ["clerk"] * 195,
        lab=["mislaid", "<0.3197", "97531", *map(str, MONTHS[3:])],
    )
    stored = repr((cohort.schema.to_json(), cohort.findings))
    assert "clerk" in stored
    assert not [text for text in ("8642", "astronaut", "mislaid", "3197", "97531") if text in stored]


def test_rows_are_restored_and_other_tables_are_labelled():
    table = table_of(lab=["mislaid", *map(str, MONTHS[1:])])
    cohort = make_cohort(table, Columns(target="y"), Validation(holdout=0.2))
    for rows in (cohort.train, cohort.holdout):
        again = restore_rows(table, cohort.schema, cohort.outcome, rows.positions, rows.patients)
        assert_array_equal(again.features, rows.features)
        assert_array_equal(again.targets, rows.targets)
    other = labelled_rows(table_of(lab=MONTHS, y=Y == 1, who=PATIENT), cohort.schema, cohort.outcome, "who", [])
    assert_array_equal(other.targets, Y)
    assert_array_equal(other.patients, PATIENT)
    for bad, message in ((table_of(), "'lab'"), (table_of(lab=1, y=2), "not a class")):
        with pytest.raises(InputError, match=message):
            labelled_rows(bad, cohort.schema, cohort.outcome, None, [])

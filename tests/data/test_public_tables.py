import numpy as np
import pytest

from stackstudy.data.preparation import make_cohort
from stackstudy.data.reading import read_table
from stackstudy.errors import InputError
from stackstudy.settings import Columns, Reading, Validation

LOW_WEIGHT = {"bwt>2500g": 130, "bwt<=2500g": 59}
SEASONS = {"Spring": 2208, "Summer": 2208, "Autumn": 2184, "Winter": 2160}
LIVER = {"0=Blood Donor": 533, "0s=suspect Blood Donor": 7, "1=Hepatitis": 24, "2=Fibrosis": 21, "3=Cirrhosis": 30}
NSP = {"1": 1655, "2": 295, "3": 176}
PATTERNS = {"CLASS", "A", "B", "C", "D", "E", "AD", "DE", "LD", "FS", "SUSP"}
AS_SAVED = [
    ("diagnosis.data", {"no_header": True}, "7", {"no": 61, "yes": 59}, 7, set()),
    ("diagnosis.data", {"no_header": True}, "8", {"no": 70, "yes": 50}, 7, set()),
    ("SeoulBikeData.csv", {}, "Seasons", SEASONS, 12, {"Date"}),
    ("SeoulBikeData_semicolon.csv", {}, "Holiday", {"No Holiday": 8328, "Holiday": 432}, 12, {"Date"}),
    ("heart_failure_clinical_records_dataset.csv", {}, "DEATH_EVENT", {"0": 203, "1": 96}, 11, {"Time"}),
    ("hcvdat0.csv", {}, "Category", LIVER, 12, {"Unnamed: 0"}),
    ("chronic_kidney_disease.arff", {}, "class", {"ckd": 250, "notckd": 150}, 24, set()),
    ("mammographic_masses.data", {"no_header": True}, "6", {"0": 516, "1": 445}, 5, set()),
    ("parkinsons.data", {}, "status", {"1": 147, "0": 48}, 22, {"name"}),
    ("lowbwt.sav", {}, "low", LOW_WEIGHT, 8, {"id", "bwt"}),
    ("lowbwt.dta", {}, "low", LOW_WEIGHT, 8, {"id", "bwt"}),
    ("lowbwt.xls", {}, "low", LOW_WEIGHT, 8, {"id", "bwt"}),
    ("CTG.xls", {"sheet": "Raw Data"}, "NSP", NSP, 25, PATTERNS | {"FileName", "SegFile", "DR"}),
    ("CTG.xls", {"sheet": "Data"}, "NSP", NSP, 29, PATTERNS | {"DR"}),
]


def cohort_of(path, target, **reading):
    return make_cohort(read_table(path, Reading(**reading)), Columns(target=target), Validation())


@pytest.mark.parametrize(("file", "reading", "target", "classes", "columns", "left_out"), AS_SAVED)
def test_files_as_saved(tables, file, reading, target, classes, columns, left_out):
    cohort = cohort_of(tables / "as_saved" / file, target, **reading)
    assert dict(zip(cohort.outcome.classes, np.bincount(cohort.train.targets), strict=True)) == classes
    assert (len(cohort.schema.columns), set(cohort.findings.left_out)) == (columns, left_out)
    assert [doubt.columns for doubt in cohort.findings.doubts] == [("Time",)] * ("Time" in left_out)


@pytest.mark.parametrize(
    ("file", "option"),
    [("diagnosis.data", "--no-header"), ("mammographic_masses.data", "--no-header"), ("CTG.xls", "--sheet")],
)
def test_ambiguous_files_name_the_option(tables, file, option):
    with pytest.raises(InputError, match=option):
        read_table(tables / "as_saved" / file, Reading())


def test_what_the_files_hold(tables):
    folder = tables / "as_saved"
    assert len({cohort_of(folder / f"lowbwt.{form}", "low").fingerprint() for form in ("sav", "dta", "xls")}) == 1
    assert len(set(cohort_of(folder / "parkinsons.data", "status").train.patients)) == 32
    assert np.isnan(cohort_of(folder / "chronic_kidney_disease.arff", "class").train.features).sum() == 1012
    assert cohort_of(folder / "diagnosis.data", "7", no_header=True).train.features[0, 0] == 35.5
    assert "Temperature(°C)" in read_table(folder / "SeoulBikeData.csv", Reading()).frame


def test_clean_tables_lose_only_empty_and_constant_columns(tables):
    findings = {path.stem: cohort_of(path, "target").findings for path in tables.glob("*.csv")}
    assert {name: set(found.left_out) for name, found in findings.items() if found.left_out or found.grouped_by} == {
        "thyroid_sick": {"TBG", "TBG measured"}
    }
    assert any("0 may stand" in text and "'insulin'" in text for text in findings["pima"].warnings)


def test_tables_of_time_to_an_event_lose_nothing_and_ask_only_without_their_follow_up(tables):
    for path in (tables / "survival").glob("*.csv"):
        table, censored = read_table(path, Reading()), "censored" if path.stem == "mgus2" else None
        columns = Columns(target="status", follow_up="time", censored=censored)
        findings = make_cohort(table, columns, Validation()).findings
        assert (findings.left_out, findings.doubts, findings.group) == ({}, (), None), path.name
        if not censored:
            assert [doubt.columns for doubt in cohort_of(path, "status").findings.doubts] == [("time",)], path.name

"""The data dictionary, and the outcome's labels."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from cohorts import Notes, cohort_of, patients
from hypothesis import given
from hypothesis import strategies as st

from stackstudy.data.dictionary import Entry, read_dictionary, to_csv
from stackstudy.data.preparation import labelled_rows
from stackstudy.data.reading import read_table
from stackstudy.errors import InputError
from stackstudy.outcomes.kinds import load_outcome
from stackstudy.settings import Reading
from stackstudy.study import running


def export():
    random, frame = np.random.default_rng(0), patients(200)
    return frame.assign(
        who=np.arange(200) // 2,
        icd=random.choice([250, 410, 428], 200),
        pain=random.choice([-3, -1, 0, 1, 2, 3, 4], 200),
        time=random.integers(1, 900, 200),
        flag=frame["outcome"] == "yes",
    )


def with_dictionary(folder, text, frame=None, **options):
    (folder / "columns.csv").write_text(text)
    return cohort_of(export() if frame is None else frame, columns=folder / "columns.csv", **{"target": None} | options)


def test_a_dictionary_given_back_settles_the_doubts_and_changes_nothing(folder):
    export().rename(columns={"who": "patient_id"}).to_csv("cohort.csv", index=False)
    first = running.check("cohort.csv", {"target": "outcome"}, Notes(), folder / "columns.csv").cohort
    lines = pd.read_csv("columns.csv", index_col="column")
    assert list(lines) == ["role", "kind", "gaps", "reason"]
    roles = {"outcome": "outcome", "patient_id": "patient", "time": "excluded", "flag": "excluded", "age": "predictor"}
    assert lines["role"][list(roles)].to_dict() == roles
    assert "gives the outcome away" in lines["reason"]["flag"]
    again = running.check("cohort.csv", {"columns": "columns.csv"}, Notes()).cohort
    assert first.findings.doubts and not again.findings.doubts
    assert (again.schema, again.fingerprint(), again.folds.tolist()) == (
        first.schema,
        first.fingerprint(),
        first.folds.tolist(),
    )
    for path in ("cohort.csv", "columns.xlsx"):
        with pytest.raises(InputError):
            running.check("cohort.csv", {"target": "outcome"}, Notes(), folder / path)


def test_roles_kinds_and_gaps_are_obeyed_and_blanks_left_to_the_rules(folder):
    text = "column,role,kind,gaps\noutcome,outcome,,\nwho,patient,,\nicd,,category,\npain,,,-1 -3\ntime,predictor,,\n"
    cohort = with_dictionary(folder, text + "site,site,,\nnoise,excluded,,\nflag,,,\n")
    kinds = {column.name: column.kind for column in cohort.schema.columns}
    assert kinds == {"age": "number", "marker": "number", "icd": "category", "pain": "number", "time": "number"}
    assert np.nanmin(cohort.train.features[:, 3]) == 0
    assert (cohort.findings.group, cohort.findings.site, cohort.findings.doubts) == ("who", "site", ())


def test_flags_override_the_file(folder):
    text = "column,role\noutcome,outcome\nwho,patient\nage,predictor\nnoise,excluded\ntime,follow_up\n"
    cohort = with_dictionary(folder, text, target="flag", group="icd", exclude="age,time", keep="noise", folds=3)
    assert (cohort.outcome.columns, cohort.findings.grouped_by) == (("flag",), "icd")
    assert [column.name for column in cohort.schema.columns] == ["marker", "noise", "site", "pain"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n1,2\n", "not a data dictionary"),
        ("column,role\nage,predictor\n", "--target is required"),
        ("column,role\nagee,excluded\n", "Did you mean 'age'"),
        ("column,role\nage,feature\n", "'age' cannot have the role 'feature'"),
        ("column,kind\nage,text\n", "'age' cannot have the kind 'text'"),
        ("column,role\nage,excluded\nAge,predictor\n", "two lines"),
        ("column,role\noutcome,outcome\nflag,outcome\n", "Give it to one"),
        ("column,role\noutcome,outcome\n,excluded\n", "without a column's name"),
        ("column,role,kind\noutcome,outcome,date\n", "cannot be a date"),
    ],
)
def test_refusals(folder, text, message):
    with pytest.raises(InputError, match=message):
        with_dictionary(folder, text)


AWKWARD = ["=cmd()", "-x", "007", "SEPT2", "1-2", "Total", "mean", "NA", "größe, cm", 'say "ah"', "#n", "column", "'q"]


@pytest.mark.parametrize("form", ["as written", "semicolons", "utf-16", "workbook"])
def test_it_survives_a_spreadsheet(tmp_path, form):
    table = read_table(pd.DataFrame(0, index=[0], columns=AWKWARD), Reading())
    entries = [Entry(name, "excluded", "number", ("-1", "-3", "not done"), "why; so") for name in table.frame]
    entries[0] = Entry(entries[0].column, "follow_up", None, ("999",))
    path = tmp_path / "columns.csv"
    path.write_bytes(to_csv(entries))
    sheet = pd.read_csv(path, dtype=str, keep_default_na=False)
    assert not sheet.map(lambda cell: cell.startswith(("=", "-", "SEPT", "1-"))).any(axis=None)
    sheet = sheet.replace({"007": 7, "999": 999, "follow_up": "Follow-up "}).assign(notes="mine")
    if form == "semicolons":
        sheet.to_csv(path, sep=";", encoding="cp1252", lineterminator="\r\n", index=False)
    elif form == "utf-16":
        sheet.to_csv(path, sep="\t", encoding="utf-16", index=False)
    elif form == "workbook":
        sheet.to_excel(path := tmp_path / "columns.xlsx", index=False)
    assert read_dictionary(path, table) == entries


@given(st.lists(st.text("ab1 ,;\"'=-#é", min_size=1, max_size=6), min_size=1, max_size=5))
def test_any_names_come_back(tmp_path_factory, names):
    table = read_table(pd.DataFrame([range(len(names))], columns=names), Reading())
    entries = [Entry(name, "predictor", "number") for name in table.frame]
    (path := tmp_path_factory.getbasetemp() / "any-names.csv").write_bytes(to_csv(entries))
    assert read_dictionary(path, table) == entries


@pytest.mark.parametrize(
    ("event", "other"),
    [
        ("case", "control"),
        ("Dead", "Alive"),
        ("Died", "Discharged"),
        ("Malignant", "Benign"),
        ("M", "B"),
        ("1:DEAD WITH TUMOR", "0:ALIVE OR DEAD TUMOR FREE"),
        ("Recurred/Progressed", "DiseaseFree"),
        ("Non-survivor", "Survivor"),
        ("AKI", "No AKI"),
        ("sepsis", "control"),
        ("unfavourable", "favourable"),
        ("fallecido", "vivo"),
        ("décédé", "vivant"),
        ("verstorben", "lebend"),
        ("Sí", "No"),
        ("死亡", "存活"),
        ("умер", "жив"),
        ("1", "-1"),
    ],
)
def test_the_event_is_the_class_whose_label_says_so_however_common(event, other):
    for labels in ([event] * 3 + [other], [other] * 3 + [event]):
        cohort = cohort_of(patients(40).assign(outcome=labels * 10))
        assert (cohort.outcome.positive, cohort.findings.doubts) == (event, ())


@pytest.mark.parametrize("codes", [(1, 2), (2, 4), (0, 2)])
def test_other_numeric_codes_are_asked_about(codes):
    frame = patients(40).assign(outcome=codes * 20)
    (doubt,) = cohort_of(frame).findings.doubts
    assert [(answer.option, answer.value) for answer in doubt.answers] == [("--positive", str(code)) for code in codes]
    settled = cohort_of(frame, positive=codes[0])
    assert (settled.outcome.positive, settled.findings.doubts) == (str(codes[0]), ())


@pytest.mark.parametrize("positive", ["AA", "aa"])
def test_positive_heeds_case_among_genotypes(positive):
    assert cohort_of(patients(40).assign(outcome=["AA", "aa"] * 20), positive=positive).outcome.positive == positive


@pytest.mark.parametrize("marker", ["[Not Available]", "Unknown", "not reported", "'--", "unbekannt", "[ei tiedossa]"])
def test_a_marker_for_not_available_is_no_class(marker):
    frame = patients(60).assign(outcome=["Dead", "Alive", marker] * 20)
    cohort = cohort_of(frame)
    assert cohort.counts == {"Alive": 20, "Dead": 20}
    assert "20 rows" in cohort.findings.notes[0]
    other = read_table(frame.replace(marker, "[Not Applicable]"), Reading())
    assert len(labelled_rows(other, cohort.schema, cohort.outcome, None, [])) == 40
    assert len(cohort_of(frame, as_given=True).counts) == 3


def test_unknown_is_a_class_beside_only_one_other_and_nine_is_asked_about():
    assert len(cohort_of(patients(40).assign(outcome=["known", "unknown"] * 20)).counts) == 2
    frame = patients(60).assign(outcome=[0, 1, 9] * 20)
    asked, settled = cohort_of(frame), cohort_of(frame, outcome="classes")
    assert (len(asked.counts), len(asked.findings.doubts), len(settled.counts), settled.findings.doubts) == (
        2,
        1,
        3,
        (),
    )


def test_value_labels_are_kept_with_the_outcome(tmp_path):
    frame = patients(60, mixed=False).replace({"outcome": {"yes": 0, "no": 1}}).astype(float)
    pyreadstat.write_sav(frame, tmp_path / "cohort.sav", variable_value_labels={"outcome": {0: "Yes", 1: "No"}})
    cohort = cohort_of(tmp_path / "cohort.sav")
    stored = load_outcome(cohort.outcome.to_json())
    coded = labelled_rows(read_table(frame, Reading()), cohort.schema, stored, None, [])
    assert np.array_equal(coded.targets, cohort.train.targets)
    assert cohort_of(tmp_path / "cohort.sav", positive=1).outcome.positive == "No"

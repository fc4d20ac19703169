"""New patients arrive spelled otherwise than the training table. Each is read as in training, or refused."""

import io

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from cohorts import cohort_of, patients
from numpy.testing import assert_array_equal

from stackstudy.data.reading import read_table
from stackstudy.data.targets import read_targets
from stackstudy.errors import InputError
from stackstudy.serving.schema import CellError, Schema
from stackstudy.settings import Reading

FEV1 = 40 + np.arange(200) % 80


def schema_of(table):
    return Schema.from_json(cohort_of(table).schema.to_json())


def with_x(cells):
    return patients()[["outcome"]].assign(x=cells)


def encoded(schema, *cells):
    return schema.encode(pd.DataFrame({"x": list(cells)}))[:, 0].tolist()


@pytest.mark.parametrize("cells", [[0.85], [1.0], [0.85, 1.04], [0.85, 90], ["1.04", "85%"]], ids=str)
def test_a_fraction_among_percentages_is_refused_whatever_rows_are_beside_it(cells):
    schema = schema_of(with_x([f"{one}%" for one in FEV1]))
    assert encoded(schema, 85, 0, "1%", example := schema.columns[0].example) == [85, 0, 1, example]
    with pytest.raises(CellError, match=r"'x'.*0\.4 as 40%"):
        encoded(schema, *cells)


def test_a_percentage_among_fractions_is_refused_in_training_and_after():
    with pytest.raises(CellError, match=r"'x'.*40% as 0\.4"):
        encoded(schema_of(with_x(FEV1 / 100)), "85%")
    with pytest.raises(InputError, match=r"'x'.*0\.4 as 40%"):
        cohort_of(with_x([">55%", *map(str, FEV1[1:] / 100)]))


@pytest.mark.parametrize("cells", [[">2%", *map(str, FEV1[1:] / 100)], ["1.5", *(f"{one}%" for one in FEV1[1:])]])
def test_small_percentages_without_their_sign_are_no_fractions(cells):
    assert encoded(schema_of(with_x(cells)), 1.5, 5) == [1.5, 5]


def test_the_answer_none_survives_pandas_where_training_had_no_gaps():
    frame = with_x(np.resize(["None", "Minor", "Major"], 200))
    schema, reread = schema_of(frame), pd.read_csv(io.StringIO(frame.to_csv()))
    assert reread["x"].isna().any()
    assert_array_equal(schema.encode(reread), schema.encode(frame))
    assert np.isnan(encoded(schema_of(frame.assign(x=frame["x"].mask(frame.index < 5))), None)).all()


def test_a_doubtful_point_is_refused_where_training_had_decimal_commas():
    schema = schema_of(with_x([f"{one},5" for one in FEV1]))
    assert encoded(schema, "3.25", 3.125, "3,25") == [3.25, 3.125, 3.25]
    with pytest.raises(CellError, match=r"'x'.*--decimal"):
        encoded(schema, "3.250")


def test_value_labels_and_their_codes_mean_the_same(tmp_path):
    labels = {
        "smoker": {1: "No", 2: "Yes", 3: "Astronaut"},
        "pain": {0: "None", 10: "Worst", 11: "Astronaut", 99: "Refused"},
    }

    def saved(frame):
        pyreadstat.write_sav(frame, tmp_path / "t.sav", variable_value_labels=labels)
        return tmp_path / "t.sav"

    frame = patients()[["outcome"]].assign(smoker=1.0 + np.arange(200) % 2, pain=np.arange(200.0) * 7 % 11)
    schema = schema_of(saved(frame))
    assert "astronaut" not in repr(schema).lower()
    for smoker, pain, expected in [(1, 0, [0, 0]), (2, 10, [1, 10]), (1, 99, [0, np.nan])]:
        one = pd.DataFrame({"smoker": [float(smoker)], "pain": [float(pain)]})
        assert_array_equal(schema.encode(read_table(saved(one), Reading()).frame), [expected])
    assert schema.encode(pd.DataFrame({"smoker": [1, 2], "pain": [0, 10]})).tolist() == [[0, 0], [1, 10]]
    assert np.isnan(schema.encode(pd.DataFrame({"smoker": [0, 3], "pain": [99, 99]}))).all()


def test_a_laboratorys_flags_are_read_but_other_units_are_not():
    schema = schema_of(with_x(["148H", "151 H", "28L", *map(str, FEV1[3:])]))
    assert encoded(schema, "160H", "31 L", "80") == [160, 31, 80]
    with pytest.raises(CellError, match="'2 h'"):
        encoded(schema_of(with_x(["3 h", *map(str, FEV1[1:])])), "2 h")


def test_an_open_band_and_a_code_for_no_date_need_not_have_been_in_training():
    assert encoded(schema_of(with_x(FEV1)), "90+", "90 +", 61) == [90, 90, 61]
    births = schema_of(with_x(pd.date_range("1920-01-01", periods=200, freq="100D").strftime("%Y-%m-%d")))
    assert_array_equal(encoded(births, "9999", "1970-01-02"), [np.nan, 1])


def test_a_study_of_bare_codes_takes_an_outcome_with_labels_unless_they_contradict_it(tmp_path):
    outcome = cohort_of(patients().assign(outcome=np.arange(200) % 2)).outcome

    def targets(labels):
        frame, path = pd.DataFrame({"outcome": [0.0, 1.0, 1.0]}), tmp_path / "new.sav"
        pyreadstat.write_sav(frame, path, variable_value_labels={"outcome": labels})
        return read_targets(read_table(path, Reading()), outcome).tolist()

    assert targets({0: "Vivant", 1: "Décédé"}) == targets({0: "No", 1: "Yes"}) == [0, 1, 1]
    with pytest.raises(InputError, match="0 = yes, 1 = no"):
        targets({0: "Yes", 1: "No"})

"""What SPSS, Stata, SAS and Excel files declare is used, and remembered for new rows in any format."""

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest
from numpy.testing import assert_array_equal

from stackstudy.data.profiling import profile_columns
from stackstudy.data.reading import read_in_chunks, read_table
from stackstudy.data.stored_columns import learn_column
from stackstudy.serving.schema import Schema
from stackstudy.settings import Format1Reading, Reading

ROWS = np.arange(60)
WRITERS = {".sav": pyreadstat.write_sav, ".dta": pyreadstat.write_dta, ".xpt": pyreadstat.write_xport}


def saved(path, cells, **declared):
    WRITERS[path.suffix](pd.DataFrame({"x": cells}), path, **{key: {"x": one} for key, one in declared.items()})
    return path


def schema_of(source, **declared):
    (profile,) = profile_columns(read_table(source, Reading()), ["x"], **declared)
    return Schema.from_json(Schema((learn_column(profile, ROWS, ROWS),)).to_json())


def encoded(schema, source):
    table = read_table(pd.DataFrame({"x": source}) if isinstance(source, list) else source, Reading())
    return table.encode(schema, [])[:, 0]


@pytest.mark.parametrize(
    ("name", "form", "count"),
    [
        ("t.dta", "%tdnn/dd/CCYY", 21_946),
        ("t.dta", "%-tdDD_Mon_YY", 21_946),
        ("t.dta", "%tcCCYY-NN-DD_HH:MM", 21_946 * 86_400_000),
        ("t.dta", "%tm", 721),
        ("t.sav", "MOYR8", 159_721 * 86_400),
        ("t.xpt", "DDMMYYP10.", 21_946),
        ("t.xpt", "E8601DN.", 21_946 * 86_400),
    ],
)
def test_a_date_in_any_display_format(tmp_path, name, form, count):
    table = read_table(saved(tmp_path / name, [float(count), np.nan], variable_format=form), Reading())
    assert pd.to_datetime(table.frame["x"]).tolist() == [pd.Timestamp("2020-02-01"), pd.NaT]


def test_format_1_keeps_the_counts_that_it_was_trained_on(tmp_path):
    path = saved(tmp_path / "t.dta", [21_946.0], variable_format="%tdnn/dd/CCYY")
    assert read_table(path, Format1Reading()).frame["x"].tolist() == [21_946]


def test_declared_gaps_are_gaps_in_new_rows_of_any_format(tmp_path):
    ranges, labels = [{"lo": 70, "hi": 79}, -1], {77: "Verweigert"}
    path = saved(tmp_path / "t.sav", ROWS + 15.0, missing_ranges=ranges, variable_value_labels=labels)
    assert read_table(path, Reading()).gap_codes == {"x": ("70..79", "-1")}
    assert_array_equal(encoded(schema_of(path), [69, "75.0", -1, "Verweigert"]), [69, np.nan, np.nan, np.nan])


def test_labels_give_way_to_codes_where_the_model_or_the_user_knows_only_those(tmp_path):
    path = saved(tmp_path / "t.sav", ROWS % 3 + 1.0, variable_value_labels={1: "mild", 2: "moyen", 3: "grave"})
    coded = pd.DataFrame({"x": ROWS % 3 + 1})
    assert_array_equal(encoded(schema_of(coded), path), ROWS % 3 + 1)
    assert_array_equal(encoded(schema_of(coded, kinds={"x": "category"}), path), ROWS % 3)
    as_number = schema_of(path, kinds={"x": "number"})
    assert encoded(as_number, path)[:3].tolist() == encoded(as_number, ["mild", 2, "grave"]).tolist() == [1, 2, 3]
    assert schema_of(path, gaps={"x": ("3",)}).columns[0].levels == ("mild", "moyen")


def shown(path):
    return [cell for chunk in read_in_chunks(path, Reading(), "X") for cell in chunk.identifiers]


def test_identifiers_of_typed_files_are_as_the_file_shows_them(tmp_path):
    assert shown(saved(tmp_path / "t.sav", [7.0, 999], variable_format="N4", missing_ranges=[999])) == ["0007", "0999"]
    assert shown(saved(tmp_path / "t.dta", [7.0, 2e16], variable_format="%03.0f")) == ["007", "2" + "0" * 16]
    pd.DataFrame({"x": np.float32([1.1, 20_000_002])}).to_parquet(tmp_path / "t.parquet")
    assert shown(tmp_path / "t.parquet") == ["1.1", "20000002"]


@pytest.mark.parametrize(
    ("form", "cells", "expected"),
    [
        ("General", [1.125, "2.1250", "007"], ["1.125", "2.1250", "007"]),
        ("0000", [7, 12345, "x"], ["0007", "12345", "x"]),
        ('"P-"00\\-00', [7, 1234], ["P-00-07", "P-12-34"]),
    ],
)
def test_identifiers_of_a_workbook_are_as_it_shows_them(tmp_path, form, cells, expected):
    workbook = openpyxl.Workbook()
    workbook.active.append(["age", "x"])
    for row, cell in enumerate(cells, 2):
        workbook.active.append([50, cell])
        workbook.active.cell(row, 2).number_format = form
    workbook.save(tmp_path / "t.xlsx")
    assert shown(tmp_path / "t.xlsx") == expected


def test_identifiers_of_a_wide_table_keep_their_text(tmp_path):
    pd.DataFrame(np.ones((2, 600))).add_prefix("g").assign(x=["1.10", "NA"]).to_csv(tmp_path / "t.csv")
    assert shown(tmp_path / "t.csv") == ["1.10", "NA"]

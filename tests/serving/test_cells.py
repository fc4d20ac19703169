from datetime import date, datetime

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from stackstudy.serving.parsing.cells import MEASUREMENT_GAPS, CellError, category_key, normalise, read_categories
from stackstudy.serving.parsing.dates import date_parts, read_dates
from stackstudy.serving.parsing.names import match_names, unique_names
from stackstudy.serving.parsing.numerals import read_numbers

NUMBERS = {
    "12": 12, " 12.50 ": 12.5, "12,5": 12.5, "1,234.5": 1234.5, "1.234,5": 1234.5, "1\xa0234,5": 1234.5,
    "1'234": 1234, "1,234,567": 1234567, "1,23,456": 123456, "0,125": 0.125, "40%": 40, "40 %": 40, "$5": 5,
    "-$5": -5, "<0.5": 0.5, ">= 90": 90, "−3": -3, "(3.5)": -3.5, "3-": -3, "1.5E+02": 150, "１２": 12, ".5": 0.5,
    "NA": np.nan, "n/a": np.nan, "?": np.nan, ".": np.nan, "#N/A": np.nan, "None": np.nan, "-": np.nan, "": np.nan,
}  # fmt: skip


def texts(*cells, times=1):
    return pd.Series(list(cells) * times, name="x", dtype="str")


@pytest.mark.parametrize("times", [1, 40], ids=["alone", "in bulk"])
@pytest.mark.parametrize(("text", "value"), NUMBERS.items())
def test_numbers_as_people_write_them(text, value, times):
    numbers = read_numbers(texts(text, times=times), None)
    assert_array_equal(numbers.values, [value] * times)
    assert not numbers.unread


@pytest.mark.parametrize("text", ["about 3", "120/80", "3-5", "12 kg", "1.2.3", "1,2,3", "12:30", "1_000", "0x1F"])
def test_other_text_is_not_taken_for_a_number(text):
    assert read_numbers(texts(text, times=20), None).unread.total() == 20


def test_three_digits_after_a_mark_follow_the_column_then_the_table():
    assert read_numbers(texts("1,250", "2,5"), "point").values[0] == 1.25
    assert read_numbers(texts("1.020", "1.015", "1,03"), "point").values.tolist() == [1.02, 1.015, 1.03]
    assert read_numbers(texts("1,250"), "point").values[0] == 1250
    assert read_numbers(texts("1.250", times=40), "comma").values[0] == 1250
    assert read_numbers(pd.Series([1.125, "2,5"], dtype=object), "comma").values.tolist() == [1.125, 2.5]
    with pytest.raises(CellError, match=r"'x'.*--decimal"):
        read_numbers(texts("1,250"), None)


@given(st.lists(st.floats(-1e9, 1e9), min_size=1, max_size=40), st.sampled_from(["point", "comma"]))
def test_grouped_numbers_round_trip(values, mark):
    written = [f"{value:,.3f}" for value in values]
    if mark == "comma":
        written = [text.translate(str.maketrans(",.", ".,")) for text in written]
    assert_array_equal(read_numbers(texts(*written), mark).values, [float(f"{value:.3f}") for value in values])


@given(st.text() | st.text("0123456789.,-+e%<( '/:"))
def test_any_text_is_read_or_reported(text):
    numbers, dates = read_numbers(texts(text), "point"), read_dates(texts(text), "day-first")
    for reading in (numbers, dates):
        is_reported = bool(reading.unread) or normalise(text) in MEASUREMENT_GAPS
        assert np.isnan(reading.values[0]) == is_reported


@pytest.mark.parametrize(
    "spellings", [("Yes", "yes ", "YES.", "Ｙｅｓ", '"yes"'), ("01", "1", "1.0", "1,0"), ("Zürich", "Zu\u0308rich")]
)
def test_spellings_of_one_category(spellings):
    assert len(set(map(category_key, spellings))) == 1


def test_categories_that_stay_apart():
    for cells in (("None", "-", "+"), ("AA", "Aa", "aa"), ("12345678901234567890", "12345678901234567891", "1,000")):
        assert read_categories(texts(*cells, "NA")).codes.tolist() == [0, 1, 2, -1]


FORMATS = ["%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%d.%m.%Y", "%d %b %Y", "%B %d, %Y", "%d-%b-%y", "%d%b%Y", "%Y%m%d"]


@given(st.dates(date(1941, 1, 1), date(2040, 12, 31)), st.sampled_from(FORMATS))
def test_dates_round_trip(day, form):
    parts = date_parts(read_dates(texts(day.strftime(form)), "day-first").values)[0]
    assert parts.tolist() == [(day - date(1970, 1, 1)).days, day.month, day.weekday(), 0]


@pytest.mark.parametrize(
    "cell",
    [
        "2024-01-31 18:00",
        "2024-01-31T18:00:00.000+02:00",
        "1/31/2024 6:00 PM",
        45322.75,
        1706724000000,
        datetime(2024, 1, 31, 18),
        pd.Timestamp("2024-01-31 18:00", tz="Asia/Tokyo"),
    ],
)
def test_a_moment_in_any_form(cell):
    assert date_parts(read_dates(pd.Series([cell]), None).values).tolist() == [[19753, 1, 2, 18]]


def test_day_or_month_first_is_proved_or_asked_for():
    assert read_dates(texts("01/02/2024", "13/02/2024"), None).order == "day-first"
    with pytest.raises(CellError, match="--date-order"):
        read_dates(texts("01/02/2024"), None)
    with pytest.raises(CellError, match="all one way"):
        read_dates(texts("01/02/2024", "13/02/2024", "02/13/2024"), "day-first")


@given(st.lists(st.sampled_from(["a", "a.1", "A", "", " a", "Unnamed: 1"])))
def test_names_become_unique_and_then_stay(header):
    names = unique_names(header)
    assert len(set(names)) == len(header)
    assert unique_names(names) == names


def test_names_match_loosely_only_when_that_leaves_no_choice():
    assert match_names(["blood_pressure", "b", "B"], ["B", "Blood Pressure", "b"]) == [1, 2, 0]
    assert match_names(["b", "B", "a:b"], ["B", "a_b"]) == [None, 0, None]

"""What a column's cells show of its kind and its gaps, and that new rows are then read alike."""

from datetime import date

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from stackstudy.data import profiling, reading
from stackstudy.data.gap_codes import suspected_numbers
from stackstudy.data.profiling import profile_columns
from stackstudy.data.reading import read_table
from stackstudy.data.stored_columns import learn_column
from stackstudy.serving.schema import CellError, Column, Schema
from stackstudy.settings import Reading

AGES = 30 + np.arange(240) * 7 % 59
DAYS = np.datetime64("2019-01-01") + np.arange(240) * 5


def among(real, *odd, times=10):
    return [*map(str, real), *list(odd) * times]


def profiled(cells, kind=None, gaps=None, **options):
    table = read_table(pd.DataFrame({"x": cells}), Reading(**options))
    return profile_columns(table, ["x"], {"x": kind} if kind else {}, {} if gaps is None else {"x": gaps})[0]


def stored(profile):
    rows = np.arange(len(profile.values))
    return Schema.from_json(Schema((learn_column(profile, rows, rows),)).to_json())


def encoded(profile, *cells):
    return stored(profile).encode(pd.DataFrame({"x": list(cells)}))


@pytest.mark.parametrize(
    ("real", "codes"),
    [
        (AGES, ("998", "999")),
        (AGES * 7, ("997", "999")),
        (AGES, ("-99", "-98", "-95")),
        (AGES, ("-9", "9999")),
        (AGES, ("300",)),
        (AGES / 3, ("99.9",)),
        (AGES % 2, ("9",)),
        (AGES % 5, ("88", "99")),
        (DAYS, ("1900-01-01", "2999-01-01")),
        (DAYS, ("9999", "9999-12-31")),
    ],
)
def test_codes_far_from_a_columns_values_are_gaps_then_and_later(real, codes):
    profile = profiled(among(real, *codes))
    assert (profile.column.gap_codes, profile.filled) == (codes, len(real))
    assert all(code in profile.reason for code in codes)
    assert np.isnan(encoded(profile, *codes)).all()
    assert not np.isnan(encoded(profile, str(real[0]))).any()
    assert profiled(among(real, *codes), gaps=()).filled == len(real) + 10 * len(codes)


@pytest.mark.parametrize(
    "cells",
    [
        among(AGES + 9, "98", "99"),
        among(AGES * 11, "999"),
        among(AGES - 60, "-99", times=1),
        among(AGES % 3 * 5, "100"),
        among(AGES, "0"),
        among(AGES, "437"),
        among(AGES, "-1", "-3"),
        among(DAYS, "2018-01-01"),
    ],
)
def test_values_that_could_be_real_stay(cells):
    assert profiled(cells).filled == len(cells)


def test_a_spreadsheets_days_are_dates_despite_a_few_codes():
    table = read_table(pd.DataFrame({"seen_date": among(AGES + 44_000, "1", "401404")}), Reading())
    (profile,) = profile_columns(table, ["seen_date"])
    assert (profile.column.kind, profile.filled) == ("date", len(AGES))


def test_skewed_measurements_lose_no_value():
    random = np.random.default_rng(0)
    for _ in range(300):
        values = random.lognormal(random.uniform(0, 4), random.uniform(0.2, 1.5), 200).round()
        assert not profiled(values).column.gap_codes


def test_declared_codes_and_kinds_overrule_the_guess():
    profile = profiled(among(AGES, "-1", "-3", "-20", "refusé"), gaps=("-3..-1", "Refusé"))
    assert not profile.unread
    assert_array_equal(encoded(profile, -2, "-1.0", "refusé", -20)[:, 0], [np.nan, np.nan, np.nan, -20])
    codes = profiled(among(AGES % 3, "250.01", "9"), "category", ("9",))
    assert stored(codes).columns[0].levels == ("0", "1", "2", "250.01")
    assert profiled(among(AGES % 3, "few", "many"), "number").filled == len(AGES)
    assert profiled(AGES + 43_466, "date").values.min() == (date(2019, 1, 31) - date(1970, 1, 1)).days
    with pytest.raises(CellError, match=r"'x' is declared to hold dates"):
        profiled(["a", "b"], "date")


@pytest.mark.parametrize(("text", "value"), [("90+", 90), ("89 ans et plus", 89), ("90歳以上", 90), ("unter 30", 30)])
def test_an_open_band_is_its_limit(text, value):
    profile = profiled(among(AGES, text))
    assert profile.values[-1] == encoded(profile, text).item() == value


def test_a_remark_with_a_number_is_no_band():
    assert profiled(among(AGES, "see note 2", "25 h")).filled == len(AGES)


@pytest.mark.parametrize(
    "levels",
    [
        ("1", "2", "3", "1,2", "1,3", "2,3"),
        ("1", "2", "10", "20", "1,2", "1,20", "2,10", "1,2,10"),
        ("0414", "414", "4280", "V3000"),
        ("250.1", "250.10", "E11"),
        tuple(f"{8000 + 35 * at}/3" for at in range(14)),
        ("90000000000000011", "90000000000000012"),
        tuple(f"{2100 + at:05}" for at in range(40)),
    ],
)
def test_codes_that_look_like_numbers_are_levels(levels):
    profile = profiled(among([], *levels))
    assert sorted(encoded(profile, *levels)[:, 0]) == list(range(len(levels)))
    assert stored(profiled(among([], *levels), "category")) == stored(profile)


@pytest.mark.parametrize(
    ("cells", "first"),
    [
        (among([], "1,5", "1", "2", "2,5", "3", "3,5", "4", "5"), 1.5),
        (among([], "1,2", "1", "2", "2,1", "0,9", "3"), 1.2),
        ([f"{age:03}" for age in AGES], 30),
        ([f"{age - 29}/60" for age in AGES], 1),
    ],
)
def test_numbers_that_look_like_codes_are_numbers(cells, first):
    profile = profiled(cells)
    assert (profile.column.kind, profile.values[0]) == ("number", first)


def test_a_code_that_lost_digits_on_its_way_is_restored_or_refused():
    zeros, long = profiled(among([], "0414", "414", "0389")), profiled(among([], "9" * 17, "9" * 16 + "8"))
    assert encoded(zeros, 389) == encoded(zeros, "0389")
    assert encoded(long, 10**17 - 1) == encoded(long, "9" * 17)
    for profile, cell in ((zeros, 414), (long, 1e17), (long, "1E+17")):
        with pytest.raises(CellError, match=r"'x'.*as text"):
            encoded(profile, cell)


def test_two_exports_spell_the_same_codes():
    assert profiled(among([], "001", "1", "002", "2", "003", "3", "x")).distinct == 4


def test_a_blood_pressure_is_two_numbers():
    profile = profiled(among([f"{age + 80}/{age // 2 + 50}" for age in AGES], "999/999"))
    assert stored(profile).feature_names == ("x (first)", "x (second)")
    assert_array_equal(encoded(profile, "137 / 82 mmHg", "999/999", None), [[137, 82], [np.nan] * 2, [np.nan] * 2])
    assert not np.isnan(encoded(profile, profile.column.example)).any()


@pytest.mark.parametrize("years", [range(1935, 1990), range(1922, 1985), range(1950, 2024), range(2019, 2024)])
@pytest.mark.parametrize("form", ["%d/%m/%y", "%Y-%m-%d"])
def test_two_digit_years_fall_among_the_columns_own(years, form):
    days = [date(year, 5, 17) for year in years]
    profile = profiled([day.strftime(form) for day in days])
    expected = [(day - date(1970, 1, 1)).days for day in days]
    assert profile.values.tolist() == expected
    assert encoded(profile, *(day.strftime("%d.%m.%y") for day in days))[:, 0].tolist() == expected


def test_a_schema_of_format_1_reads_as_it_did():
    schema = Schema((Column("a", "number"), Column("b", "category", ("1.2", "414")), Column("c", "date")))
    frame = pd.DataFrame({"a": ["90+", "999"], "b": ["0414", "1,2"], "c": ["30/04/38", "9999"]})
    assert_array_equal(schema.encode(frame, strict=False)[:, :3], [[np.nan, 1, 24_956], [999, 0, -15_570]])


@pytest.mark.parametrize("form", [{}, {"sep": ";", "decimal": ",", "na_rep": "NA"}, {"sep": "\t"}], ids=str)
def test_a_wide_table_read_in_blocks_is_as_if_read_by_columns(tmp_path, monkeypatch, form):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(40, 120)).round(4) * random.choice([0.25, 64], 120)).add_prefix("g")
    frame = frame.mask(random.random(frame.shape) < 0.05).assign(
        g3=np.where(AGES[:40] % 4, AGES[:40], 999),
        g4=[f"0{age % 3}" for age in AGES[:40]],
        g5=["<2", *AGES[1:40]],
        g6=np.resize(["a", "b"], 40),
        seen_date=AGES[:40] + 44_000,
    )
    frame.to_csv(tmp_path / "t.csv", index=False, **form)

    def read():
        table, rows = read_table(tmp_path / "t.csv", Reading()), np.arange(40)
        schema = Schema(tuple(learn_column(one, rows, rows) for one in profile_columns(table, frame.columns)))
        return table.frame["g0"].dtype.kind, schema.to_json(), table.encode(schema, [])

    by_columns = read()
    for module in (reading, profiling):
        monkeypatch.setattr(module, "WIDE", 100)
    in_blocks = read()
    assert (by_columns[0], in_blocks[0], in_blocks[1]) == ("O", "f", by_columns[1])
    assert_array_equal(in_blocks[2], by_columns[2])


PIECES = [*"0159.,-+/e%<: ٣²", "999", "9" * 20, "1e999", "2999-01-01", "29/02/", "jan", " or older", "..", "NA"]
ODD = st.lists(st.sampled_from(PIECES), max_size=5).map("".join)
USUAL = [AGES, AGES / 8, DAYS, [f"{age + 80}/{age}" for age in AGES], [f"17/05/{age}" for age in AGES], []]


@settings(max_examples=120)
@given(st.sampled_from(USUAL), st.lists(ODD, max_size=3), st.sampled_from([None, "number", "date", "category"]), ODD)
def test_any_column_is_read_or_refused_and_encodes_as_it_was_read(usual, odd, kind, code):
    cells = among(usual[:40], "7", *odd, times=3)
    try:
        profile = profiled(cells, kind, (code,) if code else None, date_order="day-first")
        if isinstance(learn_column(profile, rows := np.arange(len(cells)), rows), str):
            return
        features = stored(profile).encode(pd.DataFrame({"x": cells}), strict=False)[:, 0]
    except CellError:
        return
    if stored(profile).columns[0].kind == profile.column.kind:  # a single number becomes a ticked box
        assert_array_equal(np.isnan(features), np.isnan(profile.values))
        assert profile.column.kind != "number" or np.array_equal(features, profile.values, equal_nan=True)


@pytest.mark.parametrize("lowest, is_suspected", [(0.17, False), (0.6, True)])
def test_a_few_zeros_are_no_gap_where_they_end_a_long_tail(lowest, is_suspected):
    tail = lowest + np.arange(12) / 1000
    values = np.concatenate([np.zeros(10), tail, np.linspace(0.7, 1.5, 500)])
    assert (0 in suspected_numbers(values)) == is_suspected

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from stackstudy.evaluation.bands import level_bands, number_bands


def sizes(bands):
    return {band.label: len(band.rows) for band in bands}


@given(st.integers(0, 10**6), st.integers(1, 300), st.integers(1, 4), st.integers(-4, 6), st.integers(0, 3))
def test_every_band_has_ten_patients_and_holds_what_its_label_says(seed, patients, visits, power, digits):
    rng = np.random.default_rng(seed)
    groups = np.repeat(np.arange(patients), visits)
    values = rng.standard_t(2, len(groups)).round(digits) * 10.0**power
    values[rng.random(len(groups)) < 0.1] = np.nan
    bands = number_bands(values, groups, 5)
    shown = [row for band in bands for row in band.rows]
    assert len(shown) == len(set(shown))
    for band in bands:
        inside = values[band.rows]
        assert len(set(groups[band.rows])) >= 10
        if "<" in band.label:
            assert inside.max() < float(band.label.rpartition("<")[2])
        if band.label.startswith("≥") or " to " in band.label:
            assert inside.min() >= float(band.label.removeprefix("≥").split()[0])


def test_edges_are_round_and_the_ends_open():
    values = np.r_[-4242.42, np.linspace(20.123, 80.456, 98), 987654.321]
    assert list(sizes(number_bands(values, np.arange(100), 4))) == ["<30", "30 to <50", "50 to <70", "≥70"]


def test_a_code_has_a_band_for_each_common_value():
    values = np.repeat([1.0, 2, 3, 77], [40, 30, 28, 2])
    assert sizes(number_bands(values, np.arange(100), 2)) == {"1": 40, "2": 30, "3": 28}


def test_a_mostly_zero_column_is_split_above_zero():
    values = np.r_[np.zeros(180), np.linspace(114, 9000, 20)]
    assert sizes(number_bands(values, np.arange(200), 4)) == {"<100": 180, "≥100": 20}


def test_rare_levels_are_pooled_by_patients_not_rows():
    codes = np.repeat([0, 1, 2, 3, np.nan], [20, 30, 6, 5, 12])
    groups = np.where(codes == 1, -1, np.arange(len(codes)))
    found = level_bands(codes, lambda code: "abcd"[int(code)], groups)
    assert sizes(found) == {"a": 20, "(missing)": 12, "(others, pooled)": 41}

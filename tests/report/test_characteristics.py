import re

import numpy as np
from cohorts import cohort_of, costs, followed_patients, patients

from stackstudy.evaluation.bands import MIN_BAND_PATIENTS, cells_to_hide
from stackstudy.study.report_inputs.characteristics import by_outcome


def described(frame, **options):
    cohort = cohort_of(frame, **options)
    columns = range(len(cohort.schema.columns))
    return by_outcome(cohort.schema, columns, cohort.train, cohort.outcome).set_index("characteristic")


def test_means_and_counts_are_those_of_each_class():
    frame = patients(400)
    table, events = described(frame)["outcome: yes"], frame[frame["outcome"] == "yes"]
    places = len(table["age, mean (SD)"].split()[0].partition(".")[2])
    assert table["age, mean (SD)"] == f"{events['age'].mean():.{places}f} ({events['age'].std():.{places}f})"
    for name, has_it in {"site: east": events["site"] == "east", "marker: (missing)": events["marker"].isna()}.items():
        assert table[name] == f"{has_it.sum()} ({has_it.mean():.0%})"


def test_a_small_count_is_neither_shown_nor_left_to_a_subtraction():
    frame = patients(300)
    is_event = frame["outcome"] == "yes"
    frame["dialysis"] = np.where(frame.groupby("outcome").cumcount() < np.where(is_event, 4, 30), "yes", "no")
    frame["transplant"] = (frame.index < 7).astype(int)
    table = described(frame)
    assert table.loc["dialysis: yes"].tolist() == ["34 (11%)", "hidden", "<10"]
    assert table.loc["dialysis: no"].tolist()[1:] == ["hidden", "hidden"]
    assert set(table.filter(like="transplant", axis=0).to_numpy().flat) == {"hidden"}
    assert not [text for text in table.to_numpy().flat if re.match(r"\d \(\d+%", text)]


def test_no_line_of_any_table_has_just_one_hidden_count():
    rng = np.random.default_rng(0)
    for _ in range(200):
        counts = rng.geometric(0.02, rng.integers(2, 6, 2))
        is_hidden = cells_to_hide(counts)
        assert is_hidden[counts < MIN_BAND_PATIENTS].all()
        assert 1 not in (*is_hidden.sum(axis=0), *is_hidden.sum(axis=1))
        assert is_hidden.any() == (counts.min() < MIN_BAND_PATIENTS)


def test_a_number_is_split_in_halves_and_a_time_to_event_by_status():
    assert [name[:10] for name in described(costs())] == ["All", "outcome: <", "outcome: ≥"]
    frame = followed_patients()
    table = described(frame, target="status", follow_up="days")
    assert table.loc["Rows", "status: 1"] == str(frame["status"].sum())
    assert "days, mean (SD)" in table.index

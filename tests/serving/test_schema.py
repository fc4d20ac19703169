import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from stackstudy.serving.schema import CellError, Column, Schema

SCHEMA = Schema(
    (
        Column("age", "number", gap_words=("pending",)),
        Column("site", "category", ("1", "2")),
        Column("smoker", "category", ("No", "Yes")),
        Column("seen on", "date"),
    )
)
FRAME = pd.DataFrame(
    {"age": [61, 40], "site": ["01", "02"], "smoker": ["Yes", "No"], "seen on": ["2024-01-31", "1970-01-01"]}
)
ENCODED = np.array([[61, 0, 1, 19753, 1, 2], [40, 1, 0, 0, 1, 3]], dtype=float)


def test_features_know_their_columns():
    assert SCHEMA.feature_names[2:] == ("smoker", "seen on (date)", "seen on (month)", "seen on (weekday)")
    assert (SCHEMA.levels, SCHEMA.sources) == ((0, 2, 2, 0, 0, 0), (0, 1, 2, 3, 3, 3))
    assert Schema.from_json(json.loads(json.dumps(SCHEMA.to_json()))) == SCHEMA


@pytest.mark.parametrize(
    "frame",
    [
        FRAME,
        FRAME.astype(object),
        FRAME.astype("category"),
        FRAME.convert_dtypes(),
        FRAME.convert_dtypes(dtype_backend="pyarrow"),
        FRAME.assign(site=[1, 2], smoker=[True, False]),
        FRAME.assign(site=[1.0, 2.0], age=["61,0", " 40"], smoker=[" YES", "no"]),
        FRAME.assign(**{"seen on": pd.to_datetime(FRAME["seen on"])}),
        FRAME.assign(**{"seen on": ["31/01/2024", "1 Jan 1970"]}),
        FRAME.assign(extra=[[1], {}]).iloc[:, ::-1].set_axis([7, 7]),
        FRAME.rename(columns={"age": " AGE", "seen on": "Seen_On"}),
    ],
)
def test_any_form_of_a_frame_gives_the_same_features(frame):
    assert_array_equal(SCHEMA.encode(frame), ENCODED)
    assert_array_equal(SCHEMA.encode(frame.iloc[:1]), ENCODED[:1])
    assert_array_equal(SCHEMA.encode(pd.concat([frame] * 30)), np.tile(ENCODED, (30, 1)))
    assert SCHEMA.encode(frame.iloc[:0]).shape == (0, 6)


@pytest.mark.parametrize("blank", [None, np.nan, pd.NA, pd.NaT, "", "NA"])
def test_a_column_may_be_all_blank(blank):
    assert np.isnan(SCHEMA.encode(pd.DataFrame({name: [blank] * 20 for name in FRAME}))).all()


def test_unseen_levels_and_infinities_are_missing_and_counted():
    notes = []
    features = SCHEMA.encode(FRAME.assign(site=["9", "8"], age=[np.inf, "pending"]), notes)
    assert np.isnan(features[:, :2]).all()
    assert any("'site'" in note and "2 rows" in note for note in notes)


def test_refusals_name_the_column():
    with pytest.raises(CellError, match="'site'"):
        SCHEMA.encode(FRAME.drop(columns="site"))
    with pytest.raises(CellError, match=r"'age'.*'old'"):
        SCHEMA.encode(FRAME.assign(age=["old", "40"]))
    with pytest.raises(CellError, match="'seen on'"):
        SCHEMA.encode(FRAME.assign(**{"seen on": "2024-02-30"}))


def test_the_example_fits_the_schema():
    assert not np.isnan(SCHEMA.encode(pd.DataFrame([{c.name: c.example for c in SCHEMA.columns}]))).any()

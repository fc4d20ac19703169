"""New rows against the ranges and levels of training."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from stackstudy.data.cohort import Rows
from stackstudy.data.reading import Table
from stackstudy.errors import InputError
from stackstudy.preprocessing.reference import fit_reference
from stackstudy.serving.reference import Reference
from stackstudy.serving.schema import CellError, Column, Schema
from stackstudy.serving.screening import Screening
from stackstudy.study.listener import Listener
from stackstudy.study.screening import screened

NUMBERS = ("creatinine", "weight", "height", "fever", "crp", "year", "share", "ticked")
SCHEMA = Schema(
    (
        *(Column(name, "number") for name in NUMBERS),
        Column("size, mm", "category", ("<=20", ">20")),
        Column("seen", "date"),
    )
)


def ward(rows, seed):
    rng = np.random.default_rng(seed)
    columns = {
        "creatinine": rng.lognormal(0, 0.35, rows),
        "weight": rng.normal(75, 12, rows),
        "height": rng.normal(170, 9, rows),
        "fever": rng.normal(37.2, 0.7, rows),
        "crp": rng.lognormal(2, 0.7, rows),
        "year": rng.integers(2010, 2016, rows),
        "share": rng.random(rows),
        "ticked": (rng.random(rows) < 0.02).astype(int),
    }
    return pd.DataFrame(columns | {"size, mm": rng.choice(["<=20", ">20"], rows), "seen": "2015-03-01"})


def reference_of(schema, features):
    rows = np.arange(len(features))
    fitted = fit_reference(schema, Rows(features, rows, rows, rows))
    return Reference.from_json(json.loads(json.dumps(fitted.to_json(), allow_nan=False)))


TRAINING = ward(400, seed=0)
REFERENCE = reference_of(SCHEMA, SCHEMA.encode(TRAINING))


def notes_on(*frames, **options):
    chunks = screened(map(Table, frames), Screening(SCHEMA, REFERENCE, **options), Listener())
    return [note for chunk in chunks for note in chunk.notes]


@pytest.mark.parametrize(
    ("name", "convert"),
    [
        ("creatinine", lambda mg: 88.4 * mg),
        ("creatinine", lambda mg: mg / 88.4),
        ("weight", lambda kg: 2.2 * kg),
        ("height", lambda cm: cm / 100),
        ("fever", lambda celsius: 1.8 * celsius + 32),
        ("share", lambda fraction: 100 * fraction),
    ],
)
def test_a_column_in_another_unit_is_asked_about_from_20_rows(name, convert):
    new = ward(20, seed=1)
    new[name] = convert(new[name])
    with pytest.raises(InputError, match=rf"'{name}' seems to be on another scale.*{new[name].max():g} here.*training"):
        notes_on(new)
    assert len(notes_on(new[:19])) == 19
    assert len(notes_on(new, keep=name)) == 20
    assert notes_on(new, exclude=[name.upper()]) == notes_on(new.drop(columns=name), exclude=name) == [""] * 20


def test_all_doubts_come_in_one_message_however_the_file_is_cut_into_chunks():
    new = ward(30, seed=1).assign(**{"size, mm": 35, "creatinine": 90})
    with pytest.raises(InputError, match=r"(?s)'creatinine'.*30 rows of 30, such as '35'.*'<=20', '>20'") as refusal:
        notes_on(new[:15], new[15:])
    assert "--exclude 'creatinine,size, mm'" in str(refusal.value)
    assert notes_on(new, exclude="creatinine,size, mm") == [""] * 30
    assert len(notes_on(new, ward(30, seed=2))) == 60


def test_patients_like_those_of_training_get_no_question_and_no_note():
    later = ward(300, seed=3).assign(year=2019, seen="2031-01-01")
    sickest = (TRAINING.nlargest(20, name).assign(ticked=1) for name in NUMBERS)
    for frame in (TRAINING, later, *sickest):
        assert set(notes_on(frame)) == {""}


def test_an_odd_row_has_the_same_note_alone_as_among_others(capsys):
    new = ward(40, seed=4).astype(object)
    new.loc[0, "creatinine"], new.loc[1, "height"], new.loc[[1, 2, 39], "size, mm"], new.loc[3] = 95, 1.7, "big", None
    notes = notes_on(new[:20], new[20:])
    assert notes[:5] == [
        "creatinine is far outside the training range",
        "size, mm has a value that was unseen or rare in training; height is far outside the training range",
        "size, mm has a value that was unseen or rare in training",
        "the row has no values",
        "",
    ]
    assert capsys.readouterr().err.count("unseen or rare in training in 3 rows") == 1
    assert [notes_on(new[row : row + 1])[0] for row in range(5)] == notes[:5]


def test_a_name_that_the_model_lacks_is_refused():
    with pytest.raises(CellError, match="--exclude: the model takes no column 'wieght'"):
        Screening(SCHEMA, REFERENCE, exclude="height,wieght")


@pytest.mark.parametrize("patients", [3, 5, 41, 401])
def test_the_reference_holds_no_patients_value(patients):
    values = np.random.default_rng(patients).lognormal(3, 0.5, (patients, 1))
    reference = reference_of(Schema((Column("lab", "number"),)), values)
    stored = np.concatenate([np.ravel(one) for one in vars(reference).values()])
    assert not np.isclose(stored, values, rtol=1e-6).any()


@given(
    arrays(float, (25, 2), elements=st.floats(-(2.0**40), 2.0**40, width=32, allow_subnormal=False) | st.just(np.nan))
)
def test_no_training_value_is_far_outside_the_training_range(features):
    low, high = reference_of(Schema((Column("a", "number"), Column("b", "number"))), features).limits
    assert not ((features < low) | (features > high)).any()

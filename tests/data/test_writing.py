import csv
import io

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stackstudy.data.writing import write_csv


def written(frame, header=True):
    stream = io.StringIO(newline="")
    write_csv(frame, stream, header)
    return list(csv.reader(io.StringIO(stream.getvalue(), newline="")))


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-1+2", "@SUM(A1)", " =1", "\xa0=1", "\n=1", "＝1", "\t=1", "\r=1"])
def test_formulas_stay_text(text):
    assert written(pd.DataFrame({text: [text]})) == [[f"'{text}"]] * 2


def test_numbers_and_plain_text_are_unchanged():
    cells = ["-1", "-1.5e-3", "007", ">=65", "III (a,b)", "-", "a\r=1"]
    assert written(pd.DataFrame({"a": cells, "b": -1}), header=False) == [[cell, "-1"] for cell in cells]


@given(st.lists(st.tuples(st.text('ab ,"\r\né'), st.floats(0, 1), st.booleans()), max_size=5))
def test_any_rows_are_read_back_as_they_were(rows):
    rows = [(f"x{text}", risk, flag) for text, risk, flag in rows]
    header, *lines = written(pd.DataFrame(rows, columns=["id", "risk, raw", "id"]))
    assert header == ["id", "risk, raw", "id"]
    assert [(text, float(risk), flag == "True") for text, risk, flag in lines] == rows


def test_gaps_are_blank():
    frame = pd.DataFrame({"a": ["x", None], "b": [0.5, None], "c": pd.array([1, None]), "d": [1, None]})
    assert written(frame.astype({"d": object}), header=False)[1] == [""] * 4

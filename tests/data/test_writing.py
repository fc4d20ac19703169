import csv
import io

import pandas as pd
import pytest

from stackstudy.data.writing import write_csv


def written(frame, header=True):
    stream = io.StringIO(newline="")
    write_csv(frame, stream, header)
    return list(csv.reader(io.StringIO(stream.getvalue(), newline="")))


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-1+2", "@SUM(A1)", " =1", "\t=1", "\r=1"])
def test_formulas_stay_text(text):
    assert written(pd.DataFrame({text: [text]})) == [[f"'{text}"]] * 2


def test_numbers_and_plain_text_are_unchanged():
    cells = ["-1", "-1.5e-3", "007", ">=65", "III (a,b)", "-", "a\r=1"]
    assert written(pd.DataFrame({"a": cells, "b": -1}), header=False) == [[cell, "-1"] for cell in cells]

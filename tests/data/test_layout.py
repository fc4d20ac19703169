"""Where a table begins and ends on its page. No patient is lost, and nothing else passes for one."""

import csv

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stackstudy.data import limits
from stackstudy.data.reading import read_in_chunks, read_table
from stackstudy.errors import InputError
from stackstudy.settings import Format1Reading, Reading

ROWS = 70
RANDOM = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {
        "id": [f"P{at:03}" for at in range(ROWS)],
        "age": RANDOM.integers(8, 110, ROWS),
        "crp": RANDOM.lognormal(2, 1, ROWS).round(2),
        "y": RANDOM.integers(2, size=ROWS),
    }
)
NUMBERS = FRAME.drop(columns="id")
NAMED = FRAME.assign(id=[f"{'ABCDEFGHIJ'[at // 10]}nna {'KLMNOPQRST'[at % 10]}osch" for at in range(ROWS)])
TEXT = FRAME.to_csv(index=False)
NAMES, BODY = TEXT.split("\n", 1)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("layout") / "t.csv"

    def read(text, **reading):
        path.write_bytes(text.encode())
        table = read_table(path, Reading(**reading))
        assert sum(len(chunk.frame) for chunk in read_in_chunks(path, Reading(**reading))) == len(table.frame)
        return table.frame

    return read


def line(label, values):
    return ",".join([label, *(f"{value:.6g}" for value in values)]) + "\n"


@pytest.mark.parametrize("form", ["SD-{:03}", "Total {}", "MAX{}", "mean_{}", "Summe/{}", "Min ({})"])
def test_identifiers_that_begin_like_a_total_are_patients(read, form):
    assert len(read(FRAME.assign(id=[form.format(at) for at in range(ROWS)]).to_csv(index=False))) == ROWS
    assert len(read(f"{TEXT}{form.format(7)},50,3.2,1\n")) == ROWS + 1


@pytest.mark.parametrize("last", ["Max Weber,50,3.2,1", "SD,50,,", "Min Li,,,", ",,,\nAnna Weber,50,,", "Kim,59,0,0"])
def test_a_patient_in_the_last_row_stays_whatever_the_name(read, last):
    assert read(f"{NAMED.to_csv(index=False)}{last}\n")["id"].count() == ROWS + 1


@pytest.mark.parametrize("frame", [FRAME, NAMED], ids=["codes", "names"])
@pytest.mark.parametrize(
    "foot",
    [
        line("Total", NUMBERS.sum()),
        line("Yhteensä", NUMBERS.sum()),
        line("", NUMBERS.sum()),
        line("Mean", NUMBERS.mean()) + line("SD", NUMBERS.std()) + line("Max", NUMBERS.max()) + "\nSource: ward 3\n",
        line("合計", NUMBERS.sum()) + line("平均:", NUMBERS.mean()),
    ],
    ids=["total", "Finnish", "unlabelled", "several", "Japanese"],
)
def test_a_row_whose_numbers_sum_up_their_columns_is_no_patient(read, frame, foot):
    assert read(frame.to_csv(index=False) + foot)["id"].tolist() == frame["id"].tolist()


@pytest.mark.parametrize(
    "top",
    [
        f"#Code,Age,CRP,Dead\n#Who,Years,In mg/L,By day 30\n#STRING,NUMBER,NUMBER,NUMBER\n#1,1,1,1\n{NAMES}\n",
        "# export; of ward 3, ward 4, ward 5, ward 6, ward 7, ward 8, ward 9, ward 10, ward 11\n" * 14 + f"{NAMES}\n",
        f'{NAMES}\nWer?,age,CRP?,Verstorben?\n"{{""a"":""b""}}","{{""a"":1}}","{{""a"":2}}","{{""a"":3}}"\n',
        f"Who,Tests,Tests,Result\n{NAMES}\n",
    ],
    ids=["descriptions", "comments", "survey", "groups"],
)
def test_the_names_are_found_among_several_rows(read, top):
    pd.testing.assert_frame_equal(read(top + BODY), read(TEXT))


def test_a_header_may_begin_with_a_hash(read):
    assert read(f"#{TEXT}").columns[0] == "#id"
    assert read(TEXT.replace("id", "#", 1).replace("\nP", "\n#")).shape == (ROWS, 4)


def test_header_row_names_the_names(read):
    assert read(f"Code,Alter,CRP,Tod\n\n{TEXT}", header_row=3).equals(read(TEXT))
    assert read("a; b; c\n" * 100 + TEXT, header_row=101).equals(read(TEXT))
    assert read(NUMBERS.to_csv(index=False, header=["40", "55.5", "0"]), header_row=1).shape == (ROWS, 3)
    for reading in ({"header_row": 2}, {"header_row": 500}, {"header_row": 1, "no_header": True}):
        with pytest.raises(InputError, match="--header-row"):
            read(f"Title\n\n{TEXT}", **reading)


def test_columns_that_spaces_align(read):
    assert read(FRAME.to_string(index=False, formatters={"crp": str})).equals(read(TEXT))
    assert read(FRAME.to_string(formatters={"crp": str})).iloc[:, 1:].equals(read(TEXT))
    assert read(FRAME.to_string(index=False, decimal=",")).shape == (ROWS, 4)
    gappy = FRAME.assign(crp=FRAME["crp"].mask(FRAME.index == 65))
    assert read(gappy.to_csv(index=False, sep=" "))["crp"].count() == ROWS - 1
    with pytest.raises(InputError, match="row 67 has 3 cells"):
        read(gappy.to_string(index=False, na_rep=""))


@pytest.mark.parametrize("cell", ["x" * 200_000, "a; b\tc, d | e\n" * 2000], ids=["one line", "many lines"])
@pytest.mark.parametrize("row", [0, 5, ROWS - 1])
def test_a_long_cell_is_read_in_any_row(read, cell, row):
    limit = csv.field_size_limit()
    frame = FRAME.assign(note=np.where(FRAME.index == row, cell, "seen"))
    assert read(frame.to_csv(index=False))["note"].tolist() == frame["note"].tolist()
    assert csv.field_size_limit() == limit


@pytest.mark.parametrize("row", [0, 30, 41, ROWS - 1])
def test_a_line_past_the_limit_is_refused_in_any_row(read, monkeypatch, row):
    monkeypatch.setattr(limits, "MAX_LINE_BYTES", 1000)
    with pytest.raises(InputError, match="line is longer"):
        read(FRAME.assign(note=np.where(FRAME.index == row, "x" * 1000, "seen")).to_csv(index=False))


def test_merged_cells_are_carried_down_and_rows_have_the_sheets_numbers(tmp_path):
    FRAME.assign(id=FRAME.index // 2).to_excel(path := tmp_path / "t.xlsx", index=False, startrow=2, startcol=1)
    workbook = openpyxl.load_workbook(path)
    for row in range(4, 4 + ROWS, 2):
        workbook.active.merge_cells(f"B{row}:B{row + 1}")
    workbook.save(path)
    for reading in (Reading(), Reading(header_row=3)):
        assert read_table(path, reading).frame["id"].tolist() == [str(at // 2) for at in range(ROWS)]
    assert read_table(path, Format1Reading()).frame["id"].count() == ROWS // 2


PIECES = [*'019.,;-#" \t|\r\0é', "Total", "SD-1", "NA", "5000", "1e999", "2024-01-31", "\n", "\n", NAMES, "P1,5,2,0\n"]
SCRAPS = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)


@settings(max_examples=100)
@given(SCRAPS, st.sampled_from(["", BODY[:200], TEXT[:200]]), SCRAPS, st.none() | st.integers(1, 4))
def test_any_page_gives_a_table_or_a_refusal(read, above, middle, below, header_row):
    try:
        frame = read(above + middle + below, header_row=header_row)
    except InputError:
        return
    assert frame.columns.is_unique

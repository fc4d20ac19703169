import gzip
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from stackstudy.data import limits
from stackstudy.data.preparation import make_cohort
from stackstudy.data.reading import read_in_chunks, read_table
from stackstudy.errors import InputError
from stackstudy.settings import Columns, Reading, Validation

CLEAN = "id,age,city,y\n007,61.5,Zürich,yes\n008,40,São Paulo,no\n009,55,Zürich,no\n010,70,Zürich,yes\n"
TOP, BODY = CLEAN.split("\n", 1)


def in_text(encoding="utf-8", above="", below="", **options):
    def save(frame, path):
        path.write_bytes((above + frame.to_csv(index=False, **options) + below).encode(encoding))

    return save


SAVED_FORMS = [
    ("t.csv", in_text(sep=";", decimal=",", date_format="%d.%m.%Y")),
    ("t.csv", in_text("utf-8-sig", lineterminator="\r\n", na_rep="#N/A", quoting=1)),
    ("t.csv", in_text("cp1252", "Export, 2024\n\n", "\n,,,,\nSource: the ward\n", na_rep="?")),
    ("t.xls", in_text("utf-16", sep="\t", na_rep=".", date_format="%d %b %Y")),
    ("t.txt", in_text(sep="|", na_rep="n/a", lineterminator="\r")),
    ("t.csv.gz", lambda frame, path: frame.to_csv(path, index=False)),
    ("t.zip", lambda frame, path: frame.to_csv(path, index=False)),
    ("t.parquet", pd.DataFrame.to_parquet),
    ("t.xlsx", lambda frame, path: frame.to_excel(path, index=False, startrow=2, startcol=1)),
    ("t.sav", pyreadstat.write_sav),
    ("t.dta", pyreadstat.write_dta),
    ("t.xpt", pyreadstat.write_xport),
]


@pytest.fixture
def read(tmp_path):
    def read(content, name="t.csv", **reading):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(tmp_path / name, Reading(**reading))

    return read


def cohort_of(source):
    return make_cohort(read_table(source, Reading()), Columns(target="y"), Validation(folds=2))


@settings(max_examples=15)
@given(st.integers(0, 2**32), st.lists(st.text("abèñ,;'\" ", max_size=5), min_size=2, max_size=3))
@example(2**32, ["; ", "ñ ''", '" ña"'])
def test_generated_tables_round_trip_through_every_saved_form(seed, endings):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "dose": np.where(random.random(24) < 0.2, np.nan, random.normal(0, 10.0 ** (seed % 5), 24).round(2)),
            "site": random.choice([f"s{at}{ending}x" for at, ending in enumerate(endings)], 24),
            "seen": pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(900, size=24), "D"),
            "visits": random.integers(5, size=24),
            "y": random.permutation(["None", "III (a,b)"] * 12),
        }
    )
    expected = cohort_of(frame)
    with tempfile.TemporaryDirectory() as folder:
        for name, save in SAVED_FORMS:
            save(frame, Path(folder) / name)
            cohort = cohort_of(Path(folder) / name)
            assert (cohort.schema, cohort.outcome) == (expected.schema, expected.outcome), name
            assert_array_equal(cohort.train.features.round(6), expected.train.features, name)


@pytest.mark.parametrize(
    "content",
    [
        f"Ward 3,,,\n,,,\n{CLEAN},,,\nTotal,226.5,,\n,,,\n",
        f"sep=,\n{CLEAN}",
        f"```csv\n{CLEAN}```\n",
        f"Patient,,Place,Result\n{CLEAN}",
        f"{TOP}\n,years,,\n{BODY}",
        CLEAN.replace("\n", ",\n"),
        f"{TOP}\n" + BODY.replace("\n", ",\n"),
        CLEAN.replace("\n008", "\n\n  \n008"),
        CLEAN.replace("\n009", f"\n{TOP}\n009"),
        CLEAN.replace("no\n009", "no,,\n009"),
        CLEAN.replace("São Paulo", '"São Paulo"').replace(",", " ").replace("007", '"007"'),
    ],
)
def test_what_surrounds_a_table_is_skipped(read, content):
    pd.testing.assert_frame_equal(read(content).frame, read(CLEAN).frame)
    assert read(content).frame["id"].tolist() == ["007", "008", "009", "010"]


def test_rows_that_only_look_like_furniture_stay(read):
    assert len(read("hip,age,y\nPartial,60,1\nPartial,61,0\nPartial,62,0\nTotal,63,1\n").frame) == 4
    assert read("id,a,b\nP1,1,2\n,,\nP3,3\nP4,4,5\nP5,,\n").frame["id"].fillna("").tolist() == [
        "P1",
        "",
        "P3",
        "P4",
        "P5",
    ]
    assert read("400,402,y\n1.5,2.5,a\n1.6,2.1,a\n1.7,2,a\n").frame.columns.tolist() == ["400", "402", "y"]
    assert read('"a","b"\n"1",5,6\n"2",7,8\n').frame["b"].tolist() == ["6", "8"]
    assert read("age,y\n0,63,a\n1,58,b\n2,71,a\n").frame["age"].tolist() == ["63", "58", "71"]
    assert read('a, b\n1, "x, y"\n2, z\n').frame["b"].str.strip().tolist() == ["x, y", "z"]
    assert read("city\nNew York\nParis\nSão Paulo\n").frame.shape == (3, 1)


def test_odd_headers_and_lists_of_them(read):
    table = read('"dose, mg",bp[sys],a:b,a_b,年齢,x,x\n1,2,3,4,5,6,7\n')
    assert table.frame.columns.tolist() == ["dose, mg", "bp[sys]", "a:b", "a_b", "年齢", "x", "x.1"]
    assert table.names("A:B,Dose, mg, x.1", "--exclude") == ["a:b", "dose, mg", "x.1"]
    with pytest.raises(InputError, match=r"--keep.*Did you mean 'bp\[sys\]'"):
        table.names("bp[sy]", "--keep")


def test_one_column_settles_the_decimal_mark_of_another(read):
    table = read("n;x;y\n" + "".join(f"1.{200 + at};{at},5;{at % 2}\n" for at in (3, 1, 7, 4, 8, 9)))
    assert make_cohort(table, Columns(target="y"), Validation(folds=2)).train.features[0].tolist() == [1203, 3.5]


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("", "t.csv", "empty"),
        (BODY, "t.csv", "--no-header"),
        ("n;y\n1.250;a\n900;b\n", "t.csv", "--decimal"),
        (CLEAN.replace("São Paulo", "São, Paulo"), "t.csv", "Row 3 .* 5 cells"),
        ("age,bmi,sex\n63,27,5,M\n58,31,2,F\n71,24,9,F\n", "t.csv", "4 cells, but the header names 3"),
        (CLEAN.replace("61.5", '"61.5'), "t.csv", "quote"),
        (CLEAN.replace("yes", '"yes', 1), "t.csv", "quote"),
        ('[{"a": 1}]', "t.json", "JSON"),
        (b"a,b\n\x81\x8d,1\n", "t.csv", "--encoding"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-20], "t.csv.gz", "damaged"),
        (b"PK\x03\x04junk", "t.xlsx", "cannot be opened"),
        (b"PAR1junk", "t.parquet", "damaged"),
        (b"junk", "t.sav", "cannot be read"),
    ],
)
def test_bad_files_are_refused_with_the_cause(read, content, name, message):
    with pytest.raises(InputError, match=message):
        read(content, name)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("cell", ["≥5", "°C", "è", "'à", "½€"])
def test_one_odd_letter_shows_the_encoding(read, encoding, cell):
    cell = cell.encode(encoding, "replace").decode(encoding)
    assert read(f"{cell},x\n1,{cell}".encode(encoding)).frame.to_dict("list") == {cell: ["1"], "x": [cell]}


def test_a_missing_file_suggests_its_neighbour(read, tmp_path):
    read(CLEAN, "cohort.csv")
    with pytest.raises(InputError, match=r"Did you mean 'cohort\.csv'"):
        read_table(tmp_path / "cohrot.csv", Reading())


def test_input_past_the_limits_is_refused(read, tmp_path):
    with pytest.raises(InputError, match="times its size"):
        read(gzip.compress((b"0," * 499 + b"0\n") * 10_000) * 50, "bomb.csv.gz")
    with pytest.raises(InputError, match="line is longer"):
        read("a" * 3 * limits.MAX_LINE_BYTES)
    with pytest.raises(InputError, match="rows"):
        read("a\n" + "1\n" * (limits.MAX_ROWS + 1))
    with pytest.raises(InputError, match="columns"):
        read(",".join(f"c{at}" for at in range(limits.MAX_COLUMNS + 2)))
    with zipfile.ZipFile(tmp_path / "far.xlsx", "w") as workbook:
        workbook.writestr("xl/worksheets/sheet1.xml", '<row><c r="XFD1048576"><v>1</v></c></row>')
    with pytest.raises(InputError, match="cells"):
        read_table(tmp_path / "far.xlsx", Reading())


def test_chunks_hold_the_same_rows_as_the_table(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_LINE_BYTES", 1000)
    lines = [f"{at:05},{at}" + ",x" * (at % 7 > 0) for at in range(3000)]
    path = tmp_path / "t.csv"
    path.write_bytes("\n".join(["Title", "id,a,b", *lines, "03000,3000,é", "Total,12,"]).encode("cp1252"))
    chunks = [table.frame for table in read_in_chunks(path, Reading())]
    whole = pd.concat(chunks, ignore_index=True)
    assert len(chunks) > 4
    assert whole["id"].tolist() == [f"{at:05}" for at in range(3001)]
    assert whole["b"].iloc[-1] == "é"
    pd.testing.assert_frame_equal(whole, read_table(path, Reading()).frame)


@pytest.mark.parametrize(("name", "save"), SAVED_FORMS[:2] + SAVED_FORMS[5:9])
def test_a_header_alone_gives_one_empty_chunk(tmp_path, name, save):
    save(pd.DataFrame(columns=["a", "b"]), tmp_path / name)
    assert [chunk.frame.shape for chunk in read_in_chunks(tmp_path / name, Reading())] == [(0, 2)]


def test_frames_of_either_library():
    frame = pd.DataFrame({"a": [1.5, 2, 3, 7, 9, 4], "b": list("xyxyxy"), "y": [True, False, False] * 2})
    assert read_table(frame.rename_axis("patient"), Reading()).frame.columns[0] == "patient"
    polars = pytest.importorskip("polars")
    assert cohort_of(polars.from_pandas(frame)).fingerprint() == cohort_of(frame).fingerprint()


@pytest.mark.parametrize("delimiter", [",", ";", "\t"])
def test_a_stray_comma_in_the_only_column_of_decimals_makes_no_thousands(tmp_path, delimiter):
    gravity = [f"1.0{10 + row % 20}" for row in range(40)]
    frame = pd.DataFrame({"gravity": ["1,03", *gravity[1:]], "age": range(30, 70), "y": [0, 1, 1, 0, 1] * 8})
    frame.to_csv(path := tmp_path / "urine.csv", sep=delimiter, index=False)

    def values(**options):
        cohort = make_cohort(read_table(path, Reading(**options)), Columns(target="y"), Validation())
        return cohort.train.features[:, 0].tolist()

    assert values(decimal="point") == [1.03, *map(float, gravity[1:])]
    if delimiter == ",":
        assert values() == values(decimal="point")
    else:
        with pytest.raises(InputError, match=r"'gravity'.*--decimal"):
            values()

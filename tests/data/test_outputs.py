import os
import stat
import threading

import pytest

from stackstudy.data.outputs import OutputKind, copy_folder
from stackstudy.errors import InputError

LIST = OutputKind("a list", (".csv",), lambda path: path.read_bytes().startswith(b"list"))


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.fixture(autouse=True)
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


@pytest.fixture
def table(tmp_path):
    (tmp_path / "table.csv").write_text("list of patients")
    return tmp_path / "table.csv"


def test_only_an_earlier_output_or_an_empty_file_is_replaced(tmp_path):
    path = tmp_path / "out.csv"
    for earlier in (b"", b"list 1"):
        path.write_bytes(earlier)
        LIST.write(path, b"list 2")
        assert path.read_bytes() == b"list 2"
    path.write_bytes(b"my own work")
    (tmp_path / "link.csv").symlink_to(path)
    for name in ("out.csv", "link.csv"):
        with pytest.raises(InputError, match="is not a list"):
            LIST.write(tmp_path / name, b"list 3")
    assert path.read_bytes() == b"my own work"


def test_the_table_is_never_replaced_under_any_of_its_names(tmp_path, table):
    (tmp_path / "same.csv").hardlink_to(table)
    with pytest.raises(InputError, match="overwrite the table"):
        LIST.write(tmp_path / "same.csv", b"list", table)


def test_a_failure_leaves_the_earlier_output_and_no_draft(tmp_path):
    path = tmp_path / "out.csv"
    path.write_bytes(b"list 1")
    with pytest.raises(KeyboardInterrupt), LIST.writing(path) as stream:
        stream.write(b"list 2")
        raise KeyboardInterrupt
    assert [(one.name, one.read_bytes()) for one in tmp_path.iterdir()] == [("out.csv", b"list 1")]


def test_a_file_saved_meanwhile_is_kept(tmp_path):
    with pytest.raises(InputError), LIST.writing(tmp_path / "out.csv"):
        (tmp_path / "out.csv").write_text("my own work")
    assert (tmp_path / "out.csv").read_text() == "my own work"


@pytest.mark.parametrize("kept", [0o600, 0o640, 0o664])
def test_an_earlier_output_keeps_its_permissions_and_its_links(tmp_path, table, kept):
    path, link = tmp_path / "out.csv", tmp_path / "link.csv"
    path.write_bytes(b"list 1")
    path.chmod(kept)
    link.symlink_to(path)
    LIST.write(link, b"list 2", table)
    assert (mode(path), path.read_bytes(), link.is_symlink()) == (kept, b"list 2", True)


@pytest.mark.parametrize(("given", "made"), [(0o600, 0o600), (0o400, 0o600), (0o660, 0o640), (0o777, 0o644)])
def test_a_new_output_is_no_more_open_than_its_table_even_as_a_draft(tmp_path, table, given, made):
    table.chmod(given)
    with LIST.writing(tmp_path / "out.csv", table):
        assert [mode(draft) for draft in tmp_path.glob(".*")] == [made]
    assert mode(tmp_path / "out.csv") == made


@pytest.mark.parametrize("name", ["out.xlsx", "out.XLS", "out.parquet", "out.csv.gz", "out.tsv"])
def test_a_name_that_promises_another_format_is_refused(tmp_path, name):
    with pytest.raises(InputError, match=r"Pass -o .*\.csv"):
        LIST.write(tmp_path / name, b"list")
    assert not any(tmp_path.iterdir())


def test_a_pipe_is_written_to_and_stays_a_pipe(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    writer = threading.Thread(target=LIST.write, args=(pipe, b"list"))
    writer.start()
    assert (pipe.read_bytes(), pipe.is_fifo()) == (b"list", True)
    writer.join()


def test_a_folder_is_copied_as_privately_as_it_was_kept(tmp_path):
    (tmp_path / "source/data").mkdir(parents=True)
    for name, given in (("index", 0o644), ("data/part", 0o600)):
        (tmp_path / "source" / name).write_text(name)
        (tmp_path / "source" / name).chmod(given)
    copy_folder(tmp_path / "source", tmp_path / "copy", last="index")
    assert [mode(tmp_path / "copy" / name) for name in ("index", "data/part")] == [0o644, 0o600]
    with pytest.raises(InputError, match="not an empty folder"):
        copy_folder(tmp_path / "source", tmp_path / "copy", last="index")

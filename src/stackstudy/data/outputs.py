"""The files that commands write for the user. None destroys other work, or is more open than its table."""

import os
import secrets
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import BinaryIO

from stackstudy.errors import InputError
from stackstudy.permissions import allowed_mode

# Programs choose how to open a file by these endings, so none may hold another format.
_FORMAT_SUFFIXES = frozenset(
    f".{ending}"
    for endings in (
        "csv tsv xlsx xlsm xlsb xls ods numbers parquet feather arrow json jsonl sav zsav dta sas7bdat xpt rds rdata",
        "html htm pdf doc docx odt rtf ppt pptx png jpg jpeg svg zip gz bz2 xz zst tar db db-wal db-shm sqlite pkl",
    )
    for ending in endings.split()
)


@dataclass(frozen=True)
class OutputKind:
    """What one command writes."""

    name: str  # completes "is not ...": "a stackstudy report"
    suffixes: tuple[str, ...]  # of the formats that it is written in, the usual one first
    recognises: Callable[[Path], bool]  # whether a regular file that is not empty is an earlier one

    def may_replace(self, path: Path) -> bool:
        """Whether writing there would lose nothing but an earlier output of this kind."""
        if not path.is_file():
            return not path.exists() or _is_stream(path)
        return os.access(path, os.R_OK | os.W_OK) and (not path.stat().st_size or self.recognises(path))

    def check(self, path: Path, table: Path | None = None) -> None:
        """Refuses a path that `writing` would. Call it before work that takes long."""
        suffix = path.suffix.lower()
        if table is not None and path.exists() and table.exists() and path.samefile(table):
            raise InputError(f"-o {path} would overwrite the table. Give another file.")
        if path.is_dir():
            raise InputError(f"{path} is a folder. Pass a file's name to -o.")
        if not path.parent.is_dir():
            raise InputError(f"There is no folder {path.parent}. Make it, or pass another -o.")
        if path.is_file() and not os.access(path, os.R_OK | os.W_OK):
            raise InputError(f"{path} exists and you may not change it. Pass another -o.")
        if not self.may_replace(path):
            raise InputError(f"{path} exists and is not {self.name}. Remove it, or pass another -o.")
        if suffix in _FORMAT_SUFFIXES and suffix not in self.suffixes:
            raise InputError(
                f"This cannot be written as a {suffix} file. Pass -o {path.with_suffix(self.suffixes[0])}."
            )

    @contextmanager
    def writing(self, path: Path, table: Path | None = None) -> Iterator[BinaryIO]:
        """The file appears whole when the block ends well, and otherwise stays as it was.

        It keeps an earlier output's permissions. A new one is no more open than the `table` that it was made from.
        """
        self.check(path, table)
        if _is_stream(path):
            with path.open("wb") as stream:
                yield stream
            return
        final = path.resolve()  # a link goes on pointing to the output
        draft = final.with_name(f".stackstudy-{secrets.token_hex(8)}")
        try:
            with _create(draft, final, table) as stream:
                yield stream
                stream.flush()
                os.fsync(stream.fileno())
            self.check(path, table)  # something else may have been saved there meanwhile
            draft.replace(final)
        finally:
            draft.unlink(missing_ok=True)

    def write(self, path: Path, content: bytes, table: Path | None = None) -> None:
        with self.writing(path, table) as stream:
            stream.write(content)


def copy_folder(source: Path, folder: Path, last: str) -> None:
    """Fills a new or empty folder, no more openly than the source. The file named `last` shows that it is whole."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} already exists and is not an empty folder. Give a new one.")
    files = sorted((path for path in source.rglob("*") if path.is_file()), key=lambda path: path.name == last)
    folder.mkdir(parents=True, exist_ok=True)
    try:
        for path in files:
            copy = folder / path.relative_to(source)
            copy.parent.mkdir(parents=True, exist_ok=True)
            with _create(copy, copy, path) as stream:
                stream.write(path.read_bytes())
    except BaseException:
        for entry in (folder / path.name for path in source.iterdir()):
            shutil.rmtree(entry) if entry.is_dir() else entry.unlink(missing_ok=True)
        raise


def _is_stream(path: Path) -> bool:
    return path.is_fifo() or path.is_char_device()


@contextmanager
def _create(draft: Path, final: Path, table: Path | None) -> Iterator[BinaryIO]:
    """Its permissions are settled before it holds a byte."""
    earlier = final.stat() if final.exists() else None
    mode = 0o600 if earlier else 0o666 & allowed_mode(table, draft)
    try:
        stream = open(draft, "xb", opener=partial(os.open, mode=mode))  # noqa: SIM115
    except OSError as error:
        raise InputError(f"{final} cannot be written: {error.strerror}. Choose another place.") from None
    with stream:
        # If the user is not in the earlier file's group, or the disk has no permissions, it stays private.
        with suppress(OSError):
            if earlier:
                os.chown(draft, earlier.st_uid if os.geteuid() == 0 else -1, earlier.st_gid)
                shutil.copystat(final, draft)  # with its access control list
                os.utime(draft)
        yield stream

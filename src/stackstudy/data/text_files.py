"""What must be known of a text file before its cells are read: its size, its encoding and what parts its cells."""

import bz2
import codecs
import gzip
import lzma
import re
import zipfile
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from stackstudy.data import limits
from stackstudy.data.layout import HEAD_ROWS
from stackstudy.errors import InputError
from stackstudy.serving.schema import counted

ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # left to choose freely, charset-normalizer takes cp1252 for cp1250
DELIMITERS = ",;|\t"  # from the commonest inside cells to the rarest
_QUOTED = r'(?<![^,;|\t \r\n])"(?:[^"]++|"")*+"(?![^,;|\t \r\n])'
_RECORD = re.compile(rf'((?:{_QUOTED}|[^"\r\n]++|")*+)(?:\r\n?|\n|\Z)')  # a line, but for line ends inside quotes
_JUDGED_CHARACTERS = 1000  # of a line


def open_bytes(path: Path) -> Any:
    """The file's bytes, unpacked if its name says that they are packed."""
    suffix = path.suffix.lower()
    if suffix != ".zip":
        return {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}.get(suffix, open)(path, "rb")  # type: ignore[operator]
    with zipfile.ZipFile(path) as archive:
        members = [name for name in archive.namelist() if not name.endswith("/") and not name.startswith("__MACOSX")]
        if len(members) != 1:
            raise InputError(f"The archive holds {counted(len(members), 'file')}. Unpack it and name the table.")
        return archive.open(members[0])


def survey(path: Path) -> tuple[int, bool, bytes]:
    """Within the limits: the count of lines, whether any holds a quote, and the first block that is not ASCII."""
    size = lines = last_end = 0
    has_quotes, sample = False, b""
    with open_bytes(path) as stream:
        while block := stream.read(limits.MAX_LINE_BYTES) + stream.readline(limits.MAX_LINE_BYTES):
            ends = size + np.flatnonzero(np.frombuffer(block, np.uint8) == ord("\n" if b"\n" in block else "\r"))
            size, lines = size + len(block), lines + len(ends)
            limits.check_size(size, path.stat().st_size)
            limits.check_shape(lines - 1, 1)
            if np.diff(ends, prepend=last_end, append=size).max() > limits.MAX_LINE_BYTES:
                raise InputError(f"A line is longer than the limit of {limits.MAX_LINE_BYTES:,} bytes. Is it a table?")
            last_end = ends[-1] if len(ends) else last_end
            has_quotes = has_quotes or b'"' in block or b"'" in block
            if not sample and not block.isascii():
                sample = block + b"\n" * (len(block) % 2)  # UTF-16 comes in pairs of bytes
    return lines, has_quotes, sample


def find_encoding(sample: bytes, stated: str | None) -> str:
    from charset_normalizer import from_bytes

    if stated:
        try:
            "".encode(stated)
            return codecs.lookup(stated).name
        except LookupError:
            raise InputError(f"--encoding {stated!r} is not known. Try utf-8, utf-16, cp1252 or cp1251.") from None
    # Cells are no prose, so the library is to judge only whether the bytes decode, not how the text reads.
    match = from_bytes(
        sample, steps=1, chunk_size=1, threshold=np.inf, cp_isolation=ENCODINGS, preemptive_behaviour=False
    ).best()
    if match is None:
        raise UnicodeError
    return codecs.lookup(match.encoding).name


def find_delimiter(head: str, skipped: int) -> tuple[str, list[str]]:
    """With the lines that it was judged on: those after `skipped` rows and any comments, with quoted cells emptied."""
    if stated := re.match(r'\s*"?sep=(.)"?(?:[\r\n]|\Z)', head):
        return stated[1], []
    records = (record[1] for record in islice(_RECORD.finditer(head), skipped, None))
    lines = [
        re.sub(_QUOTED, '"a"', line) if '"' in line else line for line in islice(filter(str.strip, records), HEAD_ROWS)
    ]
    comments = next((at for at, line in enumerate(lines) if not line.startswith("#")), 0)
    lines = lines[comments:]
    return _delimiter([line[:_JUDGED_CHARACTERS].replace("\0", "") for line in lines]) if lines else ",", lines


def _delimiter(sample: list[str]) -> str:
    # The library chooses among the marks that could part the cells. A mark on only some of the lines that
    # a rarer mark is on is inside the cells, and so is any mark beside a tab on nearly every line.
    reach = {mark: {at for at, line in enumerate(sample) if mark in line} for mark in DELIMITERS}
    candidates = [
        mark
        for at, mark in enumerate(DELIMITERS)
        if reach[mark] and not any(reach[mark] < reach[rarer] for rarer in DELIMITERS[at + 1 :])
    ]
    if 10 * sum("\t" in line.strip() for line in sample) >= 9 * len(sample) and ",\t" not in sample[-1]:
        return "\t"
    words = [len(line.split()) for line in sample]
    if len(sample) > 2 and min(words) == max(words) > 1 and not any(0 in lines for lines in reach.values()):
        return " "  # with decimal commas, perhaps
    if not candidates:
        return " " if words[0] > 1 and 10 * sum(count > 1 for count in words) >= 9 * len(words) > 9 else ","
    if len(candidates) == 1:
        return candidates[0]
    from clevercsv import Detector

    dialect = Detector().detect("\n".join(sample), delimiters=candidates)
    return (dialect and dialect.delimiter) or ","

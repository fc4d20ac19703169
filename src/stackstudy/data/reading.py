"""A file or a frame in, a table of raw cells out. What the cells mean is for the schema to say."""

import csv
import lzma
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

import pandas as pd
import pyarrow as pa

from stackstudy.data import limits
from stackstudy.data.delimited import Delimited
from stackstudy.data.typed_files import STATISTICAL_READERS, arrow_to_frame, read_parquet, read_statistical
from stackstudy.errors import InputError, suggest
from stackstudy.serving.parsing.cells import tidy
from stackstudy.serving.parsing.names import match_names, unique_names
from stackstudy.serving.parsing.numerals import has_only_doubtful_points
from stackstudy.serving.parsing.spelling import Spelling, sample_texts
from stackstudy.settings import Reading

_DAMAGE = (pa.ArrowException, OSError, EOFError, csv.Error, zipfile.BadZipFile, zlib.error, lzma.LZMAError)


@dataclass(frozen=True, eq=False)
class Table:
    frame: pd.DataFrame  # with a RangeIndex and unique names; cells of text files and workbooks are text
    path: Path | None = None
    notes: tuple[str, ...] = ()
    aliases: dict[str, dict[str, str]] = field(default_factory=dict)  # by column, from a file's value labels
    gap_codes: dict[str, tuple[str, ...]] = field(default_factory=dict)  # by column, as the file declares them

    @property
    def spelling(self) -> Spelling:
        return Spelling.attached(self.frame) or Spelling()

    def find(self, name: str) -> str | None:
        """The column that a user means, whatever the case and spaces."""
        names = self.frame.columns.tolist()
        index = match_names([tidy(name)], names)[0]
        return None if index is None else names[index]

    def column(self, name: str, option: str = "--target") -> str:
        if (found := self.find(name)) is None:
            raise InputError(f"{option}: the table has no column {name!r}. {suggest(name, self.frame.columns)}")
        return found

    def cells(self, name: str, option: str) -> pd.Series:
        return self.frame[self.column(name, option)]

    def names(self, value: str | tuple[str, ...], option: str) -> list[str]:
        """The columns in a comma list. A name may hold commas itself, so the longest run that is a name wins."""
        if not isinstance(value, str):
            return list(dict.fromkeys(self.column(name, option) for name in value))
        most_commas = max((name.count(",") for name in self.frame.columns), default=0)
        parts = value.split(",")
        names = []
        while parts:
            runs = range(min(len(parts), most_commas + 1), 1, -1)
            run = next((run for run in runs if self.find(",".join(parts[:run]))), 1)
            if name := ",".join(parts[:run]).strip():
                names.append(self.column(name, option))
            parts = parts[run:]
        return list(dict.fromkeys(names))


def read_table(source: Path | str | pd.DataFrame | Table, reading: Reading) -> Table:
    if isinstance(source, Table):
        return replace(read_table(source.frame, reading), aliases=source.aliases, gap_codes=source.gap_codes)
    if not isinstance(source, Path | str):
        return Table(_finish(_as_frame(source), Spelling(reading.decimal, reading.date_order), None)[0])
    path = Path(source).expanduser()
    notes: list[str] = []
    aliases: dict[str, dict[str, str]] = {}
    with _refusals(path):
        pieces, delimiter = _open(path, reading, notes, aliases)
        frames = list(pieces)
        whole = frames[0] if len(frames) == 1 else pd.concat(frames, ignore_index=True)
        frame, _ = _finish(whole, Spelling(reading.decimal, reading.date_order), delimiter)
    return Table(frame, path, tuple(notes), aliases)


def read_in_chunks(path: Path | str, reading: Reading) -> Iterator[Table]:
    """The same rows as `read_table`, in at least one chunk, each with the notes that are new."""
    path = Path(path).expanduser()
    notes: list[str] = []
    spelling = Spelling(reading.decimal, reading.date_order)
    with _refusals(path):
        pieces, delimiter = _open(path, reading, notes, {})
        waiting = next(pieces)
        for piece in pieces:
            if len(waiting) and len(piece):
                frame, spelling = _finish(waiting, spelling, delimiter, drop_spacers=False)
                yield Table(frame, path, tuple(notes))
                notes.clear()
            if len(piece):
                waiting = piece
        yield Table(_finish(waiting, spelling, delimiter, drop_spacers=False)[0], path, tuple(notes))


def _open(
    path: Path, reading: Reading, notes: list[str], aliases: dict[str, dict[str, str]]
) -> tuple[Iterator[pd.DataFrame], str | None]:
    """The file's rows in one piece or more, and its delimiter if it has one."""
    if not path.is_file():
        if path.exists():
            raise InputError("It is not a regular file. Name the file that holds the table.")
        nearby = [other.name for other in path.parent.iterdir() if other.is_file()] if path.parent.is_dir() else []
        hint = suggest(path.name, nearby)
        raise InputError(f"There is no such file. {hint if hint.endswith('?') else 'Check the path.'}")
    limits.check_size(path.stat().st_size, path.stat().st_size)
    with path.open("rb") as stream:
        signature = stream.read(4)
    if signature == b"PAR1":
        return read_parquet(path), None
    if path.suffix.lower() in STATISTICAL_READERS:
        return iter([read_statistical(path, reading.encoding, aliases)]), None
    # By content, since many a program exports text under the name .xls.
    if signature == b"\xd0\xcf\x11\xe0" or (signature == b"PK\x03\x04" and path.suffix.lower() != ".zip"):
        from stackstudy.data.workbooks import read_workbook

        header, cells = read_workbook(path, reading, notes)
        return iter([arrow_to_frame(cells).set_axis(header, axis=1)]), None
    text = Delimited(path, reading, notes)
    return (arrow_to_frame(cells).set_axis(text.header, axis=1) for cells in text.pieces()), text.delimiter


@contextmanager
def _refusals(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise type(error)(f"{path}: {error}") from None
    except PermissionError:
        raise InputError(f"{path}: You may not read this file. Change its permissions, or copy it.") from None
    except (UnicodeError, *_DAMAGE) as error:
        if isinstance(error, MemoryError):
            raise
        if isinstance(error, UnicodeError) or "UTF8" in str(error):
            remedy = "Pass the file's own --encoding, such as cp1252 or cp1251, or save it as UTF-8."
            raise InputError(f"{path}: Some of its bytes are not text in the encoding tried. {remedy}") from None
        raise InputError(f"{path}: The file is damaged or is not a table ({error}). Export it again.") from None


def _as_frame(source: object) -> pd.DataFrame:
    if isinstance(source, pd.DataFrame):
        # A named index is data, often the patient's identifier.
        named = [name for name in source.index.names if name is not None and name not in source.columns]
        return source.reset_index(named) if named else source
    if hasattr(source, "__arrow_c_stream__") and hasattr(source, "columns"):
        return arrow_to_frame(pa.table(source))
    raise InputError(f"A table is a path, or a pandas or Polars DataFrame, not a {type(source).__name__}.")


def _finish(
    frame: pd.DataFrame, known: Spelling, delimiter: str | None, drop_spacers: bool = True
) -> tuple[pd.DataFrame, Spelling]:
    """The frame with its final names and its spelling attached, and as much of that spelling as is proved."""
    limits.check_shape(*frame.shape)
    frame = frame.set_axis(unique_names(frame.columns), axis=1).reset_index(drop=True)
    if drop_spacers:
        unnamed = [name for name in frame.columns if name.startswith("Unnamed: ")]
        frame = frame.drop(columns=[name for name in unnamed if frame[name].isna().all()])
    columns = [cells for _, cells in frame.items()]
    proved = known.completed(columns)
    if proved.decimal is None and delimiter == ";":
        _refuse_doubtful_points(columns)
    # Where commas part the cells, points mark decimals.
    proved._replace(decimal=proved.decimal or ("point" if delimiter == "," else None)).attach(frame)
    return frame, proved


def _refuse_doubtful_points(columns: list[pd.Series]) -> None:
    """Semicolons come from the countries where 1.250 is over a thousand."""
    for cells, texts in zip(columns, sample_texts(columns), strict=True):
        if has_only_doubtful_points(texts):
            raise InputError(
                f"Column {cells.name!r} holds {next(text for text in texts if '.' in text)!r}, and nothing shows "
                "whether its point marks decimals or thousands. Pass --decimal point or --decimal comma."
            )

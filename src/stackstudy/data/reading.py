"""A file or a frame in, a table of raw cells out. What the cells mean is for the schema to say."""

import csv
import lzma
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from stackstudy.data import limits
from stackstudy.data.delimited import Delimited
from stackstudy.data.footers import FOOT_ROWS
from stackstudy.data.source import Piece, Source, as_identifiers
from stackstudy.data.statistical_files import READERS, read_statistical
from stackstudy.data.typed_files import arrow_to_frame, read_parquet
from stackstudy.data.wide_tables import WIDE, wide_frame
from stackstudy.errors import InputError, suggest
from stackstudy.serving.parsing.cells import category_key, tidy
from stackstudy.serving.parsing.names import match_names, split_names, unique_names
from stackstudy.serving.parsing.numerals import has_only_doubtful_points
from stackstudy.serving.parsing.spelling import Spelling, sample_texts
from stackstudy.serving.schema import Schema, without_aliases
from stackstudy.settings import Reading

_DAMAGE = (pa.ArrowException, OSError, EOFError, csv.Error, zipfile.BadZipFile, zlib.error, lzma.LZMAError)


@dataclass(frozen=True, eq=False)
class Table:
    frame: (
        pd.DataFrame
    )  # with a RangeIndex and unique names; cells of text files and workbooks are text, unless they are wide
    path: Path | None = None
    notes: tuple[str, ...] = ()
    aliases: dict[str, dict[str, str]] = field(default_factory=dict)  # by column, from a file's value labels
    gap_codes: dict[str, tuple[str, ...]] = field(default_factory=dict)  # by column, as the file declares them
    label_codes: dict[str, dict[str, str]] = field(default_factory=dict)  # of the columns whose cells are labels
    spelling: Spelling = field(default_factory=Spelling)
    identifiers: pd.Series | None = None  # the column that `read_in_chunks` was asked for, as the file shows it

    def encode(
        self, schema: Schema, notes: list[str], rows: np.ndarray | None = None, *, strict: bool = True
    ) -> np.ndarray:
        """The features of these rows, or of all, by what the file and the options say of its cells."""
        frame = self._with_codes(schema)
        return schema.encode(
            frame if rows is None else frame.iloc[rows],
            notes,
            spelling=self.spelling if any(self.spelling) else None,
            strict=strict,
        )

    def _with_codes(self, schema: Schema) -> pd.DataFrame:
        """With the file's codes in place of its labels, for the columns that a model knows by their codes."""
        coded = {}
        for column in schema.columns if self.label_codes else ():
            if (name := self.find(column.name)) in self.label_codes and not column.aliases:
                codes, levels = self.label_codes[name], set(map(category_key, column.levels))
                if len(levels & set(codes.values())) > len(levels & set(codes)) or column.kind == "number":
                    coded[name] = without_aliases(self.frame[name], codes)
        return self.frame.assign(**coded) if coded else self.frame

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
        """The columns in a comma list."""
        return list(dict.fromkeys(self.column(name, option) for name in split_names(value, list(self.frame.columns))))


def read_table(source: Path | str | pd.DataFrame | Table, reading: Reading) -> Table:
    stated = Spelling(reading.decimal, reading.date_order)
    if isinstance(source, Table):
        known = Spelling(stated.decimal or source.spelling.decimal, stated.date_order or source.spelling.date_order)
        table = _without_spacers(_finish(source.frame, Source(iter(())), known)[0])
        return replace(source, frame=table.frame, spelling=table.spelling)
    if not isinstance(source, Path | str):
        return _without_spacers(_finish(_as_frame(source), Source(iter(())), stated)[0])
    path = Path(source).expanduser()
    notes: list[str] = []
    with _refusals(path):
        file = _open(path, reading, notes)
        pieces = list(file.pieces)
        if file.header is not None:
            whole = pa.concat_tables(pieces)
        else:
            whole = pieces[0] if len(pieces) == 1 else pd.concat(pieces, ignore_index=True)
        table, _ = _finish(whole, file, stated)
    return _without_spacers(replace(table, path=path, notes=tuple(notes)))


def read_in_chunks(path: Path | str, reading: Reading, identifier: str | None = None) -> Iterator[Table]:
    """The same rows as `read_table`, in at least one chunk, each with the notes that are new."""
    path = Path(path).expanduser()
    notes: list[str] = []
    spelling = Spelling(reading.decimal, reading.date_order)
    with _refusals(path):
        file = _open(path, reading, notes)
        for piece in _joined(file.pieces):
            table, spelling = _finish(piece, file, spelling)
            shown = None if identifier is None else _shown(table, piece, file, table.column(identifier, "--id"))
            yield replace(table, path=path, notes=tuple(notes), identifiers=shown)
            notes.clear()


def _joined(pieces: Iterator[Piece]) -> Iterator[Piece]:
    """A file's last rows come late and apart. They join the piece before them, by when all notes are known."""
    waiting = next(pieces)
    for piece in filter(len, pieces):
        if isinstance(piece, pa.Table) and min(len(waiting), len(piece)) <= FOOT_ROWS:
            piece = pa.concat_tables([waiting, piece])
        elif len(waiting):
            yield waiting
        waiting = piece
    yield waiting


def _shown(table: Table, piece: Piece, file: Source, name: str) -> pd.Series:
    position = table.frame.columns.tolist().index(name)
    cells = arrow_to_frame(piece.select([position])).iloc[:, 0] if isinstance(piece, pa.Table) else table.frame[name]
    return as_identifiers(file.shown(position, cells) if file.shown else cells).rename(name)


def _open(path: Path, reading: Reading, notes: list[str]) -> Source:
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
        return Source(read_parquet(path))
    if path.suffix.lower() in READERS:
        return read_statistical(path, reading)
    # By content, since many a program exports text under the name .xls.
    if signature == b"\xd0\xcf\x11\xe0" or (signature == b"PK\x03\x04" and path.suffix.lower() != ".zip"):
        from stackstudy.data.workbooks import read_workbook

        return read_workbook(path, reading, notes)
    text = Delimited(path, reading, notes)
    return Source(text.pieces(), text.header, text.delimiter)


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


def _finish(piece: Piece, file: Source, known: Spelling) -> tuple[Table, Spelling]:
    """The rows under their final names, and as much of their spelling as is proved."""
    limits.check_shape(*piece.shape)
    if not isinstance(piece, pa.Table):
        frame = piece
    elif piece.num_columns < WIDE:
        frame = arrow_to_frame(piece)
    else:
        frame, known = wide_frame(piece, known, file.delimiter)
    frame = frame.set_axis(unique_names(file.header or frame.columns.tolist()), axis=1).reset_index(drop=True)
    are_texts = np.array([dtype.kind in "OU" for dtype in frame.dtypes.tolist()], dtype=bool)
    columns = [cells for _, cells in frame.loc[:, are_texts].items()]
    proved = known.completed(columns)
    if proved.decimal is None and file.delimiter == ";":
        _refuse_doubtful_points(columns)
    # Where commas part the cells, points mark decimals.
    spelling = proved._replace(decimal=proved.decimal or ("point" if file.delimiter == "," else None))
    return Table(frame, None, (), file.aliases, file.gap_codes, file.label_codes, spelling), proved


def _without_spacers(table: Table) -> Table:
    unnamed = [name for name in table.frame.columns.tolist() if name.startswith("Unnamed: ")]
    spacers = [name for name in unnamed if table.frame[name].isna().all()]
    return replace(table, frame=table.frame.drop(columns=spacers)) if spacers else table


def _refuse_doubtful_points(columns: list[pd.Series]) -> None:
    """Semicolons come from the countries where 1.250 is over a thousand."""
    for cells, texts in zip(columns, sample_texts(columns), strict=True):
        if has_only_doubtful_points(texts):
            raise InputError(
                f"Column {cells.name!r} holds {next(text for text in texts if '.' in text)!r}, and nothing shows "
                "whether its point marks decimals or thousands. Pass --decimal point or --decimal comma."
            )

"""The verb that writes a model's predictions for a table."""

import os
import re
import sys
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

from stackstudy.data.reading import read_in_chunks
from stackstudy.data.writing import write_csv
from stackstudy.errors import InputError
from stackstudy.serving.schema import counted
from stackstudy.settings import Reading, given
from stackstudy.study.listener import Listener
from stackstudy.study.models import load


@contextmanager
def _destination(output: Path | None) -> Iterator[TextIO]:
    """A file is replaced only once all of its rows are predicted."""
    if output is None:
        yield sys.stdout
        return
    if output.is_dir() or not output.parent.is_dir():
        raise InputError(f"Cannot write {output}. Give a file's name, in a folder that exists.")
    is_special = output.exists() and not output.is_file()
    draft = output if is_special else output.with_name(f".{output.name}.{os.getpid()}")
    try:
        with draft.open("w", encoding="utf-8", newline="") as stream:
            yield stream
        if not is_special:
            draft.replace(output.resolve())
    finally:
        if not is_special:
            draft.unlink(missing_ok=True)


class _Tally(Listener):
    """A large file is read in chunks, each with the same notes. This adds up the rows that they count."""

    def __init__(self) -> None:
        self._rows: Counter[tuple[str, str]] = Counter()

    def note(self, text: str) -> None:
        match = re.fullmatch(r"(.* in )([\d,]+) rows?\b(.*)", text, re.DOTALL)
        self._rows[(match[1], match[3]) if match else (text, "")] += int(match[2].replace(",", "")) if match else 0

    def tell(self, listener: Listener) -> None:
        for (before, after), rows in self._rows.items():
            listener.note(f"{before}{counted(rows, 'row') if rows else ''}{after}")


def predict(
    model: str, table: Path, options: Mapping[str, Any], listener: Listener, *, owns_process: bool = False
) -> None:
    output, identifier = options.get("output"), options.get("id")
    if output is not None and output.resolve() == table.resolve():
        raise InputError(f"-o {output} would overwrite the table. Give another file.")
    tally = _Tally()
    loaded = load(model, options.get("tracking_uri"), tally, owns_process=owns_process)
    threshold = options.get("threshold")
    with _destination(output) as stream:
        for index, chunk in enumerate(read_in_chunks(table, loaded.reading(given(Reading, options)), identifier)):
            for note in chunk.notes:
                tally.note(note)
            predicted = loaded.predict_table(chunk, threshold)
            if chunk.identifiers is not None:
                predicted.insert(0, chunk.identifiers.name, chunk.identifiers, allow_duplicates=True)
            write_csv(predicted, stream, header=index == 0)
    tally.tell(listener)

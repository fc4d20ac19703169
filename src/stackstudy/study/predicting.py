"""The verb that writes a model's predictions for a table."""

import codecs
import csv
import re
import shutil
import sys
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import Any, TextIO, cast

from stackstudy.data.outputs import OutputKind
from stackstudy.data.reading import read_in_chunks
from stackstudy.data.writing import write_csv
from stackstudy.serving.schema import counted
from stackstudy.settings import Reading, given
from stackstudy.study.listener import Listener
from stackstudy.study.models import load

# The header of an earlier output. Anything more, such as a column that the user has added, makes a file theirs.
_HEADER = re.compile(
    r"""(.*\n)?  # --id
    (prediction\n(probability_.*\n){2,} | (prediction\nlow\nhigh\n | (risk_(.*_)?\.?\d[^_\n]*\n)+) (?=base\n|note\n))
    (base\n(effect_.*\n)+)? (note\n)?""",
    re.VERBOSE,
)
MOST_HEADER_BYTES = 2**22
MOST_BYTES_IN_MEMORY = 2**26


def _is_predictions(path: Path) -> bool:
    with path.open("rb") as stream:
        header = stream.readline(MOST_HEADER_BYTES).decode(errors="replace")
    with suppress(csv.Error):
        return bool(_HEADER.fullmatch("".join(f"{name}\n" for name in next(csv.reader([header])))))
    return False


PREDICTIONS = OutputKind("an earlier output of predict", (".csv",), _is_predictions)


@contextmanager
def _destination(output: Path | None, table: Path) -> Iterator[TextIO]:
    """Nothing comes out until all rows are predicted, since the last of them may show that a column is misread."""
    if output is None:
        with SpooledTemporaryFile(MOST_BYTES_IN_MEMORY, "w+", encoding="utf-8", newline="") as spool:
            yield cast(TextIO, spool)
            spool.seek(0)
            shutil.copyfileobj(spool, sys.stdout)
    else:
        with PREDICTIONS.writing(output, table) as stream:
            yield cast(TextIO, codecs.getwriter("utf-8")(stream))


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


def predict(model: str, table: Path, options: Mapping[str, Any], listener: Listener) -> None:
    output, identifier = options.get("output"), options.get("id")
    if output is not None:
        PREDICTIONS.check(output, table)
    tally = _Tally()
    loaded = load(model, options.get("tracking_uri"), tally)
    threshold, horizon = options.get("threshold"), options.get("horizon")
    with _destination(output, table) as stream:
        for index, chunk in enumerate(read_in_chunks(table, loaded.reading(given(Reading, options)), identifier)):
            for note in chunk.notes:
                tally.note(note)
            predicted = loaded.predict_table(chunk, threshold, horizon)
            if chunk.identifiers is not None:
                predicted.insert(0, chunk.identifiers.name, chunk.identifiers, allow_duplicates=True)
            write_csv(predicted, stream, header=index == 0)
    tally.tell(listener)

"""The verb that writes a model's predictions for a table."""

import codecs
import csv
import re
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import TextIO, cast

from stackstudy.data.outputs import OutputKind
from stackstudy.data.reading import read_in_chunks
from stackstudy.data.writing import write_csv
from stackstudy.study.listener import Listener
from stackstudy.study.models import load
from stackstudy.study.options import PredictOptions
from stackstudy.study.screening import screened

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


def predict(model: str, table: Path, options: PredictOptions, listener: Listener) -> None:
    if options.output is not None:
        PREDICTIONS.check(options.output, table)
    loaded = load(model, options.tracking_uri, listener)
    outcome = loaded.outcome.under(options.ensembles, options.horizon)
    screening = loaded.screening(options.exclude, options.keep)
    chunks = read_in_chunks(table, loaded.reading(options.reading), options.id)
    with _destination(options.output, table) as stream:
        for index, seen in enumerate(screened(chunks, screening, listener)):
            predicted = loaded.answer(seen, outcome, screening, options.explain)
            if (identifiers := seen.table.identifiers) is not None:
                predicted.insert(0, identifiers.name, identifiers, allow_duplicates=True)
            write_csv(predicted, stream, header=index == 0)

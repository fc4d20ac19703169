"""Passes a user's new rows through a screening, and words its question for the command line and Python."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np

from stackstudy.data.reading import Table
from stackstudy.errors import InputError
from stackstudy.serving.notes import added_up
from stackstudy.serving.schema import CellError
from stackstudy.serving.screening import Screening
from stackstudy.study.listener import Listener

REMEDY = (
    "Write the values as training had them. To go on without them, pass --exclude {names!r} or leave them blank. "
    "If they are right, pass --keep {names!r}."
)


@dataclass(frozen=True, eq=False)
class Screened:
    table: Table
    features: np.ndarray
    notes: np.ndarray  # (rows,), mostly empty texts


@contextmanager
def refusals() -> Iterator[None]:
    try:
        yield
    except CellError as error:
        raise InputError(str(error)) from None


def blanked(table: Table, screening: Screening) -> Table:
    return replace(table, frame=screening.blanked(table.frame))


def screened(chunks: Iterable[Table], screening: Screening, listener: Listener) -> Iterator[Screened]:
    """After the last chunk, either the question is raised or the listener gets the notes on all of them."""
    told: list[str] = []
    with refusals():
        for chunk in chunks:
            notes = list(chunk.notes)
            features = blanked(chunk, screening).encode(screening.schema, notes)
            yield Screened(chunk, features, screening.see(features, notes))
            told = added_up([*told, *notes])
        screening.ask(REMEDY)
    for note in told:
        listener.note(note)


def screen_encoded(features: np.ndarray, notes: list[str], screening: Screening) -> None:
    """For rows that are encoded already. `notes` are those of that encoding, and are added to."""
    screening.see(features, notes)
    with refusals():
        screening.ask(REMEDY)

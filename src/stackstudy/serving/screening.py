"""Holds new rows against the training rows. An odd row gets a note, and a column that is odd throughout a question.

Neither changes a prediction, which depends on its own row alone.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from .notes import RowCount, Unseen, counted
from .parsing.cells import CellError
from .parsing.names import match_names, split_names, unique_names
from .reference import Reference
from .schema import Schema

Names = str | Sequence[str] | None  # a text has commas between them

# Fewer rows may well be odd patients, and so may the few of them that have a value.
FEWEST_ROWS, FEWEST_VALUES = 20, 10
# A column's values spread, so in another unit some still land in the range. Training itself can have many rare levels.
OFF_SCALE_SHARE, UNSEEN_SHARE = 0.8, 0.9
MOST_LISTED = 12


class Screening:
    """One table's rows, which may come in several chunks.

    The columns in `exclude` count as not measured, and those in `keep` are not asked about.
    """

    def __init__(self, schema: Schema, reference: Reference, exclude: Names = None, keep: Names = None) -> None:
        self.schema, self.reference = schema, reference
        self._excluded, self._kept = _named(schema, exclude, "--exclude"), set(_named(schema, keep, "--keep"))
        self._rows = 0
        self._columns = [schema.columns[source] for source in schema.sources]  # like all below, per feature
        self._filled, self._below, self._above, self._unseen = np.zeros((4, len(self._columns)), dtype=np.int64)
        self._least, self._greatest = np.full((2, len(self._columns)), np.nan)
        self._examples: dict[int, list[str]] = {}

    def blanked(self, frame: pd.DataFrame) -> pd.DataFrame:
        """With the excluded columns blank, whether it had them or not."""
        if not self._excluded:
            return frame
        frame = frame.set_axis(header := unique_names(frame.columns), axis=1)
        for name, place in zip(self._excluded, match_names(self._excluded, header), strict=True):
            frame[name if place is None else header[place]] = np.nan
        return frame

    def see(self, features: np.ndarray, notes: list[str]) -> np.ndarray:
        """Each row's note, from what the schema made of the rows and what it noted."""
        texts = np.full(len(features), "", dtype=object)
        is_empty = self._is_empty(features)
        for note in (note for note in notes if isinstance(note, Unseen)):
            feature = self.schema.feature_names.index(note.column)
            self._unseen[feature] += note.rows
            self._examples.setdefault(feature, note.examples)
            texts[note.is_unseen] += f"; {note.column} has a value that was unseen or rare in training"
            is_empty &= ~note.is_unseen
        is_far = (features < self.reference.limits[0]) | (features > self.reference.limits[1])
        for source in np.unique(np.compress(is_far.any(axis=0), self.schema.sources)):
            name, rows = self.schema.columns[source].name, is_far[:, np.equal(self.schema.sources, source)].any(axis=1)
            texts[rows] += f"; {name} is far outside the training range"
            notes.append(RowCount(f"{name!r} is far outside the training range in", rows.sum(), "."))
        if is_empty.any():
            texts[is_empty] = "the row has no values"
            notes.append(RowCount("No column that the model takes has a value in", is_empty.sum(), "."))
        self._count(features)
        return np.array([text.removeprefix("; ") for text in texts], dtype=object)

    def ask(self, remedy: str) -> None:
        if question := self.question(remedy):
            raise CellError(question)

    def question(self, remedy: str) -> str:
        """About all columns that are odd in nearly every row so far, if any are. `remedy` may hold `{names}`."""
        filled = self._filled + self._unseen
        is_odd = np.maximum(self._below, self._above) >= OFF_SCALE_SHARE * filled
        is_odd |= self._unseen >= UNSEEN_SHARE * filled
        is_odd &= (filled >= FEWEST_VALUES) & (self._rows >= FEWEST_ROWS)
        odd = {self._columns[feature].name: feature for feature in np.flatnonzero(is_odd).tolist()}
        if not (names := [name for name in odd if name not in self._kept]):
            return ""
        doubts = [self._doubt(odd[name]) for name in names[:MOST_LISTED]]
        if len(names) > MOST_LISTED:
            doubts.append(f"The same goes for {counted(len(names) - MOST_LISTED, 'more column')}.")
        return "\n".join([*doubts, remedy.format(names=",".join(names))])

    def _count(self, features: np.ndarray) -> None:
        low, high = self.reference.scale
        self._rows += len(features)
        self._filled += np.count_nonzero(~np.isnan(features), axis=0)
        self._below += np.count_nonzero(features < low, axis=0)
        self._above += np.count_nonzero(features > high, axis=0)
        self._least = np.fmin(self._least, np.fmin.reduce(features, initial=np.nan))
        self._greatest = np.fmax(self._greatest, np.fmax.reduce(features, initial=np.nan))

    def _is_empty(self, features: np.ndarray) -> np.ndarray:
        blanks = np.array([one.levels.index(one.blank_level) if one.blank_level else np.nan for one in self._columns])
        return (np.isnan(features) | (features == blanks)).all(axis=1) & np.isnan(blanks).any()

    def _doubt(self, feature: int) -> str:
        column = self._columns[feature]
        if column.levels:
            return (
                f"{column.name!r} has a value that training lacked in {counted(self._unseen[feature], 'row')} of "
                f"{self._rows:,}, such as {_listed(self._examples[feature])}. Its levels are {_listed(column.levels)}."
            )
        low, high = self.reference.usual[:, feature]
        return (
            f"{column.name!r} seems to be on another scale. It runs from {self._least[feature]:g} to "
            f"{self._greatest[feature]:g} here, and from about {low:g} to {high:g} in training."
        )


def _named(schema: Schema, names: Names, option: str) -> list[str]:
    if not names:
        return []
    known = [column.name for column in schema.columns]
    wanted = list(dict.fromkeys(split_names(names, known)))
    places = match_names(wanted, known)
    if None in places:
        raise CellError(
            f"{option}: the model takes no column {wanted[places.index(None)]!r}. It takes {_listed(known)}."
        )
    return [known[place] for place in places if place is not None]


def _listed(texts: Sequence[str]) -> str:
    more = f" and {len(texts) - MOST_LISTED} more" if len(texts) > MOST_LISTED else ""
    return ", ".join(map(repr, texts[:MOST_LISTED])) + more

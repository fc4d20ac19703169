"""Holds new rows against the training rows. An odd row gets a note, and a column that is odd throughout a question.

Neither changes a prediction, which depends on its own row alone.
"""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pandas as pd

from .notes import RowCount, counted
from .parsing.cells import CellError, as_text
from .parsing.names import match_names, unique_names
from .reference import Reference
from .schema import Schema

NOTE = "note"
# Fewer rows may well be odd patients, and so may the few of them that have a value.
FEWEST_ROWS, FEWEST_VALUES = 20, 10
# A column's values spread, so in another unit some still land in the range. Training itself can have many rare levels.
OFF_SCALE_SHARE, UNSEEN_SHARE = 0.8, 0.9
MOST_LISTED = 6
_UNSEEN = -1.0


def named_columns(schema: Schema, names: str | Sequence[str] | None, option: str) -> list[str]:
    """The model's columns in a list, or in a text with commas between them."""
    known = [column.name for column in schema.columns]
    if isinstance(names, str):
        names = [names] if names in known else [name.strip() for name in names.split(",") if name.strip()]
    found = [match_names([name], known)[0] for name in names or ()]
    if names and None in found:
        raise CellError(f"{option}: the model takes no column {names[found.index(None)]!r}. It takes {_listed(known)}.")
    return [known[index] for index in found if index is not None]


def blanked(frame: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    """The frame as if these columns had not been measured, whether it has them or not."""
    if not names:
        return frame
    frame = frame.set_axis(unique_names(frame.columns), axis=1)
    found = match_names(list(names), frame.columns.tolist())
    frame = frame.drop(columns=[frame.columns[index] for index in found if index is not None])
    for name in names:
        frame[name] = np.nan
    return frame


class Screening:
    """One table's rows, which may come in several chunks."""

    def __init__(self, schema: Schema, reference: Reference) -> None:
        self._schema, self._reference, self._rows = schema, reference, 0
        self._columns = [schema.columns[source] for source in schema.sources]  # like all below, per feature
        self._filled, self._below, self._above, self._unseen = np.zeros((4, len(self._columns)), dtype=np.int64)
        self._least, self._greatest = np.full((2, len(self._columns)), np.nan)
        self._examples: dict[int, list[str]] = {}

    def encode(self, frame: pd.DataFrame, notes: list[str], **reading: Any) -> tuple[np.ndarray, np.ndarray]:
        """(rows, features) as the schema encodes them, and each row's note."""
        features = self._schema.encode(frame, notes, unseen=_UNSEEN, **reading)
        is_unseen = (features == _UNSEEN) & (np.array(self._schema.levels) > 0)
        is_far = (features < self._reference.limits[0]) | (features > self._reference.limits[1])
        self._count(frame, features, is_unseen)

        texts = np.where(self._has_no_values(features), "; no values", "").astype(object)
        for feature in np.flatnonzero(is_unseen.any(axis=0)):
            texts[is_unseen[:, feature]] += f"; {self._columns[feature].name}: unseen or rare in training"
        for source in np.unique(np.compress(is_far.any(axis=0), self._schema.sources)):
            name, rows = (
                self._schema.columns[source].name,
                is_far[:, np.equal(self._schema.sources, source)].any(axis=1),
            )
            texts[rows] += f"; {name}: far outside the training range"
            notes.append(RowCount(f"{name!r} is far outside the training range in", rows.sum(), "."))
        features[is_unseen] = np.nan
        return features, np.array([text.removeprefix("; ") for text in texts], dtype=object)

    def ask(self, kept: Collection[str], remedy: str) -> None:
        """Refuses all columns at once that are odd in nearly every row so far, except the `kept`."""
        is_off_scale = np.maximum(self._below, self._above) >= OFF_SCALE_SHARE * self._filled
        is_odd = (self._filled >= FEWEST_VALUES) & (is_off_scale | (self._unseen >= UNSEEN_SHARE * self._filled))
        odd = {self._columns[feature].name: feature for feature in np.flatnonzero(is_odd & (self._rows >= FEWEST_ROWS))}
        if names := [name for name in odd if name not in kept]:
            doubts = [self._doubt(odd[name]) for name in names[:MOST_LISTED]]
            if len(names) > MOST_LISTED:
                doubts.append(f"So it is with {counted(len(names) - MOST_LISTED, 'more column')}.")
            raise CellError("\n".join([*doubts, remedy.replace("NAMES", repr(",".join(names)))]))

    def _count(self, frame: pd.DataFrame, features: np.ndarray, is_unseen: np.ndarray) -> None:
        low, high = self._reference.scale
        self._rows += len(features)
        self._filled += np.count_nonzero(~np.isnan(features), axis=0)
        self._below += np.count_nonzero(features < low, axis=0)
        self._above += np.count_nonzero(features > high, axis=0)
        self._unseen += np.count_nonzero(is_unseen, axis=0)
        self._least = np.fmin(self._least, np.fmin.reduce(features, initial=np.nan))
        self._greatest = np.fmax(self._greatest, np.fmax.reduce(features, initial=np.nan))
        if new := [feature for feature in np.flatnonzero(is_unseen.any(axis=0)) if feature not in self._examples]:
            places = match_names([self._columns[feature].name for feature in new], unique_names(frame.columns))
            for feature, place in zip(new, places, strict=True):
                cells = frame.iloc[np.flatnonzero(is_unseen[:, feature])[:100], place]
                self._examples[feature] = list(dict.fromkeys(as_text(cell)[:40] for cell in cells))[:3]

    def _has_no_values(self, features: np.ndarray) -> np.ndarray:
        blanks = np.array([one.levels.index(one.blank_level) if one.blank_level else np.nan for one in self._columns])
        return (np.isnan(features) | (features == blanks)).all(axis=1) & np.isnan(blanks).any()

    def _doubt(self, feature: int) -> str:
        column = self._columns[feature]
        if column.levels:
            return (
                f"{column.name!r} has a value that training lacked in {counted(self._unseen[feature], 'row')} of "
                f"{self._rows:,}, such as {_listed(self._examples[feature])}. Its levels are {_listed(column.levels)}."
            )
        low, high = self._reference.usual[:, feature]
        return (
            f"{column.name!r} seems to be in another unit. It runs from {self._least[feature]:g} to "
            f"{self._greatest[feature]:g} here, and from about {low:g} to {high:g} in training."
        )


def _listed(texts: Sequence[str]) -> str:
    more = f" and {len(texts) - 2 * MOST_LISTED} more" if len(texts) > 2 * MOST_LISTED else ""
    return ", ".join(map(repr, texts[: 2 * MOST_LISTED])) + more

"""Applies one fold's fitted preprocessing. Training applies it through this code too, so the two cannot drift."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..stored import Stored

SOFT_LIMIT = 3.0  # robust scaling bends values so that they approach this many spreads


@dataclass(frozen=True, eq=False)
class Transform:
    """(rows, features) as the schema encodes them -> (rows, columns) as a model takes them.

    Columns come in this order: numbers, their hinge terms, their pairs, flags for gaps, categories. Then come
    selection and PCA.
    """

    settings: dict[str, Any]
    arrays: dict[str, np.ndarray]

    def __call__(self, features: np.ndarray) -> np.ndarray:
        return self.project(self.select(self.expand(features)))

    def recode(self, features: np.ndarray) -> np.ndarray:
        """(rows, categories): the fold's own codes, from 1, with 0 for a level that it did not keep or a gap."""
        codes = np.fmax(features.take(self.arrays["categories"], axis=1), -1).astype(np.intp)
        return self.arrays["fold_codes"].take(codes + (self.arrays["code_offsets"] + 1))

    def numbers(self, features: np.ndarray, codes: np.ndarray) -> np.ndarray:
        if "rounded" in self.arrays:  # numbers that few training patients had
            rounded, steps = self.arrays["rounded"], self.arrays["steps"]
            features = features.copy()
            features[:, rounded] = np.rint(features[:, rounded] / steps) * steps
        if self.settings["encoding"] != "ordinal":
            return features.take(self.arrays["numbers"], axis=1)
        numbers = features.copy()
        numbers[:, self.arrays["categories"]] = np.where(codes > 0, codes - 1.0, np.nan)
        return numbers.take(self.arrays["numbers"], axis=1)

    def standardise(self, numbers: np.ndarray) -> np.ndarray:
        scores = numbers - self.arrays["mean"]
        scores /= self.arrays["spread"]
        np.copyto(scores, self.arrays["fill"], where=np.isnan(scores))
        # A wild value must not overflow single precision, which most libraries work in.
        return scores.clip(-1e30, 1e30, out=scores)

    def reshape(self, scores: np.ndarray) -> np.ndarray:
        if self.settings["scale"] == "robust":
            centred = (scores - self.arrays["centre"]) / self.arrays["width"]
            return centred / np.sqrt(1 + np.square(centred / SOFT_LIMIT))
        if self.settings["scale"] == "quantile" and scores.size:
            return np.interp(self._end_to_end(scores.T), self._quantile_line, self.arrays["normal"].ravel()).T
        return scores

    def _end_to_end(self, values: np.ndarray) -> np.ndarray:
        """(numbers, any): each number's range gets its own stretch of one line, so that one call interpolates all."""
        low, high = self.arrays["points"][:, :1], self.arrays["points"][:, -1:]
        places = values.clip(low, high, order="C")
        places -= low
        places /= np.where(high > low, high - low, 1)
        places += 2 * np.arange(len(low))[:, None]
        return places

    @cached_property
    def _quantile_line(self) -> np.ndarray:
        return self._end_to_end(self.arrays["points"]).ravel()

    def expand(self, features: np.ndarray) -> np.ndarray:
        arrays, dtype = self.arrays, self.settings["dtype"]
        codes = self.recode(features)
        numbers = self.numbers(features, codes)
        standard = self.standardise(numbers)
        scores = self.reshape(standard)
        blocks = [
            scores,
            np.maximum(scores.take(arrays["hinged"], axis=1) - arrays["knots"], 0),
            *self._pairs(standard, scores),
            np.isnan(numbers.take(arrays["flagged"], axis=1)),
        ]
        if self.settings["encoding"] == "native":
            blocks.append(codes)
        elif self.settings["encoding"] == "one_hot":
            blocks.append(codes.take(arrays["indicator_category"], axis=1) == arrays["indicator_code"])
        return np.ascontiguousarray(np.concatenate(blocks, axis=1, dtype=dtype))

    def _pairs(self, standard: np.ndarray, scores: np.ndarray) -> list[np.ndarray]:
        """Ratios, then differences. A ratio is given as its angle, which keeps its order and never divides by zero."""
        if "paired" not in self.arrays:
            return []
        first, second = self.arrays["paired"]
        sizes = standard + self.arrays["mean"] / self.arrays["spread"]
        return [np.arctan2(sizes[:, first], sizes[:, second]), scores[:, first] - scores[:, second]]

    def select(self, columns: np.ndarray) -> np.ndarray:
        return columns.take(self.arrays["selected"], axis=1) if "selected" in self.arrays else columns

    def project(self, columns: np.ndarray) -> np.ndarray:
        if "components" not in self.arrays:
            return columns
        return columns @ self.arrays["components"].T - self.arrays["component_offsets"]

    def stored(self) -> Stored:
        return Stored("transform", self.settings, self.arrays)


def load(stored: Stored) -> Transform:
    return Transform(stored.settings, stored.arrays)

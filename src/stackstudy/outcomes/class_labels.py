"""The outcome column: its classes, the positive one, and each row's label."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from stackstudy.errors import InputError, suggest
from stackstudy.outcomes.event_labels import labelled_event
from stackstudy.serving.parsing.cells import read_categories
from stackstudy.serving.schema import Column, counted

MAX_CLASSES = 100
_NUMBER = re.compile(r"-?\d+(\.\d+)?(e[-+]?\d+)?")


def natural_order(key: str) -> tuple[float, list[str | int]]:
    """-1, 2, 10, then `stage 2`, `stage 10`."""
    if _NUMBER.fullmatch(key):
        return float(key), [key]
    return np.inf, [int(part) if at % 2 else part for at, part in enumerate(re.split(r"(\d{1,18})", key))]


def find_classes(cells: pd.Series, positive: str | None) -> tuple[tuple[str, ...], str | None]:
    """In natural order, and the positive one of two."""
    name = str(cells.name)
    categories = read_categories(cells)
    keys = categories.keys
    counts = np.bincount(categories.codes[categories.codes >= 0], minlength=len(keys))
    if len(keys) < 2:
        held = f"only one class, {categories.label(0)!r}" if keys else "no values"
        raise InputError(f"The outcome {name!r} has {held}. Choose a --target with at least two classes.")
    if len(keys) > MAX_CLASSES:
        raise InputError(
            f"The outcome {name!r} has {len(keys):,} classes, past the limit of {MAX_CLASSES}. "
            "Choose another --target, or merge classes."
        )
    order = sorted(range(len(keys)), key=lambda code: natural_order(keys[code]))
    classes = tuple(categories.label(code) for code in order)
    keys = [keys[code] for code in order]
    if positive is None:
        return classes, classes[_usual_positive(keys, counts[order])] if len(keys) == 2 else None
    if len(keys) > 2:
        raise InputError(f"--positive is for two classes, and {name!r} has {len(keys)}. Leave the option out.")
    known = Column(name, "category", classes)
    if (code := known.code_of_key.get(known.key(positive))) is None:
        raise InputError(f"--positive: {name!r} has no class {positive!r}. {suggest(positive, classes)}")
    return classes, classes[int(code)]


def are_bare_codes(classes: Sequence[str]) -> bool:
    """Whether these are two numbers that do not say which is the event, as 0 and 1 do."""
    return len(classes) == 2 and all(map(_NUMBER.fullmatch, classes)) and labelled_event(classes) is None


def _usual_positive(keys: list[str], counts: np.ndarray) -> int:
    """The one whose label says so. Else the greater of two numbers, as in scikit-learn, or the rarer of two words."""
    if (event := labelled_event(keys)) is not None:
        return event
    return int(are_bare_codes(keys) or counts[1] <= counts[0])


def find_label(label: str, classes: tuple[str, ...], where: str) -> int:
    column = Column(where, "category", classes)
    if (code := column.code_of_key.get(column.key(label))) is None:
        raise InputError(f"{where} names {label!r}, which is not a class of the outcome. {suggest(label, classes)}")
    return int(code)


def read_labels(cells: pd.Series, classes: tuple[str, ...]) -> np.ndarray:
    """(rows,): an index into the classes, and -1 for a blank."""
    categories = read_categories(cells)
    known = Column(str(cells.name), "category", classes).code_of_key
    for code, key in enumerate(categories.keys):
        if key not in known:
            raise InputError(
                f"The outcome {cells.name!r} is {categories.label(code)!r} in "
                f"{counted(int((categories.codes == code).sum()), 'row')}, which is not a class of the study. "
                f"{suggest(key, classes)}"
            )
    return np.array([*(known[key] for key in categories.keys), -1], dtype=np.int64)[categories.codes]

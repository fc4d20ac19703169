"""The two columns of a time to an event: which status is censoring, and how long each patient was followed."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from stackstudy.errors import InputError, suggest
from stackstudy.outcomes.class_labels import natural_order
from stackstudy.outcomes.event_labels import denies_event, labelled_event
from stackstudy.outcomes.number_values import read_with_unit
from stackstudy.serving.parsing.cells import category_key, read_categories
from stackstudy.serving.parsing.spelling import Spelling
from stackstudy.serving.schema import counted

MAX_STATUSES = 10
_CODES = ("0", "1", "false", "true", "no", "yes", "n", "y")
# Under such a name 1 means censoring in some fields, and the event in others.
_NAMES_CENSORING = re.compile(r"cens|cnsr|alive|living|survived|(?<![a-z])free")


def find_statuses(
    cells: pd.Series, positive: str | None, censored: str | None
) -> tuple[str, tuple[str, ...], str | None]:
    """The label of censoring, those of the events, and the event that the scores are about, if there is one."""
    name, categories = str(cells.name), read_categories(cells)
    if not 0 < len(categories.keys) <= MAX_STATUSES:
        raise InputError(
            f"With --follow-up, --target is the status, such as 1 for the event and 0 for censoring. {name!r} has "
            f"{len(categories.keys):,} different values. Give the status as --target, and the time as --follow-up."
        )
    keys = sorted(categories.keys, key=natural_order)
    labels = [categories.label(categories.keys.index(key)) for key in keys]

    def named(option: str, label: str) -> str:
        if category_key(label) not in keys:
            raise InputError(f"{option}: {name!r} has no status {label!r}. {suggest(label, labels)}")
        return labels[keys.index(category_key(label))]

    event = None if positive is None else named("--positive", positive)
    if censored is not None:
        # Where every patient had one of the events, no row bears the label.
        is_unused = category_key(censored) not in keys and denies_event(category_key(censored))
        censored = censored if is_unused else named("--censored", censored)
    elif len(labels) > 2:
        likely = next((label for key, label in zip(keys, labels, strict=True) if denies_event(key)), "LABEL")
        raise InputError(
            f"{name!r} has {len(labels)} statuses: {', '.join(map(repr, labels))}. Say which one means no event yet, "
            f"as in --censored {likely!r}. The others are then competing events."
        )
    elif event is not None:
        censored = next((label for label in labels if label != event), "censored" if event == "0" else "0")
    else:
        censored = _usual_censoring(keys, labels)
    if event == censored:
        raise InputError(f"--positive and --censored both name {event!r}. --positive is for the event.")
    events = tuple(label for label in labels if label != censored)
    if not events:
        raise InputError(f"No patient had an event: {name!r} is always {censored!r}. Check --target and --positive.")
    return censored, events, events[0] if len(events) == 1 else event


def says_which_is_event(name: str, labels: Sequence[str]) -> bool:
    keys = [category_key(label) for label in labels]
    is_coded = all(key in _CODES for key in keys)
    return labelled_event(keys) is not None and not (is_coded and _NAMES_CENSORING.search(name.casefold()))


def _usual_censoring(keys: list[str], labels: list[str]) -> str:
    """By the labels alone. The event is often the commoner status, so the counts say nothing."""
    if len(keys) == 1:
        return labels[0] if denies_event(keys[0]) else "0"
    return labels[labelled_event(keys) == 0]


def read_times(cells: pd.Series, spelling: Spelling) -> np.ndarray:
    """(rows,), NaN for a blank."""
    remedy = "Give each patient's time from the start to the event or to the last contact, as a number."
    if cells.dtype.kind == "m":
        cells = cells / pd.Timedelta(days=1)
    if cells.dtype.kind == "M":
        raise InputError(f"The follow-up {cells.name!r} holds dates. {remedy}")
    numbers = read_with_unit(cells, spelling)
    if numbers.unread:
        text, rows = numbers.unread.most_common(1)[0]
        raise InputError(f"The follow-up {cells.name!r} is {text[:60]!r} in {counted(rows, 'row')}. {remedy}")
    if numbers.limits or np.isinf(numbers.values).any():
        raise InputError(f"The follow-up {cells.name!r} holds limits, such as '>60' or 'inf'. {remedy}")
    if (negative := numbers.values < 0).any():
        raise InputError(
            f"The follow-up {cells.name!r} is negative in {counted(int(negative.sum()), 'row')}, first in row "
            f"{negative.argmax() + 1:,} of the data. Mend those times, or leave blank the ones that are unknown."
        )
    return numbers.values + 0.0

"""The kinds of outcome, and which of them a table has."""

from collections.abc import Callable
from typing import Any

import pandas as pd

from stackstudy.errors import InputError
from stackstudy.outcomes.classes import Classes
from stackstudy.outcomes.number import Number
from stackstudy.outcomes.number_values import looks_like_number
from stackstudy.outcomes.outcome import Outcome
from stackstudy.outcomes.time_to_event import TimeToEvent
from stackstudy.serving.parsing.spelling import Spelling
from stackstudy.settings import Columns

KINDS: dict[str, type[Outcome]] = {kind.kind: kind for kind in (Classes, Number, TimeToEvent)}


def find_outcome(cells: Callable[[str, str], pd.Series], columns: Columns, spelling: Spelling) -> Outcome:
    """`cells` gives the column that an option names, from its name and the option."""
    target = cells(columns.target, "--target")
    if columns.follow_up is not None:
        if columns.outcome not in (None, TimeToEvent.kind):
            raise InputError(
                f"--follow-up makes the outcome a time to an event. Leave out --outcome {columns.outcome}."
            )
        return TimeToEvent.find(target, cells(columns.follow_up, "--follow-up"), columns)
    for option, is_given in (
        ("--horizon", columns.horizon),
        ("--censored", columns.censored is not None),
        (f"--outcome {TimeToEvent.kind}", columns.outcome == TimeToEvent.kind),
    ):
        if is_given:
            raise InputError(f"{option} needs --follow-up, the column of times to the event or to the last contact.")
    if columns.outcome == Number.kind or (columns.outcome is None and looks_like_number(target, spelling)):
        return Number.find(target, columns)
    return Classes.find(target, columns.positive)


def load_outcome(stored: dict[str, Any]) -> Outcome:
    return KINDS[stored["kind"]].from_json(stored)

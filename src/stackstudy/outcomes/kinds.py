"""The kinds of outcome, and which of them a table has."""

from collections.abc import Callable
from typing import Any

import pandas as pd

from stackstudy.outcomes.classes import Classes
from stackstudy.outcomes.number import Number
from stackstudy.outcomes.number_values import looks_like_number
from stackstudy.outcomes.outcome import Outcome
from stackstudy.serving.parsing.spelling import Spelling
from stackstudy.settings import Columns

KINDS: dict[str, type[Outcome]] = {kind.kind: kind for kind in (Classes, Number)}


def find_outcome(cells: Callable[[str, str], pd.Series], columns: Columns, spelling: Spelling) -> Outcome:
    """`cells` gives the column that an option names, from its name and the option."""
    target = cells(columns.target, "--target")
    if columns.outcome == Number.kind or (columns.outcome is None and looks_like_number(target, spelling)):
        return Number.find(target, columns)
    return Classes.find(target, columns.positive)


def load_outcome(stored: dict[str, Any]) -> Outcome:
    return KINDS[stored["kind"]].from_json(stored)

"""The kinds of outcome, and which of them a table has."""

from collections.abc import Callable
from typing import Any

import pandas as pd

from stackstudy.outcomes.classes import Classes
from stackstudy.outcomes.outcome import Outcome
from stackstudy.settings import Columns

KINDS: dict[str, type[Outcome]] = {kind.kind: kind for kind in (Classes,)}


def find_outcome(cells: Callable[[str, str], pd.Series], columns: Columns) -> Outcome:
    """`cells` gives the column that an option names, from its name and the option."""
    return Classes.find(cells(columns.target, "--target"), columns.positive)


def load_outcome(stored: dict[str, Any]) -> Outcome:
    return KINDS[stored["kind"]].from_json(stored)

"""Standard output, for people or as JSON."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

from rich.console import Console
from rich.table import Table


def _console() -> Console:
    # Markup is off, because column names and labels are the user's text.
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = 10_000
    return console


def print_table(headers: Sequence[str], rows: Iterable[Sequence[str]], text_columns: int = 1) -> None:
    table = Table(box=None, padding=(0, 0, 0, 2))
    for index, header in enumerate(headers):
        table.add_column(header, justify="left" if index < text_columns else "right", overflow="fold")
    for row in rows:
        table.add_row(*row)
    _console().print(table)


def say(text: str = "") -> None:
    _console().print(text)


def print_json(content: dict[str, Any]) -> None:
    print(json.dumps(content, allow_nan=False))

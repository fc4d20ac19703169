"""The user's own command, in which the answers to a doubt are shown."""

from pathlib import Path

from stackstudy.doubts import Command
from stackstudy.errors import public_address
from stackstudy.outcomes.outcome import Outcome
from stackstudy.search.recipes import settings_from
from stackstudy.settings import Settings


def _as_typed(value: object) -> str:
    if isinstance(value, list):
        return ",".join(map(str, value))
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def command_of(table: Path | None, settings: Settings, outcome: Outcome) -> Command:
    # The recipe brings its own options, some of which have no flag.
    implied = {"metric": outcome.loss} | settings_from({"target": "", "recipe": settings.output.recipe})[1]
    flags: dict[str, str | None] = {}
    for section in settings.model_dump(mode="json", exclude_unset=True).values():
        for name, value in section.items():
            text = _as_typed(value)
            if value is not False and text and not isinstance(value, dict) and implied.get(name) not in (value, text):
                shown = public_address(text) if name in ("tracking_uri", "scheduler") else text
                flags[f"--{name.replace('_', '-')}"] = None if value is True else shown
    return Command(("stackstudy", "run", str(table or "TABLE")), flags)

"""The user's own command, in which the answers to a doubt are shown."""

from pathlib import Path

from stackstudy.doubts import Command
from stackstudy.errors import public_address
from stackstudy.search.recipes import settings_from
from stackstudy.settings import Settings


def command_of(table: Path | None, settings: Settings) -> Command:
    recipe = settings_from({"target": "", "recipe": settings.output.recipe})[1]
    flags: dict[str, str | None] = {}
    for section in settings.model_dump(mode="json", exclude_unset=True).values():
        for name, value in section.items():
            text = (
                ",".join(value) if isinstance(value, list) else str(value).removesuffix(".0" * isinstance(value, float))
            )
            # The recipe brings its own, some of which have no flag.
            if value is False or not text or isinstance(value, dict) or recipe.get(name) in (value, text):
                continue
            is_address = name in ("tracking_uri", "scheduler")
            flags[f"--{name.replace('_', '-')}"] = (
                None if value is True else public_address(text) if is_address else text
            )
    return Command(("stackstudy", "run", str(table or "TABLE")), flags)

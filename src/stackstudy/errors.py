"""The errors that users are meant to read. Anything else is a fault in stackstudy."""

import re
from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """The input or the options were refused (exit status 2). The message names the cause and the remedy."""


class NoSuchSheet(InputError):
    """A workbook lacks the sheet that --sheet names."""


class StudyError(RuntimeError):
    """The input was fine but the work could not be done (exit status 1), as when a server is down."""


def public_address(uri: str) -> str:
    """Without user and password, which may hold any character, even where that makes the address invalid."""
    return re.sub(r"(?i)(?<=[?&])password=[^&]*", "password=***", re.sub(r"(?s)(^|://)[^/:]*:(?!//).*@", r"\1", uri))


def suggest(wrong: str, known: Iterable[str], *, most: int = 20) -> str:
    """A sentence that offers the nearest known name, or else lists them."""
    by_folded_name = {name.casefold(): name for name in known}
    if nearest := get_close_matches(wrong.casefold(), by_folded_name, n=1):
        return f"Did you mean {by_folded_name[nearest[0]]!r}?"
    names = list(by_folded_name.values())
    if not names:
        return "There are none."
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return f"Choose from: {', '.join(names[:most])}{more}."

"""Commands for the user to type next, and questions for them to answer."""

import shlex

import typer

from stackstudy.errors import InputError, public_address


def command(*words: str, tracking_uri: str | None) -> str:
    # A password is left out whole, so that the line can be shared; the environment can supply it.
    store = ["--tracking-uri", public_address(tracking_uri)] if tracking_uri else []
    return shlex.join(["stackstudy", *words, *store])


def confirm(question: str) -> bool:
    try:
        return typer.confirm(question, err=True)
    except typer.Abort as abort:
        if isinstance(abort.__context__, KeyboardInterrupt):
            raise KeyboardInterrupt from None
        raise InputError("No answer came, so nothing was changed. Pass --yes to go ahead without asking.") from None

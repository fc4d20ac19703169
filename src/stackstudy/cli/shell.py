"""Commands for the user to type next."""

import re
import shlex


def command(*words: str, tracking_uri: str | None) -> str:
    # A password is left out whole, so that the line can be shared; the environment can supply it.
    store = ["--tracking-uri", re.sub(r"://[^/\s]*@", "://", tracking_uri)] if tracking_uri else []
    return shlex.join(["stackstudy", *words, *store])

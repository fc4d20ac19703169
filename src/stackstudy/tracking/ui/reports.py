"""A report in MLflow's UI: in the box where MLflow shows an artifact, and as a page of its own.

The box blocks every link and download. A report runs no script, and so cannot tell that it is in there. The store
therefore gets a copy with its controls switched off, and `stackstudy ui` switches them on again.
"""

import html
import re
from collections.abc import Mapping

LINK, IDLE_LINK = b' href="#', b' data-href="#'
BOX_STYLE = b"<style>nav, a[download] { display: none } a[data-href] { all: unset }</style>"


def for_store(files: Mapping[str, bytes]) -> dict[str, bytes]:
    """A report's files as they are to be logged."""
    return {name: _boxed(content) if name.endswith(".html") else content for name, content in files.items()}


def _boxed(page: bytes) -> bytes:
    return page.replace(LINK, IDLE_LINK).replace(b"</head>", BOX_STYLE + b"</head>", 1)


def unboxed(page: bytes) -> bytes:
    return page.replace(IDLE_LINK, LINK).replace(BOX_STYLE, b"", 1)


def as_own_page(logged: bytes, leaderboard: str) -> bytes:
    way_back = f'<nav><p><a href="{html.escape(leaderboard)}">Back to the leaderboard</a></p></nav>'.encode()
    return re.sub(rb"<body[^>]*>", lambda body: body[0] + way_back, unboxed(logged), count=1)

"""Fits a user's names into a figure by wrapping them. A name is never cut, since two could then look alike."""

import re
import unicodedata

FONT_POINTS = 9
LINE_INCHES = 1.25 * FONT_POINTS / 72
_PIECES = re.compile(r"[^ _/]+[ _/]*|[ _/]+")


def inches(text: str) -> float:
    """About how wide its longest line is. The browser picks the font of an SVG, so no measure is exact."""
    return max(sum(map(_ems, line)) for line in text.split("\n")) * FONT_POINTS / 72


def _ems(character: str) -> float:
    if unicodedata.east_asian_width(character) in "WF" or character in "mwMW%":
        return 1.0
    return 0.36 if character in " .,:()filrtjI" else 0.72 if character.isupper() else 0.63


def wrapped(text: str, width: float) -> str:
    """In lines of at most `width` inches, broken between words where there are any."""
    # XML cannot hold control characters.
    text = "".join(character if character.isprintable() else " " for character in text)
    lines = [""]
    for word in _PIECES.findall(text):
        for piece in word if inches(word.rstrip()) > width else [word]:
            if lines[-1] and piece != " " and inches((lines[-1] + piece).rstrip()) > width:
                lines.append("")
            lines[-1] += piece
    return "\n".join(line.rstrip() for line in lines)


def count_lines(text: str) -> int:
    return text.count("\n") + 1

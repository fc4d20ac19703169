"""Which of two labels says that the event happened."""

from collections.abc import Sequence

from stackstudy import vocabulary
from stackstudy.vocabulary import words_of

# The event first. Alone, such a letter could mean anything.
_PAIRS = ("1 0", "1 -1", "+ -", "y n", "t f", "s n", "o n", "j n", "p n", "m b", "d a")


def _sense(words: list[str]) -> int:
    """1 for a label of an event, -1 for a label of none, and 0 for one that says neither, or both."""
    telling = [word for word in words if word not in vocabulary.NEGATION]
    is_negated = len(telling) < len(words)
    is_event = any(terms.among(telling) for terms in (vocabulary.DEATH, vocabulary.RELAPSE, vocabulary.PRESENT))
    is_absent = vocabulary.ABSENT.among(telling)
    if is_event == is_absent:
        return -1 if is_negated and not is_event else 0
    return 1 if is_event != is_negated else -1


def denies_event(key: str) -> bool:
    return key == "0" or _sense(words_of(key)) < 0


def labelled_event(keys: Sequence[str]) -> int | None:
    """The index of the event among two category keys, or None if they do not say."""
    words = [words_of(key) for key in keys]
    joined = ["".join(word for word in label if not word.isdecimal()) for label in words]
    for index, other in ((0, 1), (1, 0)):
        if f"{keys[index]} {keys[other]}" in _PAIRS:
            return index
        if joined[index] and any(joined[other] == prefix + joined[index] for prefix in vocabulary.NEGATING_PREFIXES):
            return other if _sense(words[index]) < 0 else index  # `survivor` and `nonsurvivor`
    first, second = map(_sense, words)
    if first != second:
        return int(second > first)
    # As in `0:stable` and `1:worse`.
    codes = [[word for word in label if word.isdecimal()] for label in words]
    return codes.index(["1"]) if all(joined) and sorted(codes) == [["0"], ["1"]] else None

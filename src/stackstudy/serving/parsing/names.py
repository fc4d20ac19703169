"""Column names: made unique, and matched however they were typed."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence

from .cells import as_text, tidy


def unique_names(header: Iterable[object]) -> list[str]:
    """Blank and repeated names are spelled as `pandas.read_csv` spells them, so its frames fit the same model."""
    given = [tidy(as_text(cell)) or f"Unnamed: {index}" for index, cell in enumerate(header)]
    taken = set(given)
    repeats: dict[str, int] = {}
    names = []
    for name in given:
        unique = name
        while name in repeats and unique in taken:
            repeats[name] += 1
            unique = f"{name}.{repeats[name]}"
        repeats.setdefault(name, 0)
        taken.add(unique)
        names.append(unique)
    return names


def normalise_name(name: str) -> str:
    return re.sub(r"[\s_]+", "", unicodedata.normalize("NFKC", tidy(name)).casefold())


def match_names(wanted: Sequence[str], present: Sequence[str]) -> list[int | None]:
    """Where each wanted name is: as spelled, or else regardless of case and spaces if that leaves no choice."""
    exact = {name: index for index, name in enumerate(present)}
    lacking = [name for name in wanted if name not in exact]
    if lacking:
        claimed = set(wanted)
        offers, askers = defaultdict(list), defaultdict(list)
        for index, name in enumerate(present):
            if name not in claimed:
                offers[normalise_name(name)].append(index)
        for name in lacking:
            askers[normalise_name(name)].append(name)
        exact |= {names[0]: offers[key][0] for key, names in askers.items() if len(names) == len(offers[key]) == 1}
    return [exact.get(name) for name in wanted]


def split_names(names: str | Sequence[str], present: Sequence[str]) -> list[str]:
    """Those in a comma list. A name may hold commas itself, so the longest run that is a present name wins."""
    if not isinstance(names, str):
        return list(names)
    parts, found, most_commas = names.split(","), [], max((name.count(",") for name in present), default=0)
    while parts:
        runs = range(min(len(parts), most_commas + 1), 1, -1)
        run = next((run for run in runs if match_names([tidy(",".join(parts[:run]))], present) != [None]), 1)
        if name := ",".join(parts[:run]).strip():
            found.append(name)
        parts = parts[run:]
    return found

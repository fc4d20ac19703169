"""Every column of a table read as its kind, under what the file and the user declare."""

from collections.abc import Collection, Iterable, Mapping

from stackstudy.data.kinds import Profile, as_categories, profile_column
from stackstudy.data.reading import Table
from stackstudy.serving.schema import CellError, Kind


def profile_columns(
    table: Table,
    names: Iterable[str],
    kinds: Mapping[str, Kind] | None = None,
    gaps: Mapping[str, tuple[str, ...]] | None = None,
    unused: Collection[str] = (),
) -> list[Profile]:
    """`kinds` and `gaps` overrule the guesses. An `unused` column is not refused for its cells, but kept as text."""
    profiles = []
    for name in names:
        cells = table.frame[name]
        try:
            profiles.append(profile_column(cells, table.spelling, (kinds or {}).get(name), (gaps or {}).get(name)))
        except CellError:
            if name not in unused:
                raise
            profiles.append(as_categories(cells))
    return profiles

"""Every column of a table read as its kind, under what the file and the user declare."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from stackstudy.data.conventions import are_shares
from stackstudy.data.gap_codes import may_hold_codes, proved_numbers
from stackstudy.data.kinds import Profile, as_categories, is_named_as_date, profile_column
from stackstudy.data.reading import Table
from stackstudy.data.wide_tables import WIDE
from stackstudy.serving.parsing.cells import category_key
from stackstudy.serving.schema import CellError, Column, Kind, in_blocks, without_aliases

_LONGEST_MEASUREMENT = 1e15


def profile_columns(
    table: Table,
    names: Iterable[str],
    kinds: Mapping[str, Kind] | None = None,
    gaps: Mapping[str, tuple[str, ...]] | None = None,
    unused: Collection[str] = (),
) -> list[Profile]:
    """`kinds` and `gaps` overrule the guesses. An `unused` column is not refused for its cells, but kept as text."""
    names, kinds, gaps = list(names), kinds or {}, gaps or {}
    declared = {*gaps, *table.aliases, *table.gap_codes, *(name for name in kinds if kinds[name] != "number")}
    plain = [name for name in names if name not in declared] if len(names) >= WIDE else []
    profiles = {profile.name: profile for profile in _plain_numbers(table, plain)}
    for name in names:
        try:
            if name not in profiles:
                profiles[name] = _profile(table, name, kinds.get(name), gaps.get(name))
        except CellError:
            if name not in unused:
                raise
            profiles[name] = as_categories(table.frame[name])
    return [profiles[name] for name in names]


def _profile(table: Table, name: str, kind: Kind | None, gaps: tuple[str, ...] | None) -> Profile:
    cells, aliases = table.frame[name], table.aliases.get(name, {})
    if name in table.label_codes and kind == "number":
        aliases = table.label_codes[name] | {key: "" for key, meant in aliases.items() if not meant}
        cells = without_aliases(cells, aliases)
    elif name in table.label_codes and gaps:  # the user gives codes, and the cells hold their labels
        gaps = tuple(dict.fromkeys([*gaps, *filter(None, (aliases.get(category_key(code)) for code in gaps))]))
    profile = profile_column(cells, table.spelling, kind, gaps)
    column, reason = profile.column, profile.reason
    if declared := [code for code in table.gap_codes.get(name, ()) if code not in column.gap_codes]:
        column = replace(column, gap_codes=(*column.gap_codes, *declared))
        reason = "; ".join(filter(None, (reason, f"the file declares {' and '.join(declared)} as missing")))
    return replace(profile, column=replace(column, aliases=aliases | column.aliases), reason=reason)


def _plain_numbers(table: Table, names: list[str]) -> Iterator[Profile]:
    """Many at a time, those columns of numbers of which `profile_column` would find nothing more to say."""
    frame, has_commas = table.frame, table.spelling.decimal == "comma"
    dtypes = frame.dtypes.tolist()
    positions = [at for at in frame.columns.get_indexer(pd.Index(names)) if dtypes[at].kind in "iuf"] if names else []
    for block in in_blocks(np.array(positions, dtype=int), len(frame)):
        numbers = frame.take(block, axis=1).to_numpy(dtype=float, na_value=np.nan)
        numbers = np.ascontiguousarray(numbers.T)  # (columns, rows)
        lows, highs = (end.reduce(numbers, axis=1, initial=np.nan).tolist() for end in (np.fmin, np.fmax))
        for name, values, low, high, is_share in zip(
            frame.columns[block].tolist(), numbers, lows, highs, are_shares(numbers).tolist(), strict=True
        ):
            if max(-low, high) >= _LONGEST_MEASUREMENT or is_named_as_date(name):
                continue
            if not (may_hold_codes(low, high) and proved_numbers(values)):
                column = Column(name, "number", is_share=is_share, has_commas=has_commas)
                yield Profile(column, partial(frame.__getitem__, name), values)

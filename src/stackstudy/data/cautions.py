"""What the user should look at, though nothing was changed for it. No text here quotes a patient's cell."""

from collections.abc import Iterable, Iterator

import numpy as np

from stackstudy.data.kinds import Profile
from stackstudy.serving.schema import Schema, counted

GAP_CODES = (-9999, -999, -99, -9, -1, 99, 999, 9999, 99999)
EVENTS_PER_PARAMETER = 10
JUDGED_ROWS = 50_000


def listed(names: Iterable[str], most: int = 8) -> str:
    quoted = [repr(name) for name in names]
    return ", ".join(quoted[:most]) + (f" and {len(quoted) - most:,} more" if len(quoted) > most else "")


def column_cautions(profiles: list[Profile], rows: np.ndarray) -> Iterator[str]:
    rows = rows[:: -(-len(rows) // JUDGED_ROWS)]
    sparse = []
    coded: dict[int, list[str]] = {}
    for profile in profiles:
        values = profile.values[rows]
        if np.isnan(values).mean() > 0.5:
            sparse.append(profile.name)
        if profile.column.kind == "number":
            for code in _gap_codes(values[~np.isnan(values)]):
                coded.setdefault(code, []).append(profile.name)
        if profile.unread:
            yield (
                f"{profile.name!r} holds {profile.column.kind}s, but other text in "
                f"{counted(profile.unread.total(), 'row')}, which counts as missing. Correct those cells if they "
                "hold results: a prediction refuses text that is new to it."
            )
    if sparse:
        yield f"Over half of the values are missing in {listed(sparse)}."
    for code, names in coded.items():
        yield f"{code} may stand for a gap in {listed(names)}. It is used as a number; if it is a gap, blank it."


def _gap_codes(values: np.ndarray) -> Iterator[int]:
    """Customary codes that lie well apart from the column's other values."""
    distinct = np.unique(values)
    is_code = np.isin(distinct, GAP_CODES)
    real = distinct[~is_code]
    if len(real) < 2:
        return
    for code in distinct[is_code]:
        is_lone_negative = code < 0 <= real[0] and (code < -1 or len(real) > 5)
        if is_lone_negative or max(code - real[-1], real[0] - code) > np.ptp(real):
            yield int(code)
    if real[0] == 0 and len(real) > 20 and 3 <= np.count_nonzero(values == 0) < 0.6 * len(values):
        step = np.median(np.diff(real[1:12]))
        if real[1] > max(3 * step, np.median(values[values > 0]) / 10):
            yield 0


def size_caution(schema: Schema, labels: np.ndarray) -> Iterator[str]:
    parameters = sum(max(1, levels - 1) for levels in schema.levels)
    events = int(np.bincount(labels).min())
    if events < EVENTS_PER_PARAMETER * parameters:
        yield (
            f"The smallest class has {counted(events, 'row')} for {counted(parameters, 'predictor')}, fewer than "
            f"{EVENTS_PER_PARAMETER} events for each. Expect wide intervals, and a model that changes with the sample."
        )

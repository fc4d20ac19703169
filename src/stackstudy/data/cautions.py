"""What the user should look at: how columns were read, and what may be amiss. No text here quotes a patient's cell."""

from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np

from stackstudy.data.gap_codes import suspected_numbers
from stackstudy.data.kinds import Profile
from stackstudy.outcomes.outcome import Observed
from stackstudy.serving.schema import Schema, counted

EVENTS_PER_PARAMETER = 10
JUDGED_ROWS = 50_000
MAX_EXPLAINED = 20


def listed(names: Iterable[str], most: int = 8) -> str:
    quoted = [repr(name) for name in names]
    return ", ".join(quoted[:most]) + (f" and {len(quoted) - most:,} more" if len(quoted) > most else "")


def column_cautions(profiles: list[Profile], rows: np.ndarray) -> Iterator[str]:
    rows = rows[:: -(-len(rows) // JUDGED_ROWS)]
    sparse = []
    coded: dict[int, list[str]] = {}
    explained: dict[str, list[str]] = {}
    for profile in profiles:
        values = profile.values[rows]
        if 2 * np.count_nonzero(np.isnan(values)) > len(values):
            sparse.append(profile.name)
        if profile.column.kind == "number":
            for code in suspected_numbers(values[~np.isnan(values)]):
                coded.setdefault(code, []).append(profile.name)
        if profile.reason:
            explained.setdefault(profile.reason, []).append(profile.name)
        if profile.unread:
            yield (
                f"{profile.name!r} holds {profile.column.kind}s, but other text in "
                f"{counted(profile.unread.total(), 'row')}, which counts as missing. Correct those cells if they "
                "hold results: a prediction refuses text that is new to it."
            )
    for reason, names in islice(explained.items(), MAX_EXPLAINED):
        yield f"In {listed(names)}, {reason}."
    if others := [name for names in islice(explained.values(), MAX_EXPLAINED, None) for name in names]:
        yield f"Cells of {listed(others)} were interpreted too. `stackstudy check -o FILE` says how."
    if explained:
        yield "To read a column otherwise, give its `kind` or `gaps` in a data dictionary (--columns)."
    if sparse:
        yield f"Over half of the values are missing in {listed(sparse)}."
    for code, names in coded.items():
        yield (
            f"{code} may stand for a gap in {listed(names)}. It is used as a number; if it is a gap, list it under "
            "`gaps` in a data dictionary (--columns)."
        )


def size_caution(schema: Schema, observed: Observed, rows: int) -> Iterator[str]:
    classes, parameters = observed.classes, sum(max(1, levels - 1) for levels in schema.levels)
    predictors = counted(len(schema.columns), "predictor")
    if parameters > len(schema.columns):
        predictors = f"the {parameters:,} coefficients of {predictors}"
    if classes is None:
        if rows < EVENTS_PER_PARAMETER * parameters:
            yield (
                f"There are {counted(rows, 'row')} for {predictors}, fewer than "
                f"{EVENTS_PER_PARAMETER} for each. Expect wide intervals, and a model that changes with the sample."
            )
        return
    rarest = "smallest class"
    if observed.amounts is not None:  # few censored patients are no shortage
        classes, rarest = classes[classes > 0], "rarest event" if classes.max() > 1 else "event"
    if (events := int(np.unique(classes, return_counts=True)[1].min())) < EVENTS_PER_PARAMETER * parameters:
        yield (
            f"The {rarest} has {counted(events, 'row')} for {predictors}, fewer than "
            f"{EVENTS_PER_PARAMETER} events for each. Expect wide intervals, and a model that changes with the sample."
        )

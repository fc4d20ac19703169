"""Cuts follow-up into intervals, and says what happened to each patient in each.

The intervals hold equal parts of the cohort's cumulative hazard. A learner then finds the same average risk in all of
them, so it spends nothing on the shape of the baseline, and a penalty that pulls toward a constant does no harm.
"""

import math
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal

import numpy as np

from stackstudy.outcomes.survival.curves import LifeTable
from stackstudy.serving.timeline import Timeline

MIN_EVENTS_PER_INTERVAL = 10
MOST_INTERVALS = {20_000: 8, 50_000: 5, math.inf: 3}  # up to so many patients; each interval copies their rows again
MARKS_PER_INTERVAL = 4
MIN_SHARING = 5  # patients with one time, from which it is nobody's own
TAIL_SHARE = 0.03  # of the patients: those followed longest are too few for intervals of their own


def count_intervals(patients: int, events: int) -> int:
    most = next(most for limit, most in MOST_INTERVALS.items() if patients <= limit)
    return int(np.clip(events // MIN_EVENTS_PER_INTERVAL, 2, most))


def cut_follow_up(times: np.ndarray, statuses: np.ndarray, intervals: int, reach: float = 0) -> Timeline:
    """Into at most so many intervals: tied times can leave fewer. The timeline runs at least to `reach`."""
    table, end = LifeTable(times, statuses), max(end_of_follow_up(times), reach)
    ordered = np.sort(times)
    tail_starts = ordered[-min(max(round(TAIL_SHARE * len(times)), MIN_SHARING), len(times))]
    # A learner must meet every kind of event, however late it comes.
    tail_starts = max(
        tail_starts, *(np.median(times[statuses == event]) for event in np.unique(statuses[statuses > 0]))
    )
    hazards, total = table.cumulative_hazard(table.times), table.cumulative_hazard(tail_starts)
    levels = np.linspace(0, total, intervals * MARKS_PER_INTERVAL + 1)[1:]
    in_tail = np.linspace(total, hazards[-1], MARKS_PER_INTERVAL + 1)[1:]
    found = np.unique(table.times[np.searchsorted(hazards, np.append(levels, in_tail))])
    following = np.append(found[1:], end)
    inner = [_mark(ordered, time, later) for time, later in zip(found, following, strict=True) if 0 < time < end]
    marks = np.unique(np.minimum([*inner, end], end))

    reached = table.cumulative_hazard(marks)
    nearest = np.abs(reached[:, None] - levels[MARKS_PER_INTERVAL - 1 :: MARKS_PER_INTERVAL]).argmin(axis=0)
    ends = np.unique([0, *reached[nearest]])
    if len(ends) == 1:  # every event came after the last mark
        return Timeline((0.0, float(end)), (0.0, 1.0), 1)
    positions = np.interp(reached, ends, np.arange(len(ends))) + np.maximum(reached - ends[-1], 0) / np.diff(ends)[-1]
    return Timeline((0.0, *marks.tolist()), (0.0, *positions.tolist()), len(ends) - 1)


def end_of_follow_up(times: np.ndarray) -> float:
    """A round number a little short of the longest time, unless that one is shared."""
    longest = float(times.max())
    if np.count_nonzero(times == longest) >= MIN_SHARING:
        return longest
    return rounded(longest, longest / 10, ROUND_FLOOR)


def usual_horizon(times: np.ndarray, statuses: np.ndarray) -> str:
    """A round time by which half the patients have left follow-up, and half the events have come."""
    middle = max(np.median(times[times > 0]), np.median(times[statuses > 0]))
    is_shared = np.count_nonzero(times == middle) >= max(MIN_SHARING, len(times) / 10)
    horizon = middle if is_shared else rounded(middle, middle / 4, ROUND_FLOOR)
    return np.format_float_positional(horizon, trim="-")


def rounded(value: float, at_most: float, direction: str) -> float:
    """To the largest power of ten that moves it by `at_most`."""
    return float(Decimal(str(value)).quantize(Decimal(1).scaleb(Decimal(str(at_most)).adjusted()), direction))


def _mark(ordered: np.ndarray, time: float, later: float) -> float:
    if np.count_nonzero(ordered == time) >= MIN_SHARING:
        return time
    # Whole days are round already, so where patients are sparse a fine step would leave one's own time standing.
    around = ordered[: np.searchsorted(ordered, time) + MIN_SHARING // 2 + 1][-MIN_SHARING:]
    return rounded(time, max((later - time) / 2, time / 100, np.ptp(around)), ROUND_CEILING)


def edges(timeline: Timeline) -> np.ndarray:
    """(intervals,): the time at which each interval ends. It includes that time."""
    return np.array(timeline.times)[np.searchsorted(timeline.positions, np.arange(1, timeline.intervals + 1))]


def exposure(timeline: Timeline, times: np.ndarray, statuses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Two (rows, intervals): the share of each interval for which a patient counts, and the status that it ended in.

    A patient who is censored inside an interval counts there by the share that was seen. Counting them whole would
    understate the risk, and leaving them out would overstate it.
    """
    each, last = np.arange(timeline.intervals), np.searchsorted(edges(timeline), times)
    labels = np.where(each == last[:, None], statuses[:, None], 0).astype(np.intp)
    shares = np.clip(timeline.position(times)[:, None] - each, 0, 1)
    return np.where(labels > 0, 1.0, shares), labels

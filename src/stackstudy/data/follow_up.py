"""Columns of follow-up time, known by their names or their values, and the second outcomes that go with them."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import permutations

import numpy as np

from stackstudy import vocabulary
from stackstudy.data.associations import MIN_EVENTS_BY_CUTS, STRAYS, ends_earlier, somers_d
from stackstudy.data.kinds import Profile
from stackstudy.serving.parsing.numerals import CLOCK
from stackstudy.vocabulary import words_of

# As Somers' D with the event. Follow-up ends at the event, so a shorter time needs less of a link than a longer one.
SHORTER_FROM_ZERO = 0.25
SHORTER = 0.5
LONGER = 0.6
SECOND_OUTCOME = 0.4
MIN_TIMES = 20  # different values, before their shape says anything
NEAR_THE_END = 0.17  # of the others, in the last fifth of the range. Steady recruitment puts a fifth there
PAIRED_ROWS = 2000
STUDY_DAYS = 20 * 365

_SPAN = "(time|times|days?|weeks?|months?|mos?|years?|yrs?|duration|period|length)"
_FOLLOW_UP = (
    "(followup|follow|fup?|surv|([a-z]+(free|specific)|overall)?survival|os|pfs|dfs|rfs|efs|dss|censor(ed|ing)?)"
)
_SMALL_WORDS = ("an", "any", "at", "by", "had", "has", "is", "no", "on", "or", "the", "to", "was")
_MARKS_AN_OUTCOME = ("status", "stat", "event", "flag", "indicator", "outcome", "label", "class", "binary", "yn")
_EVENT = "event|death|died|dead|relapse|recurrence|progression|failure|outcome|censor(ed|ing)?|endpoint"
_LAST_SEEN = "last(followup|fu|contact|seen|knownalive|alive)|end(followup|study)"
_GLUED_TIME = re.compile(r"[a-z]{1,8}(time|days|months|years|yrs)|(time|days|months)[a-z]{1,8}|tt[a-z]{1,3}|fu")


def _telling(words: list[str]) -> list[str]:
    return [word for word in words if word not in ("in", "of") and not word.isdecimal()]


def topics_of(words: list[str]) -> list[str]:
    """What a name is about: `stroke` for `had_stroke` and for `stroke_status`."""
    return [word for word in _telling(words) if len(word) > 1 and word not in (*_SMALL_WORDS, *_MARKS_AN_OUTCOME)]


class FollowUpNames:
    """Names that leave little doubt. In their values, a clotting time and years since a diagnosis look no different."""

    def __init__(self, target: str) -> None:
        target_words = _telling(words_of(target))
        own = [word for word in target_words if len(word) > 1 and word not in _SMALL_WORDS]
        self._spellings = [spelling for spelling in ("".join(target_words), "".join(own), *own) if len(spelling) > 1]
        event = "|".join([_EVENT, _LAST_SEEN, *map(re.escape, self._spellings)])
        topics = topics_of(target_words)
        subjects = [word for word in topics if not re.fullmatch(f"{_EVENT}|{_FOLLOW_UP}", word)]
        # Osmolality, or a `disease_duration` that is known before the `disease_progression`.
        self._innocent = {"osm", *(f"{subject}duration" for subject in subjects if len(topics) > 1)}
        self._date = re.compile(f"(date|dt|time)?({event}|{_FOLLOW_UP})(date|dt|time)?|dod")
        self._until = re.compile(f"([a-z]*{_SPAN}|t)(to|until|till)(?P<event>[a-z]+)")
        patterns = (
            f"{_FOLLOW_UP}({_SPAN}{{1,2}}|[dmy])?",
            f"{_SPAN}({_FOLLOW_UP}|{_LAST_SEEN}|followed|survived|observed|atrisk){_SPAN}?",
            f"({event}|observation|obs){_SPAN}{{1,2}}",
            f"time({event})",
            f"((disease|progression|relapse|recurrence|event|metastasis)free|pfi|dfi){_SPAN}{{1,2}}",
            f"(time|tte|dtime|stime|lenfol|personyears){_SPAN}?",
        )
        self._span = re.compile("|".join(f"(?:{pattern})" for pattern in patterns))

    def match(self, profile: Profile, words: list[str]) -> bool:
        if profile.column.kind == "category" or profile.column.unit == CLOCK:
            return False
        words = _telling(words)
        name = "".join(words)
        if profile.column.kind == "date":
            return bool(self._date.fullmatch(name))
        if name in self._innocent and words != ["os", "m"]:
            return False
        is_named = self._span.fullmatch(name) or self._runs_until_an_event(name, words) or _is_foreign_name(words)
        # With a handful of values it is a flag, or the number of a visit.
        return bool(is_named) and profile.distinct > 5

    def _runs_until_an_event(self, name: str, words: list[str]) -> bool:
        if (until := self._until.fullmatch(name)) is None:
            return False
        # A short word counts only by itself: `mi` is in `time_to_mi`, but not in `time_to_admission`.
        distinct = [word for word in self._spellings if len(word) > 3 or word in words or len(words) == 1]
        return bool(re.search("|".join([_EVENT, _LAST_SEEN, *map(re.escape, distinct)]), until["event"]))


def _is_foreign_name(words: list[str]) -> bool:
    """`meses_de_seguimiento` and `Tage bis Tod`, but not a weight at follow-up."""
    if len(words) == 1 and words[0] in vocabulary.TIME_ITSELF:
        return True
    if vocabulary.UNTIL.among(words) and vocabulary.TIME.among(words):
        return vocabulary.DEATH.among(words) or vocabulary.RELAPSE.among(words)
    return vocabulary.FOLLOW_UP.among(words) and all(
        len(word) < 3 or word in vocabulary.FOLLOW_UP or word in vocabulary.TIME for word in words
    )


def names_a_time(words: list[str]) -> bool:
    is_spelled = vocabulary.TIME.among(words) or vocabulary.FOLLOW_UP.among(words)
    return is_spelled or words == ["t"] or any(map(_GLUED_TIME.fullmatch, words))


def speaks_of_time(profile: Profile, words: list[str]) -> bool:
    """A length of time by its name. An age, a rate and a calendar year are none."""
    if profile.column.kind != "number" or not names_a_time(words) or vocabulary.AGE.among(words):
        return False
    if vocabulary.KNOWN_BEFORE.among(words) or profile.distinct <= 5:
        return False
    return bool(
        np.nanmin(profile.values) >= 0 and not 1900 < np.nanmin(profile.values) < np.nanmax(profile.values) < 2100
    )


def sign_of_follow_up(values: np.ndarray, is_event: np.ndarray, is_named: bool) -> str | None:
    """What makes these look like times that end with the event. `is_named`: the column's name speaks of time."""
    link, known = somers_d(values, is_event), ~np.isnan(values)
    if is_named and link >= LONGER:
        return "its name speaks of time, and it is much longer where the event happened"
    if link > -SHORTER_FROM_ZERO or values[known].min() < 0:
        return None
    events, others = values[known & is_event], values[known & ~is_event]
    # Some events come almost at once, where a measurement seldom comes near zero.
    is_from_zero = len(np.unique(values[known])) >= MIN_TIMES and np.quantile(events, 0.05) < 0.2 * np.median(others)
    if is_named and (is_from_zero or link <= -SHORTER):
        return "its name speaks of time, and it is shorter where the event happened"
    if is_from_zero and link <= -SHORTER and _ends_with_the_study(events, others):
        return "it runs from zero, is shorter where the event happened, and otherwise stops at a fixed end"
    return None


def sign_of_last_contact(days: np.ndarray, is_event: np.ndarray) -> str | None:
    """Patients without the event were last seen near the study's end. Dates of birth are spread much wider."""
    if somers_d(days, is_event) > -LONGER or np.ptp(np.nanquantile(days, [0.05, 0.95])) > STUDY_DAYS:
        return None
    return "it is a date, and is much earlier where the event happened"


def _ends_with_the_study(events: np.ndarray, others: np.ndarray) -> bool:
    """Follow-up has an upper edge where a laboratory value has a tail, and events thin out toward it."""
    end = others.max()
    if min(len(events), len(others)) < 2 * MIN_EVENTS_BY_CUTS or events.max() > 1.05 * end:
        return False
    quarters = np.histogram(events, 4, (0, end))[0]
    is_thinning = quarters[0] > quarters[1] > quarters[3] and quarters[0] < 0.9 * len(events)
    # A measurement piles up at its limits of detection, and times to an event do not.
    is_piled = max(np.mean(events == 0), np.mean(events == end)) > 2 * STRAYS
    return bool(is_thinning and not is_piled and np.mean(others > 0.8 * end) >= NEAR_THE_END)


def paired_times(times: Mapping[str, np.ndarray], flags: Mapping[str, np.ndarray]) -> Iterator[tuple[str, str, str]]:
    """(earlier time, later time, flag), where two times are equal except in rows that the flag marks."""
    times = {name: values[:PAIRED_ROWS] for name, values in times.items()}
    for first, second in permutations(times, 2):
        earlier = ends_earlier(times[first], times[second])
        if earlier is None or np.count_nonzero(earlier) < MIN_EVENTS_BY_CUTS:
            continue
        is_equal = times[first] == times[second]
        for name, flag in flags.items():
            for marked in (flag[:PAIRED_ROWS], ~flag[:PAIRED_ROWS]):
                if marked[earlier].mean() >= 1 - 2 * STRAYS and marked[is_equal].mean() < 0.5:
                    yield first, second, name


def named_for(words: list[str], times: Sequence[str]) -> str | None:
    """The time that a flag shares its name with: `PFS_MONTHS` for `PFS_STATUS`, or `ptime` for `pstat`."""

    def stem(words: list[str]) -> str:
        kept = [word for word in _telling(words) if word not in (*_SMALL_WORDS, *_MARKS_AN_OUTCOME)]
        kept = [re.sub(r"(time|stat|status)$", "", word) for word in kept]
        return "".join(word for word in kept if word not in vocabulary.TIME)

    own = stem(words)
    return next((name for name in times if own and stem(words_of(name)) == own), None)

"""Columns that are known only once the outcome is. Proof leaves a column out, and weak signs together raise a doubt."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from stackstudy import vocabulary
from stackstudy.data import follow_up
from stackstudy.data.associations import (
    MAX_CODES,
    AmountAssociation,
    ClassAssociation,
    Confined,
    Sample,
    ends_earlier,
    screen,
    somers_d,
)
from stackstudy.data.blocks import at_the_edges
from stackstudy.data.kinds import Profile
from stackstudy.outcomes.outcome import Observed
from stackstudy.vocabulary import words_of

# Agreement with classes.
LEAK_BY_VALUES = 0.95
LEAK_BY_CUTS = 0.98  # stricter, because a real biomarker can come close and a cut is fitted to the same rows
LEAK_BY_CODES = 0.9  # for a short list of codes that sorts three classes or more, which no single test does
FEW_CODES = 15
VERY_STRONG = 0.8
STRONG = 0.5
# The share of a class that has what next to no other patient has.
MOST = 0.6
MOST_OF_THE_COMMONER = 0.75  # against a few healthy controls, an honest sign of disease reaches 60%
MANY = 0.2
# Closeness to a number or a time.
LEAK_BY_RANKS = 0.998
NEARLY_A_COPY = 0.9995
VERY_CLOSE = 0.95
CLOSE = 0.8
CLOSE_TO_A_TIME = 0.9
CLOSE_TO_FOLLOW_UP = 0.5

IS_FOLLOW_UP = "it is follow-up time, which is known only once the outcome is"
_VAGUE_NAMES = ("target", "result", "response", "group", "type", "value", "total", "diagnosis", "category")


@dataclass
class Leaks:
    """By column, each with the reason."""

    proved: dict[str, str] = field(default_factory=dict)
    doubted: dict[str, str] = field(default_factory=dict)
    named_times: list[str] = field(default_factory=list)  # follow-up, by names that leave little doubt
    likely_times: dict[str, str] = field(default_factory=dict)  # follow-up, by weaker signs
    own_time: str | None = None  # of all those, the one that most likely goes with the outcome
    strong: list[str] = field(default_factory=list)


def _names_an_end_point(words: list[str]) -> bool:
    """`PFS_STATUS`, but not `IOP_OS`, the pressure in the left eye."""
    topics = follow_up.topics_of(words)
    return vocabulary.DEATH.among(words) or (len(topics) == 1 and topics[0] in vocabulary.END_POINTS)


class LeakDetector:
    """Judges columns on training rows only."""

    def __init__(
        self, profiles: Sequence[Profile], sample: Sample, observed: Observed, outcome_columns: Sequence[str]
    ) -> None:
        self._profiles, self._rows = {profile.name: profile for profile in profiles}, sample.rows
        self._words = {name: words_of(name) for name in self._profiles}
        self._target, self._amount_name = outcome_columns[0], outcome_columns[-1]
        self._topics = [word for word in follow_up.topics_of(words_of(self._target)) if word not in _VAGUE_NAMES]
        classes, amounts = observed
        self._classes = None if classes is None else ClassAssociation(sample, classes, len(profiles))
        self._amounts = None if amounts is None else AmountAssociation(sample, amounts)
        # Among three classes or more, none is the event. With a follow-up time, any status but the first is.
        has_event = classes is not None and (amounts is not None or classes.max() == 1)
        self._is_event = classes[sample.index] > 0 if classes is not None and has_event else None
        # Beside a number, a time is suspect only if that number is a time too.
        words = words_of(self._amount_name)
        is_time = follow_up.names_a_time(words) and not words[0].isdecimal()
        self._bar_for_times = CLOSE_TO_FOLLOW_UP if self._classes else CLOSE_TO_A_TIME if is_time else np.inf
        self._found = Leaks()

    def find(self) -> Leaks:
        found, profiles = self._found, list(self._profiles.values())
        is_linked = np.zeros(len(profiles), dtype=bool)
        for labels in [one.labels for one in (self._classes, self._amounts) if one is not None]:
            is_linked |= screen(profiles, self._rows, labels)
        names, edges = follow_up.FollowUpNames(self._target), set(at_the_edges(list(self._profiles)))
        for profile, is_screened in zip(profiles, is_linked, strict=True):
            words = self._words[profile.name]
            if self._classes and names.match(profile, words):
                found.named_times.append(profile.name)
            is_time = follow_up.speaks_of_time(profile, words)
            if is_screened or is_time or profile.name in edges:
                self._judge_by_classes(profile)
                self._judge_by_amounts(profile, is_time)
                self._judge_as_time(profile, is_time, profile.name in edges)
        self._find_recodings()
        if self._is_event is not None:
            self._find_second_outcomes(self._is_event)
        return found

    def _sounds_like_the_outcome(self, name: str) -> str | None:
        words = self._words[name]
        if vocabulary.KNOWN_BEFORE.among(words):
            return None
        # By their stems, so that `progression` holds `progressed`.
        held = [any(word[:6] == topic[:6] for word in words) for topic in self._topics]
        if held and all(held):
            return "its name holds the outcome's"
        return "its name speaks of an outcome" if self._classes and _names_an_end_point(words) else None

    def _judge_by_classes(self, profile: Profile) -> None:
        if self._classes is None:
            return
        found, name, sizes = self._found, profile.name, self._classes.sizes
        agreement = self._classes.agreement(profile)
        best = max(agreement.by_values, agreement.by_cuts)
        bar = LEAK_BY_CODES if 2 < len(sizes) <= agreement.values <= FEW_CODES else LEAK_BY_VALUES
        if agreement.by_values >= bar or agreement.by_cuts >= LEAK_BY_CUTS:
            found.proved[name] = f"it gives the outcome away: alone, it agrees with it to {best:.0%}"
            return
        sounds = self._sounds_like_the_outcome(name)
        for label in range(len(sizes)):
            self._judge_confined(profile, label, self._classes.confined(profile, label), sounds)
        if sounds and max(agreement.by_values, self._best_link(profile)) >= STRONG:
            found.doubted.setdefault(name, f"{sounds}, and it is strongly linked to it")
        if best >= VERY_STRONG:
            found.strong.append(name)

    def _judge_confined(self, profile: Profile, label: int, confined: Confined, sounds: str | None) -> None:
        assert self._classes is not None
        found, name, sizes = self._found, profile.name, self._classes.sizes
        is_event, is_rarer = self._is_event is not None and label > 0, sizes[label] == sizes.min()
        rows = "of the events" if is_event else "of one class"
        filled = f"it is filled in for {confined.filled:.0%} {rows} and next to no other patient"
        valued = f"{confined.value:.0%} {rows} have a value in it that next to no other patient has"
        # Where there are many diagnoses and none is the event, each may well have a sign of its own.
        # And a usual value that no event has, such as no ventilation, is what a good predictor looks like.
        is_telling = self._is_event is not None and (is_event or (is_rarer and len(sizes) == 2))
        bar = (MOST if is_rarer else MOST_OF_THE_COMMONER) if is_telling else np.inf
        if confined.filled >= MOST or confined.value >= bar:
            found.proved[name] = f"it gives the outcome away: {filled if confined.filled >= MOST else valued}"
        elif confined.filled >= MANY and is_event:
            found.doubted[name] = filled
        elif (
            confined.value
            and (is_telling or self._is_event is None)
            and (sounds or self._has_level_of_death(profile, confined.levels))
        ):
            found.doubted[name] = f"{sounds or 'one of its levels speaks of death'}, and {valued}"

    @staticmethod
    def _has_level_of_death(profile: Profile, levels: tuple[int, ...]) -> bool:
        keys = profile.categories.keys if profile.categories else []
        return any(vocabulary.DEATH.among(words_of(keys[level])) for level in levels)

    def _best_link(self, profile: Profile) -> float:
        """Unlike agreement by cut-offs, this is not flattered by a small table."""
        assert self._classes is not None
        if profile.column.kind == "category":
            return 0.0
        values, labels = profile.values[self._rows], self._classes.labels
        return max(abs(somers_d(values, labels == label)) for label in range(len(self._classes.sizes)))

    def _judge_by_amounts(self, profile: Profile, is_time: bool) -> None:
        if self._amounts is None:
            return
        found, name, amounts = self._found, profile.name, self._amounts.amounts
        (closeness, is_in_step), values = self._amounts.closeness(profile), profile.values[self._rows]
        is_part = profile.column.kind == "number" and any(
            ends_earlier(*pair) is not None for pair in ((values, amounts), (amounts, values))
        )
        tied = f"it equals {self._amount_name!r} in many rows, and is otherwise always on one side of it"
        if closeness >= LEAK_BY_RANKS and is_in_step:
            found.proved[name] = f"it gives the outcome away: it puts the rows in the order of {self._amount_name!r}"
        elif is_part and self._classes:
            found.proved[name] = f"it was measured over the same follow-up: {tied}"
        elif is_part:
            found.doubted[name] = tied
        elif closeness >= NEARLY_A_COPY:
            found.doubted[name] = f"it is all but a copy of {self._amount_name!r}"
        elif is_time and closeness >= self._bar_for_times:
            found.doubted[name] = f"its name speaks of time, and it goes closely with {self._amount_name!r}"
        elif closeness >= CLOSE and (sounds := self._sounds_like_the_outcome(name)):
            found.doubted[name] = f"{sounds}, and it goes closely with {self._amount_name!r}"
        elif closeness >= VERY_CLOSE:
            found.strong.append(name)

    def _judge_as_time(self, profile: Profile, is_time: bool, is_at_an_edge: bool) -> None:
        if self._is_event is None:
            return
        name, kind, values = profile.name, profile.column.kind, profile.values[self._rows]
        # Among thousands of assays, some have the shape of a follow-up time by chance.
        is_judged = is_time or (is_at_an_edge and self._amounts is None)
        if kind == "number" and is_judged and (sign := follow_up.sign_of_follow_up(values, self._is_event, is_time)):
            self._found.likely_times[name] = sign
        is_date = kind == "date" and not vocabulary.AGE.among(self._words[name])
        if is_date and (sign := follow_up.sign_of_last_contact(values, self._is_event)):
            self._found.doubted.setdefault(name, sign)

    def _find_recodings(self) -> None:
        """Yes/no columns that only flag some values of a leak, as its one-hot columns do."""
        proved = self._found.proved
        for leak in list(proved):
            sources = pd.factorize(self._profiles[leak].values[self._rows], use_na_sentinel=False)[0]
            if not 2 <= sources.max() < min(MAX_CODES, len(sources) // 10):
                continue
            first = np.unique(sources, return_index=True)[1][sources]
            for profile in at_the_edges(list(self._profiles.values())):
                flags = pd.factorize(profile.values[self._rows], use_na_sentinel=False)[0]
                if flags.max() == 1 and np.array_equal(flags, flags[first]):
                    proved.setdefault(profile.name, f"it recodes {leak!r}, which gives the outcome away")

    def _find_second_outcomes(self, is_event: np.ndarray) -> None:
        """Such as a relapse, with its own time, in a study of death."""
        found, flags = self._found, {}
        times = {self._amount_name: self._amounts.amounts} if self._amounts else {}
        for profile in at_the_edges(list(self._profiles.values())):
            values = profile.values[self._rows]
            distinct = np.unique(values[~np.isnan(values)])
            if len(distinct) == 2:
                flags[profile.name] = values == distinct[1]
            elif len(distinct) >= follow_up.MIN_TIMES and distinct[0] >= 0 and profile.column.kind == "number":
                times[profile.name] = values
        linked = {name: flag for name, flag in flags.items() if somers_d(flag.astype(float), is_event)}
        goes_with: dict[str, str] = {}
        for earlier, later, flag in follow_up.paired_times(times, linked | {self._target: is_event}):
            goes_with[flag] = earlier
            for name, other in ((earlier, later), (later, earlier)):
                if name in self._profiles:
                    found.likely_times.setdefault(name, f"it equals {other!r} except where {flag!r} marks an event")
        names = [name for name in (*found.named_times, *found.likely_times) if not self._is_date(name)]
        spans = {name: self._profiles[name].values[self._rows] for name in names}
        if self._amounts:
            spans[self._amount_name] = self._amounts.amounts
        flags = {name: flag for name, flag in flags.items() if not vocabulary.KNOWN_BEFORE.among(self._words[name])}
        for name in (self._target, *flags):
            if time := follow_up.named_for(words_of(name), list(spans)):
                goes_with[name] = time
        own = self._amount_name if self._amounts else self._own_time(spans, goes_with, is_event)
        found.own_time = None if self._amounts else own
        for name, flag in flags.items():
            time = goes_with.get(name)
            if time is None and name in linked:
                time = self._time_that_ends_with(name, flag, spans, own, is_event)
            if time is not None:
                found.doubted.setdefault(name, f"it looks like a second outcome, which goes with the time {time!r}")

    def _own_time(self, spans: dict[str, np.ndarray], goes_with: dict[str, str], is_event: np.ndarray) -> str | None:
        def unlikeliness(name: str) -> tuple[bool, bool, float]:
            return name != goes_with.get(self._target), name in goes_with.values(), somers_d(spans[name], is_event)

        # One that is recorded only for the dead, or only for the living, cannot serve as the follow-up.
        whole = [name for name, values in spans.items() if np.isnan(values).mean() < MANY]
        return min(whole, key=unlikeliness, default=None)

    def _is_date(self, name: str) -> bool:
        return self._profiles[name].column.kind == "date"

    def _time_that_ends_with(
        self, name: str, flag: np.ndarray, spans: dict[str, np.ndarray], own: str | None, is_event: np.ndarray
    ) -> str | None:
        # The outcome's own time goes with any strong predictor, so it counts only beside a telling name.
        for time, values in spans.items():
            bar = max(follow_up.SECOND_OUTCOME, abs(somers_d(values, is_event)))
            if time != own and abs(somers_d(values, flag)) > bar:
                return time
        words = self._words[name]
        return own if _names_an_end_point(words) or vocabulary.RELAPSE.among(words) else None

"""Columns that are known only once the outcome is: follow-up time, and whatever restates the outcome."""

import re

import numpy as np
import pandas as pd

from stackstudy.data.kinds import Profile, words_of
from stackstudy.serving.parsing.numerals import CLOCK

# Agreement is balanced accuracy, rescaled so that chance gives 0 and a copy of the outcome gives 1.
LEAK_BY_VALUES = 0.95
LEAK_BY_CUTS = 0.98  # stricter, because a real biomarker can come close and a cut is fitted to the same rows
LEAK_BY_CODES = 0.9  # for a short list of codes that sorts three classes or more, which no single test does
MAX_CODES = 15
VERY_STRONG = 0.8
MIN_JUDGED_PATIENTS = 20
MIN_EVENTS_BY_VALUES = 5  # in the second-largest class
MIN_EVENTS_BY_CUTS = 15
JUDGED_ROWS_A_CLASS = 10_000
MAX_RECODED_VALUES = 30

_SPAN = "(time|times|days?|weeks?|months?|mos?|years?|yrs?|duration|period|length)"
_FOLLOW_UP = (
    "(followup|follow|fup?|surv|([a-z]+(free|specific)|overall)?survival|os|pfs|dfs|rfs|efs|dss|censor(ed|ing)?)"
)
_SMALL_WORDS = ("an", "any", "at", "by", "had", "has", "is", "no", "on", "or", "the", "to", "was")
_MARKS_AN_OUTCOME = ("status", "event", "flag", "indicator", "outcome", "label", "class", "binary", "yn")
_EVENT = "event|death|died|dead|relapse|recurrence|progression|failure|outcome|censor(ed|ing)?|endpoint"
_LAST_SEEN = "last(followup|fu|contact|seen|knownalive|alive)|end(followup|study)"


def _telling_words(name: str) -> list[str]:
    return [word for word in words_of(name) if word not in ("in", "of") and not word.isdecimal()]


def is_follow_up(profile: Profile, target: str) -> bool:
    """By name: a clotting time, or the years since a diagnosis, look no different in their values."""
    if profile.column.kind == "category" or profile.column.unit == CLOCK:
        return False
    words, target_words = _telling_words(profile.name), _telling_words(target)
    name, own = "".join(words), [word for word in target_words if len(word) > 1 and word not in _SMALL_WORDS]
    spellings = [spelling for spelling in ("".join(target_words), "".join(own), *own) if len(spelling) > 1]
    event = "|".join([_EVENT, _LAST_SEEN, *map(re.escape, spellings)])
    # A short word counts only by itself: `mi` is in `time_to_mi`, but not in `time_to_admission`.
    distinct = [word for word in spellings if len(word) > 3 or word in words or len(words) == 1]
    event_inside = "|".join([_EVENT, _LAST_SEEN, *map(re.escape, distinct)])
    if profile.column.kind == "date":
        return bool(re.fullmatch(f"(date|dt|time)?({event}|{_FOLLOW_UP})(date|dt|time)?|dod", name))
    topics = [word for word in own if word not in _MARKS_AN_OUTCOME]
    subjects = [word for word in topics if not re.fullmatch(f"{_EVENT}|{_FOLLOW_UP}", word)] if len(topics) > 1 else []
    if words == ["osm"] or name in [f"{subject}duration" for subject in subjects]:
        return False  # osmolality, or a `disease_duration` that is known before the `disease_progression`
    patterns = (
        f"{_FOLLOW_UP}({_SPAN}{{1,2}}|[dmy])?",
        f"{_SPAN}({_FOLLOW_UP}|followed|survived|observed|atrisk){_SPAN}?",
        f"([a-z]*{_SPAN}|t)(to|until|till)[a-z]*?({event_inside})[a-z]*",
        f"({event}|observation|obs){_SPAN}{{1,2}}",
        f"time({event})",
        f"((disease|progression|relapse|recurrence|event|metastasis)free|pfi|dfi){_SPAN}{{1,2}}",
        f"(time|tte|dtime|stime|lenfol|personyears){_SPAN}?",
    )
    # With a handful of values it is a flag, or the number of a visit.
    return any(re.fullmatch(pattern, name) for pattern in patterns) and profile.distinct > 5


class LeakDetector:
    """Measures how closely single columns give the outcome away, on training rows only."""

    def __init__(self, rows: np.ndarray, labels: np.ndarray, groups: np.ndarray) -> None:
        # One row per patient and class, or a patient's other visits would vouch for any column.
        chosen = np.flatnonzero(~pd.Series(groups * (labels.max() + 1) + labels).duplicated().to_numpy())
        by_class = [chosen[labels[chosen] == label] for label in np.unique(labels)]
        by_class = [members[:: -(-len(members) // JUDGED_ROWS_A_CLASS)] for members in by_class]
        self._rows = rows[np.concatenate(by_class)]
        self._sizes = np.array([len(members) for members in by_class])
        self._labels = np.repeat(np.arange(len(by_class)), self._sizes)
        self._events = np.sort(self._sizes)[-2] if len(self._rows) >= MIN_JUDGED_PATIENTS else 0

    def agreement(self, profile: Profile) -> tuple[float, bool]:
        """The column's agreement with the outcome, and whether that makes it a leak."""
        if self._events < MIN_EVENTS_BY_VALUES:
            return 0.0, False
        values, index = np.unique(profile.values[self._rows], return_inverse=True)
        classes = len(self._sizes)
        counts = np.bincount(index * classes + self._labels, minlength=len(values) * classes).reshape(-1, classes)
        by_values = max(self._by_values(counts), self._as_flag(counts))
        present, gaps = (counts[:-1], counts[-1]) if np.isnan(values[-1]) else (counts, 0 * counts[0])
        # A cause or date of death gives the outcome away just by being filled in.
        by_values = max(by_values, self._by_values(np.stack([present.sum(axis=0), gaps])))
        has_order = profile.column.kind != "category" and self._events >= MIN_EVENTS_BY_CUTS
        by_cuts = self._by_cuts(present, gaps) if has_order else 0.0
        bar = LEAK_BY_CODES if 2 < classes <= len(values) <= MAX_CODES else LEAK_BY_VALUES
        return max(by_values, by_cuts), by_values >= bar or by_cuts >= LEAK_BY_CUTS

    def _rescaled(self, summed_recall: float) -> float:
        return float(summed_recall - 1) / (len(self._sizes) - 1)

    def _by_values(self, counts: np.ndarray) -> float:
        """(values, classes). Each row is given the class that the other rows with its value point to."""
        shares = counts / self._sizes
        ranked = np.sort(shares, axis=1)
        is_right = (shares == ranked[:, -1:]) & ((counts - 1) / self._sizes > ranked[:, -2:-1])
        return self._rescaled(shares[is_right].sum())

    def _as_flag(self, counts: np.ndarray) -> float:
        """Among several classes, a yes/no column can restate just one of them."""
        if len(counts) != 2 or len(self._sizes) == 2:
            return 0.0
        # Rows on which flag and class disagree, against the smaller of the class and the rest.
        wrong = (counts.sum(axis=1, keepdims=True) - counts + counts[::-1]).min(axis=0)
        agreement = 1 - wrong / np.minimum(self._sizes, self._sizes.sum() - self._sizes)
        return float(agreement[self._sizes >= MIN_EVENTS_BY_CUTS].max(initial=0))

    def _by_cuts(self, counts: np.ndarray, gaps: np.ndarray) -> float:
        """The best that cut-offs do: one band per class, or with two classes a normal range."""
        shares = np.vstack([0 * gaps, np.cumsum(counts, axis=0)]) / self._sizes
        medians = (shares < shares[-1] / 2).sum(axis=0)
        best = 0.0
        for bands in [(0, 1, 0), (1, 0, 1)] if len(self._sizes) == 2 else [np.argsort(medians)]:
            recall = shares[:, bands[0]]  # the best sum of recalls over the values up to each one
            for label in bands[1:]:
                recall = shares[:, label] + np.maximum.accumulate(recall - shares[:, label])
            best = max(best, recall[-1])
        return self._rescaled(best + (gaps / self._sizes).max())

    def recodes(self, profile: Profile, leak: Profile) -> bool:
        """Whether a yes/no column only flags some values of a leak, as its one-hot columns do."""
        sources = pd.factorize(leak.values[self._rows], use_na_sentinel=False)[0]
        if not 2 <= sources.max() < min(MAX_RECODED_VALUES, len(sources) // 10):
            return False
        flags = pd.factorize(profile.values[self._rows], use_na_sentinel=False)[0]
        return bool(flags.max() == 1 and len(np.unique(2 * sources + flags)) == sources.max() + 1)

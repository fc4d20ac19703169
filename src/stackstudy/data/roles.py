"""What becomes of each column other than the outcome: proof leaves it out, and a doubt does so until it is settled."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from stackstudy.data.associations import Sample
from stackstudy.data.cautions import listed
from stackstudy.data.declarations import Declared
from stackstudy.data.dictionary import Entry, Role
from stackstudy.data.identifiers import Identifies, is_a_persons_name
from stackstudy.data.kinds import Profile
from stackstudy.data.leaks import IS_FOLLOW_UP, LeakDetector, Leaks
from stackstudy.doubts import Answer, Doubt, about_column
from stackstudy.outcomes.outcome import Outcome
from stackstudy.serving.schema import Schema


@dataclass
class Roles:
    declared: Declared
    profiles: list[Profile]  # excluded columns too: one of them may still say who the patient is
    left_out: dict[str, str]  # column -> reason
    identifiers: dict[str, Identifies] = field(default_factory=dict)
    follow_up: str | None = None  # a time that the outcome ignores
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    doubts: list[Doubt] = field(default_factory=list)

    @property
    def remaining(self) -> list[Profile]:
        return [profile for profile in self.profiles if profile.name not in self.left_out]

    def identifying(self, *what: Identifies) -> Iterator[str]:
        return (name for name, found in self.identifiers.items() if found in what and not is_a_persons_name(name))

    def is_open(self, name: str) -> bool:
        return name not in self.left_out and name not in self.declared.kept

    def leave_out(self, name: str, reason: str) -> None:
        if keeper := self.declared.kept.get(name):
            self.warnings.append(f"{name!r} is used because of {keeper}, although {reason}.")
        else:
            self.left_out.setdefault(name, reason)

    def doubt(self, doubt: Doubt, reason: str) -> None:
        self.doubts.append(doubt)
        self.left_out |= {name: reason for name in doubt.columns if name not in self.left_out}

    def judge_leaks(self, sample: Sample, outcome: Outcome, targets: np.ndarray) -> None:
        observed = outcome.observed(targets)
        judged = [profile for profile in self.profiles if profile.name not in self.identifiers]
        leaks = LeakDetector(judged, sample, observed, outcome.columns).find()
        if observed.amounts is None:
            self.follow_up = leaks.own_time or next(iter(leaks.named_times), None)
            self._ask_about_follow_up(leaks)
        for name in leaks.named_times:
            self.leave_out(name, IS_FOLLOW_UP)
        for name, reason in leaks.proved.items():
            if name not in leaks.named_times:
                self.leave_out(name, reason)
        for name, sign in (leaks.likely_times | leaks.doubted).items():
            if self.is_open(name):
                doubt = about_column(name, f"{name!r} may be known only once the outcome is: {sign}.")
                self.doubt(doubt, f"it may be known only once the outcome is: {sign}")
        if strong := [name for name in leaks.strong if name not in self.left_out]:
            self.warnings.append(
                f"Very strong on its own: {listed(strong)}. Check that it is known before the outcome is; "
                "if not, pass --exclude."
            )

    def _ask_about_follow_up(self, leaks: Leaks) -> None:
        """A label that ignores how long each patient was followed is no risk by any set time."""
        time = leaks.own_time
        if time in self.declared.kept and time not in leaks.named_times:
            self.follow_up = None
        is_answered = any(name in self.declared.excluded for name in leaks.named_times)
        if time is None or not self.is_open(time) or is_answered:
            return
        sign = None if time in leaks.named_times else leaks.likely_times[time]
        text = f"{time!r} {f'may be follow-up time: {sign}' if sign else 'looks like follow-up time'}."
        answers = (
            Answer("For risks over time, allowing for censoring", "--follow-up", time),
            Answer("To predict the label as it stands", "--exclude", time),
            Answer("If it is no follow-up time, and is known when a prediction is made", "--keep", time),
        )
        self.doubt(
            Doubt(text, answers, (time,), commands=2), f"it may be follow-up time: {sign}" if sign else IS_FOLLOW_UP
        )

    def entries(self, outcome: Outcome, targets: np.ndarray, schema: Schema, patient: str | None) -> list[Entry]:
        """The lines of a dictionary that, given back as it is, leads to the same study and settles its doubts."""
        learnt = {column.name: column for column in schema.columns}
        special: dict[str | None, Role] = {patient: "patient", self.declared.columns.site: "site"}

        def entry(profile: Profile) -> Entry:
            name = profile.name
            if column := learnt.get(name):
                return Entry(name, "predictor", column.kind, column.gap_codes, profile.reason)
            gaps = self.declared.gaps.get(name, ())
            return Entry(name, special.get(name, "excluded"), profile.column.kind, gaps, self.left_out[name])

        return [*_outcome_entries(outcome, targets), *map(entry, self.profiles)]


def _outcome_entries(outcome: Outcome, targets: np.ndarray) -> Sequence[Entry]:
    gaps = [tuple(coding["gaps"]) for coding in outcome.codings]
    has_classes = outcome.observed(targets).classes is not None
    first = Entry(
        outcome.column, "outcome", "category" if has_classes else "number", gaps[0], "it is what is predicted"
    )
    reason = "it is the time to the event or to censoring"
    return [first, *(Entry(name, "follow_up", "number", gaps[-1], reason) for name in outcome.columns[1:])]

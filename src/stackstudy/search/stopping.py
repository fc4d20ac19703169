"""The budget of a search that was given no --time. It ends when more trials have stopped improving the champion."""

import math
from collections.abc import Sequence

from stackstudy.data.cohort import Cohort
from stackstudy.ensemble.champion import QuickBlend
from stackstudy.search.budget import Budget, Reserve
from stackstudy.trials.family_spec import FamilySpec
from stackstudy.trials.records import Proposal, Trial

# These count the seconds that trials took, and not the clock's, so that more workers end the same search sooner.
LONGEST_OWED = 10.0  # a family that promises little, and costs more, is not waited for
ROUND = 0.25  # of the seconds so far
SHORTEST_ROUND = 1.0
MIN_GAIN = 0.003  # of the blend's loss, for a round to earn another


class SelfEndingBudget(Budget):
    """First come the trials that are owed: the promising families' starting points, and one trial of every other
    family. Then the search goes on in ever longer rounds, until one of them gains too little."""

    def __init__(self, cohort: Cohort, specs: Sequence[FamilySpec], deadline: float, reserve: Reserve) -> None:
        super().__init__(cohort, specs, deadline, reserve)
        self._has_stopped_paying = False
        self._owed_running: set[tuple[str, int]] = set()
        self._is_past_owed = False
        self._trial_seconds = 0.0
        self._round_ends = 0.0
        self._loss = math.inf  # when this round began

    @property
    def is_review_due(self) -> bool:
        return self._is_round_over or super().is_review_due

    @property
    def ending(self) -> str:
        """Why the search is over, once it is."""
        if self._has_stopped_paying or self.seconds_left > ROUND * self.seconds:
            return (
                "The search stopped early, as more trials had stopped improving the champion. --time sets its length."
            )
        return "The search used all of its default time, and more might improve the champion. Try --time 10m."

    def review(self, blend: QuickBlend) -> None:
        super().review(blend)
        if self._is_round_over:
            self._has_stopped_paying |= blend.loss >= (1 - MIN_GAIN) * self._loss
            self._loss, self._round_ends = blend.loss, self._trial_seconds + self._round

    def order(self) -> list[str]:
        return [] if self._has_stopped_paying else sorted(super().order(), key=lambda name: not self._is_owed(name))

    def admit(
        self, proposals: Sequence[Proposal], *, is_grid: bool, wait: float = 0
    ) -> tuple[Sequence[Proposal], float] | None:
        is_owed = self._is_owed(proposals[0].family)
        self._is_past_owed |= not is_owed
        if is_owed or not self._has_result:
            admitted = super().admit(proposals, is_grid=is_grid, wait=wait)
            self._owed_running |= {(one.family, one.number) for one in proposals if admitted and is_owed}
            return admitted
        # One slow trial must not hold up the end of a round in which all the others have finished.
        if self._expect(proposals) > self._round / 2:
            return None
        admitted = super().admit(proposals, is_grid=is_grid, wait=wait)
        return admitted and (admitted[0], min(admitted[1], self._round))

    def observe(self, trial: Trial) -> None:
        super().observe(trial)
        self._owed_running.discard(trial.key)
        self._trial_seconds += trial.seconds

    @property
    def _round(self) -> float:
        return max(ROUND * self._trial_seconds, SHORTEST_ROUND)

    @property
    def _is_round_over(self) -> bool:
        is_under_way = self._has_result and self._is_past_owed and not self._owed_running
        return is_under_way and self._trial_seconds >= self._round_ends

    def _is_owed(self, name: str) -> bool:
        started = self._started_trials[name]
        if name in self._promising:
            return started < max(self._starts[name], 1)
        return not started and (name in self._named or self._usual[name] < LONGEST_OWED * self._costs.slowness)

"""Shares a wall-clock budget between families, and starts no trial that cannot finish."""

import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from stackstudy.data.cohort import Cohort
from stackstudy.ensemble.champion import QuickBlend
from stackstudy.families.family import Family
from stackstudy.search.costs import Costs
from stackstudy.trials.family_spec import FamilySpec
from stackstudy.trials.records import Proposal, Trial

LONGEST_TRIAL = 0.5  # of the search, for the most promising family; for the others in proportion
LONGEST_SMALL_TRIAL = 0.15  # of the search, for any family on a cohort too small to sample
MOST_MISJUDGED = 10  # times its expected seconds, after which a trial is stopped
MAX_LEARNING_RATE = 0.4  # up to here, a booster loses less by longer steps than by fewer rows
MIN_SAMPLED_ROWS = 1000
MIN_USEFUL_ROWS = 30_000  # a trial on fewer, of a cohort that has more, will not reach the blend
WEIGHT_SHARE = 3.0  # the claim of a family that is the whole blend, beside the most promising family's 1
SEARCHED_SHARE = 0.3  # a sampled trial adds less to the blend than a starting point does
OVERRUN = 0.1  # a trial that stops at its deadline gets this share more, to score its rows and store its models
UNTRIED_FIRST_AFTER = 0.5  # of the search
URGENT_TRIAL = 0.4  # of the search: below this, a promising family's first trial precedes any other's second
LEAST_USEFUL_SECONDS = 2.0  # for a trial that can stop at any moment
OWED_TRIAL = 0.04  # of the search: a family that costs more is not put first merely because it is untried
REVIEWS = 12  # of how the seconds are shared, in one search
MAX_OPTIONAL_RESERVE = 0.2  # of the budget, for work after the search that can be left out

# The seconds to leave for what follows the search, given the champion's likely members, this machine's slowness, and
# the most seconds for work that can be left out.
Reserve = Callable[[Sequence[Trial], float, float], float]


class Budget:
    def __init__(self, cohort: Cohort, specs: Sequence[FamilySpec], deadline: float, reserve: Reserve) -> None:
        self.deadline = deadline
        self._reserve = reserve
        self._reserved = reserve([], 1, 0)
        self._started = time.monotonic()
        self._costs = Costs(cohort)
        self._families = {spec.name: spec.family for spec in specs}
        starts = {spec.name: spec.space.starts(len(cohort.train)) for spec in specs}
        self._starts = {name: len(points) for name, points in starts.items()}
        first_points = {spec.name: next(iter(starts[spec.name]), spec.space.fixed) for spec in specs}
        self._usual = {name: self._costs.expect(self._families[name], point) for name, point in first_points.items()}
        self._spent = dict.fromkeys(self._families, 0.0)
        self._running: dict[tuple[str, int], float] = {}
        self._started_trials: Counter[str] = Counter()
        self._has_result = False
        self._next_review = self._started
        self._weights: dict[str, float] = {}
        self._named = {spec.name for spec in specs if spec.is_named}
        most = max(family.claim for family in self._families.values())
        self._promise = {name: family.claim / most for name, family in self._families.items()}
        self._promising = {name for name, family in self._families.items() if family.claim > 1}

    @property
    def seconds_left(self) -> float:
        return self.deadline - self._reserved - time.monotonic()

    @property
    def seconds(self) -> float:
        return max(self.deadline - self._reserved - self._started, 1e-3)

    @property
    def is_review_due(self) -> bool:
        return time.monotonic() >= self._next_review

    def review(self, blend: QuickBlend) -> None:
        """Take in a blend of the trials so far."""
        self._next_review = time.monotonic() + self.seconds / REVIEWS
        members = list(zip(blend.members, blend.shares, strict=True))
        self._weights = {name: sum(share for one, share in members if one.family == name) for name in self._families}
        slowness = min(max(self._costs.slowness, 1), 2)
        optional = MAX_OPTIONAL_RESERVE * (self.deadline - self._started)
        self._reserved = self._reserve(blend.members, slowness, optional)

    def order(self) -> list[str]:
        """The families, the one furthest behind its share first. The promising ones' starting points precede all."""
        is_late = self.seconds_left < (1 - UNTRIED_FIRST_AFTER) * self.seconds
        # A family leads the first blends merely because its rivals have not run yet.
        tried = sum(self._promise[name] for name in self._started_trials) / sum(self._promise.values())
        trust = WEIGHT_SHARE * tried**3

        def standing(name: str) -> tuple[bool, bool, float]:
            is_new = not self._started_trials[name]
            is_owed = is_late and is_new and (name in self._named or self._usual[name] < OWED_TRIAL * self.seconds)
            has_starts = self._started_trials[name] < self._starts[name]
            share = self._promise[name] + trust * self._weights.get(name, 0)
            if not has_starts:
                share *= SEARCHED_SHARE
            is_urgent = name in self._promising and is_new and self._usual[name] < URGENT_TRIAL * self.seconds
            return (
                not (is_owed or is_urgent),
                not (has_starts and name in self._promising),
                (self._spent[name] + self._usual[name]) / share,
            )

        return sorted(self._families, key=standing)

    def admit(
        self, proposals: Sequence[Proposal], *, is_grid: bool, wait: float = 0
    ) -> tuple[Sequence[Proposal], float] | None:
        """The proposals, made cheaper if need be, with the seconds that they may take. None if they cannot fit.

        `wait` is the longest that they may wait for a worker.
        """
        family, left = self._families[proposals[0].family], (self.seconds_left - wait) / (1 + OVERRUN)
        if is_grid:
            # A cell must stay the cell that was asked for, so it is never sampled or hurried.
            allowed = left if self._expect(proposals) < left else None
        else:
            proposal, allowed = self._fitted(family, proposals[0], left)
            proposals = [proposal]
        if allowed is None:
            if self._has_result or self._running:
                return None
            # However short the budget, a study needs one result.
            proposals = proposals if is_grid else [list(self._ever_cheaper(family, proposals[0]))[-1]]
            stops = family.stops_in_time(proposals[0].params)
            allowed = 3 * self._expect(proposals) + (2 if stops else 10)
            if stops and not self._started_trials:  # only if this yields nothing is the deadline given up
                allowed = min(allowed, max(left, LEAST_USEFUL_SECONDS))
        expected = self._expect(proposals)
        self._started_trials[family.name] += 1
        self._spent[family.name] += expected
        self._running |= {(family.name, proposal.number): expected / len(proposals) for proposal in proposals}
        return proposals, allowed

    def observe(self, trial: Trial) -> None:
        self._costs.observe(self._families[trial.family], trial)
        self._started_trials[trial.family] += trial.key not in self._running  # logged by an earlier search
        self._spent[trial.family] += trial.seconds - self._running.pop(trial.key, 0)
        self._has_result |= trial.status == "FINISHED"
        if trial.status == "FINISHED":
            self._usual[trial.family] = trial.seconds

    def _expect(self, proposals: Sequence[Proposal]) -> float:
        return max(self._costs.expect(self._families[one.family], one.params) for one in proposals)

    def _fitted(self, family: Family, proposal: Proposal, left: float) -> tuple[Proposal, float | None]:
        """The fullest form of the proposal that fits its family's share, and the seconds that it may take."""
        is_new, stops = not self._started_trials[family.name], family.stops_in_time(proposal.params)
        promise = 1 if is_new and family.name in self._named else self._promise[family.name]
        fair, expected = min(LONGEST_TRIAL * self.seconds * promise, left), self._expect([proposal])
        # A guess can be several times too high, and a trial that is too slow gives up after its first fold.
        is_worth_a_try = is_new and family.name in self._promising and not stops and self._costs.rows < MIN_USEFUL_ROWS
        if is_worth_a_try and 0.8 * fair < expected <= 3 * fair:
            return proposal, min(1.5 * fair, left)
        for cheaper in self._ever_cheaper(family, proposal):
            # On a small part of the rows a trial cannot win, but a family's first still shows where it stands.
            is_sampled = cheaper.params.get("max_rows") != proposal.params.get("max_rows")
            if is_sampled and cheaper.params["max_rows"] < MIN_USEFUL_ROWS and not is_new:
                break
            if (seconds := self._expect([cheaper])) <= fair * (1.5 if stops else 0.8):
                most = max(fair, seconds) * (1.3 if stops else 2) + 1
                return cheaper, min(most, MOST_MISJUDGED * seconds + 2, left)
        fits = expected <= min(LONGEST_SMALL_TRIAL * self.seconds, 0.8 * left)
        return proposal, min(3 * expected + 2, left) if fits else None

    def _ever_cheaper(self, family: Family, proposal: Proposal) -> Iterator[Proposal]:
        """The proposal itself, then with a booster's steps lengthened, and then on fewer and fewer rows."""
        yield proposal
        params = proposal.params
        if "n_estimators" in family.shares_fit and family.stops_in_time(params):
            while 0 < 2 * (params.get("learning_rate") or 0) <= MAX_LEARNING_RATE:
                params = params | {"learning_rate": 2 * params["learning_rate"]}
                yield replace(proposal, params=params)
        # Halving keeps the sizes few, so that trials share their preprocessed folds.
        rows = self._costs.rows // 2
        while rows >= MIN_SAMPLED_ROWS and "max_rows" not in params:
            yield replace(proposal, params=params | {"max_rows": rows})
            rows //= 2

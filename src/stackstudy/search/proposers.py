"""What each family tries next."""

import itertools
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from typing import Protocol

from stackstudy.search.samplers import RANDOM_UNTIL, RangeSampler, grid_cells
from stackstudy.settings import Params, Search
from stackstudy.trials.family_spec import FamilySpec
from stackstudy.trials.records import Proposal, Trial, params_key

# In a repeatable search, trial n is proposed from trials 0 to n - LAG, whichever finish first. So LAG trials of one
# family can run at once.
LAG = 4
ATTEMPTS = 20  # at a proposal that has not been tried yet


class Proposer(Protocol):
    @property
    def remaining(self) -> int | None:
        """Trials not yet proposed, or None if there is no end to them."""

    def propose(self) -> Sequence[Proposal]:
        """Trials that share one fit. None at all when the family is done, or must wait for a result."""

    def tell(self, trial: Trial) -> None: ...


def make_proposer(spec: FamilySpec, search: Search, seed: int, rows: int, logged: Sequence[Trial]) -> Proposer:
    """A trial that was cut short does not count, so it is proposed again."""
    counted = [trial for trial in logged if trial.is_spent]
    if search.sampler == "grid":
        return GridProposer(spec, search.trials, seed, counted)
    return RangeProposer(spec, search, seed, rows, counted)


def _free_numbers(taken: Iterable[Trial]) -> Iterator[int]:
    numbers = {trial.number for trial in taken}
    return (number for number in itertools.count() if number not in numbers)


def _distinct(points: Iterable[Params]) -> dict[str, Params]:
    return {params_key(point): point for point in points}


class GridProposer:
    def __init__(self, spec: FamilySpec, most: int | None, seed: int, logged: Sequence[Trial]) -> None:
        done = _distinct(trial.params for trial in logged)
        cells = list(_distinct(grid_cells(spec.space, seed)).items())[:most]
        numbers, shared = _free_numbers(logged), spec.family.shares_fit
        batches: dict[str, list[Proposal]] = {}
        for key, cell in cells:
            if key not in done:
                fit = params_key({name: value for name, value in cell.items() if name not in shared})
                batches.setdefault(fit, []).append(Proposal(spec.name, next(numbers), cell))
        self._batches = deque(batches.values())
        self.remaining = sum(map(len, self._batches))

    def propose(self) -> Sequence[Proposal]:
        batch = self._batches.popleft() if self._batches else []
        self.remaining -= len(batch)
        return batch

    def tell(self, trial: Trial) -> None:
        """A grid does not learn."""


class RangeProposer:
    """The starting points, then TPE or random draws."""

    def __init__(self, spec: FamilySpec, search: Search, seed: int, rows: int, logged: Sequence[Trial]) -> None:
        self._name, self._metric = spec.name, search.metric
        self._is_repeatable = search.seconds is None
        self._sampler = RangeSampler(spec.name, spec.space, seed, uses_history=search.sampler == "tpe")
        self._starts = list(_distinct(spec.space.starts(rows)).values())
        self._numbers = _free_numbers(logged)
        self._next = next(self._numbers)
        self._first_tried = {params_key(trial.params): trial.number for trial in reversed(logged)}
        self._untold = {trial.number: trial for trial in logged}
        self._told = 0
        self.remaining = None if search.trials is None else max(search.trials - len(logged), 0)

    def propose(self) -> Sequence[Proposal]:
        if self.remaining == 0:
            return []
        number = self._next
        is_start = number < len(self._starts)
        if not is_start and not self._catch_up(number):
            return []
        params = self._starts[number] if is_start else self._new_point(number)
        if params is None:
            self.remaining = 0
            return []
        self._first_tried.setdefault(params_key(params), number)
        self._next = next(self._numbers)
        self.remaining = None if self.remaining is None else self.remaining - 1
        return [Proposal(self._name, number, params, is_start)]

    def tell(self, trial: Trial) -> None:
        self._untold[trial.number] = trial

    def _new_point(self, number: int) -> Params | None:
        """None once a space of few choices seems used up."""
        for attempt in range(ATTEMPTS):
            params = self._sampler.ask(number, attempt)
            if self._first_tried.get(params_key(params), number) >= number:
                return params
        return None

    def _catch_up(self, number: int) -> bool:
        """Give the sampler the history that this trial is proposed from, unless some of it is still running."""
        if not self._sampler.uses_history:
            self._untold.clear()
            return True
        wanted: Sequence[int] = sorted(self._untold)
        if self._is_repeatable:
            if number - LAG + 1 < RANDOM_UNTIL:
                return True
            wanted = range(self._told, number - LAG + 1)
            if any(earlier not in self._untold for earlier in wanted):
                return False
        for earlier in wanted:
            trial = self._untold.pop(earlier)
            self._sampler.tell(trial.params, trial.loss(self._metric))
        self._told += len(wanted)
        return True

"""The loop that asks each family for trials, hands them to workers, and writes their results to the ledger."""

import math
import time
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import suppress
from dataclasses import dataclass, replace

from stackstudy.data.cohort import Cohort
from stackstudy.ensemble.champion import quick_blend
from stackstudy.errors import StudyError
from stackstudy.search.budget import OVERRUN, Budget
from stackstudy.search.proposers import make_proposer
from stackstudy.settings import Settings
from stackstudy.trials.family_spec import FamilySpec
from stackstudy.trials.records import (
    BEST_PER_FAMILY,
    Ledger,
    Proposal,
    Result,
    Trial,
    by_family,
    ranked,
    unscored,
    worth_keeping,
)
from stackstudy.trials.training import TrialBatch, run_trials
from stackstudy.trials.workers import WorkerLost, Workers

TICK_SECONDS = 0.25
GRACE_SECONDS = 0.2
MAX_REFUSALS = 6  # proposals in a row that did not fit, after which a family is done
MAX_FAILURES = 10  # under --time, with no trial finished, after which a family is done


@dataclass(frozen=True)
class Progress:
    trials: int
    failed: int
    remaining: int | None
    seconds_left: float | None
    metric: str
    best: Trial | None


def _limit(batch: TrialBatch) -> float:
    return batch.seconds * (1 + OVERRUN) + GRACE_SECONDS


class Coordinator:
    def __init__(
        self,
        cohort: Cohort,
        specs: Sequence[FamilySpec],
        settings: Settings,
        ledger: Ledger,
        workers: Workers,
        budget: Budget | None,
    ) -> None:
        self._cohort, self._settings, self._ledger = cohort, settings, ledger
        self._workers, self._budget = workers, budget
        self._metric = settings.search.metric
        self._specs = {spec.name: spec for spec in specs}
        logged = by_family(ledger.trials)
        self._proposers = {
            name: make_proposer(
                spec, settings.search, settings.validation.seed, len(cohort.train), logged.get(name, [])
            )
            for name, spec in self._specs.items()
        }
        self._kept = {name: worth_keeping(logged.get(name, []), self._metric) for name in self._specs}
        self._running: dict[Future[list[Result]], tuple[TrialBatch, float]] = {}
        self._statuses: Counter[str] = Counter()
        self._turns: Counter[str] = Counter()
        self._refusals: Counter[str] = Counter()
        self._failures: Counter[str] = Counter()
        self._put_off: dict[str, Sequence[Proposal]] = {}
        for trial in ledger.trials:
            self._statuses[trial.status] += 1
            if budget and trial.family in self._specs:
                budget.observe(trial)

    def run(self, show: Callable[[Progress], None]) -> None:
        self._workers.load(self._cohort, self._settings.validation.seed)
        self._fill()
        while self._running:
            finished, _ = wait(self._running, TICK_SECONDS, FIRST_COMPLETED)
            results = [result for future in finished for result in self._collect(future)]
            for result in results:
                self._learn(result.trial)
            self._fill()  # before the bookkeeping, so that no worker waits for it
            for result in results:
                self._record(result)
            if results:
                self._review()
            show(self._progress())

    def _fill(self) -> None:
        while (waiting := self._next_wait()) is not None and (batch := self._next_batch(waiting)):
            future = self._workers.submit(run_trials, batch, limit=_limit(batch))
            self._running[future] = batch, time.monotonic()

    def _next_wait(self) -> float | None:
        """The longest that one more call would wait for a worker, or None if none should be made yet.

        One call waits its turn, so that no worker waits for the sampler. Under a budget, only behind a short trial.
        """
        queued = len(self._running) - max(self._workers.count, 1)
        if queued != 0 or self._budget is None:
            return 0 if queued <= 0 else None
        longest = min(_limit(batch) for batch, _ in self._running.values())
        return longest if longest < self._budget.seconds_left / 3 else None

    def _next_batch(self, waiting: float) -> TrialBatch | None:
        budget = self._budget
        if budget and budget.seconds_left <= 0 and (self._statuses["FINISHED"] or self._running):
            return None
        if not (self._running or self._statuses["FINISHED"]):
            self._refusals.clear()  # they counted on a result from a trial that gave none
        for name in budget.order() if budget else sorted(self._specs, key=self._turns.__getitem__):
            is_hopeless = budget and not self._kept[name] and self._failures[name] >= MAX_FAILURES
            while not is_hopeless and self._refusals[name] < MAX_REFUSALS:
                if not (proposals := self._put_off.pop(name, None) or self._proposers[name].propose()):
                    break
                is_grid = self._settings.search.sampler == "grid"
                admitted = budget.admit(proposals, is_grid=is_grid, wait=waiting) if budget else (proposals, math.inf)
                if admitted:
                    self._refusals[name] = 0
                    self._turns[name] += 1
                    return self._batch(self._specs[name], *admitted)
                if waiting:  # it may yet fit, once a worker is free
                    self._put_off[name] = proposals
                    return None
                self._refusals[name] += 1
        return None

    def _batch(self, spec: FamilySpec, proposals: Sequence[Proposal], seconds: float) -> TrialBatch:
        bars: dict[str, float] = {}
        for metric, places in ((self._metric, 1), (self._cohort.outcome.loss, BEST_PER_FAMILY)):
            best = ranked(self._kept[spec.name], metric)
            bars[metric] = best[places - 1].loss(metric) if len(best) >= places else math.inf
        trainer = spec.trainer(self._settings.compute.device)
        return TrialBatch(trainer, proposals, seconds, bars if spec.may_store else None)

    def _collect(self, future: Future[list[Result]]) -> list[Result]:
        batch, started = self._running.pop(future)
        try:
            return future.result()
        except TimeoutError:
            is_lost, reason = False, "It was stopped when its time ran out."
        except WorkerLost as error:
            is_lost, reason = True, str(error)
        seconds = (time.monotonic() - started) / len(batch.proposals)
        trials = (unscored(one, "FAILED" if is_lost else "KILLED", reason, seconds) for one in batch.proposals)
        return [Result(replace(trial, is_lost=is_lost)) for trial in trials]

    def _learn(self, trial: Trial) -> None:
        self._statuses[trial.status] += 1
        self._failures[trial.family] += trial.status != "FINISHED"
        self._proposers[trial.family].tell(trial)
        if self._budget:
            self._budget.observe(trial)

    def _record(self, result: Result) -> None:
        trial, before = result.trial, self._kept[result.trial.family]
        kept = self._kept[trial.family] = worth_keeping([*before, trial], self._metric)
        self._ledger.add(
            result if trial in kept else Result(trial, result.fold_scores, result.risks, None, result.versions)
        )
        for displaced in before:
            if displaced not in kept:
                self._ledger.drop_model(displaced)

    def _review(self) -> None:
        if self._budget and self._budget.is_review_due:
            storable = [trial for name, kept in self._kept.items() if self._specs[name].may_store for trial in kept]
            with suppress(StudyError):  # with the tracking server away, the shares stay as they are
                self._budget.review(quick_blend(self._cohort, storable, self._ledger))

    def _progress(self) -> Progress:
        counts = [proposer.remaining for proposer in self._proposers.values()]
        running = sum(len(batch.proposals) for batch, _ in self._running.values())
        best = ranked((trial for kept in self._kept.values() for trial in kept), self._metric)
        return Progress(
            trials=self._statuses["FINISHED"] + self._statuses["FAILED"],
            failed=self._statuses["FAILED"],
            remaining=None if None in counts else sum(filter(None, counts)) + running,
            seconds_left=max(self._budget.deadline - time.monotonic(), 0) if self._budget else None,
            metric=self._metric,
            best=best[0] if best else None,
        )

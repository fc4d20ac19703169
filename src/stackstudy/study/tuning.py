"""Runs the search: once on the study's own folds and, with --outer-folds, once inside each outer fold."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from stackstudy.data.cohort import Cohort
from stackstudy.data.folds import make_folds
from stackstudy.ensemble.duration import Duration
from stackstudy.ensemble.job import Contender, EnsembleJob
from stackstudy.search.budget import Budget
from stackstudy.search.coordinator import Coordinator
from stackstudy.search.lineup import FamilySpec
from stackstudy.settings import Settings
from stackstudy.study.listener import Listener
from stackstudy.trials.records import Ledger, MemoryLedger, Trial, params_key
from stackstudy.trials.workers import Workers, wait_for_a_worker

CLOSING_SECONDS = 0.3  # for the last trials to reach the store


def contenders(entrants: Sequence[FamilySpec], device: str) -> dict[str, Contender]:
    return {entrant.name: Contender(entrant.trainer(device), entrant.may_store) for entrant in entrants}


def outer_cohorts(cohort: Cohort, settings: Settings) -> list[tuple[Cohort, np.ndarray]]:
    """For each outer fold: the other rows as a cohort with folds of its own, and the index of the fold's rows."""
    plan, rows = settings.validation, cohort.train
    if plan.outer_folds is None:
        return []
    outer = replace(cohort, folds=make_folds(rows.targets, rows.patients, plan.outer_folds, 1, plan.seed))
    cohorts = []
    for _, train, scored in outer.splits():
        inner = rows.take(train)
        folds = make_folds(inner.targets, inner.patients, plan.folds, plan.repeats, plan.seed)
        cohorts.append((replace(cohort, train=inner, folds=folds, holdout=None), scored))
    return cohorts


@dataclass(frozen=True)
class Tuner:
    entrants: Sequence[FamilySpec]
    settings: Settings
    workers: Workers
    listener: Listener

    def tune(self, cohort: Cohort, ledger: Ledger, deadline: float | None, untouched_rows: int | None) -> None:
        """`untouched_rows` is how many the ensemble job will score, or None if no such job follows."""

        def reserve(members: Sequence[Trial], slowness: float, optional: float) -> float:
            if untouched_rows is None:
                return CLOSING_SECONDS
            duration = Duration(cohort, self.settings, ledger.trials, untouched_rows, self.workers.count)
            seconds = duration.in_all(members, slowness)
            # Only under --refit must the members be fitted on all rows.
            return seconds if self.settings.ensembles.refit else min(seconds, duration.in_all([], slowness) + optional)

        budget = None
        if deadline is not None:
            wait_for_a_worker(self.workers)  # or the first trials would be promised seconds that go on imports
            budget = Budget(cohort, self.entrants, deadline, reserve)
        Coordinator(cohort, self.entrants, self.settings, ledger, self.workers, budget).run(self.listener.progress)

    def nest(
        self, cohort: Cohort, outer: Sequence[tuple[Cohort, np.ndarray]], deadline: float | None
    ) -> dict[str, np.ndarray]:
        """Each row's risks from a whole search and champion that never saw it. A time budget is shared equally."""
        shape = (len(cohort.train), len(cohort.outcome.classes))
        risks = {"champion": np.empty(shape), "baseline": np.empty(shape)}
        for done, (inner, scored) in enumerate(outer):
            self.listener.stage(f"Outer fold {done + 1} of {len(outer)}")
            now, searches_left = time.monotonic(), len(outer) - done + 1
            ledger, inner_deadline = MemoryLedger(), deadline and now + (deadline - now) / searches_left
            self.tune(inner, ledger, inner_deadline, len(scored))
            families = contenders(self.entrants, self.settings.compute.device)
            job = EnsembleJob(inner, families, self.settings, ledger, self.workers, inner_deadline)
            for name, found in job.champion_risks(cohort.train.features[scored]).items():
                risks[name][scored] = found
        return risks


def tell_of_grids(tuner: Tuner, ledger: Ledger) -> None:
    if tuner.settings.search.sampler != "grid":
        return
    tried = {(trial.family, params_key(trial.params)) for trial in ledger.trials if trial.is_spent}
    cells = {(entrant.name, params_key(cell)) for entrant in tuner.entrants for cell in entrant.space.all_cells()}
    if missing := cells - tried:
        tuner.listener.note(
            f"The grid is incomplete: {len(cells) - len(missing):,} of {len(cells):,} cells have run. "
            "Run the command again without --trials or --time for the rest."
        )

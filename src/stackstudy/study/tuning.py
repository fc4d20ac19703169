"""Runs the search: once on the study's own folds and, under outer validation, once for each split."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from stackstudy.data.cohort import Cohort
from stackstudy.ensemble.duration import Duration
from stackstudy.ensemble.job import EnsembleJob
from stackstudy.evaluation.outer_splits import OuterSplit
from stackstudy.search.budget import Budget
from stackstudy.search.coordinator import Coordinator
from stackstudy.search.stopping import SelfEndingBudget
from stackstudy.settings import Compute, Settings
from stackstudy.study.listener import Listener
from stackstudy.tracking.studies.records import StudyRecord
from stackstudy.trials.family_spec import FamilySpec
from stackstudy.trials.records import Ledger, MemoryLedger, Proposal, Result, Trial, params_key
from stackstudy.trials.starting import check_device, wait_for_a_worker
from stackstudy.trials.training import TrialBatch, run_trials
from stackstudy.trials.workers import Workers

CLOSING_SECONDS = 0.3  # for the last trials to reach the store


@dataclass(frozen=True)
class Resources:
    """What one command has to work with."""

    workers: Workers
    compute: Compute
    listener: Listener
    deadline: float | None = None  # for the models to be registered, on time.monotonic()

    def check(self) -> None:
        if not self.workers.count:
            self.listener.note("The Dask scheduler has no workers yet. The work starts when one joins.")
        check_device(self.workers, self.compute.device)

    def run_again(self, cohort: Cohort, record: StudyRecord, trial: Trial) -> Result:
        """A logged trial's scores and risks."""
        trainer = record.families[trial.family].trainer(self.compute.device)
        proposal = Proposal(trial.family, trial.number, trial.params | trial.settled)
        self.workers.load(cohort, record.settings.validation.seed)
        return self.workers.submit(run_trials, TrialBatch(trainer, [proposal], bars=None)).result()[0]


@dataclass(frozen=True)
class Tuner:
    specs: Sequence[FamilySpec]
    settings: Settings
    resources: Resources

    def tune(self, cohort: Cohort, ledger: Ledger, deadline: float | None, untouched_rows: int | None) -> str | None:
        """`untouched_rows` is how many the ensemble job will score, or None if no such job follows.

        Says why the search ended, unless an option decided that.
        """
        workers = self.resources.workers

        def reserve(members: Sequence[Trial], slowness: float, optional: float) -> float:
            if untouched_rows is None:
                return CLOSING_SECONDS
            duration = Duration(cohort, self.settings, ledger.trials, untouched_rows, workers.count)
            seconds = duration.in_all(members, slowness)
            # Only under --refit must the members be fitted on all rows.
            return seconds if self.settings.ensembles.refit else min(seconds, duration.in_all([], slowness) + optional)

        budget = None
        if deadline is not None:
            wait_for_a_worker(workers)  # or the first trials would be promised seconds that go on imports
            budget = (Budget if self.settings.search.time else SelfEndingBudget)(cohort, self.specs, deadline, reserve)
        Coordinator(cohort, self.specs, self.settings, ledger, workers, budget).run(self.resources.listener.progress)
        return budget.ending if isinstance(budget, SelfEndingBudget) else None

    def nest(self, cohort: Cohort, splits: Sequence[OuterSplit]) -> dict[str, np.ndarray]:
        """Each scored row's predictions from a whole search that never saw it. Seconds are shared equally."""
        widths = {"champion": cohort.outcome.answer_width, "baseline": cohort.outcome.width}
        predictions = {name: np.full((len(cohort.train), width), np.nan) for name, width in widths.items()}
        families, deadline = {spec.name: spec for spec in self.specs}, self.resources.deadline
        for done, split in enumerate(splits):
            self.resources.listener.stage(f"Validation search {done + 1} of {len(splits)}")
            now, searches_left = time.monotonic(), len(splits) - done + 1
            inner, ledger = split.inner(cohort), MemoryLedger()
            inner_deadline = deadline and now + (deadline - now) / searches_left
            self.tune(inner, ledger, inner_deadline, len(split.scored))
            job = EnsembleJob(inner, families, self.settings, ledger, self.resources.workers, inner_deadline)
            for name, found in job.champion_risks(cohort.train.features[split.scored]).items():
                predictions[name][split.scored] = found
        return predictions

    def tell_of_grids(self, ledger: Ledger) -> None:
        if self.settings.search.sampler != "grid":
            return
        tried = {(trial.family, params_key(trial.params)) for trial in ledger.trials if trial.is_spent}
        cells = {(spec.name, params_key(cell)) for spec in self.specs for cell in spec.space.all_cells()}
        if missing := cells - tried:
            self.resources.listener.note(
                f"The grid is incomplete: {len(cells) - len(missing):,} of {len(cells):,} cells have run. "
                "Run the command again without --trials or --time for the rest."
            )

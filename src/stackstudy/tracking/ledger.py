"""A study's trials in MLflow. A thread does the writing, so that no worker waits for the store."""

import time
from collections import defaultdict, deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from types import TracebackType
from typing import Any, Self

import numpy as np
from cachetools import LRUCache

from stackstudy.tracking import keys
from stackstudy.tracking.files import RunFiles, bytes_to_arrays
from stackstudy.tracking.studies import StoredStudy
from stackstudy.tracking.trial_runs import Standing, cv_metrics, log_trial, read_trial
from stackstudy.tracking.view import describe
from stackstudy.trials.records import Result, Trial

MAX_WAITING_WRITES = 32
CACHED_RISK_BYTES = 64 * 2**20
STANDINGS_EVERY_SECONDS = 10.0


@dataclass(frozen=True)
class Place:
    run_id: str
    artifact_uri: str


def rounded(metrics: dict[str, float]) -> dict[str, float]:
    """For runs on the leaderboard: the UI shows every digit that it is given."""
    return {name: round(value, 4) for name, value in metrics.items()}


def read_standings(study: StoredStudy) -> dict[str, Standing]:
    if study.tags.get(keys.SEARCHING_TAG) == "true":  # running or killed: the families' runs lag behind
        return dict(StoreLedger(study).standings)
    tags = (run.data.tags for run in study.store.runs(study.experiment_id, "family"))
    return {
        one[keys.FAMILY_TAG]: Standing.from_json(one[keys.STANDING_TAG]) for one in tags if keys.STANDING_TAG in one
    }


class StoreLedger:
    """Reads as it is. To write, use it in a `with` block, which ends once all that was added is in the store."""

    def __init__(self, study: StoredStudy) -> None:
        self._study, self._store = study, study.store
        self._metric = study.record.settings.search.metric
        self.trials: list[Trial] = []
        self.standings: dict[str, Standing] = defaultdict(Standing)
        self.family_runs = {
            run.data.tags[keys.FAMILY_TAG]: Place(run.info.run_id, run.info.artifact_uri)
            for run in self._store.runs(study.experiment_id, "family")
        }
        self._artifact_uris: dict[tuple[str, int], str] = {}
        self._torn_runs: list[str] = []
        self._risks: LRUCache[tuple[str, int], np.ndarray] = LRUCache(CACHED_RISK_BYTES, lambda risks: risks.nbytes)
        self._writes: deque[Future[None]] = deque()
        self._published: dict[str, Standing] = {}
        self._next_standings = 0.0
        for run in self._store.runs(study.experiment_id, "trial"):
            if run.info.status == "RUNNING":
                self._torn_runs.append(run.info.run_id)
                continue
            trial = read_trial(run)
            self._count(trial)
            if trial.status == "FINISHED":
                self._artifact_uris[trial.key] = run.info.artifact_uri
        self.trials.sort(key=lambda trial: trial.key)

    def __enter__(self) -> Self:
        self._study.set_tags({keys.SEARCHING_TAG: "true"})
        while self._torn_runs:
            self._store.client.delete_run(self._torn_runs.pop())
        self._writer = ThreadPoolExecutor(1, thread_name_prefix="stackstudy-ledger")
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: TracebackType | None) -> None:
        with self._writer:
            self._settle(0)
        self._publish_standings(dict(self.standings))
        for place in self.family_runs.values():
            self._store.client.set_terminated(place.run_id)
        self._study.set_tags({keys.SEARCHING_TAG: "false"})

    def add(self, result: Result) -> None:
        self._count(result.trial)
        if result.risks is not None and result.risks.nbytes <= CACHED_RISK_BYTES:
            self._risks[result.trial.key] = result.risks
        self._write(self._log, result)
        if time.monotonic() > self._next_standings:
            self._next_standings = time.monotonic() + STANDINGS_EVERY_SECONDS
            self._write(self._publish_standings, dict(self.standings))

    def drop_model(self, trial: Trial) -> None:
        self._write(self._delete_model, trial)

    def risks(self, trial: Trial) -> np.ndarray:
        if trial.key in self._risks:
            return self._risks[trial.key]
        self._settle(0)
        return bytes_to_arrays(self._files(trial).read(keys.SCORES_FILE))["out_of_fold"]

    def model(self, trial: Trial) -> bytes | None:
        self._settle(0)
        files = self._files(trial)
        return files.read(keys.FOLD_MODELS_FILE) if files.has(keys.FOLD_MODELS_FILE) else None

    def _count(self, trial: Trial) -> None:
        self.trials.append(trial)
        self.standings[trial.family] = self.standings[trial.family].after(trial, self._metric)

    def _files(self, trial: Trial) -> RunFiles:
        return self._store.files(self._artifact_uris[trial.key])

    def _write(self, function: Callable[..., None], *args: Any) -> None:
        self._writes.append(self._writer.submit(function, *args))
        self._settle(MAX_WAITING_WRITES)

    def _settle(self, most_waiting: int) -> None:
        """Raise what the writer raised, and wait until it is no further behind than this."""
        while self._writes and (len(self._writes) > most_waiting or self._writes[0].done()):
            self._writes.popleft().result()

    def _log(self, result: Result) -> None:
        family = result.trial.family
        if family not in self.family_runs:
            tags = {keys.KIND_TAG: "family", keys.FAMILY_TAG: family, keys.LISTED_TAG: "true"}
            info = self._store.client.create_run(self._study.experiment_id, tags=tags, run_name=family).info
            self.family_runs[family] = Place(info.run_id, info.artifact_uri)
        run = log_trial(self._store, self._study.experiment_id, self.family_runs[family].run_id, result)
        if result.trial.status == "FINISHED":
            self._artifact_uris[result.trial.key] = run.info.artifact_uri

    def _delete_model(self, trial: Trial) -> None:
        if (files := self._files(trial)).has(keys.FOLD_MODELS_FILE):
            files.delete(keys.FOLD_MODELS_FILE)

    def _publish_standings(self, standings: dict[str, Standing]) -> None:
        for family, standing in standings.items():
            if self._published.get(family) is standing or family not in self.family_runs:
                continue
            best = standing.best
            metrics = {"trials": standing.trials, "failed": standing.failed} | cv_metrics(best.scores if best else {})
            note = f"No trial of {family} has finished."
            if best:
                note = (
                    f"The best of {standing.trials} trials is {best.name}, with {best.params | best.settled}. "
                    "Its scores are tuning scores: as the best of many, they are optimistic."
                )
            tags = {keys.STANDING_TAG: standing.to_json(), keys.NOTE_TAG: describe(note)}
            self._store.log(self.family_runs[family].run_id, rounded(metrics), tags=tags)
            self._published[family] = standing

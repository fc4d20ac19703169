"""A study's trials in MLflow. Results go through an outbox and a thread, so that no worker waits for the store."""

import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from json import JSONDecodeError
from types import TracebackType
from typing import Self

import numpy as np
from cachetools import LRUCache

from stackstudy.errors import StudyError
from stackstudy.serving.stored import unpack
from stackstudy.tracking import keys
from stackstudy.tracking.store import failures
from stackstudy.tracking.store import opening as stores
from stackstudy.tracking.store.files import DamagedFile, RunFiles, bytes_to_arrays
from stackstudy.tracking.store.reading import Run, every_page
from stackstudy.tracking.store.server import StoreAway
from stackstudy.tracking.store.writing import Place
from stackstudy.tracking.studies.outbox import Outbox
from stackstudy.tracking.studies.stored import StoredStudy
from stackstudy.tracking.studies.trial_runs import Standing, cv_metrics, log_trial, read_trial, trial_files
from stackstudy.tracking.studies.write_queue import WriteQueue
from stackstudy.tracking.ui.notes import family_note
from stackstudy.tracking.ui.refreshing import Tables
from stackstudy.tracking.ui.view import rounded, source_cell
from stackstudy.trials.records import Result, Trial

MAX_WAITING_WRITES = 12
CACHED_RISK_BYTES = 64 * 2**20
STANDINGS_EVERY_SECONDS = 10.0
LEAVING_SECONDS = 1.0  # for the last writes after Ctrl-C or an error; the rest stay in the outbox


def read_standings(study: StoredStudy) -> dict[str, Standing]:
    if study.tags.get(keys.SEARCHING_TAG) != "true":  # if it is running or was killed, the families' runs lag behind
        tags = (run.tags for run in study.store.read.runs(study.experiment_id, "family"))
        with suppress(JSONDecodeError):
            return {one[keys.FAMILY_TAG]: Standing.from_tags(one) for one in tags if keys.STANDING_TAG in one}
    return dict(StoreLedger(study).standings)


class StoreLedger:
    """Reads as it is. To write, hold the study's lease and use a `with` block, which ends once all is in the store."""

    def __init__(
        self,
        study: StoredStudy,
        note: Callable[[str], None] = lambda text: None,
        run_again: Callable[[Trial], Result] | None = None,
    ) -> None:
        """With `run_again`, a trial whose scores are damaged is mended."""
        self.study, self._store, self._note, self._run_again = study, study.store, note, run_again
        self._metric = study.record.settings.search.metric
        self._outbox = Outbox(study.store, study.artifact_location, study.run_id)
        self.trials: list[Trial] = []
        self.standings: dict[str, Standing] = defaultdict(Standing)
        self.family_runs = self._read_family_runs()
        self._ended: set[tuple[str, int]] = set()
        self._artifact_uris: dict[tuple[str, int], str] = {}
        self._waiting: dict[tuple[str, int], str] = {}  # tickets of finished trials that are not yet in the store
        self._undelivered = set(self._outbox.tickets())
        self._torn_runs: list[Run] = []
        self._risks: LRUCache[tuple[str, int], np.ndarray] = LRUCache(CACHED_RISK_BYTES, lambda risks: risks.nbytes)
        self._write_queue: WriteQueue | None = None
        self._published: dict[str, Standing] = {}
        self._next_standings = 0.0
        self._tables = Tables(study)
        for run in self._store.read.runs(study.experiment_id, "trial"):
            if (trial := read_trial(run)) is None:
                self._torn_runs.append(run)
                continue
            self._undelivered.discard(run.tags.get(keys.TICKET_TAG, ""))
            if trial.status == "FINISHED" and trial.key in self._artifact_uris:
                continue  # a write that hung, and was given up, can still arrive after the one that replaced it
            self._count(trial)
            self._tables.check(run, trial)
            if trial.status == "FINISHED":
                self._artifact_uris[trial.key] = run.artifact_uri
        self.trials.sort(key=lambda trial: trial.key)

    def __enter__(self) -> Self:
        self.study.set_tags({keys.SEARCHING_TAG: "true"})
        while self._torn_runs:
            torn = self._torn_runs.pop()
            self._discard(torn.id, torn.artifact_uri)
        self._write_queue = WriteQueue(self._store, self.study.confirm_lease, self._note)
        self._send_leftovers()
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: TracebackType | None) -> None:
        assert self._write_queue
        self._write_queue.send(partial(self._finish, dict(self.standings)))
        try:
            if error is not None:
                with suppress(Exception):
                    self._write_queue.drain(LEAVING_SECONDS, LEAVING_SECONDS)
            elif not self._write_queue.drain(stores.PATIENCE_SECONDS):
                raise self._away()
        finally:
            self._write_queue.stop(0.2)
            self._write_queue = None

    def add(self, result: Result) -> None:
        assert self._write_queue
        self._send(result.trial, self._outbox.put(result))
        if result.risks is not None:
            self._remember(result.trial, result.risks)
        if time.monotonic() > self._next_standings and not self._write_queue.is_stuck:
            self._next_standings = time.monotonic() + STANDINGS_EVERY_SECONDS
            self._write_queue.send(partial(self._publish_standings, dict(self.standings)))
        self._write_queue.keep_pace(MAX_WAITING_WRITES)

    def drop_model(self, trial: Trial) -> None:
        assert self._write_queue
        self._write_queue.send(lambda: self._store.files(self._artifact_uris[trial.key]).discard(keys.FOLD_MODELS_FILE))

    def risks(self, trial: Trial) -> np.ndarray:
        """During a search, raises StoreAway if only an absent server has them."""
        if trial.key in self._risks:
            return self._risks[trial.key]
        if (waiting := self._from_outbox(trial)) and waiting.risks is not None:
            return waiting.risks
        if self._write_queue and self._write_queue.outage:
            raise self._away()
        files = self._store.files(self._artifact_uris[trial.key])
        try:
            arrays = bytes_to_arrays(files.find(keys.SCORES_FILE), [keys.RISKS_ARRAY])
        except Exception as error:
            if self._store.is_transient(error):
                raise StoreAway(failures.explain(self._store.uri, error)) from None
            raise
        return self._remember(trial, arrays[keys.RISKS_ARRAY] if arrays else self._mend_scores(trial, files))

    def model(self, trial: Trial) -> bytes | None:
        """None if it has to be fitted again."""
        if waiting := self._from_outbox(trial):
            return waiting.model
        content = self._store.files(self._artifact_uris[trial.key]).find(keys.FOLD_MODELS_FILE)
        with suppress(Exception):  # it is missing or damaged
            unpack(content or b"")
            return content
        return None

    def _mend_scores(self, trial: Trial, files: RunFiles) -> np.ndarray:
        if self._run_again is None:
            raise DamagedFile(files, keys.SCORES_FILE, self.study.how_to_rebuild)
        if (result := self._run_again(trial)).risks is None:
            remedy = f"Delete the run {trial.name} in MLflow, since it failed when it was run again:"
            raise DamagedFile(files, keys.SCORES_FILE, f"{remedy} {result.trial.error}")
        files.write(trial_files(result))
        self._note(f"The {keys.SCORES_FILE} of {trial.name} was missing or damaged, so the trial was run again.")
        return result.risks

    def _read_family_runs(self) -> dict[str, Place]:
        runs = sorted(self._store.read.runs(self.study.experiment_id, "family"), key=lambda run: run.started)
        return {run.tags[keys.FAMILY_TAG]: Place(run.id, run.artifact_uri) for run in runs}

    def _count(self, trial: Trial) -> None:
        self.trials.append(trial)
        standing, counted = self.standings[trial.family], [trial]
        if trial.status != "KILLED":
            if trial.key in self._ended:  # it ran again after its workers were lost, and counts once
                ended = (one for one in self.trials if one.family == trial.family and one.status != "KILLED")
                latest = {one.key: one for one in sorted(ended, key=lambda one: one.is_spent)}
                standing, counted = Standing(), list(latest.values())
            self._ended.add(trial.key)
        for one in counted:
            standing = standing.after(one, self._metric)
        self.standings[trial.family] = standing

    def _remember(self, trial: Trial, risks: np.ndarray) -> np.ndarray:
        if risks.nbytes <= CACHED_RISK_BYTES:
            self._risks[trial.key] = risks
        return risks

    def _from_outbox(self, trial: Trial) -> Result | None:
        ticket = self._waiting.get(trial.key)  # it may be delivered at any moment
        return self._outbox.get(ticket) if ticket else None

    def _away(self) -> StoreAway:
        outage = self._write_queue.outage if self._write_queue else None
        cause = failures.reason(self._store.uri, outage) if outage else "It gives no answer."
        return StoreAway(
            f"The tracking store at {self._store.address} has not come back: {cause} {len(self._outbox.tickets()):,} "
            f"results wait in {self._outbox.folder}. Once it is back, the same command sends them."
        )

    def _send_leftovers(self) -> None:
        # Another machine may have continued the study meanwhile, and run the same trials.
        counted = {trial.key for trial in self.trials if trial.is_spent}
        for ticket in self._outbox.tickets():
            if ticket in self._undelivered and (result := self._outbox.get(ticket)) and result.trial.key not in counted:
                self._send(result.trial, ticket)
            else:
                self._outbox.remove(ticket)
        self.trials.sort(key=lambda trial: trial.key)

    def _send(self, trial: Trial, ticket: str) -> None:
        assert self._write_queue
        self._count(trial)
        if trial.status == "FINISHED":
            self._waiting[trial.key] = ticket
        self._write_queue.send(partial(self._deliver, self._write_queue, ticket))

    # What follows runs on the write_queue's thread, and may be run again after failing at any point.

    def _deliver(self, write_queue: WriteQueue, ticket: str) -> None:
        if (result := self._outbox.get(ticket)) is None:
            raise StudyError(f"A result that waited in {self._outbox.folder} has gone. Run the command again.")
        artifact_uri = self._recover(ticket) if write_queue.outage else None
        if artifact_uri is None:
            parent = self._family_run(result.trial.family)
            artifact_uri = log_trial(self.study, parent.run_id, result, ticket)
        if result.trial.status == "FINISHED":
            self._artifact_uris[result.trial.key] = artifact_uri
            self._waiting.pop(result.trial.key, None)
        self._outbox.remove(ticket)

    def _recover(self, ticket: str) -> str | None:
        """A call whose answer was lost may still have been carried out. Gives the files' address if all were."""
        self.family_runs |= self._read_family_runs()
        condition = f"tags.`{keys.TICKET_TAG}` = '{ticket}'"
        artifact_uri = None
        for run in list(every_page(partial(self._store.client.search_runs, [self.study.experiment_id], condition))):
            if run.info.status == "RUNNING":
                self._discard(run.info.run_id, run.info.artifact_uri)
            else:
                artifact_uri = run.info.artifact_uri
        return artifact_uri

    def _discard(self, run_id: str, artifact_uri: str) -> None:
        self._store.files(artifact_uri).discard()
        self._store.client.delete_run(run_id)

    def _family_run(self, family: str) -> Place:
        if family not in self.family_runs:
            tags = {keys.KIND_TAG: "family", keys.FAMILY_TAG: family, keys.LISTED_TAG: "true"}
            self.family_runs[family] = self._store.write.create_run(self.study.experiment_id, family, tags)
        return self.family_runs[family]

    def _finish(self, standings: dict[str, Standing]) -> None:
        self._publish_standings(standings)
        for place in self.family_runs.values():
            self._store.write.end_run(place.run_id)
        self.study.set_tags({keys.SEARCHING_TAG: "false"})
        self._outbox.erase()

    def _publish_standings(self, standings: dict[str, Standing]) -> None:
        for family, standing in standings.items():
            if self._published.get(family) is standing:
                continue
            scores = standing.best.scores if standing.best else {}
            metrics = {"trials": standing.trials, "failed": standing.failed} | cv_metrics(scores)
            note = family_note(family, standing.trials, standing.best, self.study.links)
            tags = standing.to_tags() | source_cell(scores, self.study.shown_metrics) | {keys.NOTE_TAG: note}
            self._store.write.log(self._family_run(family).run_id, rounded(metrics), tags=tags)
            self._published[family] = standing
        self._tables.refresh(list(self.trials))

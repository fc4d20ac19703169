"""A study in the store: one experiment, whose summary run holds its records."""

import hashlib
import json
import os
from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np

from stackstudy.data.cohort import Cohort
from stackstudy.errors import InputError, suggest
from stackstudy.settings import Settings
from stackstudy.tracking import keys
from stackstudy.tracking.store.files import arrays_to_bytes, bytes_to_arrays
from stackstudy.tracking.store.opening import Store
from stackstudy.tracking.store.reading import Experiment
from stackstudy.tracking.store.writing import milliseconds_now
from stackstudy.tracking.studies.records import ResultRecord, StudyRecord, settings_of
from stackstudy.tracking.studies.upgrade import from_format_1
from stackstudy.tracking.ui import notes
from stackstudy.tracking.ui.links import Links
from stackstudy.tracking.ui.view import EXPERIMENT_KIND, rounded, saved_views


class NameTaken(InputError):
    """The name belongs to something else."""


def no_study(store: Store, name: str) -> InputError:
    known = [experiment.name for experiment in store.read.studies()]
    return InputError(f"There is no study {name!r} in this store. {suggest(name, known)}")


def no_models(name: str) -> InputError:
    return InputError(f"The study {name!r} has no models yet. Build them with `stackstudy ensemble`.")


def row_arrays(cohort: Cohort) -> dict[str, np.ndarray]:
    """All that the store learns of each row: its place in the table, its stratum, its fold and an anonymous group."""
    arrays = {"folds": cohort.folds.astype(np.int8)}
    for part, rows in (("train", cohort.train), ("holdout", cohort.holdout)):
        if rows is not None:
            groups = np.unique(rows.patients, return_inverse=True)[1]
            named = {"positions": rows.positions, "labels": cohort.outcome.strata(rows.targets), "groups": groups}
            arrays |= {f"{part}_{name}": values.astype(np.int32) for name, values in named.items()}
    return arrays


def create_experiment(store: Store, name: str, tags: Mapping[str, str] | None = None) -> str:
    location = store.new_artifact_location()
    return store.write.create_experiment(name, location, {keys.FORMAT_TAG: str(keys.STUDY_FORMAT), **(tags or {})})


class StoredStudy:
    def __init__(self, store: Store, experiment: Experiment) -> None:
        self._format = int(experiment.tags[keys.FORMAT_TAG])
        if self._format > keys.STUDY_FORMAT:
            raise InputError(
                f"The study {experiment.name!r} has format {self._format}, and this stackstudy "
                f"reads up to format {keys.STUDY_FORMAT}. Upgrade stackstudy."
            )
        self.store, self.name, self.experiment_id = store, experiment.name, experiment.id
        self.artifact_location, self.links = experiment.artifact_location, Links(experiment.id)
        run = store.read.run(experiment.tags[keys.STUDY_RUN_TAG])
        self.run_id, self.tags, self.created = run.id, run.tags, run.started
        self.files = store.files(run.artifact_uri)
        # Raises if another process has taken the study over. Whoever takes the lease sets it.
        self.confirm_lease: Callable[[], None] = lambda: None

    @classmethod
    def find(cls, store: Store, name: str) -> Self | None:
        """None if the name is free. A study whose creation was interrupted counts as not there."""
        experiment = store.read.experiment(name)
        if experiment is None:
            if store.read.registered_model(name) is not None:
                raise NameTaken(f"{name!r} is a registered model that no study here made.")
            return None
        if not experiment.is_active:
            raise NameTaken(f"{name!r} is a deleted experiment, whose name MLflow keeps.")
        if keys.FORMAT_TAG not in experiment.tags:
            raise NameTaken(f"{name!r} is an MLflow experiment that is not a study.")
        return cls(store, experiment) if keys.STUDY_RUN_TAG in experiment.tags else None

    @classmethod
    def open(cls, store: Store, name: str) -> Self:
        experiment = store.read.experiment(name)
        if experiment is None or not experiment.is_active or keys.STUDY_RUN_TAG not in experiment.tags:
            raise no_study(store, name)
        return cls(store, experiment)

    @classmethod
    def create(cls, store: Store, name: str, record: StudyRecord, cohort: Cohort) -> Self:
        write, settings = store.write, record.settings
        if experiment := store.read.experiment(name):
            experiment_id = experiment.id
            for unfinished in list(store.read.runs(experiment_id, "study")):
                store.client.delete_run(unfinished.id)
        else:
            experiment_id = create_experiment(store, name)
        links, views = Links(experiment_id), saved_views(record.outcome.shown_metrics(settings), [], milliseconds_now())
        above_table = {keys.NOTE_TAG: notes.experiment_note(notes.NO_ENSEMBLE, "", links, {})}
        write.tag_experiment(experiment_id, EXPERIMENT_KIND | views | above_table)
        record_file = _content_named("study.json", record.model_dump_json(indent=1).encode())
        tags = {keys.KIND_TAG: "study", keys.RECORD_TAG: next(iter(record_file))}
        run = write.create_run(experiment_id, "study", tags | {keys.NOTE_TAG: notes.note(notes.NO_ENSEMBLE, links)})
        store.files(run.artifact_uri).write(record_file | {keys.ROWS_FILE: arrays_to_bytes(row_arrays(cohort))})
        params = {
            "target": record.outcome.column,
            "rows": sum(record.counts.values()),
            "fingerprint": record.fingerprint,
            "metric": settings.search.metric,
            **settings.validation.model_dump(include={"folds", "repeats", "seed", "holdout"}),
        }
        write.log(run.run_id, params=params, tags={keys.VERSIONS_TAG: json.dumps(record.versions)})
        write.end_run(run.run_id)
        write.tag_experiment(experiment_id, {keys.STUDY_RUN_TAG: run.run_id})  # last: now the study exists
        return cls.open(store, name)

    @cached_property
    def record(self) -> StudyRecord:
        record = StudyRecord.model_validate(
            from_format_1("study", json.loads(self.files.read(self.tags[keys.RECORD_TAG])))
        )
        database, relative = self.store.database, self.tags.get(keys.TABLE_TAG)
        if database and relative and record.table and not Path(record.table).exists():
            moved = (database.parent / relative).resolve()  # along with the store
            return record.model_copy(update={"table": str(moved)}) if moved.is_file() else record
        return record

    @cached_property
    def result(self) -> ResultRecord | None:
        name = self.tags.get(keys.RESULT_TAG)
        return (
            None
            if name is None
            else ResultRecord.model_validate(from_format_1("result", json.loads(self.files.read(name))))
        )

    @property
    def built_under(self) -> Settings:
        """The settings of the models and figures that stand."""
        return settings_of((self.result and self.result.options) or self.record.options)

    @property
    def shown_metrics(self) -> tuple[str, ...]:
        return self.record.outcome.shown_metrics(self.record.settings)

    def save_rows(self, cohort: Cohort) -> None:
        """The same rows can stand elsewhere in a table that was saved again, as when blank ones were deleted."""
        arrays, stored = row_arrays(cohort), self.read_arrays(keys.ROWS_FILE)
        if any(not np.array_equal(values, stored[name]) for name, values in arrays.items()):
            self.files.write({keys.ROWS_FILE: arrays_to_bytes(arrays)})

    def read_arrays(self, name: str) -> Mapping[str, np.ndarray]:
        return bytes_to_arrays(self.files.read(name))

    def write_arrays(self, name: str, arrays: Mapping[str, np.ndarray]) -> str:
        """Gives the name under which they were stored."""
        named = _content_named(name, arrays_to_bytes(arrays))
        if not self.files.has(next(iter(named))):
            self.files.write(named)
        return next(iter(named))

    def set_tags(self, tags: Mapping[str, str]) -> None:
        self.store.write.log(self.run_id, tags=tags)
        self.tags |= tags

    def save_record(self, record: StudyRecord) -> None:
        self._replace(keys.RECORD_TAG, "study.json", record.model_dump_json(indent=1).encode())
        self.record = record
        if self.store.database and record.table:
            self.set_tags({keys.TABLE_TAG: os.path.relpath(record.table, self.store.database.parent)})

    def save_result(self, result: ResultRecord) -> None:
        if self.result and self.result.identity != result.identity:
            self.set_tags({keys.REPORT_OUTDATED_TAG: "true"})
        self._replace(keys.RESULT_TAG, "result.json", result.model_dump_json(indent=1).encode())
        self.result = result
        headline = result.estimates[0].metrics.items()
        self.store.write.log(self.run_id, rounded({f"estimate_{metric}": one.value for metric, one in headline}))

    def count_scoring(self, rows: str, champion: str) -> int:
        """How many champions have been scored on these untouched rows, this one included."""
        tag = f"{keys.SCORED_TAG}.{rows}"
        count, _, latest = self.tags.get(tag, "0").partition(" ")
        times = int(count) + (latest != champion)
        self.set_tags({tag: f"{times} {champion}"})
        return times

    def _replace(self, tag: str, name: str, content: bytes) -> None:
        """The earlier file stays: a reader, who holds no lease, or a backup of the database may still name it."""
        named = _content_named(name, content)
        if self.tags.get(tag) not in named:
            self.files.write(named)
            if self._format < keys.STUDY_FORMAT:  # so that an earlier release says why it cannot read on
                self.store.write.tag_experiment(self.experiment_id, {keys.FORMAT_TAG: str(keys.STUDY_FORMAT)})
            self.set_tags({tag: next(iter(named))})


def _content_named(name: str, content: bytes) -> dict[str, bytes]:
    """New content gets a new name, so that no crash can leave the current file half rewritten."""
    stem, _, suffix = name.partition(".")
    return {f"{stem}-{hashlib.sha256(content).hexdigest()[:10]}.{suffix}": content}

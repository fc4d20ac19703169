"""A study in the store: one experiment, whose summary run holds its records."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Self

import numpy as np
from mlflow.entities import Experiment
from mlflow.entities.model_registry import RegisteredModel
from mlflow.exceptions import MlflowException

from stackstudy.data.cohort import Cohort
from stackstudy.errors import InputError, suggest
from stackstudy.tracking import embedded, keys
from stackstudy.tracking.files import arrays_to_bytes, bytes_to_arrays
from stackstudy.tracking.records import ResultRecord, StudyRecord
from stackstudy.tracking.store import Store, is_absent
from stackstudy.tracking.view import describe, leaderboard_view


class NameTaken(InputError):
    """The name belongs to something else."""


def row_arrays(cohort: Cohort) -> dict[str, np.ndarray]:
    """All that the store learns of each row: its place in the table, its label, its fold and an anonymous group."""
    arrays = {"folds": cohort.folds.astype(np.int8)}
    for part, rows in (("train", cohort.train), ("holdout", cohort.holdout)):
        if rows is not None:
            groups = np.unique(rows.groups, return_inverse=True)[1]
            named = {"positions": rows.positions, "labels": rows.labels, "groups": groups}
            arrays |= {f"{part}_{name}": values.astype(np.int32) for name, values in named.items()}
    return arrays


def registered_model(store: Store, name: str) -> RegisteredModel | None:
    try:
        return store.client.get_registered_model(name)
    except MlflowException as error:
        if is_absent(error):
            return None
        raise


def study_experiments(store: Store) -> Iterator[Experiment]:
    token = None
    while True:
        page = store.client.search_experiments(filter_string=f"tags.`{keys.STUDY_RUN_TAG}` != ''", page_token=token)
        yield from page
        if not (token := page.token):
            return


class StoredStudy:
    def __init__(self, store: Store, experiment: Experiment) -> None:
        if int(experiment.tags[keys.FORMAT_TAG]) > keys.STUDY_FORMAT:
            raise InputError(
                f"The study {experiment.name!r} has format {experiment.tags[keys.FORMAT_TAG]}, and this stackstudy "
                f"reads up to format {keys.STUDY_FORMAT}. Upgrade stackstudy."
            )
        self.store, self.name, self.experiment_id = store, experiment.name, experiment.experiment_id
        run = store.client.get_run(experiment.tags[keys.STUDY_RUN_TAG])
        self.run_id, self.tags, self.created = run.info.run_id, dict(run.data.tags), run.info.start_time
        self.files = store.files(run.info.artifact_uri)

    @classmethod
    def find(cls, store: Store, name: str) -> Self | None:
        """None if the name is free. A study whose creation was interrupted counts as not there."""
        experiment = store.client.get_experiment_by_name(name)
        if experiment is None:
            if registered_model(store, name) is not None:
                raise NameTaken(f"{name!r} is a registered model that no study here made.")
            return None
        if experiment.lifecycle_stage != "active":
            raise NameTaken(f"{name!r} is a deleted experiment, whose name MLflow keeps.")
        if keys.FORMAT_TAG not in experiment.tags:
            raise NameTaken(f"{name!r} is an MLflow experiment that is not a study.")
        return cls(store, experiment) if keys.STUDY_RUN_TAG in experiment.tags else None

    @classmethod
    def open(cls, store: Store, name: str) -> Self:
        experiment = store.client.get_experiment_by_name(name)
        if experiment is None or experiment.lifecycle_stage != "active" or keys.STUDY_RUN_TAG not in experiment.tags:
            known = [experiment.name for experiment in study_experiments(store)]
            raise InputError(f"There is no study {name!r} in this store. {suggest(name, known)}")
        return cls(store, experiment)

    @classmethod
    def create(cls, store: Store, name: str, record: StudyRecord, cohort: Cohort) -> Self:
        client, settings = store.client, record.settings
        if experiment := client.get_experiment_by_name(name):
            experiment_id = experiment.experiment_id
            for unfinished in list(store.runs(experiment_id, "study")):
                client.delete_run(unfinished.info.run_id)
        else:
            location = embedded.new_artifact_location(store.database) if store.database else None
            experiment_id = client.create_experiment(name, location, {keys.FORMAT_TAG: str(keys.STUDY_FORMAT)})
        for key, value in leaderboard_view(settings).items():
            client.set_experiment_tag(experiment_id, key, value)
        record_file = _content_named("study.json", record.model_dump_json(indent=1).encode())
        tags = {keys.KIND_TAG: "study", keys.RECORD_TAG: next(iter(record_file))}
        run = client.create_run(experiment_id, tags=tags, run_name="study")
        store.files(run.info.artifact_uri).write(record_file | {keys.ROWS_FILE: arrays_to_bytes(row_arrays(cohort))})
        params = {
            "target": record.outcome.column,
            "rows": sum(record.class_counts.values()),
            "fingerprint": record.fingerprint,
            "metric": settings.search.metric,
            **settings.validation.model_dump(include={"folds", "repeats", "seed", "holdout"}),
        }
        store.log(run.info.run_id, params=params, tags={keys.VERSIONS_TAG: json.dumps(record.versions)})
        client.set_terminated(run.info.run_id)
        client.set_experiment_tag(experiment_id, keys.STUDY_RUN_TAG, run.info.run_id)  # last: now the study exists
        return cls(store, client.get_experiment(experiment_id))

    @cached_property
    def record(self) -> StudyRecord:
        return StudyRecord.model_validate_json(self.files.read(self.tags[keys.RECORD_TAG]))

    @cached_property
    def result(self) -> ResultRecord | None:
        name = self.tags.get(keys.RESULT_TAG)
        return None if name is None else ResultRecord.model_validate_json(self.files.read(name))

    def read_arrays(self, name: str) -> Mapping[str, np.ndarray]:
        return bytes_to_arrays(self.files.read(name))

    def write_arrays(self, name: str, arrays: Mapping[str, np.ndarray]) -> str:
        """Gives the name under which they were stored."""
        named = _content_named(name, arrays_to_bytes(arrays))
        if not self.files.has(next(iter(named))):
            self.files.write(named)
        return next(iter(named))

    def set_tags(self, tags: Mapping[str, str]) -> None:
        self.store.log(self.run_id, tags=tags)
        self.tags |= tags

    def save_record(self, record: StudyRecord) -> None:
        self._replace(keys.RECORD_TAG, "study.json", record.model_dump_json(indent=1).encode())
        self.record = record

    def save_result(self, result: ResultRecord, verdict: str) -> None:
        earlier = self.result
        self._replace(keys.RESULT_TAG, "result.json", result.model_dump_json(indent=1).encode())
        self.result = result
        headline = result.estimates[0].metrics.items()
        estimate = {f"estimate_{metric}": round(interval.value, 4) for metric, interval in headline}
        self.store.log(self.run_id, metrics=estimate, tags={keys.NOTE_TAG: describe(verdict)})
        self.store.client.set_experiment_tag(self.experiment_id, keys.NOTE_TAG, describe(verdict))
        if earlier and earlier.risks_file != result.risks_file:
            self.files.delete(earlier.risks_file)

    def count_scoring(self, rows: str, champion: str) -> int:
        """How many champions have been scored on these untouched rows, this one included."""
        tag = f"{keys.SCORED_TAG}.{rows}"
        count, _, latest = self.tags.get(tag, "0").partition(" ")
        times = int(count) + (latest != champion)
        self.set_tags({tag: f"{times} {champion}"})
        return times

    def _replace(self, tag: str, name: str, content: bytes) -> None:
        named, earlier = _content_named(name, content), self.tags.get(tag)
        if earlier not in named:
            self.files.write(named)
            self.set_tags({tag: next(iter(named))})
            if earlier:
                self.files.delete(earlier)


def _content_named(name: str, content: bytes) -> dict[str, bytes]:
    """New content gets a new name, so that no crash can leave the current file half rewritten."""
    stem, _, suffix = name.partition(".")
    return {f"{stem}-{hashlib.sha256(content).hexdigest()[:10]}.{suffix}": content}

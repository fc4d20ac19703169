"""A study in the store: one experiment, whose summary run holds its records."""

import hashlib
import json
import os
import re
import shlex
from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np

from stackstudy.data import dictionary
from stackstudy.data.cohort import Cohort
from stackstudy.errors import InputError, suggest
from stackstudy.evaluation.external import Validation
from stackstudy.settings import Settings
from stackstudy.tracking import keys
from stackstudy.tracking.store.files import DamagedFile, arrays_to_bytes, bytes_to_arrays
from stackstudy.tracking.store.opening import Store
from stackstudy.tracking.store.reading import Experiment
from stackstudy.tracking.store.writing import milliseconds_now, read_json_tags
from stackstudy.tracking.studies.records import ResultRecord, StudyRecord, settings_of
from stackstudy.tracking.studies.upgrade import from_format_1
from stackstudy.tracking.ui import notes
from stackstudy.tracking.ui.links import Links
from stackstudy.tracking.ui.view import EXPERIMENT_KIND, rounded, saved_views

Confirm = Callable[[], None]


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


def fold_plan(cohort: Cohort) -> str:
    """A hash of the folds, groups and held-out rows."""
    arrays = (values for name, values in row_arrays(cohort).items() if not name.endswith(("labels", "positions")))
    return hashlib.sha256(b"".join(values.tobytes() for values in arrays)).hexdigest()


def create_experiment(store: Store, name: str, tags: Mapping[str, str] | None = None) -> str:
    location = store.new_artifact_location()
    return store.write.create_experiment(name, location, {keys.FORMAT_TAG: str(keys.STUDY_FORMAT), **(tags or {})})


def holds_no_lease() -> None:
    """A reader has none to lose, and nor has the holder of a file lock."""


class StoredStudy:
    def __init__(self, store: Store, experiment: Experiment, confirm_lease: Confirm = holds_no_lease) -> None:
        """`confirm_lease` raises if another process has taken the study over."""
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
        self.confirm_lease = confirm_lease

    @classmethod
    def find(cls, store: Store, name: str, confirm_lease: Confirm = holds_no_lease) -> Self | None:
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
        if keys.UPDATES_TAG in experiment.tags:
            raise NameTaken(f"{name!r} holds the updates of a model from elsewhere.")
        return cls(store, experiment, confirm_lease) if keys.STUDY_RUN_TAG in experiment.tags else None

    @classmethod
    def open(cls, store: Store, name: str, confirm_lease: Confirm = holds_no_lease) -> Self:
        experiment = store.read.experiment(name)
        if experiment is None or not experiment.is_active or keys.STUDY_RUN_TAG not in experiment.tags:
            raise no_study(store, name)
        return cls(store, experiment, confirm_lease)

    @classmethod
    def create(cls, store: Store, name: str, record: StudyRecord, cohort: Cohort, confirm_lease: Confirm) -> Self:
        write, settings = store.write, record.settings
        if store.read.experiment(name) is None:
            create_experiment(store, name)
        if (experiment := store.read.experiment(name)) is None:
            raise no_study(store, name)
        experiment_id = experiment.id
        for unfinished in list(store.read.runs(experiment_id, "study")):
            store.client.delete_run(unfinished.id)
        store.files(experiment.artifact_location).restrict(Path(record.table) if record.table else None)
        links, views = Links(experiment_id), saved_views(record.outcome.shown_metrics(settings), [], milliseconds_now())
        above_table = {keys.NOTE_TAG: notes.experiment_note(notes.NO_ENSEMBLE, "", links, {})}
        write.tag_experiment(experiment_id, EXPERIMENT_KIND | views | above_table)
        record_file = _record_file(record)
        tags = {keys.KIND_TAG: "study", keys.RECORD_TAG: next(iter(record_file))}
        run = write.create_run(experiment_id, "study", tags | {keys.NOTE_TAG: notes.note(notes.NO_ENSEMBLE, links)})
        tables = {
            keys.ROWS_FILE: arrays_to_bytes(row_arrays(cohort)),
            dictionary.FILE_NAME: dictionary.to_csv(record.findings.dictionary),
        }
        store.files(run.artifact_uri).write(record_file | tables)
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
        return cls.open(store, name, confirm_lease)

    @cached_property
    def record(self) -> StudyRecord:
        remedy = "Restore it from a backup, or run the command that made the study again. Or else delete the study."
        document = json.loads(self._read(self.tags[keys.RECORD_TAG], remedy))
        record = StudyRecord.model_validate(from_format_1("study", document))
        database, relative = self.store.database, self.tags.get(keys.TABLE_TAG)
        if database and relative and record.table and not Path(record.table).exists():
            moved = (database.parent / relative).resolve()  # along with the store
            return record.model_copy(update={"table": str(moved)}) if moved.is_file() else record
        return record

    @cached_property
    def result(self) -> ResultRecord | None:
        if (name := self.tags.get(keys.RESULT_TAG)) is None:
            return None
        return ResultRecord.model_validate(from_format_1("result", json.loads(self._read(name, self.how_to_rebuild))))

    @property
    def validations(self) -> list[Validation]:
        """Those on external cohorts, the newest first. Of one version on one cohort, only the latest."""
        latest: dict[object, Validation] = {}
        for run in sorted(self.store.read.runs(self.experiment_id, "evaluation"), key=lambda run: -run.started):
            if keys.VALIDATION_TAG in run.tags:
                one = Validation.from_json(read_json_tags(keys.VALIDATION_TAG, run.tags) | {"run": run.id})
                latest.setdefault((one.version, one.fingerprint, tuple(one.estimate.metrics)), one)
        return [one for one in latest.values() if one.estimate.kind == "external"]

    @property
    def has_lost_result(self) -> bool:
        return keys.RESULT_TAG in self.tags and self._find(self.tags[keys.RESULT_TAG]) is None

    @property
    def has_lost_rows(self) -> bool:
        return bytes_to_arrays(self.files.find(keys.ROWS_FILE)) is None

    @property
    def how_to_rebuild(self) -> str:
        return f"Rebuild it with: stackstudy ensemble {shlex.quote(self.name)}"

    @property
    def built_under(self) -> Settings:
        """The settings of the models and figures that stand."""
        return settings_of((self.result and self.result.options) or self.record.options)

    @property
    def shown_metrics(self) -> tuple[str, ...]:
        return self.record.outcome.shown_metrics(self.record.settings)

    def save_rows(self, cohort: Cohort) -> None:
        """The same rows can stand elsewhere in a table that was saved again, as when blank ones were deleted."""
        if self.files.find(keys.ROWS_FILE) != (content := arrays_to_bytes(row_arrays(cohort))):
            self.files.write({keys.ROWS_FILE: content})

    def restrict(self, table: Path | None) -> None:
        """Its files have each row's label, so they are closed to those who cannot read the table."""
        self.store.files(self.artifact_location).restrict(table)

    def read_arrays(self, name: str, remedy: str | None = None) -> Mapping[str, np.ndarray]:
        if (arrays := bytes_to_arrays(self._find(name))) is None:
            raise DamagedFile(self.files, name, remedy or self.how_to_rebuild)
        return arrays

    def write_arrays(self, name: str, arrays: Mapping[str, np.ndarray]) -> str:
        """Gives the name under which they were stored."""
        return self._keep(_content_named(name, arrays_to_bytes(arrays)))

    def mend_record(self, record: StudyRecord) -> None:
        """If the stored record is damaged, its name proves whether this is the same."""
        if self.tags[keys.RECORD_TAG] in (named := _record_file(record)):
            self._keep(named)

    def set_tags(self, tags: Mapping[str, str]) -> None:
        self.store.write.log(self.run_id, tags=tags)
        self.tags |= tags

    def save_record(self, record: StudyRecord) -> None:
        self._replace(keys.RECORD_TAG, _record_file(record))
        self.record = record
        if self.store.database and record.table:
            self.set_tags({keys.TABLE_TAG: os.path.relpath(record.table, self.store.database.parent)})

    def save_result(self, result: ResultRecord) -> None:
        named = _content_named("result.json", result.model_dump_json(indent=1).encode())
        self._keep(named)  # which mends the earlier one, if it was the same
        if self.has_lost_result or (self.result and self.result.identity != result.identity):
            self.set_tags({keys.REPORT_OUTDATED_TAG: "true"})
        self._replace(keys.RESULT_TAG, named)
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

    def _find(self, name: str) -> bytes | None:
        """None for a file that is missing, or whose content does not match its name."""
        content, parts = self.files.find(name), re.fullmatch(r"(.+)-[0-9a-f]{10}(\..+)", name)
        is_damaged = content is not None and parts and name not in _content_named(parts[1] + parts[2], content)
        return None if is_damaged else content

    def _read(self, name: str, remedy: str) -> bytes:
        if (content := self._find(name)) is None:
            raise DamagedFile(self.files, name, remedy)
        return content

    def _keep(self, named: dict[str, bytes]) -> str:
        [name] = named
        if not self.files.has(name) or self._find(name) is None:  # a server is slow to refuse a download
            self.files.write(named)
        return name

    def _replace(self, tag: str, named: dict[str, bytes]) -> None:
        """The earlier file stays: a reader, who holds no lease, or a backup of the database may still name it."""
        if self.tags.get(tag) != (name := self._keep(named)):
            if self._format < keys.STUDY_FORMAT:  # so that an earlier release says why it cannot read on
                self.store.write.tag_experiment(self.experiment_id, {keys.FORMAT_TAG: str(keys.STUDY_FORMAT)})
            self.set_tags({tag: name})


def _record_file(record: StudyRecord) -> dict[str, bytes]:
    return _content_named("study.json", record.model_dump_json(indent=1).encode())


def _content_named(name: str, content: bytes) -> dict[str, bytes]:
    """New content gets a new name, so that no crash can leave the current file half rewritten."""
    stem, _, suffix = name.partition(".")
    return {f"{stem}-{hashlib.sha256(content).hexdigest()[:10]}.{suffix}": content}

"""Writes the embedded store's tables directly.

MLflow's client takes two seconds to import, a fifth of a short budget, and its dozen sessions for one trial cost more
than a small trial itself. A test holds the rows of the two writers equal.
"""

import math
import sqlite3
import uuid
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from stackstudy.tracking.store.reading import Run
from stackstudy.tracking.store.sqlite_reader import connect
from stackstudy.tracking.store.writing import Place, Tags, milliseconds_now

# MLflow's limits.
MAX_PARAMETER_CHARACTERS = 6000
MAX_TAG_CHARACTERS = 8000


@dataclass(frozen=True)
class SqliteWriter:
    database: Path

    def create_experiment(self, name: str, artifact_location: str | None, tags: Tags) -> str:
        now = milliseconds_now()
        with self._transaction() as connection:
            row = {"name": name, "artifact_location": artifact_location, "lifecycle_stage": "active"}
            number = _insert(connection, "experiments", **row, creation_time=now, last_update_time=now)
            _set_pairs(connection, "experiment_tags", tags, experiment_id=number)
        return str(number)

    def tag_experiment(self, experiment_id: str, tags: Tags) -> None:
        with self._transaction() as connection:
            _set_pairs(connection, "experiment_tags", tags, experiment_id=experiment_id)

    def create_run(self, experiment_id: str, name: str, tags: Tags, started: int | None = None) -> Place:
        with self._transaction() as connection:
            query = "SELECT artifact_location FROM experiments WHERE experiment_id = ?"
            (location,) = connection.execute(query, [experiment_id]).fetchone()
            run_id = uuid.uuid4().hex
            run = Run(run_id, "RUNNING", started or milliseconds_now(), run_location(location, run_id), dict(tags), {})
            _insert_run(connection, experiment_id, run, name, {}, None)
        return Place(run.id, run.artifact_uri)

    def insert_run(self, experiment_id: str, run: Run, name: str, params: Mapping[str, Any], ended: int) -> None:
        """A whole run at once."""
        with self._transaction() as connection:
            _insert_run(connection, experiment_id, run, name, params, ended)

    def log(
        self,
        run_id: str,
        metrics: Mapping[str, float] | None = None,
        params: Mapping[str, Any] | None = None,
        tags: Tags | None = None,
    ) -> None:
        with self._transaction() as connection:
            _log(connection, run_id, metrics or {}, params or {}, tags or {})

    def end_run(self, run_id: str, status: str = "FINISHED", ended: int | None = None) -> None:
        with self._transaction() as connection:
            query = "UPDATE runs SET status = ?, end_time = ? WHERE run_uuid = ?"
            connection.execute(query, (status, ended or milliseconds_now(), run_id))

    def create_registered_model(self, name: str, description: str) -> None:
        with self._transaction() as connection:
            _insert(connection, "registered_models", name=name, description=description, **_registry_times())

    def create_version(self, name: str, source: str, run_id: str, tags: Tags, description: str) -> int:
        with self._transaction() as connection:
            # Deleted versions keep their rows, so their numbers are not given again.
            query = "SELECT coalesce(max(version), 0) + 1 FROM model_versions WHERE name = ?"
            (version,) = connection.execute(query, [name]).fetchone()
            row = {"source": source, "storage_location": source, "run_id": run_id, "description": description}
            state = {"current_stage": "None", "status": "READY", **_registry_times()}
            _insert(connection, "model_versions", name=name, version=version, **row, **state)
            _set_pairs(connection, "model_version_tags", tags, name=name, version=version)
            query = "UPDATE registered_models SET last_updated_time = ? WHERE name = ?"
            connection.execute(query, (milliseconds_now(), name))
        return version

    def point_alias(self, name: str, alias: str, version: int) -> None:
        with self._transaction() as connection:
            query = "INSERT OR REPLACE INTO registered_model_aliases (name, alias, version) VALUES (?, ?, ?)"
            connection.execute(query, (name, alias, version))

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with closing(connect(self.database)) as connection:
            connection.execute("PRAGMA foreign_keys=ON")
            with connection:
                connection.execute("BEGIN IMMEDIATE")  # a read that turns into a write would not wait for the lock
                yield connection


def run_location(experiment_location: str, run_id: str) -> str:
    return f"{experiment_location}/{run_id}/artifacts"


def _registry_times() -> dict[str, int]:
    return dict.fromkeys(("creation_time", "last_updated_time"), milliseconds_now())


def _statement(verb: str, table: str, *columns: str) -> str:
    return f"{verb} INTO {table} ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))})"


def _insert(connection: sqlite3.Connection, table: str, **row: object) -> int | None:
    return connection.execute(_statement("INSERT", table, *row), list(row.values())).lastrowid


def _set_pairs(connection: sqlite3.Connection, table: str, pairs: Mapping[str, str], **owner: object) -> None:
    statement = _statement("INSERT OR REPLACE", table, "key", "value", *owner)
    connection.executemany(statement, [(*pair, *owner.values()) for pair in pairs.items()])


def _insert_run(
    connection: sqlite3.Connection,
    experiment_id: str,
    run: Run,
    name: str,
    params: Mapping[str, Any],
    ended: int | None,
) -> None:
    row = {"run_uuid": run.id, "experiment_id": experiment_id, "name": name, "artifact_uri": run.artifact_uri}
    state = {"status": run.status, "start_time": run.started, "end_time": ended, "lifecycle_stage": "active"}
    blank = dict.fromkeys(("source_name", "entry_point_name", "source_version"), "")
    _insert(connection, "runs", **row, **state, **blank, user_id="unknown", source_type="UNKNOWN")
    _log(connection, run.id, run.metrics, params, run.tags | {"mlflow.runName": name})


def _log(
    connection: sqlite3.Connection, run_id: str, metrics: Mapping[str, float], params: Mapping[str, Any], tags: Tags
) -> None:
    for table, pairs, most in (("params", params, MAX_PARAMETER_CHARACTERS), ("tags", tags, MAX_TAG_CHARACTERS)):
        _set_pairs(connection, table, {key: str(value)[:most] for key, value in pairs.items()}, run_uuid=run_id)
    now = milliseconds_now()
    rows = [(run_id, key, 0 if math.isnan(x) else float(x), math.isnan(x), now, 0) for key, x in metrics.items()]
    for table in ("metrics", "latest_metrics"):
        columns = ("run_uuid", "key", "value", "is_nan", "timestamp", "step")
        connection.executemany(_statement("INSERT OR REPLACE", table, *columns), rows)

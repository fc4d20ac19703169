"""Reads the embedded store's tables directly.

MLflow's client takes two seconds to import and several more for 5,000 runs, which `list`, `leaderboard` and `predict`
cannot afford. A test holds the two readers equal.
"""

import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from stackstudy.tracking.keys import KIND_TAG, STUDY_RUN_TAG, STUDY_TAG
from stackstudy.tracking.store.reading import Experiment, RegisteredModel, Run, Version

LOCK_SECONDS = 30
# The revisions of MLflow's schema that these queries have been tested on. Any other is read through the client.
KNOWN_REVISIONS = {
    "6f8d9c3b2a1e",  # 3.15
    "b7e2c1a4d9f3",  # 3.16
    "dc11669786a5",  # 3.17
    "f4a9b2c7d1e6",  # 3.18
    "a8f7c2d654e9",  # 3.19
}

_EXPERIMENTS = """
    SELECT experiment_id, name, lifecycle_stage, artifact_location,
        (SELECT json_group_object(key, value) FROM experiment_tags WHERE experiment_id = experiments.experiment_id)
    FROM experiments"""
_RUNS = "FROM runs JOIN tags AS kind USING (run_uuid) WHERE kind.key = ?"
_IS_KEPT = "current_stage != 'Deleted_Internal'"
_KEPT_VERSIONS = f"FROM model_versions WHERE name = ? AND {_IS_KEPT}"
_TAGGED_VERSIONS = f"""
    SELECT name, version, json_group_object(key, value)
    FROM model_versions JOIN model_version_tags USING (name, version)
    WHERE {_IS_KEPT} GROUP BY name, version HAVING sum(key = ? AND value = ?)"""


def is_read_only(database: Path) -> bool:
    """SQLite also writes its log and that log's index, beside the file."""
    return not (os.access(database, os.W_OK) and os.access(database.parent, os.W_OK))


def revision(database: Path) -> str | None:
    """Of MLflow's schema. None for a database that has no such schema."""
    with closing(connect(database)) as connection:
        if not connection.execute("SELECT 1 FROM sqlite_master WHERE name = 'alembic_version'").fetchone():
            return None
        return connection.execute("SELECT max(version_num) FROM alembic_version").fetchone()[0]


def connect(database: Path) -> sqlite3.Connection:
    if is_read_only(database):
        return _connect_read_only(database)
    connection = sqlite3.connect(database, timeout=LOCK_SECONDS)
    try:
        connection.execute("PRAGMA schema_version")
    except sqlite3.Error as error:
        connection.close()
        if not error.sqlite_errorname.startswith("SQLITE_IOERR_SHM"):
            raise
        # A full disk has no room for the index that readers share. One that keeps the file to itself needs none.
        connection = sqlite3.connect(database, timeout=LOCK_SECONDS)
        connection.execute("PRAGMA locking_mode=EXCLUSIVE")
    return connection


def _connect_read_only(database: Path) -> sqlite3.Connection:
    """Makes no file, which would fail on a read-only disk, and in a colleague's folder would lock them out."""
    has_log, has_index = (Path(f"{database}-{suffix}").exists() for suffix in ("wal", "shm"))
    options = "immutable=1" if not has_log else "mode=ro" if has_index else "mode=ro&vfs=unix-none"
    connection = sqlite3.connect(f"{database.as_uri()}?{options}", timeout=LOCK_SECONDS, uri=True)
    if not has_index:
        connection.execute("PRAGMA locking_mode=EXCLUSIVE")  # keeps the index in memory
    return connection


@dataclass(frozen=True)
class SqliteReader:
    database: Path

    def experiment(self, name: str) -> Experiment | None:
        return next(self._experiments("name = ?", name), None)

    def studies(self) -> Iterator[Experiment]:
        return (one for one in self._experiments("lifecycle_stage = 'active'") if STUDY_RUN_TAG in one.tags)

    def run(self, run_id: str) -> Run:
        for run in self._runs("run_uuid = ?", run_id):
            return run
        raise sqlite3.DataError(f"there is no run {run_id}")

    def runs(self, experiment_id: str, kind: str) -> Iterator[Run]:
        return self._runs("kind.value = ? AND experiment_id = ? AND lifecycle_stage = 'active'", kind, experiment_id)

    def registered_model(self, name: str) -> RegisteredModel | None:
        if not self._rows("SELECT 1 FROM registered_models WHERE name = ?", name):
            return None
        aliases = dict(self._rows("SELECT alias, version FROM registered_model_aliases WHERE name = ?", name))
        return RegisteredModel(aliases, self._rows(f"SELECT max(version) {_KEPT_VERSIONS}", name)[0][0])

    def version_location(self, name: str, version: int) -> str | None:
        query = f"SELECT coalesce(storage_location, source) {_KEPT_VERSIONS} AND version = ?"
        return next((location for (location,) in self._rows(query, name, str(version))), None)

    def versions(self, study_run_id: str) -> Iterator[Version]:
        rows = self._rows(_TAGGED_VERSIONS, STUDY_TAG, study_run_id)
        return (Version(name, number, json.loads(tags)) for name, number, tags in rows)

    def _rows(self, query: str, *values: str) -> list[Any]:
        with closing(connect(self.database)) as connection:
            return connection.execute(query, values).fetchall()

    def _experiments(self, condition: str, *values: str) -> Iterator[Experiment]:
        query = f"{_EXPERIMENTS} WHERE {condition} ORDER BY creation_time DESC, experiment_id"
        for number, name, stage, location, tags in self._rows(query, *values):
            yield Experiment(str(number), name, stage == "active", location, json.loads(tags))

    def _runs(self, condition: str, *values: str) -> Iterator[Run]:
        query = f"SELECT run_uuid, status, start_time, artifact_uri {_RUNS} AND {condition}"
        with closing(connect(self.database)) as connection:
            # The open cursor holds one snapshot for all of these, while a search goes on writing.
            for run_id, status, started, artifact_uri in connection.execute(query, (KIND_TAG, *values)):
                tags, metrics = (
                    dict(connection.execute(f"SELECT key, value FROM {table} WHERE run_uuid = ?", [run_id]))
                    for table in ("tags", "latest_metrics")
                )
                yield Run(run_id, status, started, artifact_uri, tags, metrics)

"""The embedded store: a SQLite file with an `artifacts` folder beside it."""

import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import uuid
from contextlib import closing, suppress
from pathlib import Path

import mlflow
from filelock import FileLock
from platformdirs import user_cache_path

from stackstudy.errors import StudyError
from stackstudy.tracking.keys import FORMAT_TAG

_CREATE = "import sys, mlflow; mlflow.MlflowClient(sys.argv[1], sys.argv[1]).search_registered_models()"
_LOCATIONS = {
    "experiments": ["artifact_location"],
    "runs": ["artifact_uri"],
    "model_versions": ["source", "storage_location"],
}


def sqlite_uri(database: Path) -> str:
    return "sqlite:///" + str(database).replace("%", "%25").replace("?", "%3F")


def new_artifact_location(database: Path) -> str:
    return (database.parent / "artifacts" / uuid.uuid4().hex).as_uri()


def create(database: Path) -> None:
    """The file appears whole or not at all: one whose schema was half made can never be opened."""
    database.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(database.with_name(f".{database.name}.lock")):
        if database.exists():
            return
        with tempfile.TemporaryDirectory(prefix=".new-", dir=database.parent) as folder:
            draft = Path(folder, database.name)
            _write_empty_store(draft)
            with closing(sqlite3.connect(draft)) as connection:
                with connection:
                    connection.execute(
                        "UPDATE experiments SET artifact_location = ?", [new_artifact_location(database)]
                    )
                connection.execute("PRAGMA journal_mode=WAL")
            draft.replace(database)


def _write_empty_store(draft: Path) -> None:
    """MLflow's migrations take seconds, so their result is kept in the user's cache, where that can be written."""
    cached = user_cache_path("stackstudy") / f"empty-mlflow-{mlflow.__version__}.db"
    if cached.is_file():
        shutil.copyfile(cached, draft)
        return
    # In a process of its own, because the migrations reconfigure logging.
    command = [sys.executable, "-P", "-c", _CREATE, sqlite_uri(draft)]
    made = subprocess.run(command, cwd=draft.parent, capture_output=True, text=True)
    if made.returncode:
        raise StudyError(f"MLflow could not create its store: {made.stderr.strip().splitlines()[-1:]}")
    with suppress(OSError):
        cached.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(draft, cached.with_suffix(f".{os.getpid()}")).replace(cached)


def follow_move(database: Path) -> None:
    """MLflow records absolute paths. If the folder was moved or copied, point them at the files that came along."""
    with closing(sqlite3.connect(database, timeout=30)) as connection, connection:
        locations = connection.execute(
            "SELECT artifact_location FROM experiments JOIN experiment_tags USING (experiment_id) WHERE key = ?",
            [FORMAT_TAG],
        ).fetchall()
        for (old,) in locations:
            here = database.parent / "artifacts" / old.rpartition("/")[2]
            if old != here.as_uri() and here.is_dir():
                for table, columns in _LOCATIONS.items():
                    for column in columns:
                        connection.execute(
                            f"UPDATE {table} SET {column} = :new || substr({column}, length(:old) + 1) "
                            f"WHERE substr({column}, 1, length(:old)) = :old",
                            {"old": old, "new": here.as_uri()},
                        )

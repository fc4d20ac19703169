"""The embedded store: a SQLite file with an `artifacts` folder beside it."""

import shutil
import sys
import uuid
from contextlib import closing, suppress
from importlib.metadata import version
from pathlib import Path

from platformdirs import user_cache_path

from stackstudy.tracking.keys import FORMAT_TAG
from stackstudy.tracking.store.files import write_whole
from stackstudy.tracking.store.sqlite_reader import connect

_LOCATIONS = {
    "experiments": ["artifact_location"],
    "runs": ["artifact_uri"],
    "model_versions": ["source", "storage_location"],
}


def sqlite_uri(database: Path) -> str:
    return "sqlite:///" + str(database).replace("%", "%25").replace("?", "%3F")


def new_artifact_location(database: Path) -> str:
    folder = artifact_folder(database, uuid.uuid4().hex)
    folder.mkdir(parents=True)  # `follow_move` looks for it
    return folder.as_uri()


def artifact_folder(database: Path, location: str) -> Path:
    """Where a study's files belong, wherever the store was when it recorded `location`."""
    return database.parent / "artifacts" / location.rstrip("/").rpartition("/")[2]


def exists(database: Path) -> bool:
    return database.is_file() and database.stat().st_size > 0


def create(database: Path) -> None:
    """The file appears whole or not at all: one whose schema was half made can never be opened."""
    from filelock import FileLock

    workshop = database.with_name(f".{database.name}-new")
    database.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(database.with_name(f".{database.name}-lock")):
        if exists(database):
            return
        shutil.rmtree(workshop, ignore_errors=True)  # what a killed process left
        workshop.mkdir()
        try:
            draft = workshop / database.name
            _write_empty_store(draft)
            with closing(connect(draft)) as connection:
                with connection:
                    default = artifact_folder(database, "default").as_uri()
                    connection.execute("UPDATE experiments SET artifact_location = ?", [default])
                connection.execute("PRAGMA journal_mode=WAL")
            for suffix in ("-wal", "-shm"):  # SQLite would replay the log of a deleted store into this one
                database.with_name(database.name + suffix).unlink(missing_ok=True)
            draft.replace(database)
        finally:
            shutil.rmtree(workshop)


def _write_empty_store(draft: Path) -> None:
    """MLflow's migrations take a second, so their result is kept in the user's cache, where that can be written."""
    cached = user_cache_path("stackstudy") / f"empty-mlflow-{version('mlflow')}.db"
    if cached.is_file():
        shutil.copyfile(cached, draft)
        return

    from mlflow import MlflowClient

    made = draft.with_name(uuid.uuid4().hex)  # MLflow remembers each address that it has set up
    MlflowClient(sqlite_uri(made), sqlite_uri(made)).search_registered_models()
    disconnect(made)
    made.replace(draft)
    with suppress(OSError):
        write_whole(cached, draft.read_bytes())


def disconnect(database: Path) -> None:
    """MLflow keeps its connections for good, and would go on writing to a file that has been moved or replaced."""
    for kind in ("tracking", "model_registry"):
        store = getattr(sys.modules.get(f"mlflow.store.{kind}.sqlalchemy_store"), "SqlAlchemyStore", None)
        if store and (engine := store._engine_map.get(sqlite_uri(database))):
            engine.dispose()


def follow_move(database: Path) -> None:
    """MLflow records absolute paths. If the folder was moved or copied, point them at the files that came along."""
    with closing(connect(database)) as connection, connection:
        locations = connection.execute(
            "SELECT artifact_location FROM experiments JOIN experiment_tags USING (experiment_id) WHERE key = ?",
            [FORMAT_TAG],
        ).fetchall()
        for (old,) in locations:
            here = artifact_folder(database, old)
            if old.startswith("file:") and old != here.as_uri() and here.is_dir():
                for table, columns in _LOCATIONS.items():
                    for column in columns:
                        connection.execute(
                            f"UPDATE {table} SET {column} = :new || substr({column}, length(:old) + 1) "
                            f"WHERE substr({column}, 1, length(:old)) = :old",
                            {"old": old, "new": here.as_uri()},
                        )


def scrub(database: Path) -> None:
    """Deleted rows stay readable in the file's free pages and in its log, until both are rewritten."""
    with closing(connect(database)) as connection:
        connection.execute("VACUUM")
        connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")

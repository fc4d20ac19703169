"""The embedded store: a SQLite file with an `artifacts` folder beside it, which has a folder for each study."""

import hashlib
import logging
import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

from platformdirs import user_cache_path

from stackstudy.errors import InputError
from stackstudy.permissions import restrict
from stackstudy.tracking.store import databases
from stackstudy.tracking.store.files import make_folder, write_whole
from stackstudy.tracking.store.sqlite_reader import connect

if TYPE_CHECKING:
    from filelock import BaseFileLock

USUAL_DATABASE = Path("mlruns/mlflow.db")
BESIDE_A_FILE_STORE = Path("mlruns-stackstudy/mlflow.db")
OWN_DEFAULT_FOLDER = "/artifacts/default"  # of MLflow's default experiment, by which a store is known to be ours
_STUDY_FOLDER = re.compile(r"file:///.*/artifacts/([0-9a-f]{32})((?:/[0-9a-f]{32}/artifacts.*)?)")


def sqlite_uri(database: Path) -> str:
    return "sqlite:///" + str(database).replace("%", "%25").replace("?", "%3F")


def default_database() -> Path:
    is_displaced = exists(BESIDE_A_FILE_STORE) or _is_file_store(USUAL_DATABASE.parent)
    return (BESIDE_A_FILE_STORE if is_displaced and not exists(USUAL_DATABASE) else USUAL_DATABASE).resolve()


def _is_file_store(folder: Path) -> bool:
    """MLflow's older kind of store, which takes every folder inside it for an experiment."""
    return any(folder.glob("*/meta.yaml")) or any(folder.glob(".trash/*/meta.yaml"))


def new_artifact_location(database: Path) -> str:
    folder = database.parent / "artifacts" / uuid.uuid4().hex
    make_folder(folder)  # `relocated` looks for it
    return folder.as_uri()


def relocated(database: Path, location: str) -> str:
    """MLflow records absolute paths. If the store was moved or copied, this is where the files that came along are."""
    if (parts := _STUDY_FOLDER.fullmatch(location)) and (here := database.parent / "artifacts" / parts[1]).is_dir():
        return here.as_uri() + parts[2]
    return location


def exists(database: Path) -> bool:
    return database.is_file() and database.stat().st_size > 0


def beside(database: Path, suffix: str) -> Path:
    """For a working file. Never for a folder: one of such a name would stop a file store that shares `mlruns`."""
    return database.with_name(f".{database.name}-{suffix}")


def lock(database: Path, study: str | None = None) -> "BaseFileLock":
    """Of one study, or else of the file as a whole. Whoever may write to the folder can take it."""
    from filelock import FileLock

    suffix = "lock" if study is None else f"lock-{hashlib.sha256(study.encode()).hexdigest()[:24]}"
    model = database if database.exists() else database.parent
    return FileLock(beside(database, suffix), mode=model.stat().st_mode & 0o666, thread_local=False)


def empty_store() -> Path:
    """MLflow's migrations take a second, so their result is kept in the user's cache, where that can be written."""
    return user_cache_path("stackstudy") / f"empty-mlflow-{version('mlflow')}.db"


@contextmanager
def draft_of(database: Path) -> Iterator[Path]:
    """A name for a database in the making. The caller holds the store's lock."""

    def clear() -> None:
        for path in database.parent.iterdir():
            if path.name.startswith(beside(database, "draft-").name):
                path.unlink()

    clear()  # what a killed process left
    try:
        yield beside(database, f"draft-{uuid.uuid4().hex}")  # MLflow remembers each address that it has set up
    finally:
        clear()


def create(database: Path, table: Path | None) -> None:
    """The file appears whole or not at all: one whose schema was half made can never be opened."""
    if _is_file_store(database.parent):
        raise InputError(
            f"{database.parent} is an MLflow file store, which would take a study's files for experiments. Put the "
            f"store in another folder, as with --tracking-uri {sqlite_uri(BESIDE_A_FILE_STORE)}"
        )
    for folder in (database.parent, database.parent / "artifacts"):
        if not folder.exists():
            folder.mkdir(parents=True, exist_ok=True)
            restrict(folder, table)
    with lock(database), draft_of(database) as draft:
        if exists(database):
            return
        restrict(beside(database, "lock"), table)
        _write_empty_store(draft)
        with closing(connect(draft)) as connection:
            with connection:
                default = database.parent.as_uri() + OWN_DEFAULT_FOLDER
                connection.execute("UPDATE experiments SET artifact_location = ?", [default])
            connection.execute("PRAGMA journal_mode=WAL")
        for suffix in ("-wal", "-shm"):  # SQLite would replay the log of a deleted store into this one
            database.with_name(database.name + suffix).unlink(missing_ok=True)
        restrict(draft, table)
        draft.replace(database)
    if database == BESIDE_A_FILE_STORE.resolve() and _is_file_store(USUAL_DATABASE.parent):
        logging.getLogger(__name__).warning("mlruns is an MLflow file store, so studies go in %s.", database.parent)


def _write_empty_store(draft: Path) -> None:
    if empty_store().is_file():
        shutil.copyfile(empty_store(), draft)
        return
    with databases.connected(sqlite_uri(draft)):
        pass  # MLflow sets up a database that it finds empty
    with suppress(OSError):
        write_whole(empty_store(), draft.read_bytes())

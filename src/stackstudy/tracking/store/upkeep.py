"""Work on the embedded store's file that MLflow has no call for: following a move, scrubbing, and a safe upgrade."""

import logging
import re
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from stackstudy.tracking.keys import FORMAT_TAG
from stackstudy.tracking.store import databases, embedded
from stackstudy.tracking.store.sqlite_reader import KNOWN_REVISIONS, connect, revision

_LOCATIONS = {
    "experiments": ["artifact_location"],
    "runs": ["artifact_uri"],
    "model_versions": ["source", "storage_location"],
}
_STUDY_LOCATIONS = "SELECT artifact_location FROM experiments JOIN experiment_tags USING (experiment_id) WHERE key = ?"


def mend(database: Path) -> None:
    """Whatever a move or a kill has left to do."""
    if revision(database) in KNOWN_REVISIONS:
        _follow_move(database)
    if embedded.beside(database, "unscrubbed").exists():
        with suppress(sqlite3.OperationalError), scrubbing(database):  # a full disk must not keep readers out
            pass
    # The first release kept its locks in this folder, whose name stops a file store that shares `mlruns`.
    shutil.rmtree(embedded.beside(database, "state"), ignore_errors=True)


def _follow_move(database: Path) -> None:
    """For MLflow's own tools, which go by the recorded paths."""
    with closing(connect(database)) as connection, connection:
        for (old,) in connection.execute(_STUDY_LOCATIONS, [FORMAT_TAG]).fetchall():
            if (new := embedded.relocated(database, old)) == old:
                continue
            for table, columns in _LOCATIONS.items():
                for column in columns:
                    connection.execute(
                        f"UPDATE {table} SET {column} = :new || substr({column}, length(:old) + 1) "
                        f"WHERE substr({column}, 1, length(:old)) = :old",
                        {"old": old, "new": new},
                    )


@contextmanager
def scrubbing(database: Path) -> Iterator[None]:
    """Rows that the block deletes stay readable in the file's free pages and in its log, until both are rewritten.

    If that is cut short, the next command to open the store finishes it.
    """
    reminder = embedded.beside(database, "unscrubbed")
    with embedded.lock(database):
        reminder.touch(0o600)
        yield
        with closing(connect(database)) as connection:
            connection.execute("VACUUM")
            is_busy, *_ = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
        if is_busy:
            raise sqlite3.OperationalError("another program is reading it, so deleted rows have yet to be overwritten")
        reminder.unlink()


def others_with(database: Path, study_location: str) -> list[Path]:
    """The databases in the same folder that have this study too, as a copy does. They share its files."""
    folder, others = study_location.rpartition("/")[2], []
    for path in sorted(database.parent.iterdir()):
        # Closing one of SQLite's own files would drop this process's locks on it.
        is_working_file = path.name.startswith(f".{database.name}-") or path.name.endswith(("-wal", "-shm"))
        if path.is_file() and not is_working_file and not path.samefile(database):
            with suppress(OSError, sqlite3.Error):  # it is no store
                if folder in _study_folders(path):
                    others.append(path)
    return others


def is_upgrade_backup(path: Path) -> bool:
    return re.search(r"\.backup-[0-9a-f]{12}$", path.name) is not None


def _study_folders(database: Path) -> set[str]:
    with closing(connect(database)) as connection:
        return {location.rpartition("/")[2] for (location,) in connection.execute(_STUDY_LOCATIONS, [FORMAT_TAG])}


def check_schema(database: Path) -> None:
    """An older store is upgraded if stackstudy made it, and refused if not."""
    found, empty = revision(database), embedded.empty_store()
    if empty.is_file() and found == revision(empty):  # which spares importing MLflow
        return
    latest, *older = databases.revisions()
    if found in older and _is_ours(database):
        with embedded.lock(database):
            if revision(database) == found:  # or another process was first
                _upgrade(database, database.with_name(f"{database.name}.backup-{found}"))
    elif found != latest:
        raise databases.other_schema(embedded.sqlite_uri(database), found)


def _is_ours(database: Path) -> bool:
    with closing(connect(database)) as connection:
        default = connection.execute("SELECT artifact_location FROM experiments WHERE experiment_id = 0").fetchone()
    return default is not None and default[0].endswith(embedded.OWN_DEFAULT_FOLDER)


def _upgrade(database: Path, backup: Path) -> None:
    """A migration that is cut short ruins a database, so it runs on a copy, which then goes back in one transaction."""
    from mlflow.db import commands

    with closing(connect(database)) as live, embedded.draft_of(database) as draft:
        live.execute("PRAGMA locking_mode=EXCLUSIVE")  # what others wrote meanwhile would be lost
        live.executescript("BEGIN EXCLUSIVE; COMMIT")
        for path in (backup, draft):
            path.touch(database.stat().st_mode & 0o666)
            with closing(connect(path)) as copy:
                live.backup(copy)
        commands.main(["upgrade", embedded.sqlite_uri(draft)], standalone_mode=False)
        with closing(connect(draft)) as upgraded:
            upgraded.backup(live)
    logging.getLogger(__name__).warning("The store was upgraded for this MLflow. %s has it as it was.", backup)

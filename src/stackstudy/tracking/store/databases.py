"""Stores that MLflow's client reaches with no server between: the embedded one, or a database such as PostgreSQL."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.resources import files
from typing import Any

from stackstudy.errors import InputError, public_address


def is_database(uri: str) -> bool:
    return re.match(r"(sqlite|postgresql|mysql|mssql)[+:]", uri) is not None


def revisions() -> list[str]:
    """Of the schema, as the installed MLflow knows them. The first is its own."""
    from alembic.script import ScriptDirectory

    return [script.revision for script in ScriptDirectory(str(files("mlflow.store.db_migrations"))).walk_revisions()]


def check_schema(uri: str) -> None:
    """A database that MLflow has never used is its to set up."""
    from alembic.migration import MigrationContext
    from sqlalchemy import NullPool, create_engine

    with create_engine(uri, poolclass=NullPool).connect() as connection:
        revision = MigrationContext.configure(connection).get_current_revision()
    if revision not in (None, revisions()[0]):
        raise other_schema(uri, revision)


def other_schema(uri: str, revision: str | None) -> InputError:
    import mlflow

    address, version = public_address(uri), mlflow.__version__
    if revision is None:
        return InputError(f"{address} is a database, but not MLflow's. Pass another --tracking-uri.")
    if revision not in revisions():
        return InputError(
            f"The store at {address} belongs to a newer MLflow than {version}, which is installed here. "
            "Upgrade MLflow and stackstudy, or pass another --tracking-uri."
        )
    return InputError(
        f"The store at {address} belongs to an older MLflow than {version}, which is installed here. It was left "
        "as it is, since that MLflow could not open it after an upgrade. Pass another --tracking-uri, or the address "
        "of an `mlflow server` that the older MLflow runs on it. Or back it up and run: "
        f"mlflow db upgrade {address}"
    )


@contextmanager
def connected(uri: str) -> Iterator[None]:
    """MLflow keeps its connections for good, and would go on writing to a file that has been moved or replaced."""
    from mlflow.store.model_registry.sqlalchemy_store import SqlAlchemyStore as RegistryStore

    engines = _tracking_store(uri).engine, RegistryStore(uri).engine  # all clients of an address share these
    try:
        yield
    finally:
        for engine in engines:
            engine.dispose()


def purge_experiment(uri: str, experiment_id: str) -> None:
    """By the call that `mlflow gc` makes. The client only hides things, and gc also purges what others hid."""
    _tracking_store(uri)._hard_delete_experiment(experiment_id)


def purge_runs(uri: str, run_ids: Sequence[str]) -> None:
    store = _tracking_store(uri)
    for run_id in run_ids:
        store._hard_delete_run(run_id)


def _tracking_store(uri: str) -> Any:
    from mlflow.store.tracking import DEFAULT_LOCAL_FILE_AND_ARTIFACT_PATH
    from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

    return SqlAlchemyStore(uri, DEFAULT_LOCAL_FILE_AND_ARTIFACT_PATH)

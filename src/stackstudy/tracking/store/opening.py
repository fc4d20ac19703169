"""Opens a tracking store, embedded or served."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote

from platformdirs import user_state_path

from stackstudy.errors import InputError, StudyError
from stackstudy.tracking.store import databases, embedded, failures, server, sqlite_reader, upkeep
from stackstudy.tracking.store.environment import mlflow_environment
from stackstudy.tracking.store.files import RunFiles
from stackstudy.tracking.store.reading import ClientReader, Reader
from stackstudy.tracking.store.writing import Writer

if TYPE_CHECKING:
    from mlflow import MlflowClient

PATIENCE_SECONDS = 30.0  # for a server that has gone away, once there is nothing else to do
RETRY_SECONDS = 1.0


class NoStore(InputError):
    """There is no embedded store where one was expected."""


@dataclass(frozen=True)
class Store:
    uri: str
    database: Path | None  # of an embedded store
    connections: ExitStack

    @cached_property
    def client(self) -> "MlflowClient":
        from mlflow import MlflowClient

        if not self.is_served:
            self.check_writable()
            self.connections.enter_context(databases.connected(self.uri))
        return MlflowClient(self.uri, self.uri)

    @cached_property
    def read(self) -> Reader:
        if self.database and sqlite_reader.revision(self.database) in sqlite_reader.KNOWN_REVISIONS:
            return sqlite_reader.SqliteReader(self.database)
        return ClientReader(self.client)

    @cached_property
    def write(self) -> Writer:
        return Writer(self.client)

    @property
    def address(self) -> str:
        """Fit to print."""
        return failures.public_address(self.uri)

    @property
    def is_served(self) -> bool:
        """Otherwise MLflow's client goes to the database itself."""
        return not databases.is_database(self.uri)

    @property
    def is_read_only(self) -> bool:
        return self.database is not None and sqlite_reader.is_read_only(self.database)

    def check_writable(self) -> None:
        """Must come before MLflow is given the address, since it would migrate an older database unasked."""
        if self.is_read_only:
            raise InputError(
                f"The store {self.database} is read-only, and this needs to write to it. "
                "Copy its folder to a place where you can write, and work there."
            )
        if self.database:
            upkeep.check_schema(self.database)
        elif not self.is_served:
            databases.check_schema(self.uri)

    def new_artifact_location(self) -> str | None:
        """None leaves it to the server. Without one, MLflow would choose a folder that a file store may own."""
        return None if self.is_served else embedded.new_artifact_location(self.database or embedded.default_database())

    def files(self, artifact_uri: str) -> RunFiles:
        return RunFiles(embedded.relocated(self.database, artifact_uri) if self.database else artifact_uri, self.uri)

    def is_transient(self, error: BaseException) -> bool:
        """Whether a call that failed so is worth making again."""
        if self.database:
            return "database is locked" in str(error)
        return isinstance(error, server.StoreAway) or failures.is_outage(error)

    def with_retry(self, work: Callable[[], None], note: Callable[[str], None]) -> None:
        """Do `work`, and do it again from the start if the server goes away during it and soon returns."""
        try:
            work()
        except Exception as error:
            if not self.is_transient(error):
                raise
            note(f"The tracking server at {self.address} is away. Waiting up to {PATIENCE_SECONDS:.0f} s for it.")
            give_up = time.monotonic() + PATIENCE_SECONDS
            while time.monotonic() < give_up:
                time.sleep(RETRY_SECONDS)
                with suppress(server.StoreAway):
                    server.probe(self.uri)
                    break
            work()


def private_state_folder() -> Path:
    """For the locks of studies on a server, and for results on their way to it."""
    folder = user_state_path("stackstudy", ensure_exists=True)
    folder.chmod(0o700)
    return folder


@contextmanager
def open_store(tracking_uri: str | None, *, create: bool = False, table: Path | None = None) -> Iterator[Store]:
    """Only with `create` does an embedded store that is not there come into being, no more open than `table`."""
    uri = tracking_uri or os.environ.get("MLFLOW_TRACKING_URI") or embedded.sqlite_uri(embedded.default_database())
    with mlflow_environment(), ExitStack() as connections:
        try:
            if uri.startswith("sqlite:///"):
                database = _prepare_embedded(uri, create, table)
                store = Store(embedded.sqlite_uri(database), database, connections)
            else:
                store = Store(server.checked_uri(uri), None, connections)
                server.probe(store.uri)
            uri = store.uri
            yield store
        except Exception as error:
            if isinstance(error, InputError | StudyError) or not failures.is_store_error(error):
                raise
            raise StudyError(failures.explain(uri, error)) from None


def _prepare_embedded(uri: str, create: bool, table: Path | None) -> Path:
    database = Path(unquote(uri.removeprefix("sqlite:///").partition("?")[0])).resolve()
    if database.is_dir():
        raise InputError(f"{database} is a folder. Name the store's file, as in sqlite:///mlruns/mlflow.db.")
    if not embedded.exists(database):
        if not create:
            raise NoStore(
                f"There is no store at {database}. Work in the folder where the study ran, or pass --tracking-uri."
            )
        embedded.create(database, table)
    if not sqlite_reader.is_read_only(database):
        upkeep.mend(database)
    return database

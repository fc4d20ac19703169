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
from stackstudy.tracking.store import embedded, failures, server
from stackstudy.tracking.store.environment import mlflow_environment
from stackstudy.tracking.store.files import RunFiles
from stackstudy.tracking.store.reading import ClientReader, Reader
from stackstudy.tracking.store.sqlite_reader import SqliteReader
from stackstudy.tracking.store.sqlite_writer import SqliteWriter
from stackstudy.tracking.store.writing import ClientWriter, Writer

if TYPE_CHECKING:
    from mlflow import MlflowClient

DEFAULT_URI = "sqlite:///mlruns/mlflow.db"
PATIENCE_SECONDS = 30.0  # for a server that has gone away, once there is nothing else to do
RETRY_SECONDS = 1.0


class NoStore(InputError):
    """There is no embedded store where one was expected."""


@dataclass(frozen=True)
class Store:
    uri: str
    database: Path | None  # of an embedded store

    @cached_property
    def client(self) -> "MlflowClient":
        from mlflow import MlflowClient

        return MlflowClient(self.uri, self.uri)

    @cached_property
    def read(self) -> Reader:
        return SqliteReader(self.database) if self.database else ClientReader(self.client)

    @cached_property
    def write(self) -> Writer:
        return SqliteWriter(self.database) if self.database else ClientWriter(self.client)

    @property
    def address(self) -> str:
        """Fit to print."""
        return failures.public_address(self.uri)

    @property
    def local_state(self) -> Path:
        """The folder for locks, and for results on their way to the store."""
        return (
            self.database.with_name(f".{self.database.name}-state") if self.database else user_state_path("stackstudy")
        )

    def files(self, artifact_uri: str) -> RunFiles:
        return RunFiles(artifact_uri, self.uri)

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


@contextmanager
def open_store(tracking_uri: str | None, *, create: bool = False) -> Iterator[Store]:
    """Only with `create` does an embedded store that is not there come into being."""
    uri = tracking_uri or os.environ.get("MLFLOW_TRACKING_URI") or DEFAULT_URI
    with mlflow_environment(), ExitStack() as closing:
        try:
            if uri.startswith("sqlite:///"):
                database = _prepare_embedded(uri, create)
                closing.callback(embedded.disconnect, database)
                store = Store(embedded.sqlite_uri(database), database)
            else:
                store = Store(server.checked_uri(uri), None)
                server.probe(store.uri)
            uri = store.uri
            yield store
        except Exception as error:
            if isinstance(error, InputError | StudyError) or not failures.is_store_error(error):
                raise
            raise StudyError(failures.explain(uri, error)) from None


def _prepare_embedded(uri: str, create: bool) -> Path:
    database = Path(unquote(uri.removeprefix("sqlite:///").partition("?")[0])).resolve()
    if database.is_dir():
        raise InputError(f"{database} is a folder. Name the store's file, as in sqlite:///mlruns/mlflow.db.")
    if not embedded.exists(database):
        if not create:
            raise NoStore(
                f"There is no store at {database}. Work in the folder where the study ran, or pass --tracking-uri."
            )
        embedded.create(database)
    embedded.follow_move(database)
    return database

"""Opens a tracking store, embedded or served."""

import os
import re
import sqlite3
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from mlflow import MlflowClient
from mlflow.entities import Metric, Param, Run, RunTag
from mlflow.exceptions import MlflowException

from stackstudy.errors import InputError, StudyError
from stackstudy.tracking import embedded
from stackstudy.tracking.environment import mlflow_environment
from stackstudy.tracking.files import RunFiles
from stackstudy.tracking.keys import KIND_TAG

DEFAULT_URI = "sqlite:///mlruns/mlflow.db"


def without_password(text: str) -> str:
    return re.sub(r"(://[^/\s:]*):[^/\s]*@", r"\1:***@", text)


def is_absent(error: MlflowException) -> bool:
    return error.error_code == "RESOURCE_DOES_NOT_EXIST"


@dataclass(frozen=True)
class Store:
    client: MlflowClient
    uri: str
    database: Path | None  # of an embedded store

    def files(self, artifact_uri: str) -> RunFiles:
        return RunFiles(artifact_uri, self.uri)

    def runs(self, experiment_id: str, kind: str) -> Iterator[Run]:
        token = None
        while True:
            page = self.client.search_runs([experiment_id], f"tags.`{KIND_TAG}` = '{kind}'", page_token=token)
            yield from page
            if not (token := page.token):
                return

    def log(
        self,
        run_id: str,
        metrics: Mapping[str, float] | None = None,
        params: Mapping[str, Any] | None = None,
        tags: Mapping[str, str] | None = None,
    ) -> None:
        """One call for all, which is several times faster than one for each."""
        now = int(time.time() * 1000)
        self.client.log_batch(
            run_id,
            [Metric(key, value, now, 0) for key, value in (metrics or {}).items()],
            [Param(key, str(value)) for key, value in (params or {}).items()],
            [RunTag(key, value) for key, value in (tags or {}).items()],
            synchronous=True,
        )


@contextmanager
def open_store(tracking_uri: str | None, *, create: bool = False) -> Iterator[Store]:
    """Only with `create` does an embedded store that is not there come into being."""
    uri = tracking_uri or os.environ.get("MLFLOW_TRACKING_URI") or DEFAULT_URI
    with mlflow_environment():
        try:
            database = _prepare_embedded(uri, create) if uri.startswith("sqlite:///") else None
            if database is None and not re.match(r"(?!file:)[\w+]+://|databricks", uri):
                raise InputError(
                    f"{without_password(uri)!r} is not a tracking store. "
                    "Give a server, as in http://localhost:5000, or a file, as in sqlite:///mlruns/mlflow.db."
                )
            uri = uri if database is None else embedded.sqlite_uri(database)
            yield Store(MlflowClient(uri, uri), uri, database)
        except (MlflowException, sqlite3.Error) as error:
            raise StudyError(without_password(f"The tracking store at {uri} failed: {error}")) from None


class NoStore(InputError):
    """There is no embedded store where one was expected."""


def _prepare_embedded(uri: str, create: bool) -> Path:
    database = Path(unquote(uri.removeprefix("sqlite:///").partition("?")[0])).resolve()
    if not database.exists():
        if not create:
            raise NoStore(
                f"There is no store at {database}. Work in the folder where the study ran, or pass --tracking-uri."
            )
        embedded.create(database)
    embedded.follow_move(database)
    return database

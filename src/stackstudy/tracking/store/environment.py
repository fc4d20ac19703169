"""MLflow takes these settings only from the environment."""

import logging
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

ALWAYS = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    # It would print two lines for each trial, with the password if the address has one.
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
}
UNLESS_SET = {
    "MLFLOW_CONFIGURE_LOGGING": "false",  # it would replace the caller's handlers for SQLAlchemy
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    # By default a call to a stopped server takes four minutes to fail, and one to a hung server longer still.
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1",
    "MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR": "1",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "60",
}
# This one logs a traceback for each database error that it goes on to raise.
_DATABASE_LOGGER = logging.getLogger("mlflow.store.db.utils")

_lock = threading.Lock()
_users = 0
_callers_values: dict[str, str | None] = {}


def _is_warning(record: logging.LogRecord) -> bool:
    return record.levelno == logging.WARNING


@contextmanager
def mlflow_environment() -> Iterator[None]:
    """Once the last thread has left the block, the environment is the caller's again."""
    global _users
    with _lock:
        if not _users:
            variables = {name: value for name, value in UNLESS_SET.items() if name not in os.environ} | ALWAYS
            _callers_values.update({name: os.environ.get(name) for name in variables})
            os.environ.update(variables)
            _DATABASE_LOGGER.addFilter(_is_warning)
        _users += 1
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if not _users:
                _restore()


def _restore() -> None:
    _DATABASE_LOGGER.removeFilter(_is_warning)
    while _callers_values:
        name, value = _callers_values.popitem()
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value

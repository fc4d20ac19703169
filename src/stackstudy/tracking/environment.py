"""MLflow takes these settings only from the environment."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

ALWAYS = {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_MODEL_CATALOG_URI": ""}
UNLESS_SET = {
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    # By default a call to a stopped server takes four minutes to fail.
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1",
    "MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR": "1",
}


def mlflow_variables() -> dict[str, str]:
    return {name: os.environ.get(name, value) for name, value in UNLESS_SET.items()} | ALWAYS


@contextmanager
def mlflow_environment() -> Iterator[None]:
    """Afterwards the environment is the caller's again."""
    variables = mlflow_variables()
    before = {name: os.environ.get(name) for name in variables}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value

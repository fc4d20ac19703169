"""Whether a served store answers, found out in seconds. MLflow's own calls wait for minutes."""

import re
import socket
from importlib.util import find_spec
from urllib.parse import urlsplit

from stackstudy.errors import InputError, StudyError, public_address
from stackstudy.tracking.store.failures import reason

ANSWER_SECONDS = 4
POSTGRES_PORT = 5432


class StoreAway(StudyError):
    """The server does not answer."""


def checked_uri(uri: str) -> str:
    """The address as MLflow needs it."""
    try:
        parts = urlsplit(uri)
        is_valid = parts.port != 0 and (parts.netloc or "+" in parts.scheme or parts.scheme == "postgresql")
    except ValueError:
        is_valid = False
    if re.match(r"(?i)databricks(-uc)?($|://)", uri):
        raise InputError(
            "Databricks cannot hold a study: it allows none of the names that stackstudy gives to experiments and "
            "models. Pass --tracking-uri with an MLflow server, or a file, as in sqlite:///mlruns/mlflow.db."
        )
    if not is_valid or parts.scheme in ("", "file", "sqlite") or "@" in parts.path + parts.fragment:
        raise InputError(
            f"{public_address(uri)!r} is not a tracking store. Give a server, as in http://localhost:5000, or a file, "
            "as in sqlite:///mlruns/mlflow.db. In a password, write / ? # as %2F %3F %23."
        )
    if parts.scheme not in ("postgresql", "postgresql+psycopg2"):
        return uri.rstrip("/")
    if find_spec("psycopg2") is None:
        raise InputError("The PostgreSQL driver is not installed. In your clone, run: pip install '.[postgres]'")
    return "postgresql+psycopg2" + uri[len(parts.scheme) :]  # SQLAlchemy would look for another driver


def probe(uri: str) -> None:
    parts = urlsplit(uri)
    try:
        if parts.scheme in ("http", "https"):
            _ask_health(uri)
        elif parts.scheme.startswith("postgresql") and parts.hostname:
            socket.create_connection((parts.hostname, parts.port or POSTGRES_PORT), ANSWER_SECONDS).close()
    except OSError as error:
        raise StoreAway(
            f"The tracking server at {public_address(uri)} does not answer: {reason(uri, error)} "
            "Start it, or pass another --tracking-uri."
        ) from None


def _ask_health(uri: str) -> None:
    import requests
    from mlflow.utils.credentials import get_default_host_creds

    tls = get_default_host_creds(uri)
    answer = requests.get(f"{uri}/health", timeout=ANSWER_SECONDS, verify=tls.verify, cert=tls.client_cert_path)
    if answer.status_code >= 500:  # a proxy with nothing behind it
        answer.raise_for_status()

"""Tells a store's failures from our own faults, and words them without passwords."""

import errno
import re
import sqlite3

from stackstudy.errors import public_address

_LIBRARIES = ("mlflow", "sqlalchemy", "requests", "urllib3")
_REFUSALS = ("UNAUTHENTICATED", "CUSTOMER_UNAUTHORIZED", "PERMISSION_DENIED")
_OUTAGES = ("INTERNAL_ERROR", "TEMPORARILY_UNAVAILABLE", "REQUEST_LIMIT_EXCEEDED")
MAX_REASON_CHARACTERS = 400


def is_store_error(error: BaseException) -> bool:
    # By module, so that asking does not import them.
    from_library = type(error).__module__.partition(".")[0] in _LIBRARIES
    return from_library or isinstance(error, sqlite3.Error) or is_full(error)


def is_outage(error: BaseException) -> bool:
    """Whether the same call to a server may succeed later."""
    if (status := _status(error)) is not None:
        return status >= 500 or status == 429
    if type(error).__module__.startswith(("requests", "urllib3")):
        return True
    return getattr(error, "error_code", None) in _OUTAGES


def explain(uri: str, error: BaseException) -> str:
    address = public_address(uri)
    if is_full(error):
        return "The disk is full. Finished trials are kept: free some space, then run the same command."
    if _status(error) in (401, 403) or getattr(error, "error_code", None) in _REFUSALS:
        return (
            f"The tracking server at {address} refused this account: {reason(uri, error)} "
            "Set MLFLOW_TRACKING_USERNAME and MLFLOW_TRACKING_PASSWORD, or MLFLOW_TRACKING_TOKEN."
        )
    return f"The tracking store at {address} failed: {reason(uri, error)}"


def reason(uri: str, error: BaseException) -> str:
    """The first cause, in one line. Libraries quote the address, password and all."""
    while (cause := error.__cause__ or error.__context__) is not None and is_outage(error):
        error = cause
    text = re.sub(r"://[^/\s]*@", "://", str(error).replace(uri, public_address(uri)))
    if credentials := re.search(r"(?s)://[^/:]*:(.+)@", uri):
        text = text.replace(credentials[1], "***")
    first, *rest = (text.strip() or type(error).__name__).splitlines()
    line = " ".join([first, *rest]) if first.endswith(":") else first  # MLflow lists failed files below a heading
    return line[:MAX_REASON_CHARACTERS].rstrip(".") + "."


def _status(error: BaseException) -> int | None:
    return getattr(getattr(error, "response", None), "status_code", None)


def is_full(error: BaseException | None) -> bool:
    while error is not None:
        if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT):
            return True
        if getattr(error, "sqlite_errorname", None) in ("SQLITE_FULL", "SQLITE_IOERR_SHMSIZE"):
            return True
        error = error.__cause__ or error.__context__
    return False

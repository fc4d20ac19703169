"""Serves MLflow's UI for a store, on this machine only."""

import logging
import secrets
import socket
from collections.abc import Callable

import uvicorn

from stackstudy.errors import InputError
from stackstudy.tracking.store.opening import Store
from stackstudy.tracking.ui.guard import TOKEN, TokenGuard
from stackstudy.tracking.ui.site import build_site

HOST = "127.0.0.1"
USUAL_PORT = 5000
CLOSING_SECONDS = 1


def serve(store: Store, port: int | None, announce: Callable[[str], None]) -> None:
    """Announce the front page's address, and serve until interrupted.

    The server runs in this process, so its token is on no command line, and no port is left open after a kill.
    """
    with _listen(port) as listener:
        token = secrets.token_hex(24)
        site = TokenGuard(build_site(store), token)
        logging.disable()  # the log of requests would hold the token
        config = uvicorn.Config(site, ws="none", lifespan="off", timeout_graceful_shutdown=CLOSING_SECONDS)
        announce(f"http://{HOST}:{listener.getsockname()[1]}/?{TOKEN}={token}")
        uvicorn.Server(config).run([listener])


def _listen(port: int | None) -> socket.socket:
    try:
        return socket.create_server((HOST, port or USUAL_PORT))
    except OSError:
        if port is not None:
            raise InputError(f"Port {port} is in use. Pass another --port, or none.") from None
        return socket.create_server((HOST, 0))

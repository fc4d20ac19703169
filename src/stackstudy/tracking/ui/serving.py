"""Serves MLflow's UI for a store, on this machine only."""

import os
import socket
import subprocess
import sys
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager

from stackstudy.errors import InputError, StudyError
from stackstudy.tracking.store.opening import Store

HOST = "127.0.0.1"
USUAL_PORT = 5000
START_SECONDS = 120


def _free_port(port: int | None) -> int:
    with socket.socket() as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind((HOST, port or USUAL_PORT))
        except OSError:
            if port is not None:
                raise InputError(f"Port {port} is in use. Pass another --port, or none.") from None
            probe.bind((HOST, 0))
        return int(probe.getsockname()[1])


@contextmanager
def serve(store: Store, port: int | None) -> Iterator[tuple[str, subprocess.Popen[bytes]]]:
    """Gives the address once it answers. One worker and no job runner take a sixth of the default's memory."""
    address = f"http://{HOST}:{(port := _free_port(port))}"
    command = [sys.executable, "-P", "-m", "mlflow", "server", "--host", HOST, "--port", str(port), "--workers", "1"]
    variables = {"MLFLOW_BACKEND_STORE_URI": store.uri, "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    quiet = subprocess.DEVNULL
    with subprocess.Popen(command, env=os.environ | variables, stdout=quiet, stderr=quiet) as server:
        try:
            _await_answer(address, server)
            yield address, server
        finally:
            server.terminate()


def _await_answer(address: str, server: subprocess.Popen[bytes]) -> None:
    deadline = time.monotonic() + START_SECONDS
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    while server.poll() is None and time.monotonic() < deadline:
        try:
            direct.open(f"{address}/version", timeout=5).close()
            return
        except OSError:
            time.sleep(0.2)
    raise StudyError("MLflow's server did not start. Run `mlflow server` yourself to see why.")

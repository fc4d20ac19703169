"""Starts, watches and ends real processes. Every wait is for a condition, so that a busy machine only makes it slow."""

import inspect
import itertools
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

PATIENCE_SECONDS = 240


def wait_until(condition, what="the condition", pause=0.05):
    give_up = time.monotonic() + PATIENCE_SECONDS
    while not (found := condition()):
        assert time.monotonic() < give_up, f"Gave up waiting for {what}."
        time.sleep(pause)
    return found


# Below the range that the system hands out, and apart for each pytest worker: some stay unbound for a while.
_WORKER = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
_PORTS = itertools.count(20_000 + 1000 * (os.getppid() % 11) + 100 * _WORKER)


def free_port():
    while True:
        with suppress(OSError), socket.socket() as probe:
            probe.bind(("127.0.0.1", port := next(_PORTS)))
            return port


def answers(url):
    try:
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, timeout=5).close()
    except OSError:
        return False
    return True


def is_gone(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


class Running:
    """A process in the background, which ends with its descendants when the block does."""

    def __init__(self, command, *, env=None, **options):
        self._logs = [tempfile.TemporaryFile("a+") for _ in range(2)]  # noqa: SIM115
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        self.popen = subprocess.Popen(
            list(map(str, command)),
            stdin=subprocess.DEVNULL,
            stdout=self._logs[0],
            stderr=self._logs[1],
            env=os.environ | {"PATH": path} | (env or {}),
            start_new_session=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job inherits it ignored
            **options,
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill_all()
        for log in self._logs:
            log.close()

    @property
    def stdout(self):
        return self._read(0)

    @property
    def stderr(self):
        return self._read(1)

    def descendants(self):
        return psutil.Process(self.popen.pid).children(recursive=True) if self.popen.poll() is None else []

    def until(self, condition, what="the condition", pause=0.05):
        def holds():
            has_ended = self.popen.poll() is not None
            found = condition()
            assert found or not has_ended, f"It ended while we waited for {what}:\n{self.stderr[-4000:]}"
            return found

        return wait_until(holds, what, pause)

    def ends(self, status=0):
        assert self.popen.wait(PATIENCE_SECONDS) == status, self.stderr[-4000:]
        assert "Traceback" not in self.stderr, self.stderr[-4000:]
        return self

    def kill_all(self):
        family = self.descendants()
        self.popen.kill()
        for process in family:
            with suppress(psutil.Error):
                process.kill()
        self.popen.wait()
        wait_until(lambda: all(map(is_gone, family)))

    def _read(self, stream):
        descriptor = self._logs[stream].fileno()
        return os.pread(descriptor, os.fstat(descriptor).st_size, 0).decode(errors="replace")


def launch(*words, cwd, env=None):
    return Running([sys.executable, "-m", "stackstudy", *words], cwd=cwd, env=env)


def run_with_mount(mount, disk, function, *arguments):
    """What `function(disk, *arguments)` prints in a process that alone sees the mount, a shell command on `$0`."""
    inside = ["unshare", "--map-root-user", "--mount", "sh", "-c", f'{mount} && "$@"', disk]
    if not shutil.which("unshare") or subprocess.run([*inside, "true"], capture_output=True).returncode:
        pytest.skip("this machine gives no mount namespace")
    script = f"import runpy, sys; runpy.run_path({inspect.getfile(function)!r})[{function.__name__!r}](*sys.argv[1:])"
    command = [*inside, sys.executable, "-c", script, disk, *arguments]
    with Running(command, env={"PYTHONPATH": os.pathsep.join(sys.path)}) as process:
        return process.ends().stdout

"""Worker processes on this machine.

The standard library's pool cannot kill one worker, breaks for good when one dies, and runs the caller's script again
in each. So each worker here is driven by one thread of a ThreadPoolExecutor. They are forked from one template process,
which spares each, and each replacement, several seconds of imports.
"""

import math
import os
import pickle
import queue
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import suppress
from typing import TYPE_CHECKING, Any, TypeVar

import psutil

from stackstudy.errors import StudyError
from stackstudy.trials.capacity import default_count, free_bytes, room_for
from stackstudy.trials.workers import WorkerLost

if TYPE_CHECKING:
    from stackstudy.data.cohort import Cohort

T = TypeVar("T")
ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS", "LOKY_MAX_CPU_COUNT"), "1"
)
HUNG_AFTER_SECONDS = 30.0  # without using the processor. A busy loop cannot be told from a long trial
WATCH_SECONDS = 0.05
START_SECONDS = 300.0
BROKEN = (EOFError, OSError, pickle.UnpicklingError)


class _Template:
    def __init__(self, families: Sequence[str]) -> None:
        self.orders, theirs = socket.socketpair()
        with theirs:
            self.popen = subprocess.Popen(
                [sys.executable, "-P", "-m", "stackstudy.trials.worker", *families],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,  # libraries print from C
                env=os.environ | ONE_THREAD | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
                start_new_session=True,  # Ctrl-C is for the coordinator to handle
            )

    def end(self) -> None:
        self.popen.kill()
        self.popen.wait()
        self.orders.close()


class _Process:
    def __init__(self, template: _Template) -> None:
        self.template = template
        self._socket, theirs = socket.socketpair()
        with theirs, suppress(OSError):  # if the template has gone, the first call finds the socket closed
            socket.send_fds(template.orders, [b"."], [theirs.fileno()])
        self._stream = self._socket.makefile("rwb")
        self.process: psutil.Process | None = None  # once it has answered
        self.loaded: object = None
        self.deadline = math.inf
        self.idle_since: float | None = None  # None between calls
        self.cpu_seconds: float | None = None  # at `idle_since`

    def is_ready(self) -> bool:
        """Waits for a new worker. False if it never came, or has died."""
        try:
            if self.process is None:
                self._socket.settimeout(START_SECONDS)
                self.process = psutil.Process(pickle.load(self._stream))
                self._socket.settimeout(None)
            return self.process.is_running() and self.process.status() != psutil.STATUS_ZOMBIE
        except (*BROKEN, psutil.Error):
            return False

    def call(self, loading: object, function: Callable[..., Any], args: tuple[Any, ...], deadline: float) -> Any:
        request = pickle.dumps((None if loading is self.loaded else loading, function, args), pickle.HIGHEST_PROTOCOL)
        self.loaded, self.deadline, self.idle_since, self.cpu_seconds = loading, deadline, time.monotonic(), None
        try:
            pickle.dump(request, self._stream, pickle.HIGHEST_PROTOCOL)
            self._stream.flush()
            del request  # it can hold the cohort, and the call can take minutes
            succeeded, reply = pickle.load(self._stream)
        finally:
            self.deadline, self.idle_since = math.inf, None
        if not succeeded:
            raise RuntimeError(f"A worker raised an error:\n{reply}")
        return reply

    def kill_if_overdue(self) -> None:
        now, idle_since, process = time.monotonic(), self.idle_since, self.process
        if process is None:
            return
        if now > self.deadline:
            self.kill()
        elif idle_since is not None and now - idle_since > (1 if self.cpu_seconds is None else HUNG_AFTER_SECONDS):
            with suppress(psutil.Error):
                used = sum(sum(one.cpu_times()[:4]) for one in (process, *process.children(recursive=True)))
                if self.cpu_seconds is not None and used - self.cpu_seconds < HUNG_AFTER_SECONDS / 200:
                    self.kill()
                if self.idle_since is idle_since:
                    self.cpu_seconds, self.idle_since = used, now

    def kill(self) -> None:
        """With any process that an estimator started."""
        with suppress(OSError):
            if self.process is not None and self.process.is_running():
                os.killpg(self.process.pid, signal.SIGKILL)
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)  # wakes the thread that waits for it

    def end(self) -> None:
        self.kill()
        with suppress(OSError), self._socket, self._stream:
            pass


class LocalWorkers:
    def __init__(self, count: int | None = None, families: Sequence[str] = ()) -> None:
        """The families' libraries are imported before the first call, while the caller is busy with its own."""
        self._families = families
        self._template = _Template(self._families)
        self.count = count or default_count()
        self._free_bytes = None if count else free_bytes()  # a count that the user named stands
        self._processes = [_Process(self._template) for _ in range(self.count)]
        # The worker that was busy last is the likeliest to have the next call's folds.
        self._idle: queue.LifoQueue[int] = queue.LifoQueue()
        for slot in range(self.count):
            self._idle.put(slot)
        self._threads = ThreadPoolExecutor(self.count, thread_name_prefix="stackstudy-worker")
        self._loading: tuple[Cohort, int] | None = None
        self._closed = threading.Event()
        self._replacing = threading.Lock()
        threading.Thread(target=self._watch, daemon=True).start()

    def load(self, cohort: "Cohort", seed: int) -> None:
        if self._loading and self._loading[0] is cohort and self._loading[1] == seed:
            return
        if self._free_bytes is not None:
            count = min(self.count, room_for(cohort, self._free_bytes))
            for _ in range(self.count - count):
                self._processes[self._idle.get()].kill()
            self.count = count
        self._loading = (cohort, seed)

    def submit(self, function: Callable[..., T], *args: Any, limit: float = math.inf) -> Future[T]:
        return self._threads.submit(self._call, self._loading, function, args, limit)

    def close(self) -> None:
        with self._replacing:
            if self._closed.is_set():
                return
            self._closed.set()
        for process in self._processes:
            process.kill()
        self._template.end()
        self._threads.shutdown(cancel_futures=True)
        for process in self._processes:
            process.end()

    def _call(self, loading: object, function: Callable[..., T], args: tuple[Any, ...], limit: float) -> T:
        slot = self._idle.get()
        try:
            deadline = None
            for _ in range(2):
                process = self._ready_process(slot)
                deadline = deadline or time.monotonic() + limit
                try:
                    return process.call(loading, function, args, deadline)
                except BROKEN:
                    self._replace(slot)
                if time.monotonic() > deadline:
                    raise TimeoutError
            raise WorkerLost("Two workers in a row crashed, hung or ran out of memory. Try fewer --workers.")
        finally:
            self._idle.put(slot)

    def _ready_process(self, slot: int) -> _Process:
        """A worker that died between calls is not the next one's fault."""
        for _ in range(3):
            if self._processes[slot].is_ready():
                return self._processes[slot]
            self._replace(slot)
        raise StudyError("Worker processes end as soon as they start. Check that this machine has memory to spare.")

    def _replace(self, slot: int) -> None:
        with self._replacing:
            if self._closed.is_set():
                raise CancelledError
            old = self._processes[slot]
            old.end()
            if old.process is None and old.template is self._template:  # it never came, so the template is at fault
                self._template.end()
                self._template = _Template(self._families)
            self._processes[slot] = _Process(self._template)

    def _watch(self) -> None:
        while not self._closed.wait(WATCH_SECONDS):
            for process in self._processes:
                process.kill_if_overdue()

"""Worker processes on this machine.

The standard library's pool cannot kill one worker, breaks for good when one dies, and runs the caller's script again
in each. So each worker here is a plain subprocess, driven by one thread of a ThreadPoolExecutor.
"""

import math
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import suppress
from typing import TYPE_CHECKING, Any, TypeVar

import psutil

from stackstudy.trials.workers import WorkerLost

if TYPE_CHECKING:
    from stackstudy.data.cohort import Cohort

T = TypeVar("T")
ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS", "LOKY_MAX_CPU_COUNT"), "1"
)
WORKER_BYTES = 700 * 2**20  # with every library imported
HUNG_AFTER_SECONDS = 30.0  # without using the processor. A busy loop cannot be told from a long trial
WATCH_SECONDS = 0.05


def default_count() -> int:
    from joblib import cpu_count  # knows of affinity and of a container's quota

    return max(min(cpu_count(), psutil.virtual_memory().available // WORKER_BYTES), 1)


class _Process:
    def __init__(self) -> None:
        self.popen = subprocess.Popen(
            [sys.executable, "-P", "-m", "stackstudy.trials.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | ONE_THREAD | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
            start_new_session=True,  # Ctrl-C is for the coordinator to handle
        )
        self.loaded: object = None
        self.deadline = math.inf
        self.idle_since: float | None = None  # None between calls
        self.cpu_seconds: float | None = None  # at `idle_since`

    def call(self, loading: object, function: Callable[..., Any], args: tuple[Any, ...], deadline: float) -> Any:
        assert self.popen.stdin and self.popen.stdout
        request = pickle.dumps((None if loading is self.loaded else loading, function, args), pickle.HIGHEST_PROTOCOL)
        self.loaded, self.deadline, self.idle_since, self.cpu_seconds = loading, deadline, time.monotonic(), None
        try:
            pickle.dump(request, self.popen.stdin, pickle.HIGHEST_PROTOCOL)
            self.popen.stdin.flush()
            succeeded, reply = pickle.load(self.popen.stdout)
        finally:
            self.deadline, self.idle_since = math.inf, None
        if not succeeded:
            raise RuntimeError(f"A worker raised an error:\n{reply}")
        return reply

    def kill_if_overdue(self) -> None:
        now, idle_since = time.monotonic(), self.idle_since
        if now > self.deadline:
            self.kill()
        elif idle_since is not None and now - idle_since > (1 if self.cpu_seconds is None else HUNG_AFTER_SECONDS):
            with suppress(psutil.Error):
                process = psutil.Process(self.popen.pid)
                used = sum(sum(one.cpu_times()[:4]) for one in (process, *process.children(recursive=True)))
                if self.cpu_seconds is not None and used - self.cpu_seconds < HUNG_AFTER_SECONDS / 200:
                    self.kill()
                if self.idle_since is idle_since:
                    self.cpu_seconds, self.idle_since = used, now

    def kill(self) -> None:
        """With any process that an estimator started."""
        if self.popen.returncode is None:
            with suppress(OSError):
                os.killpg(self.popen.pid, signal.SIGKILL)

    def end(self) -> None:
        self.kill()
        with suppress(OSError), self.popen:
            pass  # leaving the block closes the pipes and reaps the process


class LocalWorkers:
    def __init__(self, count: int | None = None) -> None:
        self.count = count or default_count()
        self._processes = [_Process() for _ in range(self.count)]
        # The worker that was busy last is the likeliest to have the next call's libraries and folds.
        self._idle: queue.LifoQueue[int] = queue.LifoQueue()
        for slot in range(self.count):
            self._idle.put(slot)
        self._threads = ThreadPoolExecutor(self.count, thread_name_prefix="stackstudy-worker")
        self._loading: object = None
        self._closed = threading.Event()
        self._replacing = threading.Lock()
        threading.Thread(target=self._watch, daemon=True).start()

    def load(self, cohort: "Cohort", seed: int) -> None:
        self._loading = (cohort, seed)

    def submit(self, function: Callable[..., T], *args: Any, limit: float = math.inf) -> Future[T]:
        return self._threads.submit(self._call, self._loading, function, args, time.monotonic() + limit)

    def close(self) -> None:
        with self._replacing:
            self._closed.set()
        for process in self._processes:
            process.kill()
        self._threads.shutdown(cancel_futures=True)
        for process in self._processes:
            process.end()

    def _call(self, loading: object, function: Callable[..., T], args: tuple[Any, ...], deadline: float) -> T:
        slot = self._idle.get()
        try:
            if self._processes[slot].popen.poll() is not None:  # it died between calls, which is not this one's fault
                self._replace(slot)
            for _ in range(2):
                try:
                    return self._processes[slot].call(loading, function, args, deadline)
                except (EOFError, OSError, pickle.UnpicklingError):
                    self._replace(slot)
                if time.monotonic() > deadline:
                    raise TimeoutError
            raise WorkerLost("Two workers in a row crashed, hung or ran out of memory. Try fewer --workers.")
        finally:
            self._idle.put(slot)

    def _replace(self, slot: int) -> None:
        with self._replacing:
            if self._closed.is_set():
                raise CancelledError
            self._processes[slot].end()
            self._processes[slot] = _Process()

    def _watch(self) -> None:
        while not self._closed.wait(WATCH_SECONDS):
            for process in self._processes:
                process.kill_if_overdue()

"""A thread that makes writes to the store in order, and makes each again until an absent server is back."""

import math
import threading
import time
from collections import deque
from collections.abc import Callable

from stackstudy.tracking.store.environment import mlflow_environment
from stackstudy.tracking.store.opening import RETRY_SECONDS, Store

SLOW_SECONDS = 3.0  # a server that takes longer over one write is treated as away


class WriteQueue:
    def __init__(self, store: Store, before_each: Callable[[], None], note: Callable[[str], None]) -> None:
        self._store, self._before_each, self._note = store, before_each, note
        self._writes: deque[Callable[[], None]] = deque()
        self._changed = threading.Condition()
        self._waiting_since = math.inf  # for the write at the head
        self._is_stopped = False
        self._error: Exception | None = None
        self.outage: Exception | None = None  # while the write at the head is being tried again
        # A daemon, so that a call to a hung server cannot keep the process from ending.
        self._thread = threading.Thread(target=self._work, name="stackstudy-write_queue", daemon=True)
        self._thread.start()

    @property
    def is_stuck(self) -> bool:
        return self.outage is not None or time.monotonic() - self._waiting_since > SLOW_SECONDS

    def send(self, write: Callable[[], None]) -> None:
        with self._changed:
            self._writes.append(write)
            self._changed.notify_all()

    def keep_pace(self, most_waiting: int) -> None:
        """Wait for a store that is merely behind, but not for one that is away. Raises what a write raised."""
        with self._changed:
            while len(self._writes) > most_waiting and not self.is_stuck and not self._error:
                self._changed.wait(0.1)
        if self._error:
            raise self._error

    def drain(self, patience: float, limit: float = math.inf) -> bool:
        """Whether all was written before `patience` seconds passed with no progress, or `limit` seconds in all."""
        end = time.monotonic() + limit
        with self._changed:
            while self._writes and not self._error:
                if not self._changed.wait(min(patience, end - time.monotonic())):
                    return False
        if self._error:
            raise self._error
        return True

    def stop(self, seconds: float) -> None:
        with self._changed:
            self._is_stopped = True
            self._changed.notify_all()
        self._thread.join(seconds)

    @mlflow_environment()  # its last call may outlast the block that opened the store
    def _work(self) -> None:
        while not self._error:
            with self._changed:
                self._changed.wait_for(lambda: self._writes or self._is_stopped)
            if self._is_stopped:
                return
            self._waiting_since = time.monotonic()
            try:
                self._before_each()
                self._writes[0]()
            except Exception as error:
                self._failed(error)
            else:
                self._succeeded()

    def _failed(self, error: Exception) -> None:
        with self._changed:
            if not self._store.is_transient(error):
                self._error = error
                self._changed.notify_all()
                return
            if self.outage is None:
                self._note(
                    f"The tracking store at {self._store.address} is away. Results wait on disk until it is back."
                )
            self.outage = error
            self._changed.wait_for(lambda: self._is_stopped, RETRY_SECONDS)

    def _succeeded(self) -> None:
        if self.outage is not None:
            self._note("The tracking store is back.")
        with self._changed:
            self.outage, self._waiting_since = None, math.inf
            self._writes.popleft()
            self._changed.notify_all()

"""Workers on a Dask cluster.

Each thread of a Dask worker hands its calls to a process of its own, as on one machine. So a trial has one thread and
no neighbours in its process, it can be stopped at its deadline, and its crash costs the cluster nothing.
"""

import math
import pickle
import threading
import uuid
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import suppress
from typing import TYPE_CHECKING, Any, TypeVar

from distributed import Client, KilledWorker, Reschedule, SchedulerPlugin, WorkerPlugin, get_worker

from stackstudy.errors import InputError, StudyError, public_address
from stackstudy.trials.local import LocalWorkers
from stackstudy.trials.workers import WorkerLost

if TYPE_CHECKING:
    from stackstudy.data.cohort import Cohort

T = TypeVar("T")
CONNECT_SECONDS = 5
COUNT_EVERY_SECONDS = 0.5
MOST_CALLS = 4096


class _Processes(WorkerPlugin):
    """Dask sets a plugin up on every worker, those that join later included."""

    is_closed = False

    def __init__(self, families: Sequence[str]) -> None:
        self.families = families

    def setup(self, worker: Any) -> None:
        self.pool = LocalWorkers(worker.state.nthreads, self.families)
        self.loaded: _Loading | None = None
        self.loading = threading.Lock()

    def teardown(self, worker: Any) -> None:
        self.is_closed = True
        self.pool.close()


class _Loading(WorkerPlugin):
    """Carries the cohort. As scattered data it would be lost with the last worker, and dropped from idle ones."""

    def __init__(self, content: bytes) -> None:
        self.content = content


class _Sweeper(SchedulerPlugin):
    """Takes a study's processes and rows off the cluster when its coordinator goes, even by kill -9."""

    def __init__(self, client: str, session: str) -> None:
        self.client, self.session = client, session

    def remove_client(self, scheduler: Any, client: str) -> None:
        if client == self.client:
            scheduler.remove_plugin(self.session)
            for name in [name for name in scheduler.worker_plugins if name.startswith(self.session)]:
                scheduler.loop.add_callback(scheduler.unregister_worker_plugin, None, name)


def _on_dask_worker(session: str, loading_name: str | None, call: bytes, limit: float) -> bytes:
    """Calls travel as bytes, so that neither the scheduler nor a Dask worker imports what a trial needs."""
    plugins = get_worker().plugins
    processes: Any = plugins[session]
    with processes.loading:
        loading: Any = plugins[loading_name] if loading_name else None
        if loading is not None and processes.loaded is not loading:
            processes.pool.load(*pickle.loads(loading.content))
            processes.loaded, loading.content = loading, b""
    try:
        return processes.pool.submit(_in_process, call, limit=limit).result()
    except (Exception, CancelledError):
        if processes.is_closed:  # this worker is leaving, which is no fault of the call
            raise Reschedule from None
        raise


def _in_process(cache: object, call: bytes) -> bytes:
    function, args = pickle.loads(call)
    return pickle.dumps(function(cache, *args), pickle.HIGHEST_PROTOCOL)


class DaskWorkers:
    def __init__(self, address: str, most: int | None = None, families: Sequence[str] = ()) -> None:
        self._address, self._most = public_address(address), most or MOST_CALLS
        self._session = f"stackstudy-{uuid.uuid4().hex}"
        self._loading_name: str | None = None
        self._loaded: tuple[Cohort, int] | None = None
        self._closed = threading.Event()
        self._turns, self._timed_calls = threading.Condition(), 0
        self._threads = ThreadPoolExecutor(self._most, thread_name_prefix="stackstudy-call")
        try:
            self._client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False, name="stackstudy")
        except ValueError:
            raise InputError(f"--scheduler {self._address!r} is not an address like tcp://host:8786.") from None
        except OSError:
            raise StudyError(f"The Dask scheduler at {self._address} does not answer. Is it running?") from None
        try:
            self._client.register_plugin(_Sweeper(self._client.id, self._session), name=self._session)
            self._client.register_plugin(_Processes(families), name=self._session)
            self._recount()
        except Exception as error:
            self.close()
            raise StudyError(
                f"The Dask cluster at {self._address} cannot run trials ({error}). "
                "Install the same stackstudy on its scheduler and workers."
            ) from None
        threading.Thread(target=self._watch, daemon=True).start()

    def load(self, cohort: "Cohort", seed: int) -> None:
        if self._loaded and self._loaded[0] is cohort and self._loaded[1] == seed:
            return
        earlier, name = self._loading_name, f"{self._session}-{uuid.uuid4().hex}"
        try:
            self._client.register_plugin(_Loading(pickle.dumps((cohort, seed), pickle.HIGHEST_PROTOCOL)), name=name)
            if earlier:
                self._client.unregister_worker_plugin(earlier)
        except Exception:
            self._raise_if_disconnected()
            raise
        self._loaded, self._loading_name = (cohort, seed), name

    def submit(self, function: Callable[..., T], *args: Any, limit: float = math.inf) -> Future[T]:
        call = pickle.dumps((function, args), pickle.HIGHEST_PROTOCOL)
        if limit == math.inf:
            return self._threads.submit(self._call, self._loading_name, call, limit)
        return self._threads.submit(self._call_in_turn, self._loading_name, call, limit, self.count)

    def close(self) -> None:
        self._closed.set()
        self._threads.shutdown(wait=False, cancel_futures=True)
        with suppress(Exception):  # the scheduler tidies up once the connection drops
            self._client.close(timeout=1)

    def _call_in_turn(self, loading_name: str | None, call: bytes, limit: float, expected: int) -> Any:
        """As on one machine, the limit runs from when a worker is free. In Dask's queue it would run out unused.

        The caller counted on `expected` workers, so the wait grows no longer if some have left.
        """
        with self._turns:
            self._turns.wait_for(lambda: self._timed_calls < max(self.count, expected, 1))
            self._timed_calls += 1
        try:
            return self._call(loading_name, call, limit)
        finally:
            with self._turns:
                self._timed_calls -= 1
                self._turns.notify_all()

    def _call(self, loading_name: str | None, call: bytes, limit: float) -> Any:
        try:
            future = self._client.submit(_on_dask_worker, self._session, loading_name, call, limit, pure=False)
            try:
                return pickle.loads(future.result(None if limit == math.inf else max(limit, 1e-3)))
            finally:
                future.release()
        except KilledWorker:
            raise WorkerLost("Several Dask workers in a row died while they ran it.") from None
        except (TimeoutError, WorkerLost):
            raise
        except (Exception, CancelledError):
            self._raise_if_disconnected()
            raise

    def _raise_if_disconnected(self) -> None:
        # A scheduler that was restarted has forgotten this study.
        with suppress(Exception):
            if self._client.status == "running" and self._client.run_on_scheduler(_knows, self._session):
                return
        raise StudyError(
            f"The Dask scheduler at {self._address} has gone. Finished trials are kept: run the same command."
        ) from None

    def _recount(self) -> None:
        self.count = min(sum(self._client.nthreads().values()), self._most)
        with self._turns:
            self._turns.notify_all()

    def _watch(self) -> None:
        while not self._closed.wait(COUNT_EVERY_SECONDS):
            with suppress(Exception):  # a lost scheduler shows in the calls
                self._recount()


def _knows(session: str, dask_scheduler: Any) -> bool:
    return session in dask_scheduler.worker_plugins

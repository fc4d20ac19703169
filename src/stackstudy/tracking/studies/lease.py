"""One process at a time may change a study.

On one machine a file lock sees to that, which the system frees however its holder ends. A server is shared between
machines and MLflow has no lock, so there the holder also keeps a lease alive in a tag of the experiment.
"""

import hashlib
import json
import os
import socket
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, replace
from typing import Self

import psutil
from filelock import BaseFileLock, FileLock, Timeout

from stackstudy.errors import StudyError
from stackstudy.tracking.keys import LEASE_TAG
from stackstudy.tracking.store import embedded
from stackstudy.tracking.store.opening import Store, private_state_folder
from stackstudy.tracking.studies.stored import Confirm, StoredStudy, create_experiment, holds_no_lease

BEAT_SECONDS = 10.0
LAPSE_SECONDS = 60.0
SETTLE_SECONDS = 0.3  # two machines may both find a lease free; after this, only the later writer still reads its own
RELEASE_SECONDS = 0.7
GLANCE_SECONDS = 0.2  # longer than `is_running` keeps the file lock


class StudyBusy(StudyError):
    """Another process is changing the study."""


@dataclass(frozen=True)
class Holder:
    token: str
    host: str
    pid: int
    beat: float  # seconds since 1970

    @classmethod
    def parse(cls, tag: str | None) -> Self | None:
        return cls(**json.loads(tag)) if tag else None

    @property
    def seconds_left(self) -> float:
        return self.beat + LAPSE_SECONDS - time.time()

    def is_alive(self) -> bool:
        """Asked once the file lock was found free, which rules out another thread of this process."""
        if self.seconds_left <= 0:
            return False
        if self.host != socket.gethostname():
            return True
        try:
            return self.pid != os.getpid() and psutil.Process(self.pid).status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False


@contextmanager
def hold(store: Store, name: str) -> Iterator[Confirm]:
    """Gives a function to call before writing, which raises StudyBusy if the study has been taken over."""
    store.check_writable()
    lock = _file_lock(store, name)
    try:
        lock.acquire(GLANCE_SECONDS)
    except Timeout:
        raise StudyBusy(_already_running(name, "this machine")) from None
    try:
        if store.database:
            yield holds_no_lease
        else:
            with _Lease(store, name) as lease:
                yield lease.confirm
    finally:
        lock.release()


def is_running(store: Store, name: str) -> bool:
    """Whether a live process holds the study."""
    try:
        with _file_lock(store, name).acquire(GLANCE_SECONDS):
            pass
    except Timeout:
        return True
    except OSError:
        pass  # this user cannot write there, and so cannot try the lock
    experiment = store.read.experiment(name)
    holder = Holder.parse(experiment.tags.get(LEASE_TAG)) if experiment else None
    return holder is not None and holder.is_alive()


def _file_lock(store: Store, name: str) -> BaseFileLock:
    if store.database:
        return embedded.lock(store.database, name)
    key = hashlib.sha256(f"{store.address} {name}".encode()).hexdigest()[:24]
    return FileLock(private_state_folder() / f"{key}.lock", thread_local=False)


@contextmanager
def open_held(store: Store, name: str) -> Iterator[StoredStudy]:
    StoredStudy.open(store, name)  # refuses a wrong name before a lease is taken for it
    with hold(store, name) as confirm_lease:
        yield StoredStudy.open(store, name, confirm_lease)


def _already_running(name: str, where: str) -> str:
    return f"The study {name!r} is already running on {where}, so nothing was changed. Wait for it, or stop it."


class _Lease:
    def __init__(self, store: Store, name: str) -> None:
        self._store, self._name = store, name
        self._own = Holder(uuid.uuid4().hex, socket.gethostname(), os.getpid(), time.time())
        self._renewing, self._ending = threading.Lock(), threading.Event()
        self._is_lost = False
        self._heart = threading.Thread(target=self._beat, daemon=True)

    def __enter__(self) -> Self:
        experiment = self._store.read.experiment(self._name)
        if experiment is None:
            self._create()
        else:
            self._experiment_id = experiment.id
            if (holder := Holder.parse(experiment.tags.get(LEASE_TAG))) and holder.is_alive():
                raise self._busy(holder)
            self._write()
            time.sleep(SETTLE_SECONDS)
            if (holder := self._holder()) and holder.token != self._own.token:
                raise self._busy(holder)
        self._heart.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._ending.set()
        self._heart.join(RELEASE_SECONDS)  # a server that hangs must not hold up Ctrl-C

    def confirm(self) -> None:
        if self._own.seconds_left < LAPSE_SECONDS / 2:  # the server was away, or this machine slept
            self._renew()
        if self._is_lost:
            raise StudyBusy(f"Another process has taken over or deleted the study {self._name!r}, so this one stops.")

    def _create(self) -> None:
        """Names are unique, so of two machines that create one study only one succeeds."""
        from mlflow.exceptions import MlflowException

        try:
            self._experiment_id = create_experiment(self._store, self._name, {LEASE_TAG: json.dumps(asdict(self._own))})
        except MlflowException as error:
            if error.error_code != "RESOURCE_ALREADY_EXISTS":
                raise
            raise StudyBusy(_already_running(self._name, "another machine")) from None

    def _busy(self, holder: Holder) -> StudyBusy:
        return StudyBusy(
            f"{_already_running(self._name, f'{holder.host}, as process {holder.pid}')} "
            f"If that process has died, the study is free in {holder.seconds_left:.0f} s."
        )

    def _holder(self) -> Holder | None:
        experiment = self._store.read.experiment(self._name)
        return Holder.parse(experiment.tags.get(LEASE_TAG)) if experiment else None

    def _write(self) -> None:
        renewed = replace(self._own, beat=time.time())
        self._store.write.tag_experiment(self._experiment_id, {LEASE_TAG: json.dumps(asdict(renewed))})
        self._own = renewed

    def _is_held(self) -> bool:
        holder = self._holder()
        self._is_lost |= holder is None or holder.token != self._own.token
        return not self._is_lost

    def _renew(self) -> None:
        with self._renewing:
            if self._is_held():
                self._write()

    def _beat(self) -> None:
        # A failure here is the store's, and the writes that matter report it.
        while not self._ending.wait(BEAT_SECONDS):
            with suppress(Exception):
                self._renew()
        with suppress(Exception):
            if self._is_held():
                self._store.write.tag_experiment(self._experiment_id, {LEASE_TAG: ""})

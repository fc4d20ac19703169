"""Lets a new study's first trials run during the seconds that MLflow takes to import."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from types import TracebackType
from typing import Self

import numpy as np

from stackstudy.tracking.studies.ledger import StoreLedger
from stackstudy.trials.records import Ledger, MemoryLedger, Result, Trial


class EarlyLedger:
    """Keeps results in memory while a thread creates the study, and hands them over the moment that it is there."""

    def __init__(self, create: Callable[[], StoreLedger]) -> None:
        self.trials: list[Trial] = []
        self._create, self._entered = create, ExitStack()
        self._current: Ledger = MemoryLedger()
        self._backlog: list[Callable[[Ledger], None]] | None = []
        self._handing_over = threading.Lock()

    def __enter__(self) -> Self:
        thread = ThreadPoolExecutor(1, "stackstudy-creating")
        self.stored = thread.submit(self._hand_over)
        thread.shutdown(wait=False)
        return self

    def __exit__(self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None) -> None:
        try:
            self.stored.result()  # after Ctrl-C too, so that the finished trials are kept
        except BaseException as failure:
            self._entered.__exit__(type(failure), failure, None)
            raise
        self._entered.__exit__(kind, error, None)

    def add(self, result: Result) -> None:
        self.trials.append(result.trial)
        self._write(lambda ledger: ledger.add(result))

    def drop_model(self, trial: Trial) -> None:
        self._write(lambda ledger: ledger.drop_model(trial))

    def risks(self, trial: Trial) -> np.ndarray:
        return self._current.risks(trial)

    def model(self, trial: Trial) -> bytes | None:
        return self._current.model(trial)

    def _write(self, write: Callable[[Ledger], None]) -> None:
        if self.stored.done():
            self.stored.result()  # a study that cannot be stored stops here
        with self._handing_over:
            write(self._current)
            if self._backlog is not None:
                self._backlog.append(write)

    def _hand_over(self) -> StoreLedger:
        ledger = self._entered.enter_context(self._create())
        with self._handing_over:
            for write in self._backlog or ():
                write(ledger)
            self._current, self._backlog = ledger, None
        return ledger

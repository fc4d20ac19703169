"""A classifier that does to its worker what real ones do on a bad day, and studies that use it."""

import os
import signal
import time
from pathlib import Path

from sklearn.linear_model import LogisticRegression


class Gated(LogisticRegression):
    """A fit with C above 1 says that it has begun, then waits until the folder holds a file named `open`."""

    def __init__(self, C=1.0, folder=""):
        super().__init__(C=C)
        self.folder = folder

    def fit(self, X, y):
        while self.C > 1 and not Path(self.folder, "open").exists():
            Path(self.folder, f"waiting-{os.getpid()}").touch()
            spin(None, 0.002)  # or the worker would be taken for hung
            time.sleep(0.05)
        return super().fit(X, y)


class Crashing(LogisticRegression):
    """With C above 1 it kills its process, and leaves a mark each time, until the folder holds `mended`."""

    def __init__(self, C=1.0, folder=""):
        super().__init__(C=C)
        self.folder = folder

    def fit(self, X, y):
        if self.C > 1 and not Path(self.folder, "mended").exists():
            Path(self.folder, f"crashed-{os.getpid()}").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return super().fit(X, y)


def fail(cache, how, marks, times):
    """For workers: fails on its first `times` calls."""
    count = len(list(Path(marks).iterdir()))
    Path(marks, str(os.getpid())).touch()
    if count < times:
        if how == "crash":
            os.kill(os.getpid(), signal.SIGKILL)
        elif how == "hang":
            time.sleep(600)
        else:
            bytearray(2**60)
    return "done"


def spin(cache, seconds):
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        pass
    return "done"


def describe_worker(cache, meeting=None, party=1):
    """Waits until `party` calls run at once."""
    from threadpoolctl import threadpool_info

    if meeting:
        Path(meeting, str(os.getpid())).touch()
        while len(list(Path(meeting).iterdir())) < party:
            time.sleep(0.05)
    cache.calls = getattr(cache, "calls", 0) + 1  # starts again if the cohort is sent again
    threads = {pool["num_threads"] for pool in threadpool_info()}
    return {"pid": os.getpid(), "rows": len(cache.cohort.train), "threads": threads, "calls": cache.calls}

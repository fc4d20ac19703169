"""Local worker processes, and the template that imports the libraries once and forks them.

`python -m stackstudy.trials.worker FAMILY...` is the template. Each socket that arrives on its standard input gets a
worker, which answers pickled calls on it until the coordinator goes.
"""

import ctypes
import gc
import os
import pickle
import queue
import signal
import socket
import sys
import threading
import traceback
import warnings
from contextlib import suppress
from importlib import import_module
from io import BufferedIOBase
from pathlib import Path
from typing import Any

PR_SET_PDEATHSIG = 1
META_LEARNERS = ("logistic", "lightgbm")


def _listen(requests: BufferedIOBase, inbox: queue.SimpleQueue[bytes]) -> None:
    # The socket closes however the coordinator ends, even by kill -9, and this thread sees it in the middle of a trial.
    try:
        while True:
            inbox.put(pickle.load(requests))
    finally:
        os._exit(0)


def _end_with_parent() -> None:
    """Also ends a process that is stopped, or stuck in code that lets no other thread run."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)


def _serve(connection: socket.socket) -> None:
    from stackstudy.preprocessing.cache import FoldCache

    os.setsid()  # so that it can be killed together with whatever an estimator starts
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    _end_with_parent()
    with suppress(OSError):  # when memory runs out, Linux should end a worker and spare the coordinator
        Path("/proc/self/oom_score_adj").write_text("1000")
    inbox: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(connection.makefile("rb"), inbox), daemon=True).start()
    replies, cache = connection.makefile("wb"), None
    reply: Any = os.getpid()
    while True:
        pickle.dump(reply, replies, protocol=pickle.HIGHEST_PROTOCOL)
        replies.flush()
        del reply
        try:
            loading, function, args = pickle.loads(inbox.get())
            cache = cache if loading is None else FoldCache(*loading)
            reply = True, function(cache, *args)
        except MemoryError:
            return
        except Exception:
            reply = False, traceback.format_exc()


def _import_libraries(families: list[str]) -> None:
    from stackstudy.families import KNOWN, family_name, find_family

    known = [name for name in (*META_LEARNERS, *map(family_name, families)) if name in KNOWN]
    for module in ("stackstudy.ensemble.job", *(module for name in known for module in find_family(name).libraries)):
        with suppress(Exception):  # a broken library fails the trials that need it, where the error is logged
            import_module(module)


def main() -> None:
    _end_with_parent()
    gc.disable()  # collecting would take a fifth of the imports' time, and find nothing
    _import_libraries(sys.argv[1:])
    gc.freeze()
    gc.enable()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # leaves no zombies
    # From Python 3.12. The one other thread is that of Arrow's allocator, which is made to be forked.
    warnings.filterwarnings("ignore", "This process .* is multi-threaded", DeprecationWarning)
    orders = socket.socket(fileno=sys.stdin.fileno())
    while descriptors := socket.recv_fds(orders, 1, 1)[1]:
        if os.fork() == 0:
            try:
                os.dup2(os.open(os.devnull, os.O_RDONLY), orders.fileno())
                _serve(socket.socket(fileno=descriptors[0]))
            finally:
                os._exit(1)
        os.close(descriptors[0])
    os._exit(0)


if __name__ == "__main__":
    main()

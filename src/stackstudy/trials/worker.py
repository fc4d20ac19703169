"""A local worker process: it answers pickled calls on its standard streams until its parent goes."""

import ctypes
import gc
import os
import pickle
import queue
import signal
import sys
import threading
import traceback
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

PR_SET_PDEATHSIG = 1


def _listen(requests: BinaryIO, inbox: queue.SimpleQueue[bytes]) -> None:
    # The pipe closes however the parent ends, even by kill -9, and this thread sees it in the middle of a trial.
    try:
        while True:
            inbox.put(pickle.load(requests))
    finally:
        os._exit(0)


def _be_expendable() -> None:
    if sys.platform == "linux":
        # Also ends a worker that is stopped, or stuck in code that lets no other thread run.
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
        with suppress(OSError):  # when memory runs out, the kernel should end a worker and spare the coordinator
            Path("/proc/self/oom_score_adj").write_text("1000")


def main() -> None:
    _be_expendable()
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # libraries print from C
    inbox: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(sys.stdin.buffer, inbox), daemon=True).start()

    # Every trial needs these, and the parent is still busy with the table.
    gc.disable()  # collecting would take a fifth of the imports' time, and find nothing
    import sklearn.preprocessing  # noqa: F401

    from stackstudy.preprocessing.cache import FoldCache

    gc.freeze()
    gc.enable()

    cache = None
    while True:
        reply: tuple[bool, Any]
        try:
            loading, function, args = pickle.loads(inbox.get())
            cache = cache if loading is None else FoldCache(*loading)
            reply = True, function(cache, *args)
        except MemoryError:
            os._exit(1)
        except Exception:
            reply = False, traceback.format_exc()
        pickle.dump(reply, replies, protocol=pickle.HIGHEST_PROTOCOL)
        replies.flush()
        del reply


if __name__ == "__main__":
    main()

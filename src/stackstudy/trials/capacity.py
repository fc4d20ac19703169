"""How many workers this machine can bear, where the user has not said."""

import multiprocessing
import os
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import psutil

if TYPE_CHECKING:
    from stackstudy.data.cohort import Cohort

WORKER_BYTES = 700 * 2**20  # with every library imported
COPIES_PER_SPLIT = 2  # of the rows: preprocessed, and as a library bins them
COORDINATOR_COPIES = 4  # as read, as encoded, and on their way to a worker
CONTAINER_LIMITS = (Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"))


def default_count() -> int:
    from joblib import cpu_count  # knows of affinity and of a container's quota

    cores = cpu_count()
    # Under `cross_val_score(n_jobs=...)`, joblib names each fit's share of the cores so.
    if multiprocessing.parent_process() and (share := os.environ.get("OMP_NUM_THREADS", "")).isdigit():
        cores = min(cores, int(share))
    return max(min(cores, free_bytes() // WORKER_BYTES), 1)


def room_for(cohort: "Cohort", free: int) -> int:
    """How many workers can each hold these rows and their folds, in what was `free` before the table was read."""
    rows = cohort.train.features.nbytes
    each = WORKER_BYTES + rows * (1 + COPIES_PER_SPLIT * cohort.split_count)
    return max((free - COORDINATOR_COPIES * rows) // each, 1)


def free_bytes() -> int:
    free = psutil.virtual_memory().available  # the host's, even in a container
    for path in CONTAINER_LIMITS:
        with suppress(OSError, ValueError):  # no such limit
            free = min(free, int(path.read_text()))
    return free

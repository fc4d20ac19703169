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
CONTAINER_LIMITS = (Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"))


def default_count() -> int:
    from joblib import cpu_count  # knows of affinity and of a container's quota

    cores = cpu_count()
    # Under `cross_val_score(n_jobs=...)`, joblib names each fit's share of the cores so.
    if multiprocessing.parent_process() and (share := os.environ.get("OMP_NUM_THREADS", "")).isdigit():
        cores = min(cores, int(share))
    return max(min(cores, _free_bytes() // WORKER_BYTES), 1)


def room_for(cohort: "Cohort") -> int:
    """How many workers can each hold these rows and their folds."""
    held = cohort.train.features.nbytes * (1 + COPIES_PER_SPLIT * cohort.split_count)
    return max(_free_bytes() // (WORKER_BYTES + held), 1)


def _free_bytes() -> int:
    free = psutil.virtual_memory().available  # the host's, even in a container
    for path in CONTAINER_LIMITS:
        with suppress(OSError, ValueError):  # no such limit
            free = min(free, int(path.read_text()))
    return free

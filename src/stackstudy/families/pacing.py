"""Giving up early on a trial that cannot meet its deadline."""

import time
from collections.abc import Iterator

from stackstudy.families.family import Job, OutOfTime
from stackstudy.preprocessing.split import Split


def paced_splits(job: Job) -> Iterator[Split]:
    """Each split in turn, until the time that the caller spent on earlier ones shows that the rest will be late."""
    fastest = 0.0
    for done, split in enumerate(job.splits):
        left = len(job.splits) - done
        if fastest * left > job.seconds_left:
            raise OutOfTime(f"{left} of {len(job.splits)} folds were left, with too little time to fit them.")
        started = time.monotonic()
        yield split
        # The fastest fold, since one slow fold says more about the machine than about those to come.
        seconds = time.monotonic() - started
        fastest = min(fastest, seconds) if done else seconds

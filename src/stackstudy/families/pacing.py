"""Giving up early on a trial that cannot meet its deadline."""

import time
from collections.abc import Iterator

from stackstudy.families.family import FitRequest, OutOfTime
from stackstudy.outcomes.split import Split


def paced_splits(request: FitRequest) -> Iterator[Split]:
    """Each split in turn, until the time that the caller spent on earlier ones shows that the rest will be late."""
    fastest = 0.0
    for done, split in enumerate(request.splits):
        left = len(request.splits) - done
        if fastest * left > request.seconds_left:
            raise OutOfTime(f"{left} of {len(request.splits)} folds were left, with too little time to fit them.")
        started = time.monotonic()
        yield split
        # The fastest fold, since one slow fold says more about the machine than about those to come.
        seconds = time.monotonic() - started
        fastest = min(fastest, seconds) if done else seconds

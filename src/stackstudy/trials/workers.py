"""What the coordinator and the ensemble job ask of workers, wherever they run."""

import math
from collections.abc import Callable
from concurrent.futures import Future
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from stackstudy.errors import StudyError

if TYPE_CHECKING:
    from stackstudy.data.cohort import Cohort

T = TypeVar("T")


class WorkerLost(StudyError):
    """A call crashed, hung or ran out of memory on two workers in a row."""


class Workers(Protocol):
    """Workers hold no state that matters, and can be killed."""

    @property
    def count(self) -> int:
        """How many calls can run at once, now."""

    def load(self, cohort: "Cohort", seed: int) -> None:
        """Set the cohort for the calls that follow. It goes to each worker once."""

    def submit(self, function: Callable[..., T], *args: Any, limit: float = math.inf) -> Future[T]:
        """Run `function(fold_cache, *args)` on one thread.

        The future raises TimeoutError once `limit` seconds have passed, and WorkerLost as described there.
        """

    def close(self) -> None:
        """Stop at once, whatever is running."""

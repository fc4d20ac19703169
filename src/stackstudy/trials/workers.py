"""What the coordinator and the ensemble job ask of workers, wherever they run."""

import math
import os
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from stackstudy.errors import InputError, StudyError
from stackstudy.settings import Compute

if TYPE_CHECKING:
    from stackstudy.data.cohort import Cohort

T = TypeVar("T")
WORKERS_LOST = "workers in a row"  # in the stored error of a trial that the machine failed


class WorkerLost(StudyError):
    """A call crashed, hung or ran out of memory on two workers in a row. Its message must hold `WORKERS_LOST`."""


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


def start_workers(compute: Compute, families: Iterable[str] = ()) -> Workers:
    if compute.scheduler is None:
        if not hasattr(os, "fork"):
            raise InputError("Training does not run on Windows itself. Run stackstudy in WSL.")

        from stackstudy.trials.local import LocalWorkers

        return LocalWorkers(compute.workers, _libraries(families))
    if find_spec("distributed") is None:
        raise InputError("--scheduler needs Dask, which is not installed. In your clone, run: pip install '.[dask]'")

    from stackstudy.trials.cluster import DaskWorkers

    return DaskWorkers(compute.scheduler, compute.workers, _libraries(families))


def _libraries(families: Iterable[str]) -> list[str]:
    """The slow imports that these families will make."""
    from stackstudy.families import BUILT_IN, family_name

    modules = [BUILT_IN.get(family_name(name), "") for name in families]
    boosters = [library for library in ("xgboost", "catboost") if library in modules]
    networks = ["stackstudy.families.neural.trainer"] * any(module.startswith("neural.") for module in modules)
    return [*boosters, *networks, *["sklearn.ensemble", "sklearn.calibration"] * bool(modules)]


def wait_for_a_worker(workers: Workers) -> None:
    workers.submit(bool).result()


def check_device(workers: Workers, device: str) -> None:
    """A worker is asked, since it is there that the device must be, and this process is spared importing torch."""
    if device == "cuda" and (refusal := workers.submit(_refusal_of, device).result()):
        raise InputError(refusal)


def _refusal_of(_: object, device: str) -> str | None:
    from stackstudy.families.neural.trainer import choose_device

    try:
        choose_device(device)
    except InputError as error:
        return str(error)
    return None

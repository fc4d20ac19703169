"""Starts the workers that the options ask for."""

import os
from collections.abc import Iterable
from importlib.util import find_spec

from stackstudy.errors import InputError
from stackstudy.settings import Compute
from stackstudy.trials.workers import Workers


def start_workers(compute: Compute, families: Iterable[str] = ()) -> Workers:
    if compute.scheduler is None:
        if not hasattr(os, "fork"):
            raise InputError("Training does not run on Windows itself. Run stackstudy in WSL.")

        from stackstudy.trials.local import LocalWorkers

        return LocalWorkers(compute.workers, list(families))
    if find_spec("distributed") is None:
        raise InputError("--scheduler needs Dask, which is not installed. In your clone, run: pip install '.[dask]'")

    from stackstudy.trials.cluster import DaskWorkers

    return DaskWorkers(compute.scheduler, compute.workers, list(families))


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

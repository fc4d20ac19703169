import gc
import os
import shutil
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis.internal.conjecture import providers

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
os.environ.pop("MLFLOW_TRACKING_URI", None)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")
# Hypothesis also draws constants from the modules imported so far, which differ with the order of the tests.
providers._get_local_constants = lambda: providers._local_constants

# Files are handed to the workers in this order, and the rest after them, so that no worker ends on a long one alone.
SLOWEST = ("service/", "faults/", "serving/test_travel", "test_", "study/", "tracking/", "cli/", "families/", "trials/")


def pytest_configure():
    gc.set_threshold(20_000, 10, 100)  # as the command does: each full collection walks all of torch and MLflow


def pytest_collection_modifyitems(items):
    def place(item):
        name = item.nodeid.removeprefix("tests/")
        return next((index for index, start in enumerate(SLOWEST) if name.startswith(start)), len(SLOWEST))

    items.sort(key=place)


@pytest.fixture(scope="session")
def tables():
    """The folder of public tables, which is kept beside the project."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "tables"
    if not folder.is_dir():
        pytest.skip("the public tables are not in ../shared/tables")
    return folder


@pytest.fixture(scope="session")
def workers():
    """Two real worker processes for many tests, since each new one spends seconds on imports."""
    from stackstudy.trials.local import LocalWorkers

    with closing(LocalWorkers(2)) as pool:
        yield pool


@pytest.fixture(scope="module")
def chromium():
    if (path := shutil.which("chromium")) is None:
        pytest.skip("chromium is not installed; .ci/install-services installs it")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=path)


class _Borrowed:
    def __init__(self, pool):
        self._pool = pool

    def __getattr__(self, name):
        return getattr(self._pool, name)

    def close(self):
        pass


@pytest.fixture
def folder(tmp_path, monkeypatch, workers):
    """An empty working folder, in which studies run from Python use the shared workers."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("stackstudy.study.running.start_workers", lambda *_: _Borrowed(workers))
    return tmp_path

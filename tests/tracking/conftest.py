import shutil

import pytest
from cohorts import Notes
from stored import QUICK, write_table

from stackstudy.study import browsing, running


@pytest.fixture(scope="session")
def first_store(tmp_path_factory):
    (folder := tmp_path_factory.mktemp("first")).chmod(0o755)  # or the table in it would count as private
    return folder / "mlruns"


@pytest.fixture
def table(folder, first_store):
    """The working folder has a finished study of it. It is run once, and copied from then on."""
    table = write_table(folder)
    if first_store.exists():
        shutil.copytree(first_store, folder / "mlruns")
        browsing.list_studies(None)  # which follows the move
    else:
        running.run(write_table(first_store.parent), QUICK, Notes())
        shutil.copytree(folder / "mlruns", first_store)
    return table

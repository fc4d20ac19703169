"""Models of one release share their code in a process, and the folder that brought it may go at any time."""

import shutil
import sys
import tarfile
from itertools import product
from pathlib import Path

import mlflow
import pandas as pd
import pytest
from cohorts import Notes, patients, stackstudy
from numpy.testing import assert_allclose

from stackstudy import load
from stackstudy.study import models

ALIASES = ("mlp", "logistic", "lightgbm")
LOADERS = {
    "stackstudy": lambda folder: load(folder).predict_table,
    "mlflow": lambda folder: mlflow.pyfunc.load_model(str(folder)).predict,
}


def pull_all(folder):
    """Also gives some rows, and each model's risks for them."""
    rows, risks = pd.read_csv(folder / "cohort.csv").head(5).drop(columns="outcome"), {}
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        for alias in ALIASES:
            models.pull(f"cohort@{alias}", folder / alias, None, Notes())
            risks[alias] = load(folder / alias).predict_proba(rows)[:, 1]
    return folder, rows, risks


@pytest.fixture(scope="module")
def current(tmp_path_factory):
    folder = tmp_path_factory.mktemp("current")
    patients().to_csv(folder / "cohort.csv", index=False)
    options = ("--target", "outcome", "--trials", 1, "--folds", 2, "--families", ",".join(ALIASES), "--no-report")
    stackstudy("run", "cohort.csv", *options, cwd=folder)
    return pull_all(folder)


@pytest.fixture(scope="module")
def format_1(tmp_path_factory):
    folder = tmp_path_factory.mktemp("format_1")
    with tarfile.open(Path(__file__).parents[1] / "released" / "format-1-every-family.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return pull_all(folder)


@pytest.fixture(autouse=True)
def forget_models(monkeypatch):
    """As in a new process, of a later release."""

    def forget():
        for name in [name for name in sys.modules if name.startswith("stackstudy_model_")]:
            del sys.modules[name]

    monkeypatch.setattr("stackstudy.bundle.serving_code", lambda: ("a_later_release", b""))
    monkeypatch.setattr(sys, "path", [entry for entry in sys.path if not entry.endswith("code.zip")])
    yield forget
    forget()


ORDERS = [("current", *pair) for pair in product(LOADERS, repeat=2)]
# Under MLflow alone, a network of format 1 runs only its own code, and so needs its folder until it has predicted.
ORDERS += [("format_1", "stackstudy", later) for later in LOADERS]


@pytest.mark.parametrize(("release", "first", "later"), ORDERS)
def test_each_model_loads_and_predicts_once_the_folders_have_gone(
    release, first, later, forget_models, request, tmp_path
):
    folder, rows, risks = request.getfixturevalue(release)
    forget_models()
    predictors = {}
    for alias, loader in zip(ALIASES, (first, later, later), strict=True):
        copy = shutil.copytree(folder / alias, tmp_path / alias)
        predictors[alias] = LOADERS[loader](copy)
        shutil.rmtree(copy)
    for alias, predict in predictors.items():
        assert_allclose(predict(rows)["probability_yes"], risks[alias], atol=1e-6)

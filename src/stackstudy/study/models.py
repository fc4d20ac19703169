"""Finding, loading and pulling registered models."""

import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from stackstudy.bundle import open_model, stored_outcome
from stackstudy.data.reading import read_table
from stackstudy.errors import InputError
from stackstudy.outcomes.kinds import load_outcome
from stackstudy.serving.model import Model
from stackstudy.settings import Ensembles, Reading, checked
from stackstudy.study.listener import Listener


@contextmanager
def model_folder(model: str | Path, tracking_uri: str | None) -> Iterator[tuple[Path, int | None]]:
    """The model's folder, and its version if it came from the registry. A pulled folder needs no store."""
    if Path(model, "MLmodel").is_file():
        yield Path(model), None
    else:
        with stored_folder(str(model), tracking_uri) as found:
            yield found


@contextmanager
def stored_folder(model: str, tracking_uri: str | None) -> Iterator[tuple[Path, int | None]]:
    from stackstudy.tracking.registry.fetching import fetch_model
    from stackstudy.tracking.store.opening import open_store

    with tempfile.TemporaryDirectory() as scratch:
        with open_store(tracking_uri) as store:
            fetched = fetch_model(store, model, Path(scratch))
        yield fetched.folder, fetched.version


def pull(model: str, folder: Path, tracking_uri: str | None) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} already exists and is not an empty folder. Give a new one.")
    with stored_folder(model, tracking_uri) as (source, _):
        shutil.copytree(source, folder, dirs_exist_ok=True)


class LoadedModel:
    """Predicts from raw columns: a pandas or Polars frame, a path, an array with the model's columns, or one row."""

    def __init__(self, served: Model, version: int | None, listener: Listener) -> None:
        self.served, self.version, self._listener = served, version, listener
        self.outcome = load_outcome(stored_outcome(served.manifest))
        self.columns = [column.name for column in served.schema.columns]

    @property
    def classes_(self) -> np.ndarray:
        return self.outcome.labels  # type: ignore[attr-defined]  # as in scikit-learn, only a classifier has them

    def predict(self, rows: Any) -> np.ndarray:
        """The first column of `predict_table`, such as the most probable class."""
        return self.predict_table(rows).iloc[:, 0].to_numpy()

    def predict_proba(self, rows: Any) -> np.ndarray:
        """(rows, classes), in the order of `classes_`."""
        return self._predict(self._frame(rows))

    def predict_table(self, rows: Any, threshold: float | None = None) -> pd.DataFrame:
        """The columns that the command writes."""
        outcome, frame = self.outcome.under(checked(Ensembles, {"threshold": threshold})), self._frame(rows)
        return outcome.table(self._predict(frame)).set_axis(frame.index)

    def _predict(self, frame: pd.DataFrame) -> np.ndarray:
        notes: list[str] = []
        try:
            features = self.served.schema.encode(frame, notes)
        except ValueError as error:
            # By name, because a model from another release brings its own copy of the class.
            if type(error).__name__ != "CellError":
                raise
            raise InputError(str(error)) from None
        for note in notes:
            self._listener.note(note)
        return self.served.predict_encoded(features)

    def _frame(self, rows: Any) -> pd.DataFrame:
        if isinstance(rows, np.ndarray | list):
            frame = pd.DataFrame(rows)
            if isinstance(frame.columns, pd.RangeIndex):
                if frame.shape[1] != len(self.columns):
                    raise InputError(f"An array needs one column for each of: {', '.join(self.columns)}.")
                frame.columns = self.columns
            return frame
        if isinstance(rows, pd.Series | dict):
            return pd.DataFrame([rows])
        if not isinstance(rows, pd.DataFrame):
            return read_table(rows, Reading()).frame
        return read_table(rows, Reading()).frame.set_axis(rows.index) if any(rows.index.names) else rows


def _spare_scikit_learn(folder: Path) -> None:
    """LightGBM and XGBoost import it if they can, for wrappers that prediction never uses. That takes a second.

    Only a user's own estimator, which is stored with skops, needs it.
    """
    requirements = folder / "requirements.txt"
    if requirements.is_file() and "skops" not in requirements.read_text(encoding="utf-8"):
        sys.modules.setdefault("sklearn", None)  # type: ignore[arg-type]  # None is how Python marks it as absent


def load(model: str | Path, tracking_uri: str | None, listener: Listener, *, owns_process: bool = False) -> LoadedModel:
    with model_folder(model, tracking_uri) as (folder, version):
        if owns_process:
            _spare_scikit_learn(folder)
        served = open_model(folder)
    if version is None and model == served.manifest["study"]:
        listener.note(f"This is the model in the folder ./{model}. For the registry's, give {model}@champion.")
    return LoadedModel(served, version, listener)

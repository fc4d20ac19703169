"""Finding, loading and pulling registered models."""

import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from stackstudy.bundle import open_model, stored_outcome
from stackstudy.data.outputs import copy_folder
from stackstudy.data.reading import Table, read_table
from stackstudy.errors import InputError
from stackstudy.outcomes.kinds import load_outcome
from stackstudy.outcomes.outcome import Outcome
from stackstudy.serving.answers import NOTE, answers
from stackstudy.serving.model import Model
from stackstudy.serving.reference import Reference
from stackstudy.serving.schema import Schema
from stackstudy.serving.screening import Names, Screening
from stackstudy.settings import Ensembles, Format1Reading, Reading, as_texts, checked
from stackstudy.study.listener import Listener
from stackstudy.study.screening import Screened, refusals, screened


@contextmanager
def model_folder(model: str | Path, tracking_uri: str | None, listener: Listener) -> Iterator[tuple[Path, int | None]]:
    """The model's folder, and its version if it came from the registry. A pulled folder needs no store."""
    if Path(model, "MLmodel").is_file():
        yield Path(model), None
    else:
        with stored_folder(str(model), tracking_uri, listener) as found:
            yield found


@contextmanager
def stored_folder(model: str, tracking_uri: str | None, listener: Listener) -> Iterator[tuple[Path, int | None]]:
    from stackstudy.tracking.registry.fetching import fetch_model
    from stackstudy.tracking.store.opening import open_store

    with tempfile.TemporaryDirectory() as scratch:
        with open_store(tracking_uri) as store:
            fetched = fetch_model(store, model, Path(scratch), listener.note)
        yield fetched.folder, fetched.version


def pull(model: str, folder: Path, tracking_uri: str | None, listener: Listener) -> None:
    with stored_folder(model, tracking_uri, listener) as (source, _):
        copy_folder(source, folder, last="MLmodel")


class LoadedModel:
    """Predicts from raw columns: a pandas or Polars frame, a path, an array with the model's columns, or one row."""

    def __init__(self, served: Model, version: int | None, listener: Listener) -> None:
        self.served, self.version, self._listener = served, version, listener
        self.outcome = load_outcome(stored_outcome(served.manifest))
        self.schema = Schema.from_json(served.manifest["schema"])  # any format's, which it encodes as that format did
        reference = served.manifest.get("reference")
        self.heeds_display: bool = served.manifest.get("heeds_display", served.manifest["format"] > 1)
        self.reference = Reference.from_json(reference) if reference else None
        self.columns = [column.name for column in self.schema.columns]

    @property
    def classes_(self) -> np.ndarray:
        return self.outcome.labels  # type: ignore[attr-defined]  # as in scikit-learn, only a classifier has them

    def predict(self, rows: Any, **options: Any) -> np.ndarray:
        """The first column of `predict_table`, such as the most probable class."""
        return self.predict_table(rows, **options).iloc[:, 0].to_numpy()

    def predict_proba(self, rows: Any, *, exclude: Names = None, keep: Names = None, **reading: Any) -> np.ndarray:
        """(rows, classes), in the order of `classes_`. For a time to an event, the risks of `predict_table`."""
        (seen,) = screened([self._table(rows, reading)], self.screening(exclude, keep), self._listener)
        return self.outcome.probabilities(self.served.predict_encoded(seen.features))

    def predict_table(
        self,
        rows: Any,
        threshold: float | None = None,
        horizon: Any = (),
        *,
        exclude: Names = None,
        keep: Names = None,
        explain: bool = False,
        **reading: Any,
    ) -> pd.DataFrame:
        """The columns that the command writes, under its options. `reading` takes those such as `header_row=3`."""
        outcome = self.outcome.under(checked(Ensembles, {"threshold": threshold}), as_texts(horizon))
        screening = self.screening(exclude, keep)
        (seen,) = screened([self._table(rows, reading)], screening, self._listener)
        return self.answer(seen, outcome, screening, explain)

    def screening(self, exclude: Names, keep: Names) -> Screening:
        with refusals():
            return Screening(self.schema, self.reference or Reference.unknown(len(self.schema.sources)), exclude, keep)

    def answer(self, seen: Screened, outcome: Outcome, screening: Screening, explain: bool) -> pd.DataFrame:
        """A model of format 1 knows no ranges, and keeps to the columns that it has always given."""
        if explain and self.reference is None:
            raise InputError(
                "This model is from an earlier release, and has no typical patient to explain a row against. "
                f"Register it anew with `stackstudy ensemble {self.served.manifest['study']}`."
            )
        table = answers(self.served.predict_encoded, outcome, screening, seen.features, seen.notes, explain)
        return (table if self.reference else table.drop(columns=NOTE)).set_axis(seen.table.frame.index)

    def reading(self, options: Reading) -> Reading:
        """Files are read as the model's own was."""
        return options if self.heeds_display else Format1Reading(**options.model_dump(exclude_unset=True))

    def _table(self, rows: Any, options: Mapping[str, Any]) -> Table:
        if isinstance(rows, Table):
            return rows
        if isinstance(rows, np.ndarray | list):
            frame = pd.DataFrame(rows)
            if isinstance(frame.columns, pd.RangeIndex):
                if frame.shape[1] != len(self.columns):
                    raise InputError(f"An array needs one column for each of: {', '.join(self.columns)}.")
                frame.columns = self.columns
            rows = frame
        elif isinstance(rows, pd.Series | dict):
            rows = pd.DataFrame([rows])
        if not isinstance(rows, pd.DataFrame):
            return read_table(rows, self.reading(checked(Reading, options)))
        if not (options or any(rows.index.names)):
            return Table(rows)
        table = read_table(rows, self.reading(checked(Reading, options)))
        return replace(table, frame=table.frame.set_axis(rows.index))


def load(model: str | Path, tracking_uri: str | None, listener: Listener) -> LoadedModel:
    with model_folder(model, tracking_uri, listener) as (folder, version):
        served = open_model(folder)
    if version is None and model == served.manifest["study"]:
        listener.note(f"This is the model in the folder ./{model}. For the registry's, give {model}@champion.")
    return LoadedModel(served, version, listener)

"""stackstudy from Python. Each verb takes its command's options, with underscores."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from stackstudy.study import models, running
from stackstudy.study.listener import Listener
from stackstudy.study.options import EvaluateOptions, ReportOptions, UpdateOptions
from stackstudy.study.summary import Study

if TYPE_CHECKING:
    from stackstudy.evaluation.paired import Comparison
    from stackstudy.study.evaluating import Evaluation
    from stackstudy.study.updating import Update


def run(table: Any, target: str | None = None, **options: Any) -> Study:
    """Tune, build the ensembles and register them, as `stackstudy run` does.

    `table` is a pandas or Polars frame, an array (whose columns are named 1, 2, ...) or a path.
    The options are the command's, with underscores: `time=60`, `families=["logistic", "lightgbm"]`, `tracking_uri=...`.
    """
    return running.run(_named(table), {"target": target, **options}, Listener())


def check(table: Any, target: str | None = None, *, output: str | Path | None = None, **options: Any) -> dict[str, Any]:
    """How `run` would read the table, as `stackstudy check --json` gives it. `output` gets the data dictionary."""
    return running.check(_named(table), {"target": target, **options}, Listener(), _path(output)).to_json()


def load(model: str | Path, tracking_uri: str | None = None) -> models.LoadedModel:
    """`model` is NAME for a study's champion, NAME@alias, an MLflow URI or a pulled folder."""
    return models.load(model, tracking_uri, Listener())


def evaluate(model: str | Path, table: Any, **options: Any) -> "Evaluation":
    """Validate a model, named as for `load`, on another labelled cohort. `output` gets its report."""
    from stackstudy.study import evaluating

    return evaluating.evaluate(model, _named(table), EvaluateOptions.of(**options), Listener())


def update(model: str | Path, table: Any, **options: Any) -> "Update":
    """Recalibrate a model on another labelled cohort, and register the result under `alias`, by default `updated`."""
    from stackstudy.study import updating

    return updating.update(model, _named(table), UpdateOptions.of(**options), Listener())


def compare(name: str, other: str, tracking_uri: str | None = None, output: str | Path | None = None) -> "Comparison":
    """The paired difference between the champions of two studies of the same patients."""
    from stackstudy.study import comparing

    return comparing.compare(name, other, tracking_uri, _path(output))


def report(name: str, table: Any = None, **options: Any) -> Path:
    """Write a study's report again, and give its path. `table` is needed if it has moved, or was a frame."""
    from stackstudy.study import reporting

    return reporting.report(name, _named(table), ReportOptions.of(**options), Listener())


def _named(table: Any) -> Any:
    return pd.DataFrame(table, columns=range(1, table.shape[-1] + 1)) if isinstance(table, np.ndarray) else table


def _path(path: str | Path | None) -> Path | None:
    return None if path is None else Path(path)

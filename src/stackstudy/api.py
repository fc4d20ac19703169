"""stackstudy from Python."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from stackstudy.study import models, running
from stackstudy.study.listener import Listener
from stackstudy.study.summary import Study


def run(table: Any, target: str | None = None, **options: Any) -> Study:
    """Tune, build the ensembles and register them, as `stackstudy run` does.

    `table` is a pandas or Polars frame, an array (whose columns are named 1, 2, ...) or a path.
    The options are the command's, with underscores: `time=60`, `families=["logistic", "lightgbm"]`, `tracking_uri=...`.
    """
    if isinstance(table, np.ndarray):
        table = pd.DataFrame(table, columns=range(1, table.shape[-1] + 1))
    return running.run(table, {"target": target, **options}, Listener())


def load(model: str | Path, tracking_uri: str | None = None) -> models.LoadedModel:
    """`model` is NAME for a study's champion, NAME@alias, an MLflow URI or a pulled folder."""
    return models.load(model, tracking_uri, Listener())

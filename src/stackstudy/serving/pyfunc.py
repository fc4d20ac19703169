"""The entry point that MLflow's `python_function` flavour calls."""

import logging

import pandas as pd

from .model import Model
from .outcomes import OutcomeError
from .schema import CellError


class Pyfunc:
    def __init__(self, folder: str) -> None:
        self.model = Model(folder)

    def predict(self, frame: pd.DataFrame, params: dict[str, str] | None = None) -> pd.DataFrame:
        from mlflow.exceptions import MlflowException

        notes: list[str] = []
        try:
            table = self.model.predict_table(frame, notes, **params or {})
        except (CellError, OutcomeError) as error:
            raise MlflowException.invalid_parameter_value(str(error)) from None  # a served model answers 400
        for note in notes:
            logging.getLogger("stackstudy").warning(note)
        return table


_load_pyfunc = Pyfunc

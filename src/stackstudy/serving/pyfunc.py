"""The entry point that MLflow's `python_function` flavour calls."""

import logging
from typing import Any

import pandas as pd

from .answers import answers
from .model import Model
from .outcomes import OutcomeError
from .reference import Reference
from .schema import CellError
from .screening import Screening

PARAMETERS: dict[str, Any] = {"exclude": "", "keep": "", "explain": False}  # beside the outcome's own
REMEDY = (
    "Send the values as training had them. To go on without them, leave them blank or send the params "
    '{{"exclude": "{names}"}}. If they are right, send {{"keep": "{names}"}}.'
)


class Pyfunc:
    def __init__(self, folder: str) -> None:
        self.model = Model(folder)
        self.reference = Reference.from_json(self.model.manifest["reference"])

    def predict(self, frame: pd.DataFrame, params: dict[str, Any] | None = None) -> pd.DataFrame:
        from mlflow.exceptions import MlflowException

        model, asked = self.model, PARAMETERS | (params or {})
        notes: list[str] = []
        try:
            outcome = model.outcome.at(asked.get("horizon", ""))
            screening = Screening(model.schema, self.reference, asked["exclude"], asked["keep"])
            features = model.schema.encode(screening.blanked(frame), notes)
            row_notes = screening.see(features, notes)
            screening.ask(REMEDY)
        except (CellError, OutcomeError) as error:
            raise MlflowException.invalid_parameter_value(str(error)) from None  # a served model answers 400
        for note in notes:
            logging.getLogger("stackstudy").warning(note)
        table = answers(model.predict_encoded, outcome, screening, features, row_notes, asked["explain"])
        return table.set_axis(frame.index)


_load_pyfunc = Pyfunc

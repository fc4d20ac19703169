"""The table that a model answers with, which is the same by every route."""

import numpy as np
import pandas as pd

from .effects import effects
from .outcomes import Outcome
from .predictors import Predictor
from .screening import Screening

NOTE = "note"


def answers(
    predict: Predictor, outcome: Outcome, screening: Screening, features: np.ndarray, notes: np.ndarray, explain: bool
) -> pd.DataFrame:
    """The outcome's columns, then the effects if they are asked for, and last each row's note."""
    predictions = predict(features)
    parts = [outcome.table(predictions)]
    if explain:
        parts.append(effects(predict, outcome, screening.schema, screening.reference.typical, features, predictions))
    return pd.concat([*parts, pd.Series(notes, name=NOTE, dtype="str")], axis=1)

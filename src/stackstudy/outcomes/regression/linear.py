"""Linear regression, on the number's own scale."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from stackstudy.outcomes.regression.regression import TRACE, Regression, standard_errors, with_intercept
from stackstudy.serving.predictors.rescaled import Scale
from stackstudy.serving.stored import Stored


@dataclass(frozen=True)
class Linear(Regression):
    unpenalised = {"C": 1 / TRACE}  # noqa: RUF012
    counted = "patients"

    column: str

    @property
    def outputs(self) -> list[str]:
        return [self.column]

    @property
    def formula(self) -> str:
        return f"The score is the predicted “{self.column}”, kept between the lowest and the highest prediction."

    def evidence(self, targets: np.ndarray, patients: np.ndarray) -> int:
        return len(np.unique(patients))

    def coefficients(self, model: Stored) -> np.ndarray:
        scale, arrays = Scale(**model.settings), model.parts[0].arrays
        return np.vstack([scale.centre + scale.spread * arrays["intercepts"], scale.spread * arrays["weights"]])

    def constants(self, model: Stored) -> dict[str, np.ndarray]:
        lowest, highest = Scale(**model.settings).limits
        return {"lowest prediction": np.array([lowest]), "highest prediction": np.array([highest])}

    def margins(self, model: Stored, columns: np.ndarray, targets: np.ndarray, patients: np.ndarray) -> np.ndarray:
        design = with_intercept(columns)
        errors = targets[:, None] - design @ self.coefficients(model)
        spare, count = len(design) - design.shape[1], self.evidence(targets, patients)
        found = standard_errors(design.T @ design, errors * design, patients, np.square(errors).sum() / spare)
        return stdtrit(spare if count == len(design) else count - 1, 0.975) * found[1:, None]

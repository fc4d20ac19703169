"""Logistic regression. With more than two classes it is multinomial, and each is set against the first."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from stackstudy.outcomes.regression.regression import TRACE, Regression, standard_errors, with_intercept
from stackstudy.serving import predictors
from stackstudy.serving.stored import Stored


@dataclass(frozen=True)
class Logistic(Regression):
    unpenalised = {"C": 1 / TRACE, "solver": "newton-cholesky", "tol": 1e-11, "max_iter": 100}  # noqa: RUF012
    ratio, counted = "odds ratio", "patients in the rarest class"

    classes: tuple[str, ...]
    reference: int

    @property
    def _others(self) -> np.ndarray:
        return np.delete(np.arange(len(self.classes)), self.reference)

    @property
    def outputs(self) -> list[str]:
        return [self.classes[index] for index in self._others]

    @property
    def formula(self) -> str:
        if len(self.classes) == 2:
            return f"The risk of “{self.outputs[0]}” is 1 / (1 + EXP(-score))."
        return (
            f"Each class has its own score, which for “{self.classes[self.reference]}” is 0. The probability of a "
            "class is EXP(its score), divided by the sum of EXP(score) over all classes."
        )

    @property
    def contrast(self) -> str:
        which = f"“{self.outputs[0]}”" if len(self.classes) == 2 else "each class"
        return f"The odds are those of {which} against “{self.classes[self.reference]}”."

    def evidence(self, targets: np.ndarray, patients: np.ndarray) -> int:
        return min(len(np.unique(patients[targets == index])) for index in range(len(self.classes)))

    def coefficients(self, model: Stored) -> np.ndarray:
        found = np.vstack([model.arrays["intercepts"], model.arrays["weights"]])
        return found[:, self._others] - found[:, [self.reference]]

    def margins(self, model: Stored, columns: np.ndarray, targets: np.ndarray, patients: np.ndarray) -> np.ndarray:
        design, risks = with_intercept(columns), predictors.load(model)(columns)[:, self._others]
        each = range(len(self._others))
        information = np.block(
            [[design.T * (risks[:, a] * ((a == b) - risks[:, b])) @ design for b in each] for a in each]
        )
        errors = (targets[:, None] == self._others) - risks
        gradients = (errors[:, :, None] * design[:, None]).reshape(len(design), -1)
        return ndtri(0.975) * standard_errors(information, gradients, patients).reshape(len(each), -1).T[1:]

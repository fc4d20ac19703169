"""What every kind of plain regression answers, and the Wald intervals that they share."""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np

from stackstudy.serving.stored import Stored
from stackstudy.settings import Params

# In place of no penalty. It moves no coefficient that the data decide, and keeps the others finite.
TRACE = 1e-6
# Of a standardised term. Only separation or a repeated column leaves so little information.
LEAST_INFORMATION = 1e-3


class Regression(ABC):
    """A model has a score for each of `outputs`: an intercept, plus a weight times each term."""

    unpenalised: ClassVar[Params]  # laid over the baseline's parameters
    ratio: ClassVar[str] = ""  # the exponential of a coefficient, if that has a meaning
    counted: ClassVar[str]  # what `evidence` counts

    @property
    @abstractmethod
    def outputs(self) -> list[str]: ...

    @property
    @abstractmethod
    def formula(self) -> str:
        """How the scores and `constants` give a prediction."""

    @property
    def contrast(self) -> str:
        """What a ratio is of, where that needs saying."""
        return ""

    @abstractmethod
    def evidence(self, targets: np.ndarray, patients: np.ndarray) -> int:
        """The count that limits how many terms can be fitted."""

    @abstractmethod
    def coefficients(self, model: Stored) -> np.ndarray:
        """(1 + terms, outputs): the intercepts, then the weights."""

    def constants(self, model: Stored) -> dict[str, np.ndarray]:
        """What else the formula needs, (outputs,) each."""
        return {}

    @abstractmethod
    def margins(self, model: Stored, columns: np.ndarray, targets: np.ndarray, patients: np.ndarray) -> np.ndarray:
        """(terms, outputs): half the width of each weight's 95% interval, or NaN where the data do not decide it."""


def standard_errors(
    information: np.ndarray, gradients: np.ndarray, patients: np.ndarray, dispersion: float = 1
) -> np.ndarray:
    """`gradients` is (rows, parameters). Where patients have several rows, the errors are the sandwich's."""
    inverse = np.linalg.inv(information + TRACE * np.eye(len(information)))
    variances = dispersion * inverse.diagonal()
    (rows, parameters), (names, index) = gradients.shape, np.unique(patients, return_inverse=True)
    if len(names) < rows:
        by_patient = np.zeros((len(names), parameters))
        np.add.at(by_patient, index, gradients)
        correction = len(names) / (len(names) - 1) * (rows - 1) / max(rows - parameters, 1)
        variances = correction * np.square(by_patient @ inverse).sum(axis=0)
    is_decided = (inverse.diagonal() > 0) & (inverse.diagonal() < 1 / LEAST_INFORMATION)
    return np.sqrt(np.where(is_decided, variances, np.nan))


def with_intercept(columns: np.ndarray) -> np.ndarray:
    return np.column_stack([np.ones(len(columns)), columns])

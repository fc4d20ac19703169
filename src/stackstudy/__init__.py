"""Tune model families, track every trial in MLflow, and register ensembles."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from stackstudy.errors import InputError, StudyError

if TYPE_CHECKING:
    from stackstudy.api import load, run
    from stackstudy.estimator import StackStudyClassifier, StackStudyRegressor

__all__ = ["InputError", "StackStudyClassifier", "StackStudyRegressor", "StudyError", "load", "run"]
_HOMES = {"StackStudyClassifier": "estimator", "StackStudyRegressor": "estimator", "load": "api", "run": "api"}


def __getattr__(name: str) -> Any:
    # On first use, so that `stackstudy --help` and worker processes do not pay for it.
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

"""Tune model families, track every trial in MLflow, and register ensembles."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from stackstudy.errors import InputError, StudyError

if TYPE_CHECKING:
    from stackstudy.api import check, compare, evaluate, load, report, run, update
    from stackstudy.estimator import StackStudyClassifier, StackStudyRegressor

__all__ = [
    "InputError",
    "StackStudyClassifier",
    "StackStudyRegressor",
    "StudyError",
    "check",
    "compare",
    "evaluate",
    "load",
    "report",
    "run",
    "update",
]
_ESTIMATORS = ("StackStudyClassifier", "StackStudyRegressor")

# Python binds a subpackage to its name here when it first loads it, which would hide the verb `report` from then on.
import_module(f"{__name__}.report")
del globals()["report"]


def __getattr__(name: str) -> Any:
    # On first use, so that `stackstudy --help` and worker processes do not pay for it.
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    if name in __all__:
        return getattr(import_module(f"{__name__}.{'estimator' if name in _ESTIMATORS else 'api'}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

"""The installed versions of the libraries that shape a result."""

import platform
from functools import cache
from importlib.metadata import PackageNotFoundError, version

RECORDED = (
    "stackstudy",
    "numpy",
    "scipy",
    "pandas",
    "scikit-learn",
    "imbalanced-learn",
    "xgboost",
    "lightgbm",
    "catboost",
    "torch",
    "optuna",
    "mlflow",
)


@cache
def installed(distribution: str) -> tuple[str, str]:
    """(name, version). XGBoost is installed under one of two names."""
    try:
        return distribution, version(distribution)
    except PackageNotFoundError:
        if distribution != "xgboost":
            raise
        return installed("xgboost-cpu")


def library_versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: installed(name)[1] for name in RECORDED}


def requirement(distribution: str) -> str:
    """A pin without a local part such as `+cpu`, which no package index serves."""
    name, number = installed(distribution)
    return f"{name}=={number.partition('+')[0]}"

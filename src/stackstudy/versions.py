"""The installed versions of the libraries that shape a result."""

import platform
from collections.abc import Iterable
from functools import cache
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

from packaging.version import Version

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
def installed(distribution: str) -> str:
    if distribution == "xgboost" and (spec := find_spec("xgboost")) and spec.origin:
        # `xgboost-cpu` installs the same files, so pip's record may be that of files which have been overwritten.
        return Path(spec.origin).with_name("VERSION").read_text(encoding="ascii").strip()
    return version(distribution)


def library_versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: installed(name) for name in RECORDED}


def requirement(distribution: str) -> str:
    """A pin without a local part such as `+cpu`, which no package index serves."""
    return f"{distribution}=={installed(distribution).partition('+')[0]}"


def pins(required: Iterable[str]) -> list[str]:
    """One for each distribution among these names and pins. Of several the newest wins: it reads the others' files."""
    parts = [one.partition("==") for one in required]
    pinned = sorted(((name, number) for name, _, number in parts if number), key=lambda pin: Version(pin[1]))
    newest = {name: f"{name}=={number}" for name, number in pinned}
    return sorted({newest.get(name) or requirement(name) for name, _, _ in parts})

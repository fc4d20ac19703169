"""One small file per family. Listing a module here enrols it in studies and in the contract tests."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from stackstudy.families.family import Family

_MODULES = (
    "cox",
    "logistic",
    "svm",
    "knn",
    "decision_tree",
    "random_forest",
    "extra_trees",
    "gradient_boosting",
    "adaboost",
    "xgboost",
    "lightgbm",
    "catboost",
    "neural.mlp",
    "neural.rnn",
    "neural.transformer",
    "neural.tab_transformer",
    "neural.ft_transformer",
    "neural.transformer_gbdt",
)
BUILT_IN = {module.rpartition(".")[2]: module for module in _MODULES}
OPTIONAL = {"tabicl": "tabicl"}  # each needs an extra, and is tried only where it is named
KNOWN = BUILT_IN | OPTIONAL


def family_name(typed: str) -> str:
    """A name as a user may type it, in the spelling of files and aliases."""
    return typed.strip().casefold().replace("-", "_")


def find_family(name: str, estimator: str | None = None) -> "Family":
    """A built-in family, or one made from the import path of a scikit-learn estimator."""
    if estimator is not None:
        return import_module(f"{__name__}.custom").custom_family(name, estimator)
    return import_module(f"{__name__}.{KNOWN[name]}").FAMILY

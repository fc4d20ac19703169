"""Any scikit-learn classifier or regressor as a family, named in a search space by `estimator: some.module.Class`."""

import inspect
import math
import pkgutil
from collections.abc import Iterator, Sequence
from functools import cache, partial
from importlib import metadata

from stackstudy.errors import InputError
from stackstudy.families.estimators import Estimator, construct, constructor_names, train_estimators
from stackstudy.families.family import Family, FitRequest, Size, Trained
from stackstudy.outcomes.split import Split
from stackstudy.serving.predictors.outputs import Loss
from stackstudy.serving.stored import Stored, as_array
from stackstudy.settings import Params

# A fitted object is stored whole, and nothing tells whether an unknown one keeps its training rows, perhaps
# transformed. So each is taken to keep them, unless it comes from a module whose estimators are known not to.
_KEEP_NO_ROWS = (
    "sklearn.discriminant_analysis.",
    "sklearn.dummy.",
    "sklearn.ensemble.",
    "sklearn.linear_model.",
    "sklearn.naive_bayes.",
    "sklearn.neural_network.",
    "sklearn.tree.",
)


def _find_estimator(name: str, import_path: str) -> tuple[type, Loss]:
    from sklearn.base import RegressorMixin

    where = f"The estimator {import_path!r} of the family {name!r}"
    try:
        found = pkgutil.resolve_name(import_path)
    except Exception as error:  # importing runs the user's module, which may raise anything
        raise InputError(
            f"{where} cannot be imported ({error}). Give its full path, such as sklearn.naive_bayes.GaussianNB, "
            "and install its package or put its folder on PYTHONPATH."
        ) from error
    if not inspect.isclass(found) or not all(hasattr(found, method) for method in ("fit", "get_params", "predict")):
        raise InputError(f"{where} is not a scikit-learn estimator. Name a class with fit, predict and get_params.")
    if issubclass(found, RegressorMixin):
        return found, "squared_error"
    # Mixture models have `predict_proba` too, for clusters.
    if not hasattr(found, "predict_proba") or hasattr(found, "fit_predict"):
        raise InputError(f"{where} gives no class probabilities. Name a classifier with predict_proba, or a regressor.")
    return found, "log_loss"


@cache
def _distributions(packages: frozenset[str]) -> tuple[str, ...]:
    """Those that provide `packages`. A user's loose module has none, and must be importable where the model loads."""
    others = packages - {"sklearn", "numpy", "builtins"}
    providers = metadata.packages_distributions() if others else {}
    return (
        "scikit-learn",
        *sorted({each for package in others for each in providers.get(package, ())} - {"stackstudy"}),
    )


def _store(import_path: str, loss: Loss, model: Estimator, split: Split) -> Stored:
    import skops.io

    content = skops.io.dumps(model)
    types = skops.io.get_untrusted_types(data=content)
    distributions = _distributions(frozenset(path.partition(".")[0] for path in (type(model).__module__, *types)))
    versions = {distribution: metadata.version(distribution) for distribution in distributions}
    settings = {"estimator": import_path, "loss": loss, "types": types, "versions": versions}
    return Stored("estimator", settings, {"model": as_array(content)}, requires=("skops", *distributions))


def _cost(params: Params, size: Size) -> float:
    """Nothing is known of the estimator, so this is a small forest's cost, until its trials tell better."""
    return 0.02 + 1e-7 * size.rows * size.columns * math.log2(size.rows)


def custom_family(name: str, import_path: str) -> Family:
    estimator_class, loss = _find_estimator(name, import_path)

    def train(variants: Sequence[Params], request: FitRequest) -> Iterator[Trained]:
        def fit(params: Params, split: Split) -> Estimator:
            model = construct(estimator_class, params, request.seed)
            if not request.is_regression and not hasattr(model, "predict_proba"):
                raise ValueError(f"{model!r} gives no probabilities. Fix its parameters to ones with predict_proba.")
            # Copies, because other trials share the rows and an estimator may write to what it is given.
            return model.fit(split.train.copy(), split.train_targets.copy())

        return train_estimators(variants, request, fit, partial(_store, import_path, loss))

    holds_rows = not f"{estimator_class.__module__}.".startswith(_KEEP_NO_ROWS)
    return Family(
        name,
        train,
        _cost,
        lambda: constructor_names(estimator_class),
        losses=(loss,),
        claim=1,
        prediction_cost=lambda params, size: 2e-5,
        libraries=(),
        holds_rows=holds_rows,
    )

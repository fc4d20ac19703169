"""CatBoost, under the parameter names of `CatBoostClassifier` and `CatBoostRegressor`.

It cannot be advanced a round at a time. So each fold runs until the loss of the folds so far has long stopped
falling, and no further than the one before it. All are then cut back to the round with the best pooled loss.
"""

import math
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from stackstudy.families import boosting
from stackstudy.families.family import BOTH_LOSSES, MIN_ROWS_FOR_WHOLE_TREES, Family, FitRequest, Size, Trained
from stackstudy.families.growing import cut_at, train_to_counts
from stackstudy.outcomes.split import Split
from stackstudy.serving.predictors.outputs import Loss
from stackstudy.serving.stored import Stored, as_array
from stackstudy.settings import Params

_PARAMETERS = (
    *("n_estimators", "learning_rate", "depth", "l2_leaf_reg", "random_strength", "rsm", "random_state"),
    *("bootstrap_type", "subsample", "bagging_temperature", "sampling_frequency", "mvs_reg", "boosting_type"),
    *("grow_policy", "min_data_in_leaf", "max_leaves", "score_function", "boost_from_average"),
    *("leaf_estimation_iterations", "leaf_estimation_method", "leaf_estimation_backtracking"),
    *("border_count", "feature_border_type", "nan_mode", "one_hot_max_size", "max_ctr_complexity", "model_size_reg"),
    *("auto_class_weights", "class_weights", "scale_pos_weight"),
    *("thread_count", "verbose", "allow_writing_files"),  # accepted from spaces written for CatBoost, and overruled
)
_SYNONYMS = {
    "iterations": "n_estimators",
    "max_depth": "depth",
    "reg_lambda": "l2_leaf_reg",
    "colsample_bylevel": "rsm",
    "max_bin": "border_count",
    "min_child_samples": "min_data_in_leaf",
    "num_leaves": "max_leaves",
    "random_seed": "random_state",
}
_DEFAULT_ROUNDS = 1000
_DEFAULT_RATE = 0.03


def _one_spelling(params: Params) -> Params:
    return {_SYNONYMS.get(name, name): value for name, value in params.items() if value is not None}


def _native_params(params: Params, request: FitRequest) -> Params:
    binary = request.outputs == 2
    # CatBoost would choose these three by the number of trees, and a long run would not begin like a short one.
    defaults = {"learning_rate": _DEFAULT_RATE, "leaf_estimation_iterations": 10 if binary else 1}
    params = defaults | {"max_ctr_complexity": 4, "random_state": request.seed} | params
    if "bagging_temperature" in params and "subsample" not in params:
        params.setdefault("bootstrap_type", "Bayesian")
    if "subsample" in params and request.outputs > 2:
        params.setdefault("bootstrap_type", "Bernoulli")  # the default for several classes takes no `subsample`
    # CatBoost refuses a parameter that the others leave without a use.
    unused = {"n_estimators"}
    if params.get("bootstrap_type") != "Bayesian":
        unused.add("bagging_temperature")
    if params.get("bootstrap_type") in ("Bayesian", "No"):
        unused.add("subsample")
    if params.get("grow_policy") != "Lossguide":
        unused.add("max_leaves")
    held = {"thread_count": 1, "verbose": False, "allow_writing_files": False, "use_best_model": False}
    loss = {"loss_function": "RMSE" if request.is_regression else "Logloss" if binary else "MultiClass"}
    return {name: params[name] for name in params if name not in unused} | held | loss


class _Watch:
    """A callback that ends a fit at a time or, given `earlier` folds, when their losses and its own stop falling."""

    def __init__(self, stop_by: float, learning_rate: float, earlier: Sequence[np.ndarray] | None) -> None:
        self.stop_by, self.learning_rate, self.earlier = stop_by, learning_rate, earlier
        self.last_gain, self.loss_to_beat = 0, math.inf

    def after_iteration(self, info: Any) -> bool:
        (losses,) = info.metrics["validation"].values()
        # A first fold whose classes happen to separate never stops gaining, and must not drag the others along.
        so_far = [losses[-1], *(fold[: len(losses)][-1] for fold in self.earlier or ())]
        if boosting.is_gain(loss := sum(so_far) / len(so_far), over=self.loss_to_beat):
            self.last_gain, self.loss_to_beat = info.iteration, loss
        # This loss is noisier than that of all folds, and the later ones can go no further.
        stalled = info.iteration - self.last_gain > 1.5 * boosting.patience(self.learning_rate, info.iteration)
        return time.monotonic() < self.stop_by and (self.earlier is None or not stalled)


class _Fit:
    def __init__(self, params: Params, split: Split, rounds: int, watch: _Watch | None = None) -> None:
        import catboost

        from stackstudy.serving.predictors.catboost import as_pool

        self.loss: Loss = "squared_error" if params["loss_function"] == "RMSE" else "log_loss"
        self.categories = boosting.category_columns(split)
        self.valid = as_pool(split.valid, self.categories) if len(split.valid) else None
        self.model = catboost.CatBoost(params | {"iterations": rounds})
        watching = {}
        if watch:
            rows, targets = boosting.watched_rows(split)
            watching = {"eval_set": as_pool(rows, self.categories, targets), "callbacks": [watch]}
        self.model.fit(as_pool(split.train, self.categories, split.train_targets), **watching)

    def valid_losses(self) -> np.ndarray:
        (losses,) = self.model.get_evals_result()["validation"].values()
        return np.array(losses)

    def valid_predictions(self, rounds: int) -> np.ndarray:
        from stackstudy.serving.predictors.catboost import predict_pool

        return predict_pool(self.model, self.valid, rounds, self.loss)

    def store(self, rounds: int) -> Stored:
        from catboost import CatBoostError

        model = self.model.copy()
        # CatBoost will not shorten a model with fewer splits than trees. That one is small, and is cut as it predicts.
        with suppress(CatBoostError):
            model.shrink(rounds)
        metadata = model.get_metadata()
        for key in set(metadata) - {"params", "class_params"}:  # the loss history, the time and the build's details
            del metadata[key]
        with tempfile.TemporaryDirectory() as folder:
            model.save_model(path := Path(folder) / "model.cbm")
            content = path.read_bytes()
        settings = {"loss": self.loss, "categories": self.categories, "trees": rounds}
        return Stored("catboost", settings, {"model": as_array(content)}, requires=("catboost",))


def _fit_folds(
    params: Params, request: FitRequest, stop_by: float, rounds: int | None
) -> tuple[list[_Fit], dict[int, float]]:
    """Fits of `rounds`, or of as many as the folds find useful, and their pooled loss by round."""
    # Each call of the callback copies the whole history of the loss, so a sparse one keeps long runs quick.
    stride = boosting.rounds_between_checks(params["learning_rate"])
    fits: list[_Fit] = []
    may_stall = rounds is None
    for done, split in enumerate(request.splits):
        now, left = time.monotonic(), len(request.splits) - done
        # The first fold sets the length. A later one may overrun its share a little rather than shorten them all.
        share = min(1, (1.25 if done else 0.95) / left)
        earlier = [fit.valid_losses() for fit in fits] if may_stall else None
        watch = _Watch(now + share * (stop_by - now), params["learning_rate"], earlier)
        fits.append(_Fit(params | {"metric_period": stride}, split, rounds or boosting.MOST_ROUNDS, watch))
        rounds = fits[-1].model.tree_count_
    checked = range(1, fits[-1].model.tree_count_ + 1, stride)
    losses = boosting.pooled([fit.valid_losses()[: len(checked)] for fit in fits], request)
    return fits, dict(zip(checked, losses.tolist(), strict=True))


def _train_until_best(params: Params, request: FitRequest) -> Trained:
    stop_by = time.monotonic() + boosting.TRAINING_SHARE * request.seconds_left
    rounds = None
    while True:
        started = time.monotonic()
        fits, losses = _fit_folds(params, request, stop_by, rounds)
        # A first fold that turned early leaves the pooled loss still falling. Then all start again and go further.
        history = list(losses.values())
        still_falling = history[-1] < 0.98 * history[len(history) * 3 // 4] - 1e-3
        rounds, now = 2 * max(losses), time.monotonic()
        if not still_falling or rounds > boosting.MOST_ROUNDS or now + 2.5 * (now - started) > stop_by:
            best = min(losses, key=losses.__getitem__)
            return cut_at(best, fits, request, {"n_estimators": best})


def train(variants: Sequence[Params], request: FitRequest) -> Iterator[Trained]:
    import catboost  # noqa: F401 (here, so that the import does not count as the first fold's time)

    variants = [_one_spelling(params) for params in variants]
    params = _native_params(variants[0], request)
    if boosting.can_stop_early(variants[0], request):
        yield _train_until_best(params, request)
    else:
        counts = [each.get("n_estimators", _DEFAULT_ROUNDS) for each in variants]
        yield from train_to_counts(counts, request, lambda split, rounds: _Fit(params, split, rounds))


def cost(params: Params, size: Size) -> float:
    params = _one_spelling(params)
    depth, columns = params.get("depth", 6), size.columns * params.get("rsm", 1)
    bins = min(params.get("border_count", 254), size.rows)
    per_tree = 1e-4 + size.rows * (5e-8 + 6e-10 * depth * columns) + 8e-9 * 2**depth * bins * columns
    trees = boosting.expected_trees(params, size, params.get("learning_rate", _DEFAULT_RATE) / 2)
    return 0.01 + 1e-7 * size.rows * size.columns + trees * per_tree


FAMILY = Family(
    "catboost",
    train,
    cost,
    lambda: (*_PARAMETERS, *_SYNONYMS),
    losses=BOTH_LOSSES,
    claim=8,
    whole_fit_rows=MIN_ROWS_FOR_WHOLE_TREES,
    libraries=("catboost",),
    only_under={"log_loss": ("auto_class_weights", "class_weights", "scale_pos_weight")},
    encoding="native",
    takes_missing=True,
    shares_fit=("n_estimators", "iterations"),
    stops_in_time=lambda params: not boosting.names_rounds(_one_spelling(params)),
)

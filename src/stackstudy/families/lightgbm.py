"""LightGBM, through its native interface, under the parameter names of `LGBMClassifier` and `LGBMRegressor`.

`boosting_type: goss` or `data_sample_strategy: goss` turns on its gradient-based one-side sampling.
"""

import math
import re
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from stackstudy.families import boosting
from stackstudy.families.family import BOTH_LOSSES, MIN_ROWS_FOR_WHOLE_TREES, Family, FitRequest, Size, Trained
from stackstudy.outcomes.split import Split
from stackstudy.serving.stored import Stored, as_array
from stackstudy.settings import Params

_SHAPES_BINS = (
    *("max_bin", "min_data_in_bin", "subsample_for_bin", "feature_pre_filter", "use_missing", "zero_as_missing"),
    *("enable_bundle", "linear_tree", "random_state", "class_weight"),
)
_PARAMETERS = (
    *("n_estimators", "boosting_type", "learning_rate", "num_leaves", "max_depth", "extra_trees", "path_smooth"),
    *("min_child_samples", "min_child_weight", "min_split_gain", "reg_alpha", "reg_lambda", "max_delta_step"),
    *("subsample", "subsample_freq", "colsample_bytree", "feature_fraction_bynode", "linear_lambda"),
    *("data_sample_strategy", "top_rate", "other_rate", "drop_rate", "max_drop", "skip_drop"),
    *("cat_smooth", "cat_l2", "max_cat_to_onehot", "max_cat_threshold", "min_data_per_group"),
    *("is_unbalance", "scale_pos_weight", "monotone_constraints", "boost_from_average"),
    *("n_jobs", "verbose"),  # accepted from spaces written for LGBMClassifier, and overruled
    *_SHAPES_BINS,
)
_NATIVE_NAMES = {
    "boosting": "boosting_type",
    "bagging_fraction": "subsample",
    "bagging_freq": "subsample_freq",
    "feature_fraction": "colsample_bytree",
    "lambda_l1": "reg_alpha",
    "lambda_l2": "reg_lambda",
    "min_data_in_leaf": "min_child_samples",
    "min_gain_to_split": "min_split_gain",
    "min_sum_hessian_in_leaf": "min_child_weight",
    "verbosity": "verbose",
}
_DEFAULT_RATE = 0.1
# What prediction does not read. Without `tree_sizes`, the byte offsets, the loader goes from tree to tree.
_UNREAD_LINES = re.compile(r"\n(?:tree_sizes|split_gain|leaf_weight|leaf_count|internal_\w+)=.*")


def _one_spelling(params: Params) -> Params:
    return {_NATIVE_NAMES.get(name, name): value for name, value in params.items() if value is not None}


def _rewrites_trees(params: Params) -> bool:
    """DART rescales earlier trees, so the start of a long run is not a shorter run."""
    return _one_spelling(params).get("boosting_type") == "dart"


def _native_params(params: Params, request: FitRequest) -> Params:
    params = {"random_state": request.seed} | _one_spelling(params)
    # Left to itself LightGBM picks a layout by timing both, which costs time and is not repeatable.
    params |= {"n_jobs": 1, "verbose": -1, "force_col_wise": True, "objective": "binary"}
    if request.is_regression:
        params |= {"objective": "regression", "metric": "rmse"}
    elif request.outputs > 2:
        params |= {"objective": "multiclass", "num_class": request.outputs}
    if "goss" in (params.get("boosting_type"), params.get("data_sample_strategy")):
        params |= {"subsample": 1.0, "subsample_freq": 0}  # one-side sampling takes the place of bagging
    params.pop("n_estimators", None)
    return params


def _bin_rows(params: Params, split: Split) -> Any:
    import lightgbm
    from sklearn.utils.class_weight import compute_sample_weight

    names = list(_SHAPES_BINS)
    if params.get("feature_pre_filter", True):
        names.append("min_child_samples")  # columns that it leaves no way to split are dropped while binning
    settings = {name: params[name] for name in names if name in params}

    def build() -> Any:
        native = settings | {"n_jobs": 1, "verbose": -1}
        class_weight = native.pop("class_weight", None)
        weight = compute_sample_weight(class_weight, split.train_targets) if class_weight else None
        categories = boosting.category_columns(split)
        rows = lightgbm.Dataset(
            split.train, split.train_targets, weight=weight, categorical_feature=categories, params=native
        )
        return rows.construct()

    return boosting.binned_once(split, "lightgbm", repr(settings), build)


class _Booster:
    def __init__(self, params: Params, request: FitRequest, split: Split, *, watched: bool = False) -> None:
        import lightgbm

        train = _bin_rows(params, split)
        self.booster = lightgbm.Booster({name: params[name] for name in params if name != "class_weight"}, train)
        if watched:
            self.booster.add_valid(train.create_valid(*boosting.watched_rows(split), params=train.params), "valid")
        self.valid, self.loss = split.valid, request.loss
        self.kept_after = [0]  # by round; one that finds no split adds no tree

    def add_round(self) -> None:
        found_no_split = self.booster.update()
        self.kept_after.append(self.booster.current_iteration() if found_no_split else self.kept_after[-1] + 1)

    def valid_loss(self) -> float:
        return self.booster.eval_valid()[0][2]

    def valid_predictions(self, rounds: int) -> np.ndarray:
        return np.asarray(self.booster.predict(self.valid, num_iteration=self.kept_after[rounds], num_threads=1))

    def store(self, rounds: int) -> Stored:
        text = _UNREAD_LINES.sub("", self.booster.model_to_string(num_iteration=self.kept_after[rounds]))
        # Each column's least and greatest value are some patient's own.
        blank = " ".join(["none"] * self.booster.num_feature())
        text = re.sub(r"\nfeature_infos=.*", f"\nfeature_infos={blank}", text, count=1)
        return Stored("lightgbm", {"loss": self.loss}, {"model": as_array(text.encode())}, requires=("lightgbm",))


def train(variants: Sequence[Params], request: FitRequest) -> Iterator[Trained]:
    import lightgbm  # noqa: F401 (here, so that the import does not count as the first fold's time)

    params = _native_params(variants[0], request)
    start = partial(_Booster, params, request)
    if _rewrites_trees(params):
        for variant in variants:
            yield from boosting.train_to_named_rounds([variant], request, start)
    elif boosting.can_stop_early(variants[0], request):
        yield boosting.train_until_best(
            request, partial(start, watched=True), params.get("learning_rate", _DEFAULT_RATE)
        )
    else:
        yield from boosting.train_to_named_rounds(variants, request, start)


def cost(params: Params, size: Size) -> float:
    params = _one_spelling(params)
    leaves = min(params.get("num_leaves", 31), max(2, size.rows / max(1, params.get("min_child_samples", 20))))
    columns = size.columns * params.get("colsample_bytree", 1)
    bins = min(params.get("max_bin", 255), size.rows / 3)
    per_tree = 4e-5 + size.rows * math.log2(leaves) * (1e-8 + 7e-10 * columns) + 7e-9 * leaves * bins * columns
    trees = boosting.expected_trees(params, size, params.get("learning_rate", _DEFAULT_RATE))
    return 0.002 + 1.2e-7 * size.rows * size.columns + trees * per_tree


FAMILY = Family(
    "lightgbm",
    train,
    cost,
    lambda: (*_PARAMETERS, *_NATIVE_NAMES),
    losses=BOTH_LOSSES,
    claim=8,
    prediction_cost=boosting.prediction_cost,
    whole_fit_rows=MIN_ROWS_FOR_WHOLE_TREES,
    libraries=("lightgbm",),
    only_under={"log_loss": ("class_weight", "is_unbalance", "scale_pos_weight")},
    encoding="native",
    takes_missing=True,
    shares_fit=("n_estimators",),
    stops_in_time=lambda params: not boosting.names_rounds(params) and not _rewrites_trees(params),
)

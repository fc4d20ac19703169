"""XGBoost, through its native interface, under the parameter names of `XGBClassifier` and `XGBRegressor`."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from stackstudy.families import boosting
from stackstudy.families.family import BOTH_LOSSES, MIN_ROWS_FOR_WHOLE_TREES, Family, FitRequest, Size, Trained
from stackstudy.families.xgboost_cuts import move_cuts
from stackstudy.outcomes.split import Split
from stackstudy.serving.stored import Stored, as_array
from stackstudy.settings import Params

_PARAMETERS = (
    *("n_estimators", "learning_rate", "max_depth", "max_leaves", "grow_policy", "min_child_weight", "gamma"),
    *("subsample", "colsample_bytree", "colsample_bylevel", "colsample_bynode", "num_parallel_tree"),
    *("reg_alpha", "reg_lambda", "max_delta_step", "scale_pos_weight", "base_score", "monotone_constraints"),
    *("tree_method", "max_bin", "max_cat_to_onehot", "max_cat_threshold", "random_state", "seed_per_iteration"),
    *("n_jobs", "verbosity", "eval_metric"),  # accepted from spaces written for XGBClassifier, and overruled
    "cut_between_values",  # our own: see `xgboost_cuts`
)
_DEFAULT_RATE = 0.3


class _Booster:
    def __init__(self, params: Params, request: FitRequest, split: Split, *, watched: bool = False) -> None:
        import xgboost

        params = {"random_state": request.seed} | {name: value for name, value in params.items() if value is not None}
        params |= {"n_jobs": 1, "verbosity": 0, "objective": "binary:logistic", "eval_metric": "logloss"}
        if request.is_regression:
            params |= {"objective": "reg:squarederror", "eval_metric": "rmse"}
        elif request.outputs > 2:
            params |= {"objective": "multi:softprob", "num_class": request.outputs, "eval_metric": "mlogloss"}
        params.pop("n_estimators", None)
        self.cuts_between = params.pop("cut_between_values", False)
        if isinstance(params.get("monotone_constraints"), list):
            params["monotone_constraints"] = tuple(params["monotone_constraints"])

        kinds = ["c" if levels else "q" for levels in split.levels] if any(split.levels) else None
        options = {"feature_types": kinds, "enable_categorical": True, "nthread": 1}
        self.train: xgboost.DMatrix
        if params.get("tree_method", "hist") in ("hist", "auto"):
            bins = params.get("max_bin")
            build = partial(xgboost.QuantileDMatrix, split.train, split.train_targets, max_bin=bins, **options)
            self.train = boosting.binned_once(split, "xgboost", bins, build)
        else:
            self.train = xgboost.DMatrix(split.train, split.train_targets, **options)
        # The booster keeps running scores for the matrices that it is given here, so a loss costs only the new trees.
        self.watched = [xgboost.DMatrix(*boosting.watched_rows(split), **options)] if watched else []
        self.booster = xgboost.Booster(params, [self.train, *self.watched])
        self.split, self.loss, self.rounds = split, request.loss, 0
        self.files: dict[int, bytearray] = {}  # the latest, by its rounds

    def add_round(self) -> None:
        self.booster.update(self.train, self.rounds)
        self.rounds += 1

    def valid_loss(self) -> float:
        return float(self.booster.eval(self.watched[0]).rpartition(":")[2])

    def valid_predictions(self, rounds: int) -> np.ndarray:
        import xgboost

        booster = xgboost.Booster({"nthread": 1}, model_file=self._file(rounds)) if self.cuts_between else self.booster
        return booster.inplace_predict(self.split.valid, iteration_range=(0, rounds), validate_features=False)

    def store(self, rounds: int) -> Stored:
        return Stored("xgboost", {"loss": self.loss}, {"model": as_array(self._file(rounds))}, requires=("xgboost",))

    def _file(self, rounds: int) -> bytearray:
        if rounds not in self.files:
            self.files = {rounds: (self.booster if rounds == self.rounds else self.booster[:rounds]).save_raw("ubj")}
            if self.cuts_between:
                move_cuts(self.files[rounds], self.split.train, self.split.levels)
        return self.files[rounds]


def train(variants: Sequence[Params], request: FitRequest) -> Iterator[Trained]:
    import xgboost  # noqa: F401 (here, so that the import does not count as the first fold's time)

    params = variants[0]
    if boosting.can_stop_early(params, request):
        # Boosters on one thread draw from one random stream. Seeding each round lets the folds take turns and
        # still grow the trees that each would grow alone.
        # No fit of XGBoost's own is there to be equalled, so the cuts are free to leave patients' values.
        settled = {"seed_per_iteration": True, "cut_between_values": params.get("cut_between_values", True)}
        start = partial(_Booster, params | settled, request, watched=True)
        yield boosting.train_until_best(request, start, params.get("learning_rate") or _DEFAULT_RATE, settled)
    else:
        yield from boosting.train_to_named_rounds(variants, request, partial(_Booster, params, request))


def cost(params: Params, size: Size) -> float:
    depth = params.get("max_depth") or 6
    nodes = min(2**depth, params.get("max_leaves") or np.inf, size.rows / 20)
    bins = min(params.get("max_bin") or 256, size.rows)
    per_tree = 5e-5 + size.rows * depth * (8e-9 + 4e-10 * size.columns) + 5e-9 * nodes * bins * size.columns
    trees = boosting.expected_trees(params, size, params.get("learning_rate") or _DEFAULT_RATE)
    return 0.003 + 1.2e-7 * size.rows * size.columns + trees * per_tree


FAMILY = Family(
    "xgboost",
    train,
    cost,
    lambda: _PARAMETERS,
    losses=BOTH_LOSSES,
    claim=4,
    prediction_cost=boosting.prediction_cost,
    whole_fit_rows=MIN_ROWS_FOR_WHOLE_TREES,
    libraries=("xgboost",),
    only_under={"log_loss": ("scale_pos_weight",)},
    encoding="native",
    takes_missing=True,
    shares_fit=("n_estimators",),
    stops_in_time=lambda params: not boosting.names_rounds(params),
)

"""A Transformer's embeddings under gradient-boosted trees, both fitted inside the fold."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby
from typing import Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from stackstudy.families import find_family
from stackstudy.families.family import BOTH_LOSSES, Family, FitRequest, Size, Trained
from stackstudy.families.neural.family import TRAINER, training_seconds
from stackstudy.families.neural.parameters import Parameters
from stackstudy.families.neural.transformer import Transformer
from stackstudy.serving.stored import Stored
from stackstudy.settings import Params


class Trees(Parameters):
    """The second stage, under one set of names for the three libraries.

    The encoder has fitted the rows that the trees learn from, so their embeddings tell their outcomes better than a
    new row's will. Both stages therefore stop on validation rows that neither was fitted on, and the trees are
    shallow and subsampled by default.
    """

    booster: Literal["lightgbm", "xgboost", "catboost"] = "lightgbm"
    n_estimators: PositiveInt | None = None  # by default, found by early stopping
    booster_learning_rate: PositiveFloat = 0.05
    max_depth: int = Field(default=3, ge=1, le=16)
    subsample: float = Field(default=0.7, gt=0, le=1)
    colsample: float = Field(default=0.3, gt=0, le=1)  # the share of columns that each level of a tree may split on
    reg_lambda: NonNegativeFloat = 5.0
    passthrough: bool = True  # the trees see the columns beside their embedding

    def for_library(self) -> Params:
        shared = self.model_dump(include={"n_estimators", "max_depth", "subsample", "reg_lambda"}, exclude_none=True)
        own: dict[str, Params] = {
            "lightgbm": {
                "feature_fraction_bynode": self.colsample,
                "num_leaves": 2**self.max_depth,
                "subsample_freq": 1,
            },
            # Seeded by round, it grows the same trees whether it stops early or is told their number.
            "xgboost": {"colsample_bylevel": self.colsample, "seed_per_iteration": True, "cut_between_values": True},
            "catboost": {"colsample_bylevel": self.colsample, "leaf_estimation_iterations": 1},
        }
        return shared | own[self.booster] | {"learning_rate": self.booster_learning_rate, "max_bin": 63}


def _stages(params: Params) -> tuple[Transformer, Trees]:
    for_trees = {name: params[name] for name in params if name in Trees.model_fields}
    return Transformer.of({name: params[name] for name in params if name not in for_trees}), Trees.of(for_trees)


def train(variants: Sequence[Params], request: FitRequest) -> Iterator[Trained]:
    from stackstudy.families.neural.encoding import encode

    encoders, all_trees = zip(*map(_stages, variants), strict=True)
    encoded = encode(encoders[0], request)

    def export(boosted: Trained, passthrough: bool) -> list[Stored]:
        stages = zip(encoded.fitted.networks.export(), boosted.export(), strict=True)
        return [Stored("hybrid", {"passthrough": passthrough}, parts=parts) for parts in stages]

    for _, group in groupby(all_trees, _shared_fit):
        alike = list(group)
        booster, passthrough = find_family(alike[0].booster), alike[0].passthrough
        second_request = replace(request, splits=encoded.splits(request.splits, passthrough))
        for boosted in booster.train([trees.for_library() for trees in alike], second_request):
            rounds = {name: value for name, value in boosted.settled.items() if name == "n_estimators"}
            yield Trained(
                boosted.valid_predictions, partial(export, boosted, passthrough), encoded.fitted.settled | rounds
            )


def _shared_fit(trees: Trees) -> object:
    """Equal for variants that differ only in a given number of trees. One that stops early shares with none."""
    return trees.model_dump(exclude={"n_estimators"}) if trees.n_estimators else object()


def cost(params: Params, size: Size) -> float:
    encoder, trees = _stages(params)
    embedded = Size(size.rows, encoder.width + trees.passthrough * size.columns, size.outputs)
    return training_seconds(encoder, size) + find_family(trees.booster).cost(trees.for_library(), embedded)


FAMILY = Family(
    "transformer_gbdt",
    train,
    cost,
    parameter_names=lambda: [*Transformer.model_fields, *Trees.model_fields],
    losses=BOTH_LOSSES,
    claim=1,
    prediction_cost=lambda params, size: _stages(params)[0].seconds_per_row(size.columns),
    is_slow=True,
    libraries=(TRAINER,),
    encoding="native",
    shares_fit=tuple(Trees.model_fields),
    stops_in_time=lambda params: params.get("epochs") is None and params.get("n_estimators") is None,
)

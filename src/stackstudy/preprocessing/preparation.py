"""The preprocessing choices that a trial's parameters can make."""

from typing import Annotated, Literal, Self

from pydantic import Field, StrictInt

from stackstudy.settings import Params, Section, Share

NARROWING = {"screen", "select_k", "pca"}
FOR_SOME_OUTCOMES = ("smote", "outcome_scale", "smearing")  # each outcome names those that it allows


class Preparation(Section):
    screen: int | None = Field(default=None, ge=1)  # keep so many of the features, before anything else is fitted
    impute: Literal["median", "flagged", "native"] = "median"
    scale: Literal["standard", "robust", "quantile", "none"] = "standard"
    encoding: Literal["one_hot", "ordinal", "native"] = "one_hot"
    splines: int = Field(default=0, ge=0, le=20)
    pairs: int = Field(default=0, ge=0, le=50)  # of so many numbers, add every ratio and difference
    select_k: int | None = Field(default=None, ge=1)
    pca: Annotated[StrictInt, Field(ge=1)] | Share | None = None  # components, or the share of variance to keep
    smote: bool = False
    max_rows: int | None = Field(default=None, ge=100)  # train on a stratified sample of each fold's rows
    outcome_scale: Literal["linear", "log"] = "linear"  # on which a number is fitted
    smearing: float | None = Field(default=None, gt=0)  # undoes the log's bias; by default found on validation rows

    @classmethod
    def of(cls, params: Params, encoding: str = "one_hot") -> Self:
        """The choices among `params`, for a family that prefers `encoding`."""
        chosen: Params = {"encoding": encoding} | {key: params[key] for key in cls.model_fields if key in params}
        needs_plain_numbers = chosen.get("select_k") or chosen.get("pca")
        if chosen["encoding"] == "native" and (needs_plain_numbers or encoding != "native"):
            chosen["encoding"] = "one_hot"
        if chosen.get("impute") == "native" and (needs_plain_numbers or chosen.get("smote")):
            chosen["impute"] = "median"
        return cls(**chosen)


def model_params(params: Params) -> Params:
    """What is left of a trial's parameters for the family itself."""
    return {key: value for key, value in params.items() if key not in Preparation.model_fields}

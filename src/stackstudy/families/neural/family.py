"""What makes a network's parameters into a family."""

from collections.abc import Iterator, Sequence
from typing import Literal

from stackstudy.families.family import BOTH_LOSSES, Family, FitRequest, Size, Trained
from stackstudy.families.neural.parameters import Tokens, Training
from stackstudy.settings import Params

TRAINER = "stackstudy.families.neural.trainer"


def network_family(parameters: type[Training], encoding: Literal["one_hot", "native"], *, claim: float) -> Family:
    def train(variants: Sequence[Params], request: FitRequest) -> Iterator[Trained]:
        from stackstudy.families.neural.trainer import fit

        for params in variants:
            fitted = fit(parameters.of(params), request)
            yield Trained(
                fitted.networks.outputs([split.valid for split in request.splits]),
                fitted.networks.export,
                fitted.settled,
            )

    return Family(
        parameters.network,
        train,
        cost=lambda params, size: training_seconds(parameters.of(params), size),
        parameter_names=lambda: parameters.model_fields.keys(),
        losses=BOTH_LOSSES,
        claim=claim,
        prediction_cost=lambda params, size: parameters.of(params).seconds_per_row(size.columns) / 2,
        is_slow=issubclass(parameters, Tokens),
        libraries=(TRAINER,),
        encoding=encoding,
        stops_in_time=lambda params: params.get("epochs") is None,
    )


def training_seconds(training: Training, size: Size) -> float:
    # Where early stopping ends depends on the signal. This is typical, and a large table needs fewer passes.
    typical_epochs = (20 if size.outputs == 2 else 40) * min(1, 4000 / size.rows) ** 0.4
    epochs = training.epochs or min(training.horizon, typical_epochs)
    return 0.005 + epochs * size.rows * training.seconds_per_row(size.columns)

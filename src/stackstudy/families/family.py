"""What a family is: a way to train on preprocessed folds. It knows nothing of Optuna or MLflow."""

import math
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Literal

import numpy as np

from stackstudy.outcomes.split import Split
from stackstudy.serving.predictors.outputs import Loss
from stackstudy.serving.stored import Stored
from stackstudy.settings import Params

BOTH_LOSSES: tuple[Loss, ...] = ("log_loss", "squared_error")
# From so many training rows, one fit of them all predicts as well as the average of the fold models, and several times
# as fast. Forests and boosters are averages already, so they need that steadying far less than a network does.
MIN_ROWS_FOR_WHOLE_FIT = 1000
MIN_ROWS_FOR_WHOLE_TREES = 100


class OutOfTime(Exception):
    """The trial cannot score every row before its deadline."""


@dataclass(frozen=True, eq=False)
class FitRequest:
    """Under log loss the targets are classes, and the outputs their probabilities. Under squared error the targets
    are standardised numbers, and there is one output. Under the partial likelihood a target is a time, a status and
    the interval in which it ends, and the outputs are each interval's hazards."""

    splits: Sequence[Split]
    outputs: int
    seed: int
    device: str = "cpu"  # auto, cpu or cuda
    deadline: float = math.inf  # on this process's time.monotonic()
    loss: Loss = "log_loss"

    @property
    def is_regression(self) -> bool:
        return self.loss == "squared_error"

    @property
    def seconds_left(self) -> float:
        return self.deadline - time.monotonic()


@dataclass(frozen=True, eq=False)
class Trained:
    valid_predictions: Sequence[np.ndarray]  # per split: (valid rows, outputs)
    export: Callable[[], Sequence[Stored]]  # per split; called only for a trial worth keeping
    # What training decided, such as the round where it stopped. With these laid over the parameters, training again
    # gives the same models and needs no validation rows.
    settled: Params = field(default_factory=dict)


@dataclass(frozen=True)
class Size:
    """One fold's training matrix."""

    rows: int
    columns: int
    outputs: int

    @property
    def scores(self) -> int:
        """How many a model fits for each row. Two classes need only one."""
        return 1 if self.outputs <= 2 else self.outputs


@dataclass(frozen=True)
class Family:
    """Libraries are imported inside the callables, so that the coordinator can hold a family without them."""

    name: str
    # Yields one result for each set of parameters, in order. The sets differ only in the keys of `shares_fit`.
    train: Callable[[Sequence[Params], FitRequest], Iterator[Trained]]
    # A rough guess of one fold's seconds on one core. The budget corrects it with what trials really took.
    cost: Callable[[Params, Size], float]
    parameter_names: Callable[[], Collection[str]]
    _: KW_ONLY
    losses: Collection[Loss]
    # Its claim on a time budget before anything is known of the table: 8 for one that often leads the blend, and 1 for
    # one that seldom joins it. Those above 1 have their starting points tried first.
    claim: float
    libraries: Sequence[str]  # the slow imports that training makes, which workers make ahead of it
    # As rough a guess of one fitted fold's seconds to predict a row. It sets how long a report may question a model.
    prediction_cost: Callable[[Params, Size], float] = lambda params, size: 2e-6 * size.scores
    only_under: Mapping[Loss, Collection[str]] = field(default_factory=dict)  # parameters that one loss alone takes
    is_noisy: bool = False  # a blend would find patterns in its noise, so it joins only where it leads
    is_slow: bool = False  # to predict, so its fold models join a blend only where they add much
    whole_fit_rows: int = MIN_ROWS_FOR_WHOLE_FIT
    encoding: Literal["one_hot", "native"] = "one_hot"  # `native`: takes category codes
    takes_missing: bool = False  # takes NaN, and so `impute: native`
    shares_fit: Collection[str] = ()
    # Given parameters, whether training stops by itself at the deadline and still scores every row.
    stops_in_time: Callable[[Params], bool] = lambda params: False
    holds_rows: bool = False
    # Given its fixed parameters, raises an InputError if something that it needs is not on this machine.
    check: Callable[[Params, Loss], None] = lambda params, loss: None

"""What every kind of outcome answers. Code elsewhere asks the outcome, and never which kind it is."""

from abc import abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd

from stackstudy.doubts import Doubt
from stackstudy.errors import InputError
from stackstudy.outcomes.event import Event
from stackstudy.outcomes.metrics import Scores
from stackstudy.outcomes.regression.regression import Regression
from stackstudy.outcomes.split import Split
from stackstudy.serving import outcomes as served
from stackstudy.serving.parsing.spelling import Spelling
from stackstudy.serving.predictors.interval import Interval
from stackstudy.serving.predictors.outputs import Loss
from stackstudy.serving.stored import Stored
from stackstudy.settings import Columns, Ensembles, Params, Settings

BASELINE = "baseline"
# From (rows, periods, outputs) on the calibration scale: each row's loss, and its gradient in that shape.
CalibrationLoss = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]


@dataclass(frozen=True)
class Baseline:
    """The plain regression that the champion is compared with."""

    name: str  # as in the JSON key `against_<name>`
    description: str
    family: str
    params: Params

    def is_fitted_by(self, family: str, params: Params) -> bool:
        return family == self.family and self.params.items() <= params.items()

    @property
    def title(self) -> str:
        return self.description[0].upper() + self.description[1:].removesuffix(" regression")


class Wording(NamedTuple):
    """The report's sentences that depend on the kind of outcome."""

    summary: str  # to follow the outcome's name
    link: str  # the scale of `link`
    raises: str  # what a positive effect does, where one output is explained
    blend: str  # how the champion combines its members
    empty_blend: str  # what a champion without members predicts
    decision: str  # how a prediction becomes an answer
    assessment: str  # how intervals were widened, and how calibration and usefulness were judged


class Observed(NamedTuple):
    """What a column could give away: (rows,) each, or None where the outcome has no such part."""

    classes: np.ndarray | None  # of two classes, and of statuses, 0 is the one without an event
    amounts: np.ndarray | None


class Pooled(NamedTuple):
    weights: np.ndarray  # (members,)
    intercepts: np.ndarray
    worth: np.ndarray  # (members,): by about what share the loss would rise if the others had to do without each


@dataclass(frozen=True)
class Outcome(served.Outcome):
    """Targets are (rows, ...), in whatever form the kind reads them. Only the outcome looks inside them."""

    loss: ClassVar[str]  # the metric that goes with `row_losses`. It blends, and by default ranks
    discrimination: ClassVar[str]  # the metric that says how well patients are told apart,
    chance: ClassVar[float]  # and its value on noise
    ranking_metrics: ClassVar[tuple[str, ...]]  # that --metric may name
    usual_metrics: ClassVar[tuple[str, ...]]  # the leaderboard's columns
    learner_losses: ClassVar[tuple[Loss, ...]] = ("log_loss",)  # a family serves it if it trains one of these
    own_parameters: ClassVar[tuple[str, ...]] = ()  # the steps of preprocessing that not every kind allows, and it does
    meta_params: ClassVar[Mapping[str, Params]] = {}  # by alias, laid over those of the default meta-learners
    credits_averaging: ClassVar[bool] = False  # `centred` needs the variance among the folds' predictions
    baseline: ClassVar[Baseline]
    event_noun: ClassVar[str] = "class"  # heads a column of the labels of `events`
    report_sections: ClassVar[tuple[str, ...]]  # its own, by their names in `report.page`

    # Reading targets.

    @property
    def columns(self) -> tuple[str, ...]:
        """Those of a table that hold the outcome."""
        return (self.column,)

    def in_columns(self, names: Sequence[str]) -> Self:
        """In a table that has other names for `columns`. Spare names are ignored."""
        return replace(self, column=names[0])

    @abstractmethod
    def read_targets(self, cells: Sequence[pd.Series], spelling: Spelling) -> np.ndarray:
        """From the cells of `columns`, for every row."""

    def fitted(self, targets: np.ndarray) -> Self:
        """With what it learns from the training rows. It is stored, so it may keep no patient's own value."""
        return self

    @abstractmethod
    def strata(self, targets: np.ndarray) -> np.ndarray:
        """(rows,): from 0 up, what folds and samples are balanced on; -1 where the outcome is blank."""

    @abstractmethod
    def counts(self, targets: np.ndarray) -> dict[str, int]:
        """The rows of each part that is worth telling apart, such as a class, by its name."""

    def required_strata(self, targets: np.ndarray) -> list[str]:
        """The names of the strata, from the first, that every fold's training rows must hold."""
        return list(self.counts(targets))

    @abstractmethod
    def require_enough(self, targets: np.ndarray, folds: int, where: str = "") -> None:
        """Refuse rows that are too few to train on."""

    @abstractmethod
    def observed(self, targets: np.ndarray) -> Observed: ...

    def doubts(self, columns: Columns) -> list[Doubt]:
        """What these options leave open about it."""
        return []

    def require_scorable(self, targets: np.ndarray) -> None:
        """Refuse rows on which a model cannot be tested."""

    def remarks(self, targets: np.ndarray) -> list[str]:
        """Oddities of the training rows, counted."""
        return []

    def remarks_on_scoring(self, targets: np.ndarray) -> list[str]:
        """What figures from these rows cannot show."""
        return []

    def residuals(self, targets: np.ndarray) -> np.ndarray:
        """(rows, any): what a model without predictors leaves to explain, up to a constant. Screening ranks by it."""
        strata = self.strata(targets)
        return (strata[:, None] == np.unique(strata)).astype(float)

    # What a learner trains on.

    def loss_among(self, losses: Collection[Loss]) -> Loss:
        """The one under which a family that has these is trained."""
        return next(loss for loss in self.learner_losses if loss in losses)

    def for_loss(self, loss: Loss) -> "Outcome":
        """As a learner of this loss has it. Only the methods of this section differ."""
        return self

    def learner_rows(self, targets: np.ndarray) -> float:
        """How many rows a learner fits for each of these, on average."""
        return 1

    @property
    def learner_outputs(self) -> int:
        return self.width

    @property
    def searched(self) -> dict[str, list[Any]]:
        """Choices among `own_parameters` that every built-in space tries, the likeliest first."""
        return {}

    def for_trial(self, params: Params) -> "Outcome":
        """As a trial with these parameters has it. Only the methods of this section differ."""
        return self

    def learner_params(self, params: Params) -> Params:
        """A family's parameters, in the terms of the targets that it gets."""
        return params

    def for_learner(self, split: Split, seed: int) -> Split:
        """From a fold with one row and one target for each of the cohort's rows."""
        return split

    def settle(self, outputs: Sequence[np.ndarray], splits: Sequence[Split]) -> Params:
        """What it decides from a learner's outputs for all folds' validation rows. `for_trial` gets that back."""
        return {}

    def from_learner(self, outputs: np.ndarray, split: Split) -> np.ndarray:
        """What a learner gives for the validation rows of `for_learner`, as predictions."""
        return outputs

    def around_learner(self, model: Stored, split: Split) -> Stored:
        """A stored model that does both of those around the learner's."""
        return model

    # Scoring and blending.

    @property
    def cells_per_row(self) -> int:
        """What a row weighs when a blend is fitted on a sample."""
        return self.width

    @abstractmethod
    def row_losses(self, targets: np.ndarray, predictions: np.ndarray) -> np.ndarray:
        """(..., rows, width) -> (..., rows)."""

    def mean_loss(self, row_losses: np.ndarray) -> np.ndarray:
        """(..., rows) -> (...,), as the metric `loss`."""
        return row_losses.mean(axis=-1)

    @abstractmethod
    def score(self, targets: np.ndarray, predictions: np.ndarray) -> Scores:
        """Every metric. NaN means undefined on these rows."""

    def centred(self, draws: dict[str, np.ndarray], targets: np.ndarray, fold_variance: float) -> dict[str, np.ndarray]:
        """The corrected estimate's draws, each scored on a third of the rows, less any bias that it knows of."""
        return draws

    def least_interval(self, metric: str, value: float, targets: np.ndarray, patients: np.ndarray) -> list[float]:
        """Values that the metric's interval must reach, where resampling few patients shows too little."""
        return []

    @abstractmethod
    def beats_chance(self, targets: np.ndarray, predictions: np.ndarray, patients: int, errors: float) -> bool:
        """Whether the predictions are so many standard errors better than noise."""

    @abstractmethod
    def fit_blend(
        self,
        members: np.ndarray,
        targets: np.ndarray,
        counts: np.ndarray,
        penalty: float,
        start: np.ndarray | None,
        sources: np.ndarray,
    ) -> Pooled:
        """`counts` is each row's multiplicity, `start` a guess of the weights, and `sources` names
        each member's family, or is BASELINE for the baseline itself."""

    def fit_interval(
        self, targets: np.ndarray, predictions: np.ndarray, columns: np.ndarray, patients: int
    ) -> Interval:
        """If it `has_intervals`. `predictions` are out of fold, and `columns` are the preprocessed features."""
        raise NotImplementedError

    def as_predictions(self, values: np.ndarray) -> np.ndarray | None:
        """An existing score's (rows,), if they are predictions as they stand."""
        return None

    def events(self, targets: np.ndarray, predictions: np.ndarray) -> list[Event]:
        """Those that some of these rows had, and some did not."""
        return []

    # Updating for another cohort.

    @abstractmethod
    def calibration_loss(self, targets: np.ndarray) -> CalibrationLoss:
        """A negative log-likelihood, up to a constant factor."""

    @property
    def free_intercepts(self) -> int:
        """How many an update fits."""
        return self.learner_outputs - 1

    # In words.

    @property
    @abstractmethod
    def headline_metrics(self) -> tuple[str, ...]:
        """The estimate's lines on the console."""

    @property
    @abstractmethod
    def explained_outputs(self) -> dict[str, int]:
        """The outputs of `link` that explanations show, by their names."""

    @property
    @abstractmethod
    def regression(self) -> Regression:
        """How the baseline is written down."""

    @abstractmethod
    def describe(self, counts: Mapping[str, int]) -> str:
        """What the outcome is in a cohort, to follow its name."""

    @abstractmethod
    def facts(self, counts: Mapping[str, int]) -> dict[str, Any]:
        """Its own keys in a study's JSON."""

    @property
    @abstractmethod
    def wording(self) -> Wording: ...

    @abstractmethod
    def study_size(self, counts: Mapping[str, int], patients: int, parameters: int) -> str:
        """Whether the training rows are enough for so many candidate parameters."""

    @property
    def compared_metrics(self) -> tuple[str, ...]:
        """Those in which the champion is set against the baseline."""
        return self.loss, self.discrimination

    @property
    def subgroup_metrics(self) -> tuple[str, ...]:
        return self.headline_metrics[:2]

    @property
    def choices(self) -> dict[str, object]:
        """The options that made it, by flag. A study is continued only under the same."""
        return {"--target": self.column, "--outcome": self.kind}

    @property
    def event_definitions(self) -> str:
        """A sentence on what `events` are, where that needs saying."""
        return ""

    @property
    def metric_definitions(self) -> str:
        """A sentence under a table of metrics."""
        return ""

    def under(self, options: Ensembles, horizon: Sequence[str] = ()) -> Self:
        """As these options ask for its answers."""
        try:
            return self.asked(threshold=options.threshold).at(horizon)
        except served.OutcomeError as error:
            raise InputError(str(error)) from None

    def with_metric(self, settings: Settings) -> Settings:
        """The settings with their ranking metric decided."""
        search = settings.search
        for metric in filter(None, (search.metric, *settings.ensembles.metrics)):
            if metric not in self.ranking_metrics:
                known = ", ".join(map(repr, self.ranking_metrics))
                raise InputError(f"--metric cannot be {metric!r} for this outcome. Choose from: {known}.")
        return settings.model_copy(update={"search": search.model_copy(update={"metric": search.metric or self.loss})})

    def shown_metrics(self, settings: Settings) -> tuple[str, ...]:
        """The leaderboard's columns, the ranking metric first."""
        return tuple(dict.fromkeys([settings.search.metric, *(settings.ensembles.metrics or self.usual_metrics)]))

"""A number, such as a cost or a score. A row's target is its value."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from types import MappingProxyType
from typing import Any, Self

import numpy as np
import pandas as pd

from stackstudy.errors import InputError
from stackstudy.outcomes import number_values
from stackstudy.outcomes.class_metrics import wilson
from stackstudy.outcomes.metrics import Scores, defined_mean
from stackstudy.outcomes.number_intervals import fit_interval
from stackstudy.outcomes.outcome import Baseline, CalibrationLoss, Observed, Outcome, Pooled, Wording
from stackstudy.outcomes.regression.linear import Linear
from stackstudy.outcomes.sample_size import minimum_patients_for_number
from stackstudy.outcomes.split import Split
from stackstudy.serving.outcomes import number as served
from stackstudy.serving.parsing.spelling import Spelling
from stackstudy.serving.predictors.interval import Interval
from stackstudy.serving.predictors.rescaled import Scale
from stackstudy.serving.schema import counted
from stackstudy.serving.stored import Stored
from stackstudy.settings import Columns, Params

MIN_ROWS = 10
R2_BY_CHANCE = 30  # over the patients: how far below 0 choosing a blend can put the estimate of R², on noise
MIN_SKEW = 1.0  # from here a number that is never negative is also tried on the log scale,
HEAVY_SKEW = 2.0  # and from here on that scale first
SHIFT_SHARE = 0.05  # of the mean. It lets zeros be, and keeps differences between tiny values from counting


@dataclass(frozen=True)
class Number(served.Number, Outcome):
    loss, discrimination, chance = "rmse", "r2", 0.0
    usual_metrics = ranking_metrics = ("rmse", "mae", "r2")
    learner_losses = ("squared_error",)
    own_parameters = ("outcome_scale", "smearing")
    # Steps alone are too coarse to pass on predictions that are already close.
    meta_params = MappingProxyType({"super_learner": {"linear_tree": True, "linear_lambda": 10.0}})
    credits_averaging = True
    baseline = Baseline("linear", "plain linear regression", "logistic", {"C": 1.0, "max_rows": 50_000})
    report_sections = ("predicted_against_observed", "residuals", "coverage")

    @classmethod
    def find(cls, cells: pd.Series, columns: Columns) -> Self:
        if columns.positive is not None:
            raise InputError(
                f"--positive is for two classes, and {cells.name!r} is a number. Leave the option out, or cut the "
                "column into two classes."
            )
        return cls(str(cells.name))

    def read_targets(self, cells: Sequence[pd.Series], spelling: Spelling) -> np.ndarray:
        return number_values.read_values(cells[0], spelling)

    def fitted(self, targets: np.ndarray) -> Self:
        mean, spread, reach = targets.mean(), targets.std(), np.ptp(targets)
        step = 10.0 ** math.floor(math.log10(reach))
        lowest = math.floor((targets.min() - reach) / step) * step
        highest = math.ceil((targets.max() + reach) / step) * step
        digits = 2 - math.floor(math.log10(spread))
        return replace(
            self,
            mean=round(float(mean), digits),
            spread=round(float(spread), digits),
            skew=round(float((((targets - mean) / spread) ** 3).mean()), 1),
            limits=(max(lowest, 0.0) if targets.min() >= 0 else lowest, highest),
        )

    def strata(self, targets: np.ndarray) -> np.ndarray:
        return number_values.bands(targets)

    def observed(self, targets: np.ndarray) -> Observed:
        return Observed(None, targets)

    def counts(self, targets: np.ndarray) -> dict[str, int]:
        return {self.column: len(targets)}

    def required_strata(self, targets: np.ndarray) -> list[str]:
        return []

    def require_enough(self, targets: np.ndarray, folds: int, where: str = "") -> None:
        if len(targets) < max(MIN_ROWS, 2 * folds):
            remedy = f"Pass --folds {len(targets) // 2}, or add rows" if len(targets) >= MIN_ROWS else "Add rows"
            raise InputError(
                f"The outcome {self.column!r} has a value in {counted(len(targets), 'row')}{where}, too few for "
                f"{folds} folds. {remedy}."
            )
        if not np.ptp(targets):
            raise InputError(f"The outcome {self.column!r} is the same in every row{where}. Choose another --target.")

    def remarks_on_scoring(self, targets: np.ndarray) -> list[str]:
        return [] if np.ptp(targets) else ["The outcome is the same in every row, so there is no R²."]

    @property
    def is_skewed(self) -> bool:
        # Where the values lie far above zero, their logarithm is as skewed as they are.
        return self.limits[0] == 0 and self.skew >= MIN_SKEW and self.spread > self.mean / 3

    @property
    def shift(self) -> float:
        return SHIFT_SHARE * self.mean

    @property
    def searched(self) -> dict[str, list[Any]]:
        if not self.is_skewed:
            return {}
        return {"outcome_scale": ["log", "linear"] if self.skew >= HEAVY_SKEW else ["linear", "log"]}

    def for_trial(self, params: Params) -> "Number":
        if params.get("outcome_scale") != "log":
            return self
        if self.limits[0] < 0:
            raise InputError(f"{self.column!r} has negative values, which have no logarithm. Remove `outcome_scale`.")
        return _OnLogScale(**asdict(self), smearing=params.get("smearing"))

    def residuals(self, targets: np.ndarray) -> np.ndarray:
        return (np.log(targets + self.shift) if self.is_skewed else targets)[:, None]

    def _scale_of(self, targets: np.ndarray) -> Scale:
        return Scale(float(targets.mean()), float(targets.std()) or 1, self.limits)

    def for_learner(self, split: Split, seed: int) -> Split:
        scale = self._scale_of(split.train_targets)
        train, valid = scale.apply(split.train_targets), scale.apply(split.valid_targets)
        return replace(split, train_targets=train, valid_targets=valid, derived={Scale: scale})

    def _scale_in(self, split: Split) -> Scale:
        return split.derived[Scale]

    def from_learner(self, outputs: np.ndarray, split: Split) -> np.ndarray:
        return self._scale_in(split).undo(outputs)

    def around_learner(self, model: Stored, split: Split) -> Stored:
        return Stored("rescaled", asdict(self._scale_in(split)), parts=(model,))

    def row_losses(self, targets: np.ndarray, predictions: np.ndarray) -> np.ndarray:
        return np.square((predictions[..., 0] - targets) / self.spread)

    def mean_loss(self, row_losses: np.ndarray) -> np.ndarray:
        return self.spread * np.sqrt(row_losses.mean(axis=-1))

    def score(self, targets: np.ndarray, predictions: np.ndarray) -> Scores:
        """Coverage too, for predictions that have their interval."""
        errors = predictions[:, 0] - targets
        squared = float(np.square(errors).mean())
        r2 = 1 - squared / float(targets.var()) if np.ptp(targets) else np.nan
        scores = {"rmse": math.sqrt(squared), "mae": float(np.abs(errors).mean()), "r2": r2}
        if predictions.shape[1] > self.width:
            scores["coverage"] = float(((predictions[:, 1] <= targets) & (targets <= predictions[:, 2])).mean())
        return scores

    def centred(self, draws: dict[str, np.ndarray], targets: np.ndarray, fold_variance: float) -> dict[str, np.ndarray]:
        """A root and a ratio run low on few rows, most of all where a few values are huge. The mean square does not."""
        squared = max(np.square(draws["rmse"]).mean() - fold_variance, np.square(draws["rmse"]).mean() / 2)
        if not squared:
            return draws
        # Scaled and not shifted, so that neither passes its bound.
        unexplained = (1 - draws["r2"]) * (squared / targets.var(ddof=1)) / (1 - defined_mean(draws["r2"]))
        return draws | {"rmse": draws["rmse"] * math.sqrt(squared) / draws["rmse"].mean(), "r2": 1 - unexplained}

    def least_interval(self, metric: str, value: float, targets: np.ndarray, patients: np.ndarray) -> list[float]:
        """Resampling cannot invent a miss that it never saw. And on noise every resample's R² is just under 0."""
        if metric == "r2":
            return [0.0] if -R2_BY_CHANCE / len(np.unique(patients)) < value < 0 else []
        return wilson(value, len(np.unique(patients))) if metric == "coverage" else []

    def beats_chance(self, targets: np.ndarray, predictions: np.ndarray, patients: int, errors: float) -> bool:
        if not np.ptp(targets) or not np.ptp(predictions):
            return False
        # Of ranks, so that one extreme patient cannot make the case.
        correlation = pd.DataFrame({"observed": targets, "predicted": predictions[:, 0]}).corr("spearman").iloc[0, 1]
        return bool(correlation * math.sqrt(patients) > errors)

    def fit_blend(
        self,
        members: np.ndarray,
        targets: np.ndarray,
        counts: np.ndarray,
        penalty: float,
        start: np.ndarray | None,
        sources: np.ndarray,
    ) -> Pooled:
        """Non-negative ridge regression. In units of the best member's error, the loss is a log-likelihood."""
        from scipy.linalg import cholesky, solve_triangular  # commands that only read a study never blend
        from scipy.optimize import nnls

        mean = np.average(targets, weights=counts)
        if not len(members):
            return Pooled(np.empty(0), np.array([mean]), np.empty(0))
        centres = members[..., 0] @ counts / counts.sum()
        columns, wanted = (members[..., 0] - centres[:, None]) / self.spread, (targets - mean) / self.spread
        squares, disagreement = np.square(columns - wanted), columns.var(axis=0) + 1e-30
        least = squares[(squares @ counts).argmin()]
        # The rows on which members disagree decide the weights, so it is the errors there that say how sure those are.
        variance = max(np.average(least, weights=counts), np.average(least, weights=counts * disagreement), 1e-10)
        weighted = columns * (counts / variance)
        hessian = weighted @ columns.T + penalty * np.eye(len(members))
        root = cholesky(hessian, check_finite=False)
        target = solve_triangular(root, weighted @ wanted, trans="T", check_finite=False)
        weights = nnls(root, target, maxiter=30 * len(members))[0]
        used, worth = np.flatnonzero(weights), np.zeros(len(members))
        worth[used] = weights[used] ** 2 / (2 * np.linalg.inv(hessian[np.ix_(used, used)]).diagonal() * counts.sum())
        return Pooled(weights, np.array([mean - weights @ centres]), worth)

    def fit_interval(
        self, targets: np.ndarray, predictions: np.ndarray, columns: np.ndarray, patients: int
    ) -> Interval:
        shift, floor = self.shift if self.is_skewed else None, 0.0 if self.limits[0] >= 0 else None
        return fit_interval(predictions[:, 0].astype(float), targets, columns, patients, shift, floor)

    def calibration_loss(self, targets: np.ndarray) -> CalibrationLoss:
        observed = self.calibration_scale(targets[:, None])
        # Where the cohort's values are far smaller than the study's, the update's ridge would outweigh their errors.
        variance = np.clip(observed.var(), 1e-12, 1)
        return lambda scaled: (np.square(scaled - observed)[:, 0, 0] / (2 * variance), (scaled - observed) / variance)

    @property
    def free_intercepts(self) -> int:
        return 1

    @property
    def headline_metrics(self) -> tuple[str, ...]:
        return "r2", "rmse", "mae", "coverage"

    @property
    def subgroup_metrics(self) -> tuple[str, ...]:
        return "r2", "rmse", "mae", "coverage"

    @property
    def explained_outputs(self) -> dict[str, int]:
        return {self.column: 0}

    @property
    def regression(self) -> Linear:
        return Linear(self.column)

    def describe(self, counts: Mapping[str, int]) -> str:
        kind = "a skewed number" if self.is_skewed else "a number"
        return f"{kind}, with mean {self.mean:,.10g} and standard deviation {self.spread:,.10g}"

    def facts(self, counts: Mapping[str, int]) -> dict[str, Any]:
        return {}

    @property
    def wording(self) -> Wording:
        scales = (
            " Because the outcome is skewed, models were fitted both on its own scale and on the log scale. The "
            "latter's predictions were transformed back and multiplied by one smearing factor, and all were scored "
            "and blended on the outcome's own scale."
        )
        return Wording(
            summary="a number",
            link="prediction",
            raises=f"raise the predicted “{self.column}”",
            blend="a weighted sum of its members' predictions plus an intercept",
            empty_blend="the outcome's mean",
            decision=(
                f"The outcome was standardised within each fold.{scales * self.is_skewed} Each prediction has a 95% "
                "prediction interval, a normalised conformal interval (Lei et al. 2018): the size of the out-of-fold "
                "errors was regressed on the prediction and on columns that passed a score test, and the interval "
                "spans 95% of the errors divided by that size."
                + " Errors were taken on the log scale."
                * self.is_skewed
            ),
            assessment=(
                "They were widened to Wilson's interval for coverage, and to 0 for an R² under it by less "
                f"than {R2_BY_CHANCE}/n. The cross-validated RMSE and R² were centred on "
                "the resamples' mean squared error, less the variance among the folds' models, which averaging them "
                "removes (Krogh and Vedelsby 1995). Calibration was assessed by the slope of observed on predicted "
                "values, by the mean residual, and in bands of the prediction."
            ),
        )

    def study_size(self, counts: Mapping[str, int], patients: int, parameters: int) -> str:
        needed = minimum_patients_for_number(parameters)
        return (
            f"There are {patients / parameters:,.1f} training patients for each. By the criteria of Riley et al. "
            f"(2019), assuming an R² of 0.15, a linear regression needs at least {needed:,} patients. The training "
            f"rows hold {patients:,}, which {'meets' if patients >= needed else 'falls short of'} that. Flexible "
            "learners need more."
        )

    @property
    def metric_definitions(self) -> str:
        return (
            f"RMSE and MAE are in the unit of {self.column!r}. Coverage is the share of rows inside their 95% "
            "prediction interval."
        )


@dataclass(frozen=True)
class _OnLogScale(Number):
    """The outcome as one trial has it, whose learner is fitted on the logarithm."""

    smearing: float | None = None

    def _scale_of(self, targets: np.ndarray) -> Scale:
        logs = np.log(targets + self.shift)
        return Scale(float(logs.mean()), float(logs.std()) or 1, self.limits, self.shift)

    def _scale_in(self, split: Split) -> Scale:
        return replace(split.derived[Scale], smearing=self.smearing or 1)

    def settle(self, outputs: Sequence[np.ndarray], splits: Sequence[Split]) -> Params:
        """One factor for all folds, from rows that were not fitted: a learner's own rows understate its errors."""
        if self.smearing is not None:
            return {}
        observed = sum((self.from_learner(split.valid_targets, split) + self.shift).sum() for split in splits)
        predicted = sum((self.from_learner(*fold) + self.shift).sum() for fold in zip(outputs, splits, strict=True))
        return {"smearing": round(float(observed / predicted), 4)}

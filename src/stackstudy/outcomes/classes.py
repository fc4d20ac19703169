"""Two classes or more. A row's target is the index of its class."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from stackstudy.doubts import Answer, Doubt
from stackstudy.errors import InputError
from stackstudy.outcomes import class_labels, class_metrics
from stackstudy.outcomes.event import Event
from stackstudy.outcomes.metrics import Scores
from stackstudy.outcomes.outcome import Baseline, CalibrationLoss, Observed, Outcome, Pooled, Wording
from stackstudy.outcomes.pooling import fit_blend
from stackstudy.outcomes.regression.logistic import Logistic
from stackstudy.outcomes.sample_size import minimum_patients
from stackstudy.serving.combining import RISK_FLOOR, softmax
from stackstudy.serving.outcomes import classes as served
from stackstudy.serving.parsing.spelling import Spelling
from stackstudy.serving.schema import counted
from stackstudy.settings import Columns, Params

FEW_PATIENTS = 30  # in a class, below which resampling them shows too little of how an AUC varies


@dataclass(frozen=True)
class Classes(served.Classes, Outcome):
    loss, discrimination, chance = "log_loss", "roc_auc", 0.5
    usual_metrics = ("log_loss", "roc_auc", "accuracy")
    ranking_metrics = (*usual_metrics, "balanced_accuracy", "brier", "precision", "recall", "f1", "specificity")
    own_parameters = ("smote",)
    # What a statistician would try first: median imputation, indicators, z-scores and a light ridge penalty.
    baseline = Baseline(
        "logistic", "plain logistic regression", "logistic", {"C": 1.0, "max_iter": 1000, "max_rows": 50_000}
    )
    report_sections = ("discrimination", "calibration", "decisions", "predicted_classes")

    @classmethod
    def find(cls, cells: pd.Series, positive: str | None) -> Self:
        return cls(str(cells.name), *class_labels.find_classes(cells, positive))

    def read_targets(self, cells: Sequence[pd.Series], spelling: Spelling) -> np.ndarray:
        return class_labels.read_labels(cells[0], self.classes)

    def strata(self, targets: np.ndarray) -> np.ndarray:
        return targets

    def counts(self, targets: np.ndarray) -> dict[str, int]:
        return dict(zip(self.classes, np.bincount(targets, minlength=self.width).tolist(), strict=True))

    def require_enough(self, targets: np.ndarray, folds: int, where: str = "") -> None:
        rarest, count = min(self.counts(targets).items(), key=lambda item: item[1])
        if count < folds:
            remedy = f"Pass --folds {count}, merge" if count > 1 else "Merge"
            raise InputError(
                f"Class {rarest!r} of {self.column!r} has {counted(count, 'row')}{where}, "
                f"too few for {folds} folds. {remedy} it with another class, or remove its rows."
            )

    def observed(self, targets: np.ndarray) -> Observed:
        return Observed(1 - targets if self.positive_index == 0 else targets, None)

    def doubts(self, columns: Columns) -> list[Doubt]:
        if columns.positive is not None or not class_labels.are_bare_codes(self.classes):
            return []
        text = (
            f"Which code of {self.column!r} is the event? Programs differ: with 1 and 2, R writes 2 for the event, "
            "and SPSS often 1."
        )
        return [Doubt(text, tuple(Answer(f"If it is {code}", "--positive", code) for code in self.classes))]

    def remarks_on_scoring(self, targets: np.ndarray) -> list[str]:
        absent = ", ".join(repr(name) for name, rows in self.counts(targets).items() if not rows)
        return [f"No row has the outcome {absent}, so the figures say nothing of that class."] if absent else []

    def learner_params(self, params: Params) -> Params:
        """Weights are given by label, and a learner knows a class by its index."""
        by_index = {
            name: {class_labels.find_label(str(label), self.classes, name): one for label, one in weights.items()}
            for name in ("class_weight", "class_weights")
            if isinstance(weights := params.get(name), dict)
        }
        return params | by_index

    def row_losses(self, targets: np.ndarray, predictions: np.ndarray) -> np.ndarray:
        return class_metrics.row_losses(targets, predictions)

    def score(self, targets: np.ndarray, predictions: np.ndarray) -> Scores:
        return class_metrics.score(targets, predictions, self.decide(predictions), self.positive_index)

    def least_interval(self, metric: str, value: float, targets: np.ndarray, patients: np.ndarray) -> list[float]:
        """Resampling cannot invent an error that it never saw: 6 of 6 would come out as 1.00 to 1.00."""
        if metric == "accuracy":
            return class_metrics.wilson(value, len(np.unique(patients)))
        if self.positive is None or metric not in ("sensitivity", "specificity", "roc_auc"):
            return []
        is_event = targets == self.positive_index
        events, others = len(np.unique(patients[is_event])), len(np.unique(patients[~is_event]))
        if metric == "roc_auc":
            return class_metrics.newcombe(value, events, others) if 0 < min(events, others) < FEW_PATIENTS else []
        return class_metrics.wilson(value, events if metric == "sensitivity" else others)

    def beats_chance(self, targets: np.ndarray, predictions: np.ndarray, patients: int, errors: float) -> bool:
        def evidence(is_event: np.ndarray, risk: np.ndarray) -> float:
            return (class_metrics.auc(is_event, risk) - self.chance) * np.sqrt(12 * patients * is_event.var())

        return any(evidence(targets == index, risk) > errors for index, risk in enumerate(predictions.T))

    def fit_blend(
        self,
        members: np.ndarray,
        targets: np.ndarray,
        counts: np.ndarray,
        penalty: float,
        start: np.ndarray | None,
        sources: np.ndarray,
    ) -> Pooled:
        return fit_blend(members, targets, counts, penalty, start)

    def as_predictions(self, values: np.ndarray) -> np.ndarray | None:
        if self.positive is None or values.min() < 0 or values.max() > 1 or len(np.unique(values)) <= 2:
            return None
        risks = values.clip(RISK_FLOOR, 1 - RISK_FLOOR)
        return np.column_stack([1 - risks, risks] if self.positive_index else [risks, 1 - risks])

    def events(self, targets: np.ndarray, predictions: np.ndarray) -> list[Event]:
        metric, outputs = "" if self.positive is None else "roc_auc", self.explained_outputs
        events = (Event.known(targets == at, predictions[:, at], name, metric) for name, at in outputs.items())
        return [event for event in events if event.has_both_kinds]

    def calibration_loss(self, targets: np.ndarray) -> CalibrationLoss:
        is_own = targets[:, None, None] == np.arange(self.width)

        def loss(scaled: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            return np.logaddexp.reduce(scaled[:, 0], axis=1) - scaled[is_own], softmax(scaled) - is_own

        return loss

    @property
    def headline_metrics(self) -> tuple[str, ...]:
        return "roc_auc", "log_loss", "brier", "accuracy", "sensitivity", "specificity"

    @property
    def explained_outputs(self) -> dict[str, int]:
        """The positive class, or else each against the rest."""
        return {name: index for index, name in enumerate(self.classes) if self.positive in (None, name)}

    @property
    def regression(self) -> Logistic:
        return Logistic(self.classes, reference=int(self.positive_index == 0))

    def describe(self, counts: Mapping[str, int]) -> str:
        return ", ".join(
            f"{name!r} in {rows:,}{' (positive)' * (name == self.positive)}" for name, rows in counts.items()
        )

    def facts(self, counts: Mapping[str, int]) -> dict[str, Any]:
        return {"classes": dict(counts), "positive": self.positive}

    @property
    def wording(self) -> Wording:
        decision = "The most probable class is predicted; no threshold was tuned."
        if self.threshold:
            decision = (
                f"“{self.positive}” is predicted from a risk of {self.threshold}, which the authors set; "
                "it was not tuned."
            )
        return Wording(
            summary=f"{self.width} classes" if self.positive is None else f"positive class “{self.positive}”",
            link="log odds",
            raises=f"raise the predicted risk of “{self.positive}”",
            blend="a weighted sum of its members' log probabilities plus an intercept for each class",
            empty_blend="the classes' overall frequencies",
            decision=decision,
            assessment=(
                "They were widened to Wilson's interval for proportions and, with under 30 patients in one of two "
                "classes, to Newcombe's for the AUC. Calibration was assessed by its slope and intercept, and "
                "clinical usefulness by net benefit (Vickers and Elkin 2006)."
            ),
        )

    def study_size(self, counts: Mapping[str, int], patients: int, parameters: int) -> str:
        text = f"The rarest class has {min(counts.values()) / parameters:,.1f} training rows for each."
        if self.positive is None:
            return text
        needed = minimum_patients(parameters, counts[self.positive] / sum(counts.values()))
        return (
            f"{text} By the criteria of Riley et al. (2020), assuming a Cox-Snell R² of 15% of its maximum, a "
            f"regression model needs at least {needed:,} patients. The training rows hold {patients:,}, which "
            f"{'meets' if patients >= needed else 'falls short of'} that. Flexible learners need more."
        )

    @property
    def subgroup_metrics(self) -> tuple[str, ...]:
        return "roc_auc", "log_loss", *(["accuracy"] if self.positive is None else ["sensitivity", "specificity"])

    @property
    def choices(self) -> dict[str, object]:
        return super().choices | {"--positive": self.positive}

    @property
    def event_definitions(self) -> str:
        return "Each class is set against all the others." * (self.positive is None)

    @property
    def metric_definitions(self) -> str:
        if self.positive is None:
            return "AUC, sensitivity and specificity are means over each class against the rest."
        return f"Sensitivity and specificity take {self.positive!r} as positive, at threshold {self.threshold or 0.5}."

"""Cox regression. Competing events each have their own, with the others counted as censoring."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from stackstudy.outcomes.regression.regression import TRACE, Regression, standard_errors
from stackstudy.outcomes.survival.cox import PartialLikelihood
from stackstudy.serving.outcomes.time_to_event import TimeToEvent
from stackstudy.serving.stored import Stored


@dataclass(frozen=True)
class Cox(Regression):
    unpenalised = {"ridge": TRACE}  # noqa: RUF012
    ratio, counted = "hazard ratio", "patients with the event"

    outcome: TimeToEvent

    @property
    def outputs(self) -> list[str]:
        return list(self.outcome.event_labels)

    @property
    def formula(self) -> str:
        if len(self.outputs) == 1:
            return "The risk by a horizon is 1 - (1 - baseline risk) ^ EXP(score)."
        return (
            "Each event has its own score. In each period, an event's hazard is its baseline hazard times EXP(score), "
            "and T is the sum of all events' hazards. Start with S = 1. Period by period, up to the horizon, add "
            "S * (1 - EXP(-T)) * hazard / T to each event's risk, and then multiply S by EXP(-T)."
        )

    @property
    def contrast(self) -> str:
        return "Each event has its own cause-specific model." * (len(self.outputs) > 1)

    def evidence(self, targets: np.ndarray, patients: np.ndarray) -> int:
        return min(len(np.unique(patients[targets[:, 1] == at])) for at, _ in enumerate(self.outputs, 1))

    def coefficients(self, model: Stored) -> np.ndarray:
        return np.pad(model.arrays["weights"], ((1, 0), (0, 0)))

    def constants(self, model: Stored) -> dict[str, np.ndarray]:
        timeline, rates = self.outcome.timeline, np.exp(model.arrays["baseline"])
        places = dict(zip(self.outcome.horizons, timeline.position(self.outcome.horizon_times), strict=True))
        if len(self.outputs) == 1:
            hazards = timeline.elapsed(np.array(list(places.values()))).T @ rates
            return {f"baseline risk by {name}": -np.expm1(-one) for name, one in zip(places, hazards, strict=True)}
        # The events' shares change from one interval to the next, so no single baseline gives a risk.
        ends = np.union1d(list(places.values()), np.arange(1, min(max(places.values()), timeline.intervals)))
        hazards = np.diff(timeline.elapsed(ends).T @ rates, axis=0, prepend=0)
        return {
            f"baseline hazard in period {number}"
            + "".join(f", which ends at {name}" for name, place in places.items() if place == end): one
            for number, (end, one) in enumerate(zip(ends, hazards, strict=True), 1)
        }

    def margins(self, model: Stored, columns: np.ndarray, targets: np.ndarray, patients: np.ndarray) -> np.ndarray:
        order = np.argsort(-targets[:, 0], kind="stable")
        columns, (times, statuses), patients = columns[order], targets[order].T, patients[order]
        errors = []
        for event, weights in enumerate(model.arrays["weights"].T, 1):
            fit = PartialLikelihood(columns, times, statuses == event)
            errors.append(standard_errors(fit.information(weights), fit.score_residuals(weights), patients))
        return ndtri(0.975) * np.column_stack(errors)

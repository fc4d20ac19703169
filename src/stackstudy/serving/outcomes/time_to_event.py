"""A time to an event, or to the first of several. A prediction is the hazards of each interval, laid end to end."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from ..combining import blend_risks, log_odds
from ..timeline import Timeline, as_predictions, as_rates
from .outcome import Outcome, OutcomeError

MAX_HORIZONS = 100
LEAST_RATE = 1e-8


@dataclass(frozen=True)
class TimeToEvent(Outcome):
    kind = "time_to_event"

    follow_up: str  # the column of times; `column` is that of statuses
    censored: str
    event_labels: tuple[str, ...]
    positive: str | None  # the event that the scores are about; None for their mean over competing events
    horizons: tuple[str, ...] = ()  # as they were spelled
    timeline: Timeline = Timeline((0.0, math.inf), (0.0, 1.0), 1)  # noqa: RUF009 (it is frozen)

    @property
    def statuses(self) -> tuple[str, ...]:
        return self.censored, *self.event_labels

    @property
    def width(self) -> int:
        return self.timeline.intervals * len(self.statuses)

    @cached_property
    def horizon_times(self) -> np.ndarray:
        return np.array([float(horizon) for horizon in self.horizons])

    @property
    def parameters(self) -> dict[str, str]:
        return {"horizon": ",".join(self.horizons)}

    def asked(self, *, threshold: float | None = None) -> Self:
        if threshold is not None:
            raise OutcomeError(
                f"--threshold is for two classes, and {self.column!r} is a time to an event. Leave it out."
            )
        return self

    def at(self, horizon: str | Sequence[str]) -> Self:
        horizons = read_horizons(horizon) or self.horizons
        if late := [one for one in horizons if float(one) > self.timeline.end]:
            raise OutcomeError(
                f"--horizon {late[0]} is beyond the follow-up that the model learned from, which ends at "
                f"{self.timeline.end:.12g}. Give an earlier time, in the unit of {self.follow_up!r}."
            )
        return replace(self, horizons=horizons)

    def hazards(self, predictions: np.ndarray) -> np.ndarray:
        """(..., width) -> (..., intervals, statuses)."""
        return predictions.reshape(*predictions.shape[:-1], self.timeline.intervals, len(self.statuses))

    def risks(self, predictions: np.ndarray, times: np.ndarray) -> np.ndarray:
        """(..., width) -> (..., times, events)."""
        risks = self.timeline.risks(self.hazards(predictions.reshape(-1, self.width)), times)
        return risks.reshape(*predictions.shape[:-1], *risks.shape[1:])

    def link(self, predictions: np.ndarray) -> np.ndarray:
        """The log odds of each event by the last horizon."""
        return log_odds(self.risks(predictions, self.horizon_times.max(keepdims=True))[..., 0, :])

    def explained(self, predictions: np.ndarray) -> np.ndarray:
        return np.full(len(predictions), 0 if self.positive is None else self.event_labels.index(self.positive))

    def blend(self, members: np.ndarray, weights: np.ndarray, intercepts: np.ndarray) -> np.ndarray:
        return blend_risks(self.hazards(members), weights, intercepts).reshape(members.shape[1:])

    def meta_features(self, members: np.ndarray) -> np.ndarray:
        """The log odds of each event, early and late."""
        times = np.interp(
            self.timeline.intervals * np.array([0.25, 0.75]), self.timeline.positions, self.timeline.times
        )
        return log_odds(self.risks(members, times)).reshape(*members.shape[:2], len(times) * len(self.event_labels))

    def calibration_scale(self, predictions: np.ndarray) -> np.ndarray:
        """Each event's log hazard in each interval."""
        return np.log(np.maximum(as_rates(self.hazards(predictions)), LEAST_RATE))

    def from_calibration_scale(self, scaled: np.ndarray) -> np.ndarray:
        return as_predictions(np.exp(scaled))

    def table(self, predictions: np.ndarray) -> pd.DataFrame:
        """The event that the study is about comes first, since `predict` gives the first column."""
        risks = self.risks(predictions, self.horizon_times)
        events = sorted(range(len(self.event_labels)), key=lambda event: self.event_labels[event] != self.positive)
        prefixes = [f"risk_{event}" for event in self.event_labels] if len(self.event_labels) > 1 else ["risk"]
        return pd.DataFrame(
            {
                f"{prefixes[event]}_{horizon}": risks[:, place, event]
                for event in events
                for place, horizon in enumerate(self.horizons)
            }
        )

    def probabilities(self, predictions: np.ndarray) -> np.ndarray:
        return self.table(predictions).to_numpy()

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        times, positions, intervals = (stored["timeline"][name] for name in ("times", "positions", "intervals"))
        return super().from_json(stored | {"timeline": Timeline(tuple(times), tuple(positions), intervals)})


def read_horizons(horizon: str | Sequence[str]) -> tuple[str, ...]:
    """From a comma list. Each keeps its spelling, which names its columns."""
    spellings: dict[float, str] = {}
    for text in filter(None, map(str.strip, horizon.split(",") if isinstance(horizon, str) else horizon)):
        if not text.isascii() or not text.replace(".", "", 1).isdigit() or not float(text):
            raise OutcomeError(
                f"--horizon cannot be {text!r}. Give times above 0 as plain numbers in the unit of the follow-up, "
                "with commas between them, as in 365,1825."
            )
        spellings.setdefault(float(text), text)
    if len(spellings) > MAX_HORIZONS:
        raise OutcomeError(f"--horizon has {len(spellings):,} times, past the limit of {MAX_HORIZONS}. Give fewer.")
    return tuple(spellings.values())


OUTCOME = TimeToEvent

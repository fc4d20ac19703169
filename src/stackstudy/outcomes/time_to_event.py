"""A time to an event, through discrete-time hazards. A row's target is its time, and its status with 0 for censored."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from stackstudy.doubts import Answer, Doubt
from stackstudy.errors import InputError
from stackstudy.outcomes import class_labels, class_metrics
from stackstudy.outcomes.event import Event
from stackstudy.outcomes.metrics import Scores, defined_mean
from stackstudy.outcomes.outcome import Baseline, CalibrationLoss, Observed, Outcome, Pooled, Wording
from stackstudy.outcomes.regression.cox import Cox
from stackstudy.outcomes.split import Split
from stackstudy.outcomes.survival import blending, intervals, metrics
from stackstudy.outcomes.survival.censored_event import CensoredEvent
from stackstudy.outcomes.survival.cox import PartialLikelihood
from stackstudy.outcomes.survival.curves import LifeTable
from stackstudy.outcomes.survival.expansion import Expanded, expand_split
from stackstudy.outcomes.survival.statuses import find_statuses, read_times, says_which_is_event
from stackstudy.serving.outcomes import time_to_event as served
from stackstudy.serving.parsing.spelling import Spelling
from stackstudy.serving.predictors.hazards import gather
from stackstudy.serving.predictors.outputs import Loss
from stackstudy.serving.schema import counted
from stackstudy.serving.stored import Stored
from stackstudy.settings import Columns, Ensembles

MIN_EVENTS = 10
FEW_FOLLOWED = 10  # patients at a horizon
FEW_EVENTS = 30  # below which resampling them shows too little of how discrimination varies
HEAVY_TIES = 0.5  # of the events sharing their time with a twentieth of them or more
BRIER_STEPS = 10
MAX_ROW_LOSS = 16.0  # or one wild value, which Cox regression takes at its word, would outweigh the cohort
MAX_LOG_RATE = 50.0
MAX_TIME_BANDS, ROWS_PER_TIME_BAND = 4, 40


@dataclass(frozen=True)
class TimeToEvent(served.TimeToEvent, Outcome):
    loss, discrimination, chance = "log_loss", "c_index", 0.5
    usual_metrics = ranking_metrics = ("log_loss", "c_index", "integrated_brier")
    learner_losses = ("log_loss", "partial_likelihood")
    baseline = Baseline(
        "cox", "plain Cox regression", "cox", {"ridge": 1.0, "drift": 0.0, "splines": 0, "scale": "standard"}
    )
    event_noun = "event"
    report_sections = ("risk_groups", "discrimination", "calibration", "decisions")

    @classmethod
    def find(cls, statuses: pd.Series, times: pd.Series, columns: Columns) -> Self:
        if statuses.name == times.name:
            raise InputError(f"--target and --follow-up both name {times.name!r}. --target is for the status.")
        found = cls(str(statuses.name), str(times.name), *find_statuses(statuses, columns.positive, columns.censored))
        return found.under(Ensembles(), columns.horizon)

    # Reading targets.

    @property
    def columns(self) -> tuple[str, ...]:
        return self.column, self.follow_up

    def in_columns(self, names: Sequence[str]) -> Self:
        return replace(self, column=names[0], follow_up=names[1])

    def read_targets(self, cells: Sequence[pd.Series], spelling: Spelling) -> np.ndarray:
        return np.column_stack([read_times(cells[1], spelling), class_labels.read_labels(cells[0], self.statuses)])

    def strata(self, targets: np.ndarray) -> np.ndarray:
        """Each status in bands of time. The first are each event's earliest, since a fold can do without the rest."""
        times, statuses = targets.T
        strata = np.full(len(times), -1)
        for status in range(len(self.statuses)):
            if len(rows := np.flatnonzero((statuses == status) & ~np.isnan(times))):
                count = np.clip(len(rows) // ROWS_PER_TIME_BAND, 1, MAX_TIME_BANDS)
                bands = np.searchsorted(np.quantile(times[rows], np.arange(1, count) / count), times[rows])
                strata[rows] = bands * len(self.statuses) + (status - 1) % len(self.statuses)
        return strata

    def counts(self, targets: np.ndarray) -> dict[str, int]:
        rows = np.bincount(targets[:, 1].astype(np.intp), minlength=len(self.statuses))
        return dict(zip(self.statuses, rows.tolist(), strict=True))

    def required_strata(self, targets: np.ndarray) -> list[str]:
        return list(self.event_labels)

    def require_enough(self, targets: np.ndarray, folds: int, where: str = "") -> None:
        times, statuses = targets.T
        if (events := int(np.count_nonzero(statuses))) < MIN_EVENTS:
            raise InputError(
                f"{self.column!r} has {counted(events, 'event')}{where}, too few to learn from. A study needs at least "
                f"{MIN_EVENTS}. Add patients or follow-up, or check that {self.censored!r} means censored."
            )
        for event in self.event_labels:
            if (count := self.counts(targets)[event]) < folds:
                raise InputError(
                    f"The event {event!r} of {self.column!r} has {counted(count, 'row')}{where}, too few for {folds} "
                    f"folds. {f'Pass --folds {count}, or merge' if count > 1 else 'Merge'} it with another event."
                )
        if not np.ptp(times):
            raise InputError(
                f"{self.follow_up!r} is the same for every patient{where}, so there are no times to learn from. "
                "Leave out --follow-up to predict the status."
            )

    def observed(self, targets: np.ndarray) -> Observed:
        return Observed(targets[:, 1].astype(np.int64), targets[:, 0])

    def doubts(self, columns: Columns) -> list[Doubt]:
        if (
            columns.positive is not None
            or columns.censored is not None
            or says_which_is_event(self.column, self.statuses)
        ):
            return []
        answers = tuple(Answer(f"If it is {label!r}", "--positive", label) for label in self.statuses)
        return [Doubt(f"Which status of {self.column!r} is the event? The other one means censored.", answers)]

    def fitted(self, targets: np.ndarray) -> Self:
        times, statuses = targets.T
        found = replace(self, horizons=self.horizons or (intervals.usual_horizon(times, statuses),))
        found.require_scorable(targets)
        if self.horizons and not statuses[times <= found.horizon_times.max()].any():
            raise InputError(
                f"No patient had an event by --horizon {found.last_horizon}. Give a later time, in the unit of "
                f"{self.follow_up!r}, such as {intervals.usual_horizon(times, statuses)}."
            )
        count = intervals.count_intervals(len(times), int(np.count_nonzero(statuses)))
        return replace(found, timeline=intervals.cut_follow_up(times, statuses, count, found.horizon_times.max()))

    def require_scorable(self, targets: np.ndarray) -> None:
        if self.horizon_times.max() > targets[:, 0].max():
            raise InputError(
                f"The horizon {self.last_horizon} is beyond the follow-up, which ends near "
                f"{intervals.end_of_follow_up(targets[:, 0]):.12g}. Give an earlier --horizon, in the unit of "
                f"{self.follow_up!r}."
            )

    def remarks(self, targets: np.ndarray) -> list[str]:
        times, statuses = targets.T
        found = []
        if (at_zero := times == 0).any():
            found.append(
                f"{self.follow_up!r} is zero in {counted(int(at_zero.sum()), 'row')}. An event then counts as the "
                "earliest, and a patient who was censored then counts for nothing."
            )
        sizes = np.unique(times[statuses > 0], return_counts=True)[1]
        if (tied := sizes[sizes >= max(sizes.sum() / 20, intervals.MIN_SHARING)]).sum() > HEAVY_TIES * sizes.sum():
            found.append(
                f"Times are heavily tied: {tied.sum():,} of {sizes.sum():,} events fall on "
                f"{counted(len(tied), 'time')}. Risks are best read at those times; between them they are interpolated."
            )
        for horizon, time in zip(self.horizons, self.horizon_times, strict=True):
            if (followed := int(np.count_nonzero(times >= time))) < FEW_FOLLOWED:
                found.append(
                    f"Follow-up reached the horizon {horizon} in only {counted(followed, 'row')}, "
                    "so figures for it are unsure."
                )
        return found

    def remarks_on_scoring(self, targets: np.ndarray) -> list[str]:
        seen = self.counts(targets[targets[:, 0] <= self.horizon_times.max()])
        absent = ", ".join(repr(event) for event in self.event_labels if not seen[event])
        unseen = f"No row has the event {absent} by {self.last_horizon}, so the figures say nothing of it."
        return self.remarks(targets) + [unseen] * bool(absent)

    def residuals(self, targets: np.ndarray) -> np.ndarray:
        """Each event's martingale residuals: whether it came, less the hazard that the patient was exposed to."""
        times, statuses = targets.T
        events = (statuses == event for event in range(1, len(self.statuses)))
        nothing = np.empty((len(times), 0))
        return np.column_stack(
            [came - PartialLikelihood(nothing, times, came).cumulative_hazard(nothing[0], times) for came in events]
        )

    # What a learner trains on.

    def for_loss(self, loss: Loss) -> Outcome:
        return (
            self if loss == "log_loss" else _WholeTimes(**{one.name: getattr(self, one.name) for one in fields(self)})
        )

    @property
    def learner_outputs(self) -> int:
        return len(self.statuses)

    def learner_rows(self, targets: np.ndarray) -> float:
        return float(intervals.exposure(self.timeline, *targets.T)[0].sum(axis=1).mean())

    def for_learner(self, split: Split, seed: int) -> Split:
        return expand_split(split, self.timeline)

    def from_learner(self, outputs: np.ndarray, split: Split) -> np.ndarray:
        assert isinstance(split, Expanded)
        return gather(outputs, split.overlap)

    def around_learner(self, model: Stored, split: Split) -> Stored:
        assert isinstance(split, Expanded)
        return Stored("hazards", arrays={"clock": split.clock, "overlap": split.overlap}, parts=(model,))

    # Scoring and blending.

    @property
    def cells_per_row(self) -> int:
        """A patient's intervals share one event at most, so they tell far less than as many rows would."""
        return 2 * len(self.statuses)

    def row_losses(self, targets: np.ndarray, predictions: np.ndarray) -> np.ndarray:
        """The negative log of the censored likelihood."""
        shares, labels = intervals.exposure(self.timeline, *targets.T)
        places = labels + len(self.statuses) * np.arange(self.timeline.intervals)
        chances = predictions[..., np.arange(len(targets))[:, None], places]
        return np.minimum(-(shares * np.log(np.maximum(chances, np.finfo(np.float32).tiny))).sum(axis=-1), MAX_ROW_LOSS)

    def score(self, targets: np.ndarray, predictions: np.ndarray) -> Scores:
        times, statuses = targets.T
        table, longest, last = LifeTable(times, statuses), times.max(), int(self.horizon_times.argmax())
        # A small fold's follow-up can end before the horizon.
        steps = np.linspace(0, min(self.horizon_times[last], longest), BRIER_STEPS + 1)
        moments = np.append(self.horizon_times, steps)
        risks, weights = self.risks(predictions, moments), [table.weights(moment) for moment in moments]

        def score_event(event: int) -> Scores:
            views = [
                ((statuses == event + 1) & (times <= moment), risks[:, place, event], weights[place])
                for place, moment in enumerate(moments)
            ]
            briers = np.array([metrics.brier(*view) for view in views])
            scores = {
                "c_index": metrics.concordance(times, statuses, *views[last][:2], table.leaving_weights),
                "integrated_brier": metrics.integrated(briers[-len(steps) :], np.linspace(0, 1, len(steps))),
            }
            for place, horizon in enumerate(self.horizons):
                is_reached = moments[place] <= longest
                scores[f"roc_auc_{horizon}"] = class_metrics.weighted_auc(*views[place]) if is_reached else np.nan
                scores[f"brier_{horizon}"] = briers[place] if is_reached else np.nan
            return scores

        by_event = [score_event(event) for event in self.explained_outputs.values()]
        means = {metric: defined_mean([one[metric] for one in by_event]) for metric in by_event[0]}
        return {"log_loss": float(self.row_losses(targets, predictions).mean())} | means

    def least_interval(self, metric: str, value: float, targets: np.ndarray, patients: np.ndarray) -> list[float]:
        horizons = {"c_index": self.last_horizon} | {f"roc_auc_{one}": one for one in self.horizons}
        if metric not in horizons or self.positive is None:
            return []
        times, statuses = targets.T
        is_case = (statuses == self.statuses.index(self.positive)) & (times <= float(horizons[metric]))
        is_other = ~is_case & ((statuses > 0) | (times >= float(horizons[metric])) | (metric == "c_index"))
        cases, others = len(np.unique(patients[is_case])), len(np.unique(patients[is_other]))
        fewest = cases if metric == "c_index" else min(cases, others)
        return class_metrics.newcombe(value, cases, others) if others and 0 < fewest < FEW_EVENTS else []

    def beats_chance(self, targets: np.ndarray, predictions: np.ndarray, patients: int, errors: float) -> bool:
        times, statuses = targets.T

        def evidence(is_case: np.ndarray, risk: np.ndarray) -> float:
            # Each event ranks its patient among those at risk, which on noise is uniform.
            concordance = metrics.concordance(times, statuses, is_case, risk, np.ones(len(times)))
            return (concordance - self.chance) * np.sqrt(9 * patients * is_case.mean())

        return any(evidence(statuses == event, risk) > errors for event, risk in enumerate(self.link(predictions).T, 1))

    def fit_blend(
        self,
        members: np.ndarray,
        targets: np.ndarray,
        counts: np.ndarray,
        penalty: float,
        start: np.ndarray | None,
        sources: np.ndarray,
    ) -> Pooled:
        shares, labels = intervals.exposure(self.timeline, *targets.T)
        is_seen = shares > 0
        cells = self.hazards(members)[:, is_seen], labels[is_seen], (shares * counts[:, None])[is_seen]
        return blending.fit_blend(*cells, sources, start)

    def events(self, targets: np.ndarray, predictions: np.ndarray) -> list[Event]:
        """Each event at each horizon, from the earliest."""
        times, statuses = targets.T
        table, risks = LifeTable(times, statuses), self.risks(predictions, self.horizon_times)
        events = [
            CensoredEvent(
                f"{label if len(self.event_labels) > 1 else 'Event'} by {self.horizons[place]}",
                (statuses == event + 1) & (times <= self.horizon_times[place]),
                risks[:, place, event],
                table.weights(self.horizon_times[place]),
                auc_metric=f"roc_auc_{self.horizons[place]}" if len(self.explained_outputs) == 1 else "",
                times=times,
                statuses=statuses,
                status=event + 1,
                horizon=self.horizon_times[place],
            )
            for label, event in self.explained_outputs.items()
            for place in np.argsort(self.horizon_times)
        ]
        return [one for one in events if one.horizon <= times.max() and one.has_both_kinds]

    def calibration_loss(self, targets: np.ndarray) -> CalibrationLoss:
        """Only through the interval of the last horizon, since another cohort's later course may differ."""
        shares, labels = intervals.exposure(self.timeline, *targets.T)
        shares[:, np.searchsorted(intervals.edges(self.timeline), self.horizon_times.max()) + 1 :] = 0
        had_event = (labels > 0) & (shares > 0)
        is_cause = labels[had_event, None] == np.arange(1, len(self.statuses))

        def loss(scaled: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            rates = np.exp(scaled.clip(-MAX_LOG_RATE, MAX_LOG_RATE))
            gradient = shares[:, :, None] * rates
            losses, own = gradient.sum(axis=2), rates[had_event]
            total = own.sum(axis=1)
            leaving = -np.expm1(-total)
            losses[had_event] = -np.log(leaving * own[is_cause] / total)
            gradient[had_event] = own * (1 / total - np.exp(-total) / leaving)[:, None] - is_cause
            return losses.sum(axis=1), gradient

        return loss

    # In words.

    @property
    def last_horizon(self) -> str:
        return self.horizons[self.horizon_times.argmax()]

    @property
    def headline_metrics(self) -> tuple[str, ...]:
        at_horizons = (f"{metric}_{horizon}" for horizon in self.horizons for metric in ("roc_auc", "brier"))
        return "c_index", "integrated_brier", *at_horizons, "log_loss"

    @property
    def compared_metrics(self) -> tuple[str, ...]:
        return self.usual_metrics

    @property
    def explained_outputs(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.event_labels) if self.positive in (None, name)}

    @property
    def regression(self) -> Cox:
        return Cox(self)

    def describe(self, counts: Mapping[str, int]) -> str:
        events = ", ".join(f"{event!r} in {counts[event]:,}" for event in self.event_labels)
        return (
            f"{events}, and {self.censored!r} (censored) in {counts[self.censored]:,}. Risks are given at "
            f"{' and '.join(self.horizons)}, in the unit of {self.follow_up!r}"
        )

    def facts(self, counts: Mapping[str, int]) -> dict[str, Any]:
        return {
            "follow_up": self.follow_up,
            "events": {event: counts[event] for event in self.event_labels},
            "censored": {self.censored: counts[self.censored]},
            "positive": self.positive,
            "horizons": self.horizon_times.tolist(),
        }

    @property
    def wording(self) -> Wording:
        curve = "Aalen-Johansen" if len(self.event_labels) > 1 else "Kaplan-Meier"
        return Wording(
            summary=f"a time to an event, with follow-up in “{self.follow_up}”",
            link=f"log odds by {self.last_horizon}",
            raises=f"raise the predicted risk of “{next(iter(self.explained_outputs))}”",
            blend="a weighted sum of its members' log hazards plus an intercept for each status",
            empty_blend="the cohort's overall risk",
            decision=(
                f"The status “{self.censored}” was taken as censoring, and assumed to be independent of risk. "
                f"Follow-up (“{self.follow_up}”) was cut into {counted(self.timeline.intervals, 'interval')} of about "
                "equal cumulative hazard. Classifiers were fitted as discrete-time hazard models, on a row for each "
                "patient and interval at risk, with intervals cut again within each fold; a patient censored inside an "
                "interval counted by the share that was seen. Cox regressions used Efron's method for ties."
                + " Events competed: hazards were cause-specific, and risks are cumulative incidences."
                * (len(self.event_labels) > 1)
                + f" Risks are given at {', '.join(self.horizons)}."
            ),
            assessment=(
                f"With under {FEW_EVENTS} events they were widened to Newcombe's interval for the C index and AUC. "
                "Uno's C index, the cumulative/dynamic AUC, the Brier score and the calibration slope and intercept "
                "were weighted by the inverse Kaplan-Meier probability of censoring. Observed risks were "
                f"{curve} estimates, and clinical usefulness was assessed by net benefit (Vickers et al. 2008)."
            ),
        )

    def study_size(self, counts: Mapping[str, int], patients: int, parameters: int) -> str:
        fewest = min(counts[event] for event in self.explained_outputs)
        return (
            f"The training rows hold {fewest / parameters:,.1f} events for each"
            f"{', of the rarest kind that is scored' * (len(self.explained_outputs) > 1)}. A Cox model is usually "
            "thought to need 10 or more, and flexible learners need more than that."
        )

    @property
    def choices(self) -> dict[str, object]:
        return super().choices | {
            "--follow-up": self.follow_up,
            "--censored": self.censored,
            "--positive": self.positive,
            "--horizon": ",".join(self.horizons),
        }

    @property
    def event_definitions(self) -> str:
        return (
            f"Each curve is for the event by a horizon, in the unit of {self.follow_up!r}. Patients who were censored "
            "before it are allowed for: observed risks are "
            f"{'Aalen-Johansen' if len(self.event_labels) > 1 else 'Kaplan-Meier'} estimates, and the other figures "
            "weigh each patient by the inverse of their chance of still being followed."
        ) + " A patient who had another event first counts as a non-case." * (len(self.event_labels) > 1)

    @property
    def metric_definitions(self) -> str:
        about = "They are means over the events." if self.positive is None else f"They are for {self.positive!r}."
        return (
            f"Every figure allows for censoring. Uno's C index and the integrated Brier score cover follow-up to "
            f"{self.last_horizon}."
        ) + f" {about}" * (len(self.event_labels) > 1)


class _WholeTimes(TimeToEvent):
    """For a learner that takes censored times as they are. Each target gains the interval in which it ends."""

    @property
    def learner_outputs(self) -> int:
        return self.width

    def learner_rows(self, targets: np.ndarray) -> float:
        return len(self.event_labels)

    def for_learner(self, split: Split, seed: int) -> Split:
        ends_in = np.searchsorted(intervals.edges(self.timeline), split.train_targets[:, 0])
        return replace(split, train_targets=np.column_stack([split.train_targets, ends_in]))

    def from_learner(self, outputs: np.ndarray, split: Split) -> np.ndarray:
        return outputs

    def around_learner(self, model: Stored, split: Split) -> Stored:
        return model

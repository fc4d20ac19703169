"""What happened over time to the patients whom the champion put at low, middling and high risk."""

from functools import partial

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator

from stackstudy.evaluation.bands import MIN_BAND_PATIENTS, count_patients
from stackstudy.evaluation.incidence import MIN_STEP_EVENTS, IncidenceCurve, incidence_curve, split_by_risk
from stackstudy.outcomes.survival.curves import LifeTable
from stackstudy.outcomes.time_to_event import TimeToEvent
from stackstudy.report.blocks import FULL_WIDTH, Block, Figure, Section, Table, percent
from stackstudy.report.contents import FEW, Performance
from stackstudy.report.plots import incidence as plots

MOST_PREDICTED_ROWS = 5000  # of a group, for its mean predicted curve


def risk_groups(performance: Performance) -> Section:
    outcome, scored = performance.outcome, performance.scored
    assert isinstance(outcome, TimeToEvent)
    title, is_alone = "Risk groups", len(outcome.event_labels) == 1
    if count_patients(scored.patients) < MIN_BAND_PATIENTS:
        return Section(title, [f"A curve needs {MIN_BAND_PATIENTS} patients, so none is shown."])
    times, statuses = scored.targets.T
    end = min(outcome.timeline.end, np.sort(times)[-MIN_BAND_PATIENTS]) or outcome.timeline.end
    ticks = np.array([tick for tick in MaxNLocator(7).tick_values(0, end) if 0 <= tick <= end])
    risks = outcome.risks(scored.champion, outcome.horizon_times.max(keepdims=True))[:, 0]
    blocks: list[Block] = [
        _finding(performance, outcome, risks),
        f"This section uses {scored.description}. They are grouped by {performance.subject}'s risk by "
        f"{outcome.last_horizon}, in the unit of “{outcome.follow_up}”.",
    ]
    for event, label in enumerate(outcome.event_labels):
        curves: dict[str, IncidenceCurve] = {}
        predicted, at_risk = {}, {}
        for name, rows in split_by_risk(risks[:, event], scored.patients).items():
            curve = curves[name] = incidence_curve(times[rows], statuses[rows], scored.patients[rows], event + 1, end)
            sampled = scored.champion[rows[:: 1 + len(rows) // MOST_PREDICTED_ROWS]]
            predicted[name] = outcome.risks(sampled, curve.times)[:, :, event].mean(axis=0)
            at_risk[name] = [_count(scored.patients[rows][times[rows] >= tick]) for tick in ticks]
        frame = pd.concat(
            pd.DataFrame(
                {"risk group": name, "time": one.times, "predicted risk": predicted[name], "observed risk": one.risk}
                | {"observed risk low": one.low, "observed risk high": one.high}
            )
            for name, one in curves.items()
        )
        draw = partial(
            plots.by_risk_group,
            curves=curves,
            predicted=predicted,
            ticks=ticks,
            at_risk=at_risk,
            time_axis=outcome.follow_up,
            event=None if is_alone else label,
        )
        caption = (
            f"Solid lines are {'Kaplan-Meier' if is_alone else 'Aalen-Johansen'} estimates with 95% bands, and dashed "
            "lines the mean predictions. So that no step shows one patient's time, the estimates are joined "
            f"across stretches of {MIN_STEP_EVENTS} events or more, and end when under {MIN_BAND_PATIENTS} patients "
            "are left."
        )
        suffix = "" if is_alone else f"_{event + 1}"
        heading = "Kaplan-Meier curves" if is_alone else f"Cumulative incidence of “{label}”"
        numbers = pd.DataFrame(
            {"risk group": name} | {f"{tick:.12g}": count for tick, count in zip(ticks, counts, strict=True)}
            for name, counts in at_risk.items()
        )
        size = (FULL_WIDTH, 3.8 + 0.2 * len(curves))
        still_at_risk = f"Patients who were still followed and had had no event, by “{outcome.follow_up}”."
        blocks += [
            Figure(f"risk_groups{suffix}", f"{heading} by risk group", caption, size, draw, frame),
            Table(f"at_risk{suffix}", "Numbers at risk", still_at_risk, numbers, is_folded=True),
        ]
    return Section(title, blocks)


def _finding(performance: Performance, outcome: TimeToEvent, risks: np.ndarray) -> str:
    label, event = next(iter(outcome.explained_outputs.items()))
    scored, horizon = performance.scored, outcome.horizon_times.max()
    groups = list(split_by_risk(risks[:, event], scored.patients).values())
    if len(groups) < 2:
        return "There are too few patients, or their risks are too alike, to make groups of them."
    low, high = (
        percent(float(LifeTable(*scored.targets[rows].T).incidence(event + 1, np.array([horizon]))[0]))
        for rows in (groups[0], groups[-1])
    )
    name = f"“{label}”" if len(outcome.event_labels) > 1 else "the event"
    return (
        f"The observed risk of {name} by {outcome.last_horizon} was {high} in the group that {performance.subject} "
        f"put at highest risk, and {low} in the group that it put at lowest."
    )


def _count(patients: np.ndarray) -> str:
    count = count_patients(patients)
    return str(count) if count >= MIN_BAND_PATIENTS else FEW

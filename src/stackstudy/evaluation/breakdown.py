"""What outer validation found at each site or in each period, and over them all."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np

from stackstudy.data.cohort import Rows
from stackstudy.errors import InputError
from stackstudy.evaluation.bands import MIN_BAND_PATIENTS, Band, count_patients
from stackstudy.evaluation.estimate import MAX_DRAWS, Estimate, Interval, Kind, estimate_untouched
from stackstudy.evaluation.meta_analysis import Pooled, pool
from stackstudy.evaluation.outer_splits import OuterPlan
from stackstudy.evaluation.verdict import with_interval
from stackstudy.outcomes.metrics import find_metric, label, shown
from stackstudy.outcomes.outcome import Outcome
from stackstudy.serving.schema import counted

MIN_POOLED_EVENTS = 5  # with fewer, a site's figure is far from normal on any scale
DRAWS_OF_ALL_PARTS, MIN_PART_DRAWS = 8000, 60
UNBOUNDED = (-np.inf, np.inf)


@dataclass(frozen=True)
class Part:
    """A site, a set of small sites or a period. It has no figures if it has too few patients to hide one among."""

    name: str
    rows: int
    metrics: dict[str, Interval] = field(default_factory=dict)  # with `slope` and `observed_over_expected`
    against_baseline: dict[str, Interval] = field(default_factory=dict)


@dataclass(frozen=True)
class Breakdown:
    kind: Kind
    searches: int
    column: str | None = None
    parts: Sequence[Part] = ()
    joined: Sequence[Part] = ()  # the sets of small sites that stand for them in the pooling
    pooled: dict[str, Pooled] = field(default_factory=dict)
    pooled_gains: dict[str, Pooled] = field(default_factory=dict)
    notes: Sequence[str] = ()

    @property
    def noun(self) -> str:
        return "site" if self.kind == "sites" else "period"

    def finding(self, outcome: Outcome) -> str:
        metric, name = outcome.discrimination, label(outcome.discrimination)
        if pooled := self.pooled.get(metric):
            units = counted(pooled.sites, "site") + " or joined sets" * bool(self.joined)
            text = f"Pooled over {units}, the {name} is {with_interval(pooled.mean)}."
            if pooled.new_site is None:
                return f"{text} The range to expect at a new site needs three sites with enough patients."
            return f"{text} At a new site, expect {shown(pooled.new_site.low)} to {shown(pooled.new_site.high)}."
        periods = [part for part in self.parts if metric in part.metrics]
        if self.kind != "temporal" or len(periods) < 2:
            return f"Too few {self.noun}s have enough patients to be compared."
        changes = [
            f"the {label(one)} went from {shown(first.value)} to {shown(last.value)}, which is "
            + ("more than chance explains" if _differ(first, last) else "within chance")
            for one in (metric, "observed_over_expected")
            if (first := periods[0].metrics.get(one)) and (last := periods[-1].metrics.get(one))
        ]
        return f"From the first period scored to the last, {', and '.join(changes)}."

    def to_json(self) -> dict[str, Any]:
        if not self.parts:
            return {}
        parts = [{self.noun: one.name, "rows": one.rows, "estimate": asdict(one)["metrics"]} for one in self.parts]
        if self.kind != "sites":
            return {"periods": parts}
        pooled = {metric: asdict(one.mean) for metric, one in self.pooled.items()}
        new_site = {metric: asdict(one.new_site) for metric, one in self.pooled.items() if one.new_site}
        return {"sites": parts, "pooled": pooled, "new_site": new_site, "pooling": list(self.notes)}

    def estimate(self, rows: Rows, predictions: Mapping[str, np.ndarray], outcome: Outcome, seed: int) -> Estimate:
        """Over all scored rows. But a figure that compares patients is pooled, so that it never compares sites."""
        scored = np.flatnonzero(~np.isnan(predictions["champion"][:, 0]))
        champion, baseline = (predictions[name][scored] for name in ("champion", "baseline"))
        whole = estimate_untouched(self.kind, rows.take(scored), champion, baseline, outcome, seed)
        metrics, gains = (
            {name: pooled[name].mean if name in pooled else one for name, one in figures.items()}
            for figures, pooled in ((whole.metrics, self.pooled), (whole.against_baseline, self.pooled_gains))
        )
        return replace(whole, metrics=metrics, against_baseline=gains)


def _differ(one: Interval, other: Interval) -> bool:
    return abs(one.value - other.value) > math.hypot(one.high - one.low, other.high - other.low) / 2


def break_down(
    plan: OuterPlan, rows: Rows, predictions: Mapping[str, np.ndarray], outcome: Outcome, seed: int
) -> Breakdown:
    from stackstudy.evaluation.calibration import overall_calibration  # SciPy, which reading a study does without

    draws = int(np.clip(DRAWS_OF_ALL_PARTS // max(len(plan.parts), 1), MIN_PART_DRAWS, MAX_DRAWS))

    def figures(band: Band) -> Part:
        own, champion = rows.take(band.rows), predictions["champion"][band.rows]
        if count_patients(own.patients) < MIN_BAND_PATIENTS:
            return Part(band.label, len(own))
        found = estimate_untouched(plan.kind, own, champion, predictions["baseline"][band.rows], outcome, seed, draws)
        calibration = overall_calibration(outcome, own, champion)
        return Part(band.label, len(own), found.metrics | calibration, found.against_baseline)

    parts = {band: figures(band) for band in plan.parts}
    breakdown = Breakdown(plan.kind, len(plan.splits), plan.column, list(parts.values()), notes=plan.notes)
    if plan.kind != "sites":
        return breakdown
    small = [site for site in plan.parts if not _is_enough(site.rows, rows, outcome)]
    joined = [figures(band) for band in _joined(small, rows, outcome)]
    units = [part for site, part in parts.items() if site not in small] + joined
    notes = list(plan.notes)
    if small:
        fate = f"they are pooled in {len(joined)} joined sets" if joined else "they are left out of the pooling"
        notes.append(f"Of the sites, {len(small):,} have too few patients or events to count alone: {fate}.")
    pooled, gains = _pool([unit.metrics for unit in units]), _pool([unit.against_baseline for unit in units], UNBOUNDED)
    return replace(breakdown, joined=joined, pooled=pooled, pooled_gains=gains, notes=notes)


def _is_enough(index: np.ndarray, rows: Rows, outcome: Outcome) -> bool:
    try:
        outcome.require_enough(rows.targets[index], MIN_POOLED_EVENTS)
    except InputError:
        return False
    return count_patients(rows.patients[index]) >= MIN_BAND_PATIENTS


def _joined(small: Sequence[Band], rows: Rows, outcome: Outcome) -> list[Band]:
    """Sites in turn, until together they are enough. Those left over join the last set."""
    sets: list[list[np.ndarray]] = [[]]
    for site in small:
        sets[-1].append(site.rows)
        if _is_enough(np.concatenate(sets[-1]), rows, outcome):
            sets.append([])
    left_over = sets.pop()
    if sets:
        sets[-1] += left_over
    return [Band(f"small sites, set {at} ({len(one)} sites)", np.concatenate(one)) for at, one in enumerate(sets, 1)]


def _pool(units: Sequence[Mapping[str, Interval]], bounds: tuple[float, float] | None = None) -> dict[str, Pooled]:
    names = dict.fromkeys(name for unit in units for name in unit if find_metric(name).is_pooled)
    return {
        name: pool([unit[name] for unit in units if name in unit], bounds or find_metric(name).bounds) for name in names
    }

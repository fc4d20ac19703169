"""Validation by site or period, and comparisons, on standard output."""

from collections.abc import Mapping

from stackstudy.cli.console import print_json, print_table, say
from stackstudy.evaluation.breakdown import Breakdown
from stackstudy.evaluation.estimate import DESCRIPTIONS, Interval
from stackstudy.evaluation.paired import Comparison
from stackstudy.outcomes.metrics import label, shown
from stackstudy.outcomes.outcome import Outcome

MOST_PARTS = 25
SHOWN_THRESHOLDS = (0.05, 0.1, 0.2, 0.3, 0.5)


def interval_cell(figures: Mapping[str, Interval], metric: str) -> str:
    one = figures.get(metric)
    return "-" if one is None else f"{shown(one.value)} ({shown(one.low)} to {shown(one.high)})"


def print_breakdown(found: Breakdown, outcome: Outcome) -> None:
    metrics = outcome.discrimination, "slope", "observed_over_expected"
    parts = [part for part in (*found.parts, *found.joined) if part.metrics]
    lines = (
        [part.name, f"{part.rows:,}", *(interval_cell(part.metrics, one) for one in metrics)]
        for part in parts[:MOST_PARTS]
    )
    say(f"\nBy {found.column!r}, with 95% intervals:")
    print_table([found.noun, "rows", *map(label, metrics)], lines)
    if len(parts) > MOST_PARTS:
        say(f"  and {len(parts) - MOST_PARTS:,} more, in the report and under --json")
    say(" ".join([found.finding(outcome), *found.notes]))


def print_comparison(found: Comparison, as_json: bool = False) -> None:
    if as_json:
        print_json(found.to_json())
        return
    rows = "cross-validated" if found.kind == "corrected" else DESCRIPTIONS[found.kind]
    say(f"The same {found.rows:,} rows, {rows}, with 95% intervals:")
    sides = found.first, found.second, found.difference
    lines = ([label(metric), *(interval_cell(side, metric) for side in sides)] for metric in found.difference)
    print_table(["", *found.names, "difference"], lines)
    for curves in found.decision_curves[-1:]:
        benefits = zip(curves.thresholds, curves.first, curves.second, curves.treat_all, strict=True)
        say(f"Net benefit, for {curves.event!r}:")
        print_table(
            ["threshold", *found.names, "treat all"],
            ([f"{at:g}", *(f"{one:.3f}" for one in rest)] for at, *rest in benefits if at in SHOWN_THRESHOLDS),
        )
    say(" ".join([found.verdict, *found.notes]))

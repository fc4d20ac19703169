"""The figure to publish."""

from collections.abc import Sequence

import pandas as pd

from stackstudy.evaluation.estimate import Estimate
from stackstudy.evaluation.verdict import kind_of_figure, with_interval
from stackstudy.outcomes.metrics import label, lower_is_better
from stackstudy.outcomes.outcome import Outcome
from stackstudy.report.blocks import Block, Section, Table, interval_cells, listed


def estimate(estimates: Sequence[Estimate], outcome: Outcome, model: str = "champion") -> Section:
    """The first of `estimates` is the headline."""
    headline = estimates[0]
    metric = next(metric for metric in outcome.headline_metrics if metric in headline.metrics)
    advice = "This is no figure to publish:" if headline.kind == "apparent" else "This is the figure to publish:"
    blocks: list[Block] = [
        f"{advice} the {model}'s {label(metric)} is {with_interval(headline.metrics[metric])}, {headline.description}."
    ]
    for one in estimates:
        lines = [
            {"metric": label(metric)}
            | interval_cells(model, interval)
            | interval_cells(f"difference from {outcome.baseline.description}", one.against_baseline.get(metric))
            for metric, interval in one.metrics.items()
        ]
        losses = listed([label(metric) for metric in one.metrics if lower_is_better(metric)])
        paired = "; differences are paired" * bool(one.against_baseline)
        caption = f"With 95% intervals{paired}. Lower is better for {losses}. {outcome.metric_definitions}"
        title = f"The {model}, {kind_of_figure(one)}"
        blocks.append(Table(f"estimate_{one.kind}", title, caption, pd.DataFrame(lines), is_folded=one is not headline))
    return Section("Expected performance", blocks)

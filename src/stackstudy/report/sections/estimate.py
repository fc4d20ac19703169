"""The figure to publish."""

import pandas as pd

from stackstudy.evaluation.verdict import kind_of_figure, with_interval
from stackstudy.outcomes.metrics import label, lower_is_better
from stackstudy.report.blocks import Block, Section, Table, interval_cells, listed
from stackstudy.report.contents import Contents


def estimate(contents: Contents) -> Section:
    outcome = contents.outcome
    headline = contents.estimates[0]
    metric = next(metric for metric in outcome.headline_metrics if metric in headline.metrics)
    blocks: list[Block] = [
        f"The figure to publish is the champion's {label(metric)} of {with_interval(headline.metrics[metric])}, "
        f"{headline.description}."
    ]
    for one in contents.estimates:
        lines = [
            {"metric": label(metric)}
            | interval_cells("champion", interval)
            | interval_cells(f"difference from {outcome.baseline.description}", one.against_baseline.get(metric))
            for metric, interval in one.metrics.items()
        ]
        losses = listed([label(metric) for metric in one.metrics if lower_is_better(metric)])
        caption = (
            f"With 95% intervals; differences are paired. Lower is better for {losses}. {outcome.metric_definitions}"
        )
        title = f"The champion, {kind_of_figure(one)}"
        blocks.append(Table(f"estimate_{one.kind}", title, caption, pd.DataFrame(lines), is_folded=one is not headline))
    return Section("Expected performance", blocks)

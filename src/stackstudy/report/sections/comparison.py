"""A model beside a score in use, or beside another study's model."""

import math
from functools import partial

import numpy as np
import pandas as pd

from stackstudy.evaluation.paired import Comparison
from stackstudy.outcomes.metrics import label
from stackstudy.report.blocks import FULL_WIDTH, HALF_WIDTH, Block, Figure, Section, Table, interval_cells
from stackstudy.report.contents import ROWS_OF_KIND
from stackstudy.report.plots import curves

MOST_PANELS, ACROSS = 6, 2


def comparison_section(found: Comparison | None) -> Section | None:
    if found is None:
        return None
    first, second = found.names
    lines = pd.DataFrame(
        {"metric": label(metric)}
        | interval_cells(first, found.first[metric])
        | interval_cells(second, found.second.get(metric))
        | interval_cells("difference", gain)
        for metric, gain in found.difference.items()
    )
    caption = f"On {found.rows:,} {ROWS_OF_KIND[found.kind]}. The differences are paired, with 95% intervals."
    blocks: list[Block] = [found.verdict, Table("comparison", f"Beside {second}", caption, lines), *found.notes]
    return Section(f"Comparison with {second}", [*blocks, *_decision_curves(found)])


def _decision_curves(found: Comparison) -> list[Block]:
    if not found.decision_curves:
        return []
    thresholds, (first, second) = np.array(found.decision_curves[0].thresholds), found.names
    benefits = {
        one.event: {
            first: np.array(one.first),
            second: np.array(one.second),
            "Treat all": np.array(one.treat_all),
            "Treat none": 0 * thresholds,
        }
        for one in found.decision_curves
    }
    drawn = {event if len(benefits) > 1 else "": one for event, one in list(benefits.items())[-MOST_PANELS:]}
    return [
        Figure(
            "comparison_decision_curve",
            "Both decision curves",
            "At each threshold, deciding by the higher curve does more good.",
            (HALF_WIDTH if len(drawn) == 1 else FULL_WIDTH, 3.8 * math.ceil(len(drawn) / ACROSS)),
            partial(curves.decision, thresholds=thresholds, by_title=drawn, across=ACROSS),
            pd.concat(pd.DataFrame({"event": event, "threshold": thresholds} | one) for event, one in benefits.items()),
        )
    ]

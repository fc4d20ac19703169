"""Another cohort: beside the one that the model learned from, and as a line in the study's report."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from stackstudy.evaluation.external import CALIBRATION, Validation
from stackstudy.outcomes.metrics import label
from stackstudy.outcomes.outcome import Outcome
from stackstudy.report.blocks import Block, Section, Table, interval_cells, percent
from stackstudy.report.contents import Flow
from stackstudy.report.sections.cohort import characteristics, flow

DEVELOPMENT, VALIDATION = "Development", "Validation"


@dataclass(frozen=True, eq=False)
class Cohorts:
    flow: Flow
    counts: dict[str, dict[str, int]]  # for each cohort that is known, the rows of each stratum
    means: dict[str, dict[str, float]]  # and the mean of an outcome that is an amount, under its heading
    characteristics: pd.DataFrame
    remark: str  # on what the characteristics lack
    notes: Sequence[str]  # on how the table was read


def cohorts(found: Cohorts) -> Section:
    def line(name: str, counts: dict[str, int]) -> dict[str, object]:
        rows, strata = sum(counts.values()), counts if len(counts) > 1 else {}
        shares = {f"with “{stratum}”": f"{count:,} ({percent(count / rows)})" for stratum, count in strata.items()}
        return {"cohort": name, "rows": rows, **shares, **found.means.get(name, {})}

    sizes = pd.DataFrame(line(name, counts) for name, counts in found.counts.items())
    blocks: list[Block] = [
        *flow([found.flow]),
        Table("cohorts", "Rows and outcomes", "The model learned from the development cohort.", sizes),
        characteristics("characteristics", "The two cohorts side by side", found.characteristics, found.remark),
        *found.notes,
    ]
    return Section("Cohorts", blocks)


def validations(found: Sequence[Validation], outcome: Outcome) -> Section | None:
    if not found:
        return None

    def line(one: Validation) -> dict[str, object]:
        cells: dict[str, object] = {"cohort": one.cohort, "model": one.title, "rows": one.estimate.rows}
        for metric in (*outcome.headline_metrics[:2], *CALIBRATION):
            cells |= interval_cells(label(metric), (one.estimate.metrics | one.calibration).get(metric))
        return cells

    caption = "With 95% intervals, the newest first. The slope and observed over expected are ideally 1."
    table = Table("external_validation", "In other cohorts", caption, pd.DataFrame(map(line, found)))
    return Section("External validation", [found[0].summary(outcome), table])

"""What became of every row of each file."""

from collections.abc import Sequence

import numpy as np

from stackstudy.data.cohort import Cohort
from stackstudy.data.reading import Table
from stackstudy.data.targets import read_targets
from stackstudy.evaluation.estimate import Estimate
from stackstudy.outcomes.outcome import Outcome
from stackstudy.report.contents import Flow
from stackstudy.study.report_inputs.samples import Sample

SEEN = "a copy of a training row, or a visit of a training patient"


def flows(table: Table, cohort: Cohort, estimates: Sequence[Estimate], samples: Sequence[Sample]) -> list[Flow]:
    training, held = len(cohort.train), len(cohort.holdout or ())
    validated = next(one.rows for one in estimates if one.kind not in ("holdout", "test"))
    uses = {
        "Held out, and only scored": held,
        "Trained on, and scored by cross-validation": validated,
        "Trained on, and too early to be scored": training - validated,
    }
    blank = len(table.frame) - training - held
    found = [Flow("The study's table", len(table.frame), {_blank(cohort.outcome): blank}, uses)]
    if sample := next((one for one in samples if one.kind == "test"), None):
        found.append(flow_of_other("The test file", sample.table, cohort.outcome, len(sample.rows)))
    elif estimate := next((one for one in estimates if one.kind == "test"), None):
        found.append(Flow("The test file", None, {}, {"Scored": estimate.rows}))
    return found


def flow_of_other(name: str, table: Table, outcome: Outcome, scored: int) -> Flow:
    """Of a table on which a model was only tested."""
    labelled = int(np.count_nonzero(outcome.strata(read_targets(table, outcome)) >= 0))
    exclusions = {_blank(outcome): len(table.frame) - labelled, SEEN: labelled - scored}
    return Flow(name, len(table.frame), exclusions, {"Scored": scored})


def _blank(outcome: Outcome) -> str:
    return f"no value for {' or '.join(f'“{name}”' for name in outcome.columns)}"

"""The section that only classes have."""

from functools import partial

import numpy as np
import pandas as pd

from stackstudy.outcomes.class_metrics import confusion
from stackstudy.outcomes.classes import Classes
from stackstudy.report.blocks import FULL_WIDTH, Block, Figure, Section, Table
from stackstudy.report.contents import Contents
from stackstudy.report.plots import charts

MAX_MATRIX_CLASSES = 30


def predicted_classes(contents: Contents) -> Section:
    assert isinstance(contents.outcome, Classes)
    return Section("Predicted classes", [_confusion(contents, contents.outcome)])


def _confusion(contents: Contents, outcome: Classes) -> Block:
    scored, classes, threshold = contents.scored, outcome.classes, outcome.threshold
    counts = {
        model: confusion(scored.targets, outcome.decide(risks), len(classes))
        for model, risks in (("Champion", scored.champion), (outcome.baseline.title, scored.baseline))
    }
    frame = pd.DataFrame(
        {"model": model, "observed": classes[observed], "predicted": classes[predicted], "rows": int(rows)}
        for model, found in counts.items()
        for (observed, predicted), rows in np.ndenumerate(found)
    )
    rule = f"positive from a risk of {threshold}" if threshold else "the most probable class"
    if len(classes) > MAX_MATRIX_CLASSES:
        return Table("confusion", "Confusion matrices", f"The prediction is {rule}.", frame, is_folded=True)
    return Figure(
        "confusion",
        "Confusion matrices",
        f"Rows, shaded by their share of the observed class. The prediction is {rule}.",
        (FULL_WIDTH, min(1.6 + 0.5 * len(classes), 5)),
        partial(charts.confusion_matrices, counts=counts, classes=classes),
        frame,
    )

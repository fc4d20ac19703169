"""The section that only classes have."""

from functools import partial

import numpy as np
import pandas as pd

from stackstudy.outcomes.class_metrics import confusion
from stackstudy.outcomes.classes import Classes
from stackstudy.report.blocks import FULL_WIDTH, HALF_WIDTH, Block, Figure, Section, Table
from stackstudy.report.contents import Performance
from stackstudy.report.plots import charts
from stackstudy.serving.schema import counted

MAX_MATRIX_CLASSES = 30


def predicted_classes(performance: Performance) -> Section:
    outcome = performance.outcome
    assert isinstance(outcome, Classes)
    counts = {
        model: confusion(performance.scored.targets, outcome.decide(risks), len(outcome.classes))
        for model, risks in performance.predictions.items()
    }
    return Section("Predicted classes", [_finding(performance, counts, outcome), _matrices(counts, outcome)])


def _finding(performance: Performance, counts: dict[str, np.ndarray], outcome: Classes) -> str:
    own = counts[performance.model]
    errors = own - np.diag(own.diagonal())
    if not errors.any():
        return f"{performance.subject.capitalize()} puts every row in its right class."
    observed, predicted = np.unravel_index(errors.argmax(), errors.shape)
    return (
        f"{performance.subject.capitalize()}'s commonest mistake is to predict “{outcome.classes[predicted]}” where "
        f"“{outcome.classes[observed]}” was observed, which it does in {counted(int(errors.max()), 'row')}."
    )


def _matrices(counts: dict[str, np.ndarray], outcome: Classes) -> Block:
    classes, threshold = outcome.classes, outcome.threshold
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
        f"Counts of rows, shaded by their share of the observed class. The prediction is {rule}.",
        (FULL_WIDTH if len(counts) > 1 else HALF_WIDTH, min(1.4 + 0.4 * len(classes), 5)),
        partial(charts.confusion_matrices, counts=counts, classes=classes),
        frame,
    )

"""Questions the registered champion about the user's columns."""

from collections.abc import Sequence

import numpy as np

from stackstudy.evaluation.explanations import MOST_EXPLAINED, Probe, permutation_importance, shap_values
from stackstudy.outcomes.outcome import Outcome
from stackstudy.report.contents import ROWS_OF_KIND, Effect, Explanation
from stackstudy.serving.model import Model
from stackstudy.serving.schema import Schema
from stackstudy.study.report_inputs.samples import Sample, column_bands

SHAP_BANDS, SHAP_LEVELS = 6, 8
# Permutation may take this long, and SHAP twice that. A large cohort's models are slower, so it gets longer.
SECONDS, MORE_SECONDS_PER_ROW, MAX_SECONDS = 0.8, 1.5e-4, 8.0


def explain(model: Model, outcome: Outcome, schema: Schema, samples: Sequence[Sample], seed: int) -> Explanation:
    sample = samples[0]
    rows, names = sample.rows, [column.name for column in schema.columns]
    probe = Probe(outcome, model.predict_encoded, rows.features, np.array(schema.sources))
    seconds = min(SECONDS + MORE_SECONDS_PER_ROW * len(samples[-1].rows), MAX_SECONDS)
    importance = permutation_importance(probe, rows.targets, seed, seconds)
    # A column that the model leans on to its own harm needs explaining as much as one that helps.
    leading = importance.columns[np.argsort(-np.abs(importance.rises).mean(axis=1), kind="stable")[:MOST_EXPLAINED]]
    found = shap_values(probe, leading, seed, 2 * seconds)
    explained = rows.take(found.rows)
    return Explanation(
        rows=f"the {ROWS_OF_KIND[sample.kind] if sample.is_untouched else 'training rows'}",
        is_in_sample=not sample.is_untouched,
        rises={names[column]: rises for column, rises in zip(importance.columns, importance.rises, strict=True)},
        effects=[
            Effect(
                names[column], found.values[:, index], column_bands(schema, column, explained, SHAP_BANDS, SHAP_LEVELS)
            )
            for index, column in enumerate(leading)
        ],
        rest=found.values[:, -1] if found.values.shape[1] > len(leading) else None,
    )

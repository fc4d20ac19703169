"""Questions the registered champion about the user's columns."""

from collections.abc import Mapping, Sequence

import numpy as np

from stackstudy.data.cohort import Cohort
from stackstudy.evaluation.explanations import MOST_EXPLAINED, Probe, permutation_importance, shap_values
from stackstudy.families.family import Size
from stackstudy.outcomes.outcome import Outcome
from stackstudy.preprocessing.preparation import Preparation, model_params
from stackstudy.report.contents import ROWS_OF_KIND, Effect, Ensemble, Explanation
from stackstudy.serving.model import Model
from stackstudy.serving.schema import Schema
from stackstudy.study.report_inputs.samples import Sample, column_bands
from stackstudy.trials.family_spec import FamilySpec

SHAP_BANDS, SHAP_LEVELS = 6, 8
MOST_PREDICTIONS = 30_000  # for permutation, and SHAP has twice as many
# A slow champion gets as many as should take this long. A large cohort's models are slower, so it gets longer.
SECONDS, MORE_SECONDS_PER_ROW, MAX_SECONDS = 0.8, 1.5e-4, 8.0
SECONDS_PER_CELL = 3e-9  # to shuffle a row. A fold model takes about five times that to prepare it


def affordable_predictions(champion: Ensemble, cohort: Cohort, families: Mapping[str, FamilySpec]) -> int:
    """From what the members' families declare. Timing them would give another report on each run."""
    outcome, features = cohort.outcome, len(cohort.schema.sources)
    each = 0.0
    for trial, _ in champion.members:
        family, preparation = families[trial.family].family, Preparation.of(trial.params)
        learner = outcome.for_loss(outcome.loss_among(family.losses))
        columns = min(features, preparation.screen or features)
        size = Size(len(cohort.train), min(columns, preparation.select_k or columns), learner.learner_outputs)
        passes = max(outcome.width // learner.learner_outputs, 1)
        params = model_params(trial.params | trial.settled)
        each += passes * family.prediction_cost(params, size) + 5 * SECONDS_PER_CELL * columns
    fitted_whole = champion.whole_fits / len(champion.members)
    each = each * (fitted_whole + (1 - fitted_whole) * cohort.split_count) + SECONDS_PER_CELL * features
    return min(int(min(SECONDS + MORE_SECONDS_PER_ROW * len(cohort.train), MAX_SECONDS) / each), MOST_PREDICTIONS)


def explain(
    model: Model, outcome: Outcome, schema: Schema, samples: Sequence[Sample], seed: int, predictions: int
) -> Explanation:
    sample = samples[0]
    rows, names = sample.rows, [column.name for column in schema.columns]
    probe = Probe(outcome, model.predict_encoded, rows.features, np.array(schema.sources))
    importance = permutation_importance(probe, rows.targets, seed, predictions)
    # A column that the model leans on to its own harm needs explaining as much as one that helps.
    leading = importance.columns[np.argsort(-np.abs(importance.rises).mean(axis=1), kind="stable")[:MOST_EXPLAINED]]
    found = shap_values(probe, leading, seed, 2 * predictions)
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

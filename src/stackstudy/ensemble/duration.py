"""How much of a wall-clock budget the search must leave for the ensemble job."""

from collections.abc import Sequence

from stackstudy.data.cohort import Cohort
from stackstudy.preprocessing.fitting import MAX_INDICATORS
from stackstudy.settings import Settings
from stackstudy.trials.records import Trial, by_family, ranked


def ensemble_seconds(
    cohort: Cohort, settings: Settings, trials: Sequence[Trial], untouched_rows: int, workers: int
) -> float:
    """The constants were measured on the machine that docs/benchmarks.md describes."""
    rows, classes = len(cohort.train), len(cohort.outcome.classes)
    splits = len(cohort.folds) * settings.validation.folds
    bests = [best for family in by_family(trials).values() for best in ranked(family, settings.search.metric)[:1]]
    columns = sum(min(max(levels, 1), MAX_INDICATORS) for levels in cohort.schema.levels)
    fitting = sum(trial.seconds for trial in bests)

    registering = (0.025 + 3e-5 * len(cohort.schema.levels)) * (len(bests) + 3) + 0.0005 * len(trials)
    stacking = splits * classes * (0.015 + 1e-5 * min(rows, 10_000))
    estimating = 0.5 + 1e-5 * rows * classes
    baseline = splits * 8e-8 * min(rows, 50_000) * columns
    # The champion's members about double the models that must be refitted or asked for risks.
    refitting = 3 * fitting / splits if settings.ensembles.refit else 0
    predicting = (0.3 * fitting * untouched_rows / rows + 0.5) if untouched_rows else 0
    return registering + (stacking + estimating + baseline + refitting + predicting) / min(max(workers, 1), 4)

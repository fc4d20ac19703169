"""A study's tables in MLflow's UI: their saved views, and the numbers in them."""

import json
import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate
from typing import Any

from stackstudy.outcomes.metrics import Scores, label, lower_is_better
from stackstudy.tracking.keys import FAMILY_TAG, KIND_TAG, LISTED_TAG, VIEW_TAG
from stackstudy.trials.records import Trial, by_family

LEADERBOARD, TRIALS = "leaderboard", "trials"
EXPERIMENT_KIND = {"mlflow.experimentKind": "custom_model_development"}
MAX_PARAMETER_COLUMN_CHARACTERS = 1100  # so that a view, which names each column three times, fits in a tag
HEADER_PIXELS_PER_CHARACTER, HEADER_MARGIN_PIXELS, MIN_COLUMN_PIXELS = 7, 40, 90
BRIEF_METRICS = 2  # where more would push a trial's parameters out of sight, or overflow a cell


def trials_view(family: str) -> str:
    return f"{TRIALS}-{family}"


def rounded(metrics: Mapping[str, float]) -> dict[str, float]:
    """The UI shows every digit that it is given. A small value, such as an error in mol/l, keeps three."""
    return {name: round(value, 4) if abs(value) >= 0.01 else float(f"{value:.3g}") for name, value in metrics.items()}


def trial_cells(trial: Trial, metrics: Sequence[str]) -> dict[str, float]:
    """The scores that tables of trials show. They are copies, because a study is continued from the exact ones."""
    scores = {_trial_column(metric): trial.scores.get(metric, math.nan) for metric in metrics[:BRIEF_METRICS]}
    return rounded({name: value for name, value in scores.items() if math.isfinite(value)})


def trial_parameters(trial: Trial) -> dict[str, Any]:
    """What the trial was given, and what its training settled, such as the number of trees."""
    changed = {name: value for name, value in trial.settled.items() if trial.params.get(name) != value}
    return trial.params | {f"settled_{name}" if name in trial.params else name: one for name, one in changed.items()}


def source_cell(scores: Scores, metrics: Sequence[str]) -> dict[str, str]:
    """A run's tag. A plain MLflow server falls back to its default columns on a reload, and this is one of them."""
    shown = rounded({label(metric): scores[metric] for metric in metrics[:BRIEF_METRICS] if metric in scores})
    return {"mlflow.source.name": ", ".join(f"{name} {value}" for name, value in shown.items())}


def saved_views(metrics: Sequence[str], trials: Sequence[Trial], created: int) -> dict[str, str]:
    """Experiment tags. Their format is the UI's own, so a browser test guards it. The first metric ranks."""

    def view(key: str, name: str, condition: str, columns: list[str]) -> dict[str, str]:
        state = {
            "searchFilter": condition,
            "orderByKey": f"metrics.`cv_{metrics[0]}`",
            "orderByAsc": lower_is_better(metrics[0]),
            "selectedColumns": columns,
            "columnOrder": columns,
            "columnWidths": {column: _width(column) for column in columns},
        }
        saved = {"name": name, "createdAt": created, "state": json.dumps(state)}
        return {f"{VIEW_TAG}.{key}": json.dumps(saved)}

    ranking = [*(f"metrics.`cv_{metric}`" for metric in metrics), "metrics.`trials`"]
    scores = [f"metrics.`{_trial_column(metric)}`" for metric in metrics[:BRIEF_METRICS]]
    is_trial, family_tag = f"tags.`{KIND_TAG}` = 'trial'", f"tags.`{FAMILY_TAG}`"
    tags = view(LEADERBOARD, "Leaderboard", f"tags.`{LISTED_TAG}` = 'true'", ranking)
    tags |= view(TRIALS, "Trials", is_trial, [family_tag, *scores, *_parameter_columns(trials)])
    for family, own in by_family(trials).items():
        condition = f"{is_trial} and {family_tag} = '{family}'"
        tags |= view(trials_view(family), f"Trials of {family}", condition, [*scores, *_parameter_columns(own)])
    return tags


def _width(column: str) -> int:
    name = column.partition("`")[2].removesuffix("`")
    return max(MIN_COLUMN_PIXELS, HEADER_PIXELS_PER_CHARACTER * len(name) + HEADER_MARGIN_PIXELS)


def _trial_column(metric: str) -> str:
    return f"rounded_cv_{metric}"


def _parameter_columns(trials: Iterable[Trial]) -> list[str]:
    """Those that differ between trials come first."""
    values: dict[str, set[str]] = {}
    for trial in trials:
        for name, value in trial_parameters(trial).items():
            values.setdefault(name, set()).add(str(value))
    columns = [f"params.`{name}`" for name in sorted(values, key=lambda name: len(values[name]) == 1)]
    ends = accumulate(len(json.dumps(json.dumps(column))) for column in columns)
    return [column for column, end in zip(columns, ends, strict=True) if end <= MAX_PARAMETER_COLUMN_CHARACTERS]

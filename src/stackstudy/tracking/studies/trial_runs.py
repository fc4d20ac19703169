"""A trial as an MLflow run, and back."""

import json
import math
from dataclasses import asdict, dataclass
from typing import Any, Self, cast

from stackstudy.tracking import keys
from stackstudy.tracking.store.files import arrays_to_bytes
from stackstudy.tracking.store.reading import Run
from stackstudy.tracking.store.writing import Tags, json_tags, milliseconds_now, read_json_tags
from stackstudy.tracking.studies.stored import StoredStudy
from stackstudy.tracking.studies.upgrade import from_format_1
from stackstudy.tracking.ui.notes import trial_note
from stackstudy.tracking.ui.view import trial_cells, trial_parameters
from stackstudy.trials.records import Result, Status, Trial, ranked

MAX_ERROR_CHARACTERS = 2000


def cv_metrics(scores: dict[str, float]) -> dict[str, float]:
    return {f"cv_{metric}": value for metric, value in scores.items()}


def trial_files(result: Result) -> dict[str, bytes]:
    if result.risks is None:
        return {}
    scores = {keys.SCORES_FILE: arrays_to_bytes({keys.RISKS_ARRAY: result.risks, **result.fold_scores})}
    return scores | ({keys.FOLD_MODELS_FILE: result.model} if result.model else {})


def log_trial(study: StoredStudy, family_run_id: str, result: Result, ticket: str) -> str:
    """Gives the address of the run's files."""
    trial = result.trial
    # MLflow gives parameters back as text, so their exact values go in a tag as well.
    exact = {name: getattr(trial, name) for name in ("number", "params", "is_start", "settled", "is_lost")}
    tags = {
        keys.KIND_TAG: "trial",
        keys.FAMILY_TAG: trial.family,
        keys.PARENT_TAG: family_run_id,
        keys.TICKET_TAG: ticket,
        keys.VERSIONS_TAG: json.dumps(result.versions),
        keys.NOTE_TAG: trial_note(trial, study.links),
        **json_tags(keys.TRIAL_TAG, exact),
    }
    if trial.error:
        tags[keys.ERROR_TAG] = trial.error[:MAX_ERROR_CHARACTERS]
    metrics = {name: value for name, value in cv_metrics(trial.scores).items() if math.isfinite(value)}
    metrics["seconds"] = trial.seconds
    store, ended = study.store, milliseconds_now()
    started = ended - int(trial.seconds * 1000)
    place = store.write.create_run(study.experiment_id, trial.name, tags, started)
    store.write.log(place.run_id, metrics | trial_cells(trial, study.shown_metrics), trial_parameters(trial))
    store.files(place.artifact_uri).write(trial_files(result))
    store.write.end_run(place.run_id, trial.status, ended)  # last: only now does the run count
    return place.artifact_uri


def read_trial(run: Run) -> Trial | None:
    """None for a run that was not written whole."""
    tags, metrics = run.tags, run.metrics
    if run.status == "RUNNING":
        return None
    try:
        exact = read_json_tags(keys.TRIAL_TAG, tags)
    except json.JSONDecodeError:  # the first release cut long parameters off
        return None
    return Trial(
        family=tags[keys.FAMILY_TAG],
        status=cast(Status, run.status),
        seconds=metrics.get("seconds", 0.0),
        scores={name.removeprefix("cv_"): value for name, value in metrics.items() if name.startswith("cv_")},
        **from_format_1("trial", exact | {"error": tags.get(keys.ERROR_TAG)}),
    )


@dataclass(frozen=True)
class Standing:
    """One family's line on the leaderboard. Its run carries it, so that nobody has to read every trial."""

    trials: int = 0
    failed: int = 0
    best: Trial | None = None
    error: str | None = None  # the latest

    def after(self, trial: Trial, metric: str) -> Self:
        best = ranked(filter(None, (self.best, trial)), metric)
        has_failed = trial.status == "FAILED"
        error = (trial.error or "")[:MAX_ERROR_CHARACTERS] if has_failed else self.error
        return type(self)(
            self.trials + (trial.status != "KILLED"), self.failed + has_failed, next(iter(best), None), error
        )

    def to_tags(self) -> dict[str, str]:
        return json_tags(keys.STANDING_TAG, asdict(self))

    @classmethod
    def from_tags(cls, tags: Tags) -> Self:
        values: dict[str, Any] = read_json_tags(keys.STANDING_TAG, tags)
        values["best"] = values["best"] and Trial(**values["best"])
        return cls(**values)

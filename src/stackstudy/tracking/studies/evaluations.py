"""A model's external validations: a run for each, beside the study whose model it judged."""

from collections.abc import Mapping
from dataclasses import asdict

from stackstudy.evaluation.external import Validation
from stackstudy.outcomes.outcome import Outcome
from stackstudy.tracking import keys
from stackstudy.tracking.store.writing import json_tags
from stackstudy.tracking.studies.homes import Home
from stackstudy.tracking.ui.notes import note
from stackstudy.tracking.ui.reports import for_store


def log_evaluation(
    home: Home, found: Validation, outcome: Outcome, params: Mapping[str, object], report: Mapping[str, bytes]
) -> str:
    """Gives the run's id. The tag that lists it comes last, when its report is there to link to."""
    write, kind = home.store.write, found.estimate.kind
    place = write.create_run(home.experiment_id, f"{kind} validation", {keys.KIND_TAG: "evaluation"})
    home.store.files(place.artifact_uri).write(for_store(report))
    metrics = {
        f"{kind}_{metric}{suffix}": value
        for metric, interval in (found.estimate.metrics | found.calibration).items()
        for suffix, value in (("", interval.value), ("_low", interval.low), ("_high", interval.high))
    }
    shown = note(found.summary(outcome), home.links, {"Report": home.links.report(place.run_id)})
    tags = {keys.NOTE_TAG: shown} | json_tags(keys.VALIDATION_TAG, asdict(found))
    write.log(place.run_id, metrics, {"model": found.model, "version": found.version, **params}, tags)
    write.end_run(place.run_id)
    return place.run_id

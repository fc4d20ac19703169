"""Logs an external validation beside the study whose model it judged."""

from collections.abc import Mapping

from stackstudy.evaluation.estimate import Estimate
from stackstudy.tracking import keys
from stackstudy.tracking.studies.stored import StoredStudy
from stackstudy.tracking.ui.notes import note


def log_evaluation(study: StoredStudy, estimate: Estimate, params: Mapping[str, object], sentence: str) -> str | None:
    """Gives the run's id, unless the store is read-only."""
    if study.store.is_read_only:
        return None
    write = study.store.write
    tags = {keys.KIND_TAG: "evaluation", keys.NOTE_TAG: note(sentence, study.links)}
    run_id = write.create_run(study.experiment_id, f"{estimate.kind} validation", tags).run_id
    metrics = {
        f"{estimate.kind}_{metric}{suffix}": value
        for metric, interval in estimate.metrics.items()
        for suffix, value in (("", interval.value), ("_low", interval.low), ("_high", interval.high))
    }
    write.log(run_id, metrics, params)
    write.end_run(run_id)
    return run_id

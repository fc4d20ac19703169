"""Logs an external validation beside the study whose model it judged."""

from collections.abc import Mapping

from stackstudy.evaluation.estimate import Estimate
from stackstudy.tracking import keys
from stackstudy.tracking.studies import StoredStudy
from stackstudy.tracking.view import describe


def log_evaluation(study: StoredStudy, estimate: Estimate, params: Mapping[str, object], sentence: str) -> str:
    client = study.store.client
    tags = {keys.KIND_TAG: "evaluation", keys.NOTE_TAG: describe(sentence)}
    run_id = client.create_run(study.experiment_id, tags=tags, run_name="external validation").info.run_id
    metrics = {
        f"external_{metric}{suffix}": value
        for metric, interval in estimate.metrics.items()
        for suffix, value in (("", interval.value), ("_low", interval.low), ("_high", interval.high))
    }
    study.store.log(run_id, metrics, params)
    client.set_terminated(run_id)
    return run_id

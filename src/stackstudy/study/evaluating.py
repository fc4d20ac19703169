"""The verb that validates a finished model on another cohort."""

from contextlib import ExitStack, suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from stackstudy.errors import InputError
from stackstudy.evaluation.calibration import overall_calibration
from stackstudy.evaluation.estimate import estimate_untouched
from stackstudy.evaluation.external import Validation, calibration_json
from stackstudy.evaluation.paired import Comparison
from stackstudy.evaluation.thresholds import net_benefit
from stackstudy.outcomes.event import Event
from stackstudy.outcomes.outcome import Outcome
from stackstudy.report.contents import Performance, Subgroups
from stackstudy.study.listener import Listener
from stackstudy.study.models import LoadedModel, load
from stackstudy.study.new_cohort import NewCohort
from stackstudy.study.options import EvaluateOptions
from stackstudy.study.report_inputs.samples import Sample, subgroups_of
from stackstudy.study.reporting import REPORT, as_saved
from stackstudy.study.rivals import against_score
from stackstudy.study.summary import estimate_json
from stackstudy.tracking.store.opening import open_store
from stackstudy.tracking.studies.evaluations import log_evaluation
from stackstudy.tracking.studies.homes import Home
from stackstudy.tracking.studies.stored import NameTaken, StoredStudy
from stackstudy.tracking.ui.refreshing import refresh_pages

THRESHOLDS = (0.05, 0.1, 0.2, 0.3, 0.4, 0.5)


@dataclass(frozen=True, repr=False)
class Evaluation:
    outcome: Outcome
    validation: Validation
    counts: dict[str, int]  # of the scored rows
    not_scored: dict[str, int]  # rows, by the reason
    net_benefit: list[dict[str, Any]]  # a line for each event and threshold
    subgroups: dict[str, list[dict[str, Any]]]  # by column
    against: Comparison | None
    report: Path | None = None

    @property
    def rows(self) -> int:
        return self.validation.estimate.rows

    @property
    def kind(self) -> str:
        """`external`, or `apparent` if the model had seen every row."""
        return self.validation.estimate.kind

    @property
    def estimate(self) -> dict[str, dict[str, float]]:
        """The metrics, each with `value`, `low` and `high`."""
        return asdict(self.validation.estimate)["metrics"]

    @property
    def calibration(self) -> dict[str, Any]:
        """`slope` and `observed_over_expected`, in the same form."""
        return calibration_json(self.validation.calibration)

    @property
    def verdict(self) -> str:
        return self.validation.summary(self.outcome)

    def to_json(self) -> dict[str, Any]:
        return {
            "outcome": self.outcome.kind,
            **self.outcome.facts(self.counts),
            **self.validation.to_json(),
            **estimate_json(self.validation.estimate, self.outcome),
            "not_scored": self.not_scored,
            "net_benefit": self.net_benefit,
            "subgroups": self.subgroups,
            "against": self.against and self.against.to_json(),
            "verdict": self.verdict,
            "report": self.report and str(self.report),
        }

    def __repr__(self) -> str:
        return self.verdict


def evaluate(model: str | Path, source: Any, options: EvaluateOptions, listener: Listener) -> Evaluation:
    if options.output is not None:
        REPORT.check(options.output)
    loaded = load(model, options.tracking_uri, listener)
    cohort = NewCohort.read(source, loaded, options)
    with ExitStack() as stack:
        home = None
        if loaded.version is not None:
            with suppress(NameTaken):  # a version that was copied to another store
                home = Home.find(stack.enter_context(open_store(options.tracking_uri)), loaded.served.manifest["study"])
        study = home.study if home else None
        cohort = cohort.unseen_by(loaded, study)
        cohort.tell(listener)
        found, performance = _assess(loaded, cohort, options)
        log_to = home if home and not home.store.is_read_only else None
        if log_to is None and options.output is None:
            return found

        from stackstudy.study.report_inputs.external import write_validation_report  # slow to import

        files = write_validation_report(found.validation, performance, found.against, loaded, cohort, study)
        if options.output is not None:
            REPORT.write(options.output, as_saved(files, options.output), cohort.table.path)
        run = _log(log_to, found, cohort, files) if log_to else None
    return replace(found, validation=replace(found.validation, run=run), report=options.output)


def _assess(loaded: LoadedModel, cohort: NewCohort, options: EvaluateOptions) -> tuple[Evaluation, Performance]:
    table, outcome, rows, kind = cohort.table, cohort.outcome, cohort.rows, cohort.kind
    columns = table.names(options.subgroups, "--subgroups")
    predictions, against = loaded.served.predict_encoded(rows.features), None
    if options.against is not None:
        if table.column(options.against, "--against") in outcome.columns:
            raise InputError(f"--against {options.against!r} is the outcome itself. Name the column of a score.")
        against = against_score(table, options.against, kind, rows, predictions, outcome, seed=0)
    sample = Sample(kind, table, rows, {"champion": predictions})
    performance = Performance(
        outcome,
        sample.scored,
        estimate_untouched(kind, rows, predictions, None, outcome, seed=0),
        [subgroups_of(column, [sample], loaded.schema, outcome, seed=0) for column in columns],
        options.threshold or getattr(outcome, "threshold", None),
        "Model",
    )
    events = performance.own_events
    validation = Validation(
        model=loaded.served.manifest["alias"],
        version=loaded.version,
        cohort=table.path.name if table.path else "a table from Python",
        fingerprint=cohort.fingerprint,
        estimate=performance.estimate,
        calibration=overall_calibration(outcome, rows, predictions),
        calibration_of=events[-1].label if events and not performance.has_one_event else "",
    )
    thresholds = np.unique([*THRESHOLDS, performance.threshold or 0.5])
    found = Evaluation(
        outcome,
        validation,
        outcome.counts(rows.targets),
        dict(cohort.flow.exclusions),
        [line for event in events for line in _benefits(event, thresholds)],
        {one.column: _subgroup_lines(one, cohort) for one in performance.subgroups},
        against,
    )
    return found, performance


def _benefits(event: Event, thresholds: np.ndarray) -> list[dict[str, Any]]:
    own, of_all = (net_benefit(one, thresholds) for one in (event, replace(event, risk=np.ones(len(event.risk)))))
    return [
        {"event": event.label, "threshold": threshold, "model": benefit, "treat_all": treat_all}
        for threshold, benefit, treat_all in np.column_stack([thresholds, own, of_all]).tolist()
    ]


def _subgroup_lines(subgroups: Subgroups, cohort: NewCohort) -> list[dict[str, Any]]:
    def calibration(rows: np.ndarray) -> dict[str, Any]:
        found = overall_calibration(cohort.outcome, cohort.rows.take(rows), subgroups.scored.champion[rows])
        return calibration_json(found)

    return [
        {"subgroup": band.label, "rows": len(band.rows), "estimate": asdict(estimate)["metrics"]}
        | {"calibration": calibration(band.rows)}
        for band, estimate in subgroups.bands
    ]


def _log(home: Home, found: Evaluation, cohort: NewCohort, report: dict[str, bytes]) -> str:
    run = log_evaluation(
        home, found.validation, found.outcome, {"table": cohort.table.path, "rows": found.rows}, report
    )
    # Opened again: this took seconds, in which a run may have built other models.
    if home.study and (study := StoredStudy.open(home.store, home.name)).result:
        refresh_pages(study)
    return run

"""What the verbs give back."""

import html
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import pandas as pd

from stackstudy.data.cohort import Findings
from stackstudy.evaluation.breakdown import Breakdown
from stackstudy.evaluation.estimate import Estimate
from stackstudy.evaluation.external import Validation
from stackstudy.evaluation.paired import Comparison
from stackstudy.evaluation.verdict import verdict
from stackstudy.outcomes.metrics import as_loss
from stackstudy.outcomes.outcome import BASELINE, Outcome
from stackstudy.serving.schema import Schema
from stackstudy.settings import ENSEMBLES, Reading

if TYPE_CHECKING:
    from stackstudy.tracking.studies.stored import StoredStudy
    from stackstudy.tracking.studies.trial_runs import Standing


@dataclass(frozen=True)
class CohortSummary:
    outcome: Outcome
    counts: dict[str, int]  # the rows of each stratum
    kinds: dict[str, str]
    findings: Findings

    @classmethod
    def of(cls, schema: Schema, outcome: Outcome, counts: dict[str, int], findings: Findings) -> Self:
        return cls(outcome, counts, {column.name: column.kind for column in schema.columns}, findings)

    @property
    def rows(self) -> int:
        return sum(self.counts.values())

    def to_json(self) -> dict[str, Any]:
        return {
            "rows": self.rows,
            "features": list(self.kinds),
            "kinds": self.kinds,
            "outcome": self.outcome.kind,
            **self.outcome.facts(self.counts),
            "left_out": self.findings.left_out,
            "group": self.findings.grouped_by,
            "target": self.outcome.column,
            "warnings": list(self.findings.warnings),
        }


def estimate_json(estimate: Estimate | None, outcome: Outcome) -> dict[str, Any]:
    if estimate is None:
        return {"estimate": None, "estimate_kind": None}
    figures = asdict(estimate)
    return {
        "estimate": figures["metrics"],
        "estimate_kind": estimate.kind,
        "estimate_rows": estimate.rows,
        "times_scored": estimate.times_scored,
        f"against_{outcome.baseline.name}": figures["against_baseline"],
    }


@dataclass(frozen=True, repr=False)
class Study:
    name: str
    cohort: CohortSummary
    table: str | None
    reading: Reading
    metrics: tuple[str, ...]  # the leaderboard's columns; the first ranks
    shows_spread: bool
    models: list[dict[str, Any]]  # the leaderboard's lines, the best first
    not_reached: list[str]  # families with no finished or failed trial
    estimates: list[Estimate]
    weights: dict[str, float]  # the champion's members
    is_stale: bool  # trials have finished since the ensembles were built
    breakdown: Breakdown | None  # by site or period
    against: Comparison | None
    external: list[Validation]  # by `evaluate`, the newest first
    chosen_columns: list[str] | None  # under --max-columns, all that the models ask for
    has_baseline: bool  # whether the plain regression is registered
    report: Path | None = None
    is_running: bool = False  # another process is at work on it

    @property
    def trials(self) -> int:
        return sum(line["trials"] for line in self.models)

    @property
    def leaderboard(self) -> pd.DataFrame:
        """One row for each family and ensemble, the best first. A family's `cv_` scores are tuning scores."""
        return pd.DataFrame(self.models)

    @property
    def estimate(self) -> dict[str, dict[str, float]] | None:
        """The champion's metrics, each with `value`, `low` and `high`. None until ensembles are built."""
        return asdict(self.estimates[0])["metrics"] if self.estimates else None

    @property
    def verdict(self) -> str:
        if not self.estimates:
            return "No ensemble has been built yet."
        return verdict(self.estimates[0], self.cohort.outcome, self.cohort.findings.follow_up)

    def to_json(self) -> dict[str, Any]:
        return self.cohort.to_json() | {
            "study": self.name,
            "trials": self.trials,
            "running": self.is_running,
            "report": None if self.report is None else str(self.report),
            **estimate_json(self.estimates[0] if self.estimates else None, self.cohort.outcome),
            "estimates": {one.kind: asdict(one)["metrics"] for one in self.estimates},
            "external": [one.to_json() for one in self.external],
            "verdict": self.verdict,
            "leaderboard": self.models,
            "not_reached": self.not_reached,
            "weights": self.weights,
            **({"chosen_columns": self.chosen_columns} if self.chosen_columns else {}),
            **(self.breakdown.to_json() if self.breakdown else {}),
            **({"against": self.against.to_json()} if self.against else {}),
        }

    def _brief(self) -> pd.DataFrame:
        return pd.DataFrame(self.models, columns=["model", "trials", *(f"cv_{metric}" for metric in self.metrics)])

    def __repr__(self) -> str:
        return f"Study {self.name!r}\n{self._brief().round(4).to_string(index=False)}\n{self.verdict}"

    def _repr_html_(self) -> str:
        heading = f"<p><b>{html.escape(self.name)}</b>: {html.escape(self.verdict)}</p>"
        return heading + self._brief().round(4).to_html(index=False) + "<p>These tuning scores only rank.</p>"


def summarise(stored: "StoredStudy", standings: Mapping[str, "Standing"]) -> Study:
    record, result = stored.record, stored.result
    built, metrics = result.models if result else {}, record.outcome.shown_metrics(record.settings)
    blank = {f"cv_{metric}": None for metric in (*metrics, *record.outcome.usual_metrics)}
    lines: list[dict[str, Any]] = []
    for name, standing in standings.items():
        line: dict[str, Any] = {"model": name, "trials": standing.trials, "failed": standing.failed, **blank}
        if best := standing.best:
            line |= {f"cv_{metric}": value for metric, value in best.scores.items()}
            line |= {"params": best.params | best.settled}
            if name in built and built[name].members[0].trial == best.number:
                line |= built[name].scores | {"version": built[name].version, "holds_rows": built[name].holds_rows}
        if standing.trials:
            lines.append(line | ({"error": standing.error} if standing.error else {}))
    for model in (built[alias] for alias in ENSEMBLES if alias in built):
        registered = {"version": model.version, "holds_rows": model.holds_rows}
        lines.append({"model": model.alias, "trials": 0, "failed": 0, **blank, **model.scores, **registered})
    lines.sort(key=lambda line: (as_loss(metrics[0], line[f"cv_{metrics[0]}"]), line["model"]))
    finished = sum(standing.trials - standing.failed for standing in standings.values())
    members = built["champion"].members if built else []
    return Study(
        name=stored.name,
        cohort=CohortSummary.of(
            Schema.from_json(record.table_schema),
            record.outcome.under(stored.built_under.ensembles),
            record.counts,
            record.findings,
        ),
        table=record.table,
        reading=record.settings.reading,
        metrics=metrics,
        shows_spread=bool(record.settings.ensembles.metrics),
        models=lines,
        not_reached=[name for name in record.families if all(line["model"] != name for line in lines)],
        estimates=result.estimates if result else [],
        weights={f"{member.family}-{member.trial}": member.weight or 0.0 for member in members},
        breakdown=result.breakdown if result else None,
        against=result.against if result else None,
        external=stored.validations,
        chosen_columns=list(result.chosen_columns) if result and result.chosen_columns else None,
        has_baseline=BASELINE in built,
        is_stale=result is not None and result.trials != finished,
    )

"""Results on standard output, for people or as JSON."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from stackstudy.cli.console import print_json, print_table, say
from stackstudy.cli.external import print_validations
from stackstudy.cli.shell import command
from stackstudy.cli.validation import print_breakdown, print_comparison
from stackstudy.evaluation.estimate import Estimate
from stackstudy.evaluation.verdict import caveats, comparison, kind_of_figure, spelled
from stackstudy.outcomes.metrics import label, shown
from stackstudy.outcomes.outcome import Outcome
from stackstudy.serving.notes import counted
from stackstudy.settings import ENSEMBLES
from stackstudy.study.listener import Listener
from stackstudy.study.summary import CohortSummary, Study

if TYPE_CHECKING:
    from stackstudy.study.intake import Intake

BRIEF_FAMILIES = 5
MAX_LISTED_COLUMNS = 1000
LISTED_A_ROLE = 20  # in a table that has more


def _cohort_line(cohort: CohortSummary) -> str:
    size = f"{counted(cohort.rows, 'row')}, {counted(len(cohort.kinds), 'predictor')}"
    return f"{size}. The outcome {cohort.outcome.column!r} is {cohort.outcome.describe(cohort.counts)}."


def _role_lines(roles: dict[str, str]) -> Iterator[tuple[str, str]]:
    """Nobody reads thousands of lines, and drawing them takes longer than the check."""
    totals, seen = Counter(roles.values()), Counter[str]()
    for column, role in roles.items():
        seen[role] += 1
        if len(roles) <= MAX_LISTED_COLUMNS or seen[role] <= LISTED_A_ROLE:
            yield column, role
        elif seen[role] == totals[role]:
            yield f"and {totals[role] - LISTED_A_ROLE:,} more; -o FILE lists them", role


def print_check(intake: "Intake", as_json: bool) -> None:
    if as_json:
        intake.tell(Listener())
        print_json(intake.to_json())
        return
    summary, cohort = intake.summary, intake.cohort
    say(_cohort_line(summary) + "\n")
    left_out = {column: f"left out: {reason}" for column, reason in summary.findings.left_out.items()}
    outcome = dict(zip(summary.outcome.columns, ("outcome", "follow-up"), strict=False))
    predictors = {column: f"predictor ({kind})" for column, kind in summary.kinds.items()}
    print_table(["column", "role"], _role_lines(outcome | predictors | left_out), 2)
    grouping = f", grouped by {summary.findings.grouped_by!r}" if summary.findings.grouped_by else ""
    repeats = f", repeated {len(cohort.folds)} times" if len(cohort.folds) > 1 else ""
    held_out = f", with {counted(len(cohort.holdout), 'row')} held out" if cohort.holdout else ""
    say(f"\nRows in the {len(intake.fold_counts)} folds of cross-validation{grouping}{repeats}{held_out}:")
    folds = ([str(number), *map(str, counts)] for number, counts in enumerate(intake.fold_counts, 1))
    print_table(["fold", *summary.counts], folds)
    if notes := [*summary.findings.notes, *summary.findings.warnings]:
        say("\n" + "\n".join(notes))
    if doubts := intake.doubts:
        say("\n`run` will not start until these questions are answered. The list above takes the cautious answers.")
        print("\n" + "\n\n".join(doubts))  # unwrapped, so that a command can be pasted


def _print_estimate(estimate: Estimate, outcome: Outcome, metrics: Iterable[str]) -> None:
    figures = {
        name: estimate.metrics[name] for name in (*outcome.headline_metrics, *metrics) if name in estimate.metrics
    }
    lines = ([label(name), *spelled(one)] for name, one in figures.items())
    print_table(["", "estimate", "95% interval"], lines)
    say(outcome.metric_definitions)


def _print_leaderboard(study: Study, lines: Sequence[dict[str, Any]]) -> None:
    def cell(line: dict[str, Any], key: str) -> str:
        if line.get(key) is None:
            return "-"
        has_spread = study.shows_spread and f"{key}_std" in line
        return f"{shown(line[key])} ± {shown(line[f'{key}_std'])}" if has_spread else shown(line[key], 4)

    def trials(line: dict[str, Any]) -> str:
        return f"{line['trials'] or ''}" + (f" ({line['failed']} failed)" if line["failed"] else "")

    labels, outcome = [label(metric) for metric in study.metrics], study.cohort.outcome
    say("These tuning scores rank the models. They were used to choose among them, so do not publish them.")
    print_table(
        ["model", "trials", *labels],
        ([line["model"], trials(line), *(cell(line, f"cv_{metric}") for metric in study.metrics)] for line in lines),
    )
    for estimate in study.estimates:
        if estimate.kind in ("holdout", "test"):
            say(f"\nThe same models {estimate.description}, which played no part in choosing them:")
            keys = [f"{estimate.kind}_{metric}" for metric in study.metrics]
            print_table(["model", *labels], ([line["model"], *(cell(line, key) for key in keys)] for line in lines))
    if set(study.metrics) - set(outcome.usual_metrics):
        say(outcome.metric_definitions)


def _remarks(study: Study) -> Iterable[str]:
    if study.is_running:
        yield "The study is still running, so these figures will change."
    if study.not_reached:
        yield f"These families have not been tried: {', '.join(study.not_reached)}."
    for line in study.models:
        if line["failed"]:
            error = line["error"].splitlines()[0][:300]
            yield f"{counted(line['failed'], 'trial')} of {line['model']} failed. The latest error was: {error}"
    if holding := [f"@{line['model']}" for line in study.models if line.get("holds_rows") and line["version"]]:
        yield f"These models hold patients' rows, so share them as you would the table: {', '.join(holding)}."
    unstored = [line["model"] for line in study.models if line["trials"] > line["failed"] and not line.get("version")]
    if study.is_stale:
        yield "More trials have finished since the champion was built."
    elif study.estimates and unstored:
        yield f"Not stored, since they would hold patients' rows: {', '.join(unstored)}. --families can ask for them."


def _champion_line(weights: dict[str, float]) -> str:
    if not weights:
        return "The champion gives every patient the same answer, since no trial did better than that."
    if len(weights) == 1:
        return f"The champion is the trial {next(iter(weights))}, calibrated."
    return f"The champion is a calibrated blend of {len(weights)} trials."


def print_study(study: Study, as_json: bool, tracking_uri: str | None, *, is_brief: bool) -> None:
    if as_json:
        for remark in _remarks(study):
            Listener().note(remark)
        print_json(study.to_json())
        return
    families = [line["model"] for line in study.models if line["model"] not in ENSEMBLES]
    hidden = families[BRIEF_FAMILIES:] if is_brief and not study.shows_spread else []
    say(f"Study {study.name!r}: {_cohort_line(study.cohort)}")
    say(f"It has {counted(study.trials, 'trial')} of {counted(len(families), 'model family', 'model families')}.\n")
    _print_leaderboard(study, [line for line in study.models if line["model"] not in hidden])
    if hidden:
        say(f"  and {', '.join(hidden)}")
    for remark in _remarks(study):
        say(remark)
    steps: list[tuple[str, ...]] = []
    if study.estimates:
        headline = study.estimates[0]
        say(f"\n{_champion_line(study.weights)}\nPublish these figures ({kind_of_figure(headline)}):")
        _print_estimate(headline, study.cohort.outcome, study.metrics)
        say(" ".join([comparison(headline, study.cohort.outcome), *caveats(headline, study.cohort.findings.follow_up)]))
        if study.has_baseline:
            say(f"The plain regression is registered as {study.name}@baseline, and the report has its equation.")
        if chosen := study.chosen_columns:
            say(f"The models ask for only {counted(len(chosen), 'column')}: {', '.join(map(repr, chosen))}.")
        if study.breakdown and study.breakdown.parts:
            print_breakdown(study.breakdown, study.cohort.outcome)
        if study.against:
            say()
            print_comparison(study.against)
        if study.external:
            print_validations(study.external, study.cohort.outcome)
        table = min(study.table, os.path.relpath(study.table), key=len) if study.table else "new.csv"
        reading = study.reading.model_dump(exclude_defaults=True).items()
        flags = [f"--{key.replace('_', '-')}" + ("" if value is True else f"={value}") for key, value in reading]
        steps.append(("predict", study.name, table, *flags))
    if (study.is_stale or not study.estimates) and not study.is_running:
        steps.append(("ensemble", study.name))
    steps += [("leaderboard", study.name)] * bool(hidden) + [("ui", study.name)]
    if study.report:
        say(f"\nReport: {study.report}")
    print("\nNext:", *(f"  {command(*words, tracking_uri=tracking_uri)}" for words in steps), sep="\n")


def print_studies(studies: list[dict[str, Any]], as_json: bool) -> None:
    def line(study: dict[str, Any]) -> list[str]:
        estimate = study["estimate"] or {}
        figures = [
            f"{label(name)} {shown(estimate[name]['value'])}" for name in study["headline_metrics"] if name in estimate
        ]
        texts = [study["study"], study["created"][:10], study["target"], study["estimate_kind"] or "-"]
        return [*texts, ", ".join(figures), f"{study['rows']:,}", f"{study['trials']:,}"]

    readable = [study for study in studies if "error" not in study]
    for study in studies:
        if "error" in study:
            Listener().note(f"{study['study']!r} cannot be read: {study['error']}")
    if as_json:
        print_json({"studies": readable})
    elif studies:
        print_table(["study", "created", "outcome", "estimate", "figures", "rows", "trials"], map(line, readable), 5)
    else:
        say("There are no studies in this store. Try: stackstudy demo")

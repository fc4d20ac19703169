"""An external validation, and an update, on standard output."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from stackstudy.cli.console import print_json, print_table, say
from stackstudy.cli.shell import command
from stackstudy.cli.validation import interval_cell, print_comparison
from stackstudy.evaluation.estimate import Interval
from stackstudy.evaluation.external import CALIBRATION, Validation
from stackstudy.evaluation.verdict import kind_of_figure, spelled
from stackstudy.outcomes.metrics import label
from stackstudy.outcomes.outcome import Outcome
from stackstudy.serving.notes import counted

if TYPE_CHECKING:
    from stackstudy.study.evaluating import Evaluation
    from stackstudy.study.updating import Update


def print_validations(validations: Sequence[Validation], outcome: Outcome) -> None:
    metrics = outcome.discrimination, *CALIBRATION

    def line(one: Validation) -> list[str]:
        figures = one.estimate.metrics | one.calibration
        return [one.cohort, one.title, f"{one.estimate.rows:,}", *(interval_cell(figures, name) for name in metrics)]

    say("\nExternal validation, with 95% intervals:")
    print_table(["cohort", "model", "rows", *map(label, metrics)], map(line, validations), 2)


def print_evaluation(found: "Evaluation", as_json: bool) -> None:
    if as_json:
        print_json(found.to_json())
        return
    validation, outcome = found.validation, found.outcome
    figures = validation.estimate.metrics | validation.calibration
    names = dict.fromkeys(name for name in (*outcome.headline_metrics, *figures) if name in figures)
    say(f"The model's figures ({kind_of_figure(validation.estimate)}):")
    print_table(["", "estimate", "95% interval"], ([label(name), *spelled(figures[name])] for name in names))
    say(f"{outcome.metric_definitions}\n{validation.calibration_finding}")
    if validation.faults and found.kind == "external":
        say("`stackstudy update` recalibrates the model for this cohort.")
    _print_not_scored(found.not_scored)
    for column, lines in found.subgroups.items():
        _print_subgroups(column, lines, outcome)
    if found.against:
        say()
        print_comparison(found.against)
    elif found.net_benefit:
        _print_net_benefit(found.net_benefit)
    say()
    if found.report:
        say(f"Report: {found.report}")
    if validation.run:
        say("Logged to the study, with a report that `stackstudy ui` links to.")
    else:
        say("Not logged, since the model is not from the registry of a store that can be written to.")
    if not found.report:
        say("-o FILE.html writes the report to a file.")


def _print_not_scored(not_scored: Mapping[str, int]) -> None:
    for reason, rows in not_scored.items():
        if rows:
            say(f"{counted(rows, 'row')} left out: {reason}.")


def _print_subgroups(column: str, lines: Sequence[Mapping[str, Any]], outcome: Outcome) -> None:
    metrics = outcome.discrimination, *CALIBRATION

    def cells(line: Mapping[str, Any]) -> list[str]:
        figures = {name: Interval(**one) for name, one in (line["estimate"] | line["calibration"]).items() if one}
        return [line["subgroup"], f"{line['rows']:,}", *(interval_cell(figures, name) for name in metrics)]

    say(f"\nBy {column!r}, with 95% intervals:" if lines else f"\nNo subgroup of {column!r} has enough patients.")
    if lines:
        print_table(["subgroup", "rows", *map(label, metrics)], map(cells, lines))


def _print_net_benefit(lines: Sequence[Mapping[str, Any]]) -> None:
    event = lines[-1]["event"]
    say(f"\nNet benefit, for {event!r}. Treating nobody has 0.")
    print_table(
        ["threshold", "model", "treat all"],
        (
            [f"{one['threshold']:g}", f"{one['model']:.3f}", f"{one['treat_all']:.3f}"]
            for one in lines
            if one["event"] == event
        ),
    )


def print_update(found: "Update", as_json: bool, tracking_uri: str | None) -> None:
    if as_json:
        print_json(found.to_json())
        return
    sides = found.before.all, found.after.all
    names = [name for name in (*CALIBRATION, *found.outcome.headline_metrics) if name in sides[0]]
    say(f"On {counted(found.rows, 'row')}, with 95% intervals. The figures after the update are cross-validated.")
    print_table(
        ["", "before", "after"], ([label(name), *(interval_cell(one, name) for one in sides)] for name in names)
    )
    _print_not_scored(found.not_scored)
    say(f"\nRegistered {found.model}, version {found.version}. {found.verdict}")
    print("\nNext:", f"  {command('predict', found.model, 'new.csv', tracking_uri=tracking_uri)}", sep="\n")

"""The commands. Each imports its verb when it runs, so that `--help` is instant.

Options reach the verbs through the context, by name, which is why most parameters look unused.
"""

from pathlib import Path
from typing import Annotated, Any

import typer

from stackstudy.cli import STARTED
from stackstudy.cli import options as o

app = typer.Typer(
    help="Build a prediction model from a table of patients, and estimate how well it will do on new ones. The outcome "
    "can be a class, a number or a time to an event.",
    epilog="Example: stackstudy run patients.csv --target outcome",
    no_args_is_help=True,
    rich_markup_mode=None,  # drawing the help with Rich doubles its time
    pretty_exceptions_enable=False,  # its tracebacks can show local variables, and so patients' rows
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
)


def _options(context: typer.Context, *others: str) -> dict[str, Any]:
    options = {name: value for name, value in context.params.items() if name not in ("json", *others)}
    # The context holds paths as they were typed.
    return options | {name: Path(options[name]) for name in ("test", "output") if options.get(name)}


def _print_version(wanted: bool) -> None:
    if wanted:
        import stackstudy

        print(f"stackstudy {stackstudy.__version__}")
        raise typer.Exit


@app.callback()
def _program(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None: ...


@app.command(
    "search",
    help="Only try models, and log each trial. The same command again continues the study.",
    epilog="Example: stackstudy search patients.csv --target outcome --trials 20",
)
@app.command(
    "run",
    help="Do a whole study. It tries models, blends the best, registers them and writes the report.",
    epilog="Example: stackstudy run patients.csv --target outcome --time 5m",
)
def run(
    context: typer.Context,
    table: o.Table,
    target: o.Target = None,
    outcome: o.Outcome = None,
    follow_up: o.FollowUp = None,
    censored: o.Censored = None,
    horizon: o.Horizon = None,
    exclude: o.Exclude = None,
    keep: o.Keep = None,
    group: o.Group = None,
    positive: o.Positive = None,
    columns: o.Columns = None,
    threshold: o.Threshold = None,
    time: o.Time = None,
    trials: o.Trials = None,
    name: o.Name = None,
    recipe: o.Recipe = None,
    families: o.Families = None,
    search_spaces: o.SearchSpaces = None,
    sampler: o.Sampler = None,
    metric: o.Metric = None,
    max_columns: o.MaxColumns = None,
    seed: o.Seed = None,
    refit: o.Refit = None,
    folds: o.Folds = None,
    repeats: o.Repeats = None,
    site: o.Site = None,
    order_by: o.OrderBy = None,
    against: o.Against = None,
    holdout: o.Holdout = None,
    test: o.Test = None,
    outer_folds: o.OuterFolds = None,
    sheet: o.Sheet = None,
    encoding: o.Encoding = None,
    no_header: o.NoHeader = None,
    header_row: o.HeaderRow = None,
    date_order: o.DateOrder = None,
    decimal: o.Decimal = None,
    workers: o.Workers = None,
    scheduler: o.Scheduler = None,
    device: o.Device = None,
    tracking_uri: o.TrackingUri = None,
    no_report: o.NoReport = None,
    subgroups: o.Subgroups = None,
    json: o.Json = False,
) -> None:
    _run(table, _options(context, "table"), json, builds=context.info_name == "run")


def _run(table: Path, options: dict[str, Any], json: bool, *, builds: bool) -> None:
    from stackstudy.cli.progress import Display
    from stackstudy.study import running

    with Display(options["tracking_uri"]) as display:
        study = running.run(table, options, display, started=STARTED, builds=builds)

    from stackstudy.cli.printing import print_study

    print_study(study, json, options["tracking_uri"], is_brief=True)


@app.command(epilog="Example: stackstudy ensemble patients")
def ensemble(
    context: typer.Context,
    name: o.StudyName,
    table: o.MovedTable = None,
    test: o.Test = None,
    sheet: o.Sheet = None,
    encoding: o.Encoding = None,
    no_header: o.NoHeader = None,
    header_row: o.HeaderRow = None,
    date_order: o.DateOrder = None,
    decimal: o.Decimal = None,
    workers: o.Workers = None,
    scheduler: o.Scheduler = None,
    device: o.Device = None,
    tracking_uri: o.TrackingUri = None,
    json: o.Json = False,
) -> None:
    """Build and register models from a study's trials."""
    from stackstudy.cli.progress import Display
    from stackstudy.study import running

    with Display(tracking_uri) as display:
        study = running.ensemble(name, table, _options(context), display)

    from stackstudy.cli.printing import print_study

    print_study(study, json, tracking_uri, is_brief=True)


@app.command(epilog="Example: stackstudy check patients.xlsx --target outcome")
def check(
    context: typer.Context,
    table: o.Table,
    target: o.Target = None,
    outcome: o.Outcome = None,
    follow_up: o.FollowUp = None,
    censored: o.Censored = None,
    horizon: o.Horizon = None,
    exclude: o.Exclude = None,
    keep: o.Keep = None,
    group: o.Group = None,
    positive: o.Positive = None,
    columns: o.Columns = None,
    recipe: o.Recipe = None,
    search_spaces: o.SearchSpaces = None,
    max_columns: o.MaxColumns = None,
    seed: o.Seed = None,
    folds: o.Folds = None,
    repeats: o.Repeats = None,
    site: o.Site = None,
    order_by: o.OrderBy = None,
    against: o.Against = None,
    holdout: o.Holdout = None,
    test: o.Test = None,
    sheet: o.Sheet = None,
    encoding: o.Encoding = None,
    no_header: o.NoHeader = None,
    header_row: o.HeaderRow = None,
    date_order: o.DateOrder = None,
    decimal: o.Decimal = None,
    output: o.DictionaryFile = None,
    json: o.Json = False,
) -> None:
    """Show how a table is read. That is each column's role, the folds and any questions. It trains nothing."""
    from stackstudy.cli.printing import print_check
    from stackstudy.study import running
    from stackstudy.study.listener import Listener

    print_check(running.check(table, _options(context, "table", "output"), Listener(), output), json)


@app.command(epilog="Example: stackstudy leaderboard patients")
def leaderboard(name: o.StudyName, tracking_uri: o.TrackingUri = None, json: o.Json = False) -> None:
    """Rank a study's models, and give the figures to publish."""
    from stackstudy.cli.printing import print_study
    from stackstudy.study import browsing

    print_study(browsing.leaderboard(name, tracking_uri), json, tracking_uri, is_brief=False)


@app.command("list", epilog="Example: stackstudy list --json")
def list_studies(tracking_uri: o.TrackingUri = None, json: o.Json = False) -> None:
    """Show all studies in the store."""
    from stackstudy.cli.printing import print_studies
    from stackstudy.study import browsing

    print_studies(browsing.list_studies(tracking_uri), json)


@app.command(epilog="Example: stackstudy delete patients")
def delete(name: o.StudyName, yes: o.Yes = False, tracking_uri: o.TrackingUri = None) -> None:
    """Erase a study and its models, after asking."""
    from stackstudy.cli.shell import confirm
    from stackstudy.study import deleting

    print(deleting.delete(name, tracking_uri, (lambda question: True) if yes else confirm))


@app.command(epilog="Example: stackstudy predict patients new.csv --id patient_id -o risks.csv")
def predict(
    context: typer.Context,
    model: o.Model,
    table: o.Table,
    output: o.OutputFile = None,
    id: o.Identifier = None,
    horizon: o.Horizon = None,
    threshold: o.Threshold = None,
    exclude: o.Unmeasured = None,
    keep: o.Trusted = None,
    explain: o.Explain = False,
    sheet: o.Sheet = None,
    encoding: o.Encoding = None,
    no_header: o.NoHeader = None,
    header_row: o.HeaderRow = None,
    date_order: o.DateOrder = None,
    decimal: o.Decimal = None,
    tracking_uri: o.TrackingUri = None,
) -> None:
    """Predict for new patients. It writes CSV: probabilities, a number with its interval, or risks over time."""
    from stackstudy.study import predicting
    from stackstudy.study.listener import Listener
    from stackstudy.study.options import PredictOptions

    predicting.predict(model, table, PredictOptions.of(**_options(context, "model", "table")), Listener())


@app.command(epilog="Example: stackstudy evaluate patients other_hospital.csv -o validation.html")
def evaluate(
    context: typer.Context,
    model: o.Model,
    table: o.Table,
    output: o.OutputFile = None,
    subgroups: o.Subgroups = None,
    against: o.Against = None,
    target: o.Target = None,
    follow_up: o.FollowUp = None,
    horizon: o.Horizon = None,
    group: o.Group = None,
    threshold: o.Threshold = None,
    exclude: o.Unmeasured = None,
    keep: o.Trusted = None,
    sheet: o.Sheet = None,
    encoding: o.Encoding = None,
    no_header: o.NoHeader = None,
    header_row: o.HeaderRow = None,
    date_order: o.DateOrder = None,
    decimal: o.Decimal = None,
    tracking_uri: o.TrackingUri = None,
    json: o.Json = False,
) -> None:
    """Validate a model on another cohort. The result and its report are logged to the study."""
    from stackstudy.cli.external import print_evaluation
    from stackstudy.study import evaluating
    from stackstudy.study.listener import Listener
    from stackstudy.study.options import EvaluateOptions

    options = EvaluateOptions.of(**_options(context, "model", "table"))
    print_evaluation(evaluating.evaluate(model, table, options, Listener()), json)


@app.command(epilog="Example: stackstudy update patients other_hospital.csv --alias north")
def update(
    context: typer.Context,
    model: o.Model,
    table: o.Table,
    alias: o.Alias = None,
    name: o.UpdatedName = None,
    target: o.Target = None,
    follow_up: o.FollowUp = None,
    horizon: o.Horizon = None,
    group: o.Group = None,
    exclude: o.Unmeasured = None,
    keep: o.Trusted = None,
    sheet: o.Sheet = None,
    encoding: o.Encoding = None,
    no_header: o.NoHeader = None,
    header_row: o.HeaderRow = None,
    date_order: o.DateOrder = None,
    decimal: o.Decimal = None,
    tracking_uri: o.TrackingUri = None,
    json: o.Json = False,
) -> None:
    """Recalibrate a model for another cohort. The result is registered, and the champion stays as it is."""
    from stackstudy.cli.external import print_update
    from stackstudy.study import updating
    from stackstudy.study.listener import Listener
    from stackstudy.study.options import UpdateOptions

    options = UpdateOptions.of(**_options(context, "model", "table"))
    print_update(updating.update(model, table, options, Listener()), json, tracking_uri)


@app.command(epilog="Example: stackstudy compare with_marker without_marker -o marker.html")
def compare(
    name: o.StudyName,
    other: Annotated[str, typer.Argument(metavar="OTHER", help="Another study of the same patients.")],
    output: o.OutputFile = None,
    tracking_uri: o.TrackingUri = None,
    json: o.Json = False,
) -> None:
    """Give the paired difference between two studies of the same patients."""
    from stackstudy.cli.validation import print_comparison
    from stackstudy.study import comparing

    print_comparison(comparing.compare(name, other, tracking_uri, output), json)


@app.command(epilog="Example: stackstudy report patients --subgroups sex,site -o report.html")
def report(
    context: typer.Context,
    name: o.StudyName,
    output: o.OutputFile = None,
    subgroups: o.Subgroups = None,
    table: o.MovedTable = None,
    sheet: o.Sheet = None,
    encoding: o.Encoding = None,
    no_header: o.NoHeader = None,
    header_row: o.HeaderRow = None,
    date_order: o.DateOrder = None,
    decimal: o.Decimal = None,
    tracking_uri: o.TrackingUri = None,
) -> None:
    """Write a study's report again."""
    from stackstudy.cli.progress import Display
    from stackstudy.study import reporting
    from stackstudy.study.options import ReportOptions

    options = ReportOptions.of(**_options(context, "name", "table"))
    with Display(tracking_uri) as display:
        path = reporting.report(name, table, options, display)
    print(f"Report: {path}")


@app.command(epilog="Example: stackstudy pull patients@champion model")
def pull(
    model: o.Model,
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="A new or empty folder.")],
    tracking_uri: o.TrackingUri = None,
) -> None:
    """Copy a registered model out of the store."""
    from stackstudy.study import models
    from stackstudy.study.listener import Listener

    models.pull(model, folder, tracking_uri, Listener())
    print(f"Pulled {model} to {folder}. Its requirements.txt lists all that it needs.")


@app.command(epilog="Example: stackstudy ui patients")
def ui(
    name: Annotated[str | None, typer.Argument(metavar="[NAME]", help="The study. Default: the newest.")] = None,
    port: o.Port = None,
    tracking_uri: o.TrackingUri = None,
) -> None:
    """Browse studies in MLflow. It prints a link to the leaderboard, and runs until Ctrl-C."""
    from stackstudy.study import browsing

    browsing.browse(name, tracking_uri, port, lambda link: print(f"Open {link}", flush=True))


@app.command(epilog="Example: stackstudy demo --time 60")
def demo(
    context: typer.Context,
    outcome: o.DemoOutcome = None,
    time: o.Time = None,
    trials: o.Trials = None,
    families: o.Families = None,
    workers: o.Workers = None,
    tracking_uri: o.TrackingUri = None,
    no_report: o.NoReport = None,
    json: o.Json = False,
) -> None:
    """Run a study on an example table. It takes 20 seconds unless you give --time or --trials."""
    from stackstudy.study import demo

    chosen, budget = demo.find_demo(outcome), {} if time or trials else {"time": demo.SECONDS}
    _run(chosen.write_table(), _options(context) | chosen.options | budget, json, builds=True)

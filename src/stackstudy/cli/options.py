"""The arguments and options that commands share. Their values are checked in `settings`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option


def _option(metavar: str | None, text: str, *names: str) -> Any:
    return Option(*names, metavar=metavar, help=text, show_default=False)


Table = Annotated[Path, Argument(metavar="TABLE", help="A table with one row per patient or visit.")]
StudyName = Annotated[str, Argument(metavar="NAME", help="A study, as `stackstudy list` shows it.")]
Model = Annotated[str, Argument(metavar="MODEL", help="A study's NAME, NAME@alias, an MLflow URI or a folder.")]

Name = Annotated[str | None, _option("NAME", "The study's name. Default: the file's name.", "--name")]
Recipe = Annotated[
    str | None, _option("NAME", "A whole design: anova-stack, five-model-stack, pca-smote or a YAML file.")
]
Families = Annotated[str | None, _option("A,B", "Which model families to try, as in logistic,lightgbm. Default: all.")]
SearchSpaces = Annotated[Path | None, _option("DIR", "A folder of YAML files that say which settings to try.")]
Sampler = Annotated[str | None, _option("NAME", "How settings are chosen: tpe (default), grid or random.")]
Metric = Annotated[
    str | None,
    _option(
        "NAME",
        "What ranks trials. For classes: log_loss (default), roc_auc, accuracy, balanced_accuracy, brier, precision, "
        "recall, f1 or specificity. For a number: rmse (default), mae or r2. For a time to an event: log_loss "
        "(default), c_index or integrated_brier.",
    ),
]
Seed = Annotated[int | None, _option("N", "The random seed, for folds, search and models. Default: 0.")]
Refit = Annotated[
    bool | None,
    _option(None, "Fit every registered model again on all training rows.", "--refit/--no-refit"),
]

Time = Annotated[
    str | None,
    _option("TIME", "How long to take, as in 90s, 5m or 2h. Default: while more trials help, up to 2m."),
]
Trials = Annotated[int | None, _option("N", "How many trials of each family. Repeatable, unlike --time.")]

Target = Annotated[str | None, _option("COL", "The outcome column: a class, a number, or the status at last contact.")]
Outcome = Annotated[str | None, _option("KIND", "classes or number. Default: number, if the target has many.")]
DemoOutcome = Annotated[str | None, _option("KIND", "Which to show: classes (default), number or time_to_event.")]
Exclude = Annotated[str | None, _option("A,B", "Columns to leave out.")]
MaxColumns = Annotated[int | None, _option("K", "Choose at most so many columns, and make models that need no others.")]
Keep = Annotated[str | None, _option("A,B", "Columns to keep although they look like leaks.")]
Unmeasured = Annotated[str | None, _option("A,B", "Columns to go on without, as if they were blank.")]
Trusted = Annotated[str | None, _option("A,B", "Columns to use although they are unlike those of training.")]
Explain = Annotated[bool, _option(None, "Add what each column adds to each row's prediction.", "--explain")]
Group = Annotated[str | None, _option("COL", "The patient identifier, or a larger group. Its rows share a fold.")]
Columns = Annotated[Path | None, _option("FILE", "A data dictionary, as `check -o` writes it. Flags override it.")]
DictionaryFile = Annotated[Path | None, _option("FILE", "Write the data dictionary here, as CSV.", "--output", "-o")]
Positive = Annotated[str | None, _option("LABEL", "The class or status that counts as the event.")]
FollowUp = Annotated[str | None, _option("COL", "The column of times to the event or to the last contact.")]
Censored = Annotated[str | None, _option("LABEL", "The status that means no event yet. Any others compete.")]
Horizon = Annotated[str | None, _option("T,T", "The times at which risks are given, in the unit of the follow-up.")]
Threshold = Annotated[float | None, _option("P", "Predict the positive class from this probability upward.")]
Identifier = Annotated[str | None, _option("COL", "A column to copy to the output.", "--id")]

Sheet = Annotated[str | None, _option("NAME", "Which sheet of a workbook to read.")]
Encoding = Annotated[str | None, _option("NAME", "The text's encoding, if not UTF-8, UTF-16 or cp1252.")]
NoHeader = Annotated[
    bool | None, _option(None, "The file has no row of names. Call the columns 1, 2, ...", "--no-header")
]
HeaderRow = Annotated[int | None, _option("N", "The row that has the column names, counted from 1.")]
DateOrder = Annotated[str | None, _option("ORDER", "day-first or month-first, where dates do not say.")]
Decimal = Annotated[str | None, _option("MARK", "point or comma, where numbers do not say.")]

Folds = Annotated[int | None, _option("K", "Cross-validation folds. Default: 5.")]
Repeats = Annotated[int | None, _option("R", "How often to repeat the cross-validation. Default: 1.")]
Holdout = Annotated[float | None, _option("SHARE", "Test on this share of rows, such as 0.2, and do not train on it.")]
Test = Annotated[Path | None, _option("FILE", "Another table, with the outcome, to test the final models on.")]
Site = Annotated[str | None, _option("COL", "Validate by leaving out one site at a time.")]
OrderBy = Annotated[str | None, _option("COL", "Validate on later rows with models of earlier ones.")]
Against = Annotated[str | None, _option("COL", "A score or risk already in use, to compare with.")]
OuterFolds = Annotated[int | None, _option("K", "Nested cross-validation: repeat the search in K outer folds.")]

Workers = Annotated[int | None, _option("N", "Trials at once. Default: one per core, or per Dask thread.")]
Scheduler = Annotated[str | None, _option("ADDRESS", "Run trials on this Dask scheduler.")]
Device = Annotated[str | None, _option("NAME", "Where neural networks train: auto (default), cpu or cuda.")]
TrackingUri = Annotated[
    str | None, _option("URI", "Where studies are kept. Default: MLFLOW_TRACKING_URI, else the folder mlruns.")
]
MovedTable = Annotated[Path | None, _option("FILE", "The study's table, if it has moved.", "--table")]
Port = Annotated[int | None, Option(min=1, max=65535, metavar="N", help="Default: 5000, or any free port.")]

NoReport = Annotated[bool | None, _option(None, "Write no HTML report.", "--no-report")]
Subgroups = Annotated[str | None, _option("A,B", "Columns by which the report splits its results.")]
Alias = Annotated[str | None, _option("NAME", "The updated model's alias. Default: updated.")]
UpdatedName = Annotated[str | None, _option("NAME", "Register it under another name than its study's.", "--name")]
Json = Annotated[bool, _option(None, "Print the result as JSON, for a script.", "--json")]
OutputFile = Annotated[
    Path | None,
    _option("FILE", "The file to write. Name a report .zip to get its figures too.", "--output", "-o"),
]
Yes = Annotated[bool, Option("--yes", "-y", help="Do not ask.")]

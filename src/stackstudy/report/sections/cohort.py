"""Who was studied, with which columns, and what was left out."""

from collections.abc import Iterator, Sequence

import pandas as pd

from stackstudy.evaluation.bands import MIN_BAND_PATIENTS
from stackstudy.report.blocks import Block, Section, Table, listed
from stackstudy.report.contents import FEW, HIDDEN, Contents, Flow
from stackstudy.serving.notes import counted

MOST_DESCRIBED_LINES = 300


def lead(contents: Contents) -> str:
    outcome, rows = contents.outcome, sum(part.rows for part in contents.parts)
    finished = [trial for trial in contents.trials if trial.status == "FINISHED"]
    families = counted(len({trial.family for trial in finished}), "model family", "model families")
    return (
        f"Outcome “{outcome.column}”, {outcome.wording.summary}. {counted(rows, 'row')}, "
        f"{counted(len(contents.predictors), 'predictor')}, {counted(len(finished), 'trial')} of {families}."
    )


def cohort(contents: Contents) -> Section:
    findings, training_rows = contents.findings, contents.parts[0].rows
    strata = contents.parts[0].counts if len(contents.parts[0].counts) > 1 else {}
    sizes = {"count": ["patients", "rows", *(f"rows with “{name}”" for name in strata)]} | {
        part.name: [part.patients, part.rows, *(part.counts[name] for name in strata)] for part in contents.parts
    }
    patients = f"Patients are told apart by “{findings.group}”." if findings.group else "Each row is a patient."
    caption = f"{patients} Copies of a row count as one patient."
    blocks: list[Block] = [
        *flow(contents.flows),
        Table("cohort", "Rows and outcomes", caption, pd.DataFrame(sizes)),
        _study_size(contents),
        *_described(contents),
    ]
    if findings.left_out:
        left_out = pd.DataFrame(findings.left_out.items(), columns=["column", "reason"])
        blocks.append(Table("left_out", "Columns left out", "No model saw these columns.", left_out))
    else:
        blocks.append("No column was left out.")
    blocks += [*findings.notes, *findings.warnings]
    predictors = pd.DataFrame(
        {"column": one.name, "kind": one.kind, "missing": one.missing, "share missing": one.missing / training_rows}
        for one in contents.predictors
    )
    caption = "Missing values are counted among the training rows."
    blocks.append(Table("predictors", "Predictors and missing values", caption, predictors, len(predictors) > 15))
    return Section("Cohort", blocks)


def flow(flows: Sequence[Flow]) -> list[Block]:
    """The finding of a section on a cohort, and the table behind it."""
    lines = pd.DataFrame({"file": one.name, "step": step, "rows": rows} for one in flows for step, rows in _steps(one))
    caption = "Titles and totals around a table are not counted as rows. No row was left out for a missing predictor."
    if any(one.rows is None for one in flows):
        caption += " The test file is not as it was, so the rows that were left out of it cannot be counted."
    clauses = []
    for one in flows:
        if one.rows is not None:
            left_out, name = sum(one.exclusions.values()), one.name[0].lower() + one.name[1:]
            clauses.append(f"{f'{one.rows - left_out:,} of the' if left_out else 'all'} {one.rows:,} rows of {name}")
    table = Table("flow", "From the rows in the file to the rows scored", caption, lines, grouped_by="file")
    return [f"The analysis used {listed(clauses)}.", table]


def _steps(flow: Flow) -> Iterator[tuple[str, int]]:
    if flow.rows is not None:
        yield "Rows in the file", flow.rows
    yield from ((f"Left out: {reason}", rows) for reason, rows in flow.exclusions.items())
    yield from ((use, rows) for use, rows in flow.uses.items() if rows)


def characteristics(name: str, title: str, frame: pd.DataFrame, remark: str = "") -> Table:
    caption = (
        f"Rows and their share of the column, or the mean and standard deviation. {FEW} stands for fewer than "
        f"{MIN_BAND_PATIENTS} patients, and “{HIDDEN}” for a figure that would give so few away. Categories that rare "
        f"are pooled or not listed. {remark}"
    )
    return Table(name, title, caption.strip(), frame, most_shown=MOST_DESCRIBED_LINES)


def _described(contents: Contents) -> Iterator[Table]:
    found, remark = contents.characteristics, ""
    if found.predictors < len(contents.predictors):
        remark = f"Of {len(contents.predictors):,} predictors, {found.predictors:,} are described."
    yield characteristics("characteristics", "The training rows' characteristics, by outcome", found.by_outcome, remark)
    if found.by_part is not None:
        title = "The training rows beside those that were only scored"
        yield characteristics("characteristics_by_part", title, found.by_part, remark)


def _study_size(contents: Contents) -> str:
    training, parameters = contents.parts[0], sum(predictor.parameters for predictor in contents.predictors)
    text = (
        f"A regression on the {counted(len(contents.predictors), 'predictor')} has {counted(parameters, 'coefficient')}"
    )
    if parameters > len(contents.predictors):
        text += ", since a category or a date can take several"
    return f"{text}. {contents.outcome.study_size(training.counts, training.patients, parameters)}"

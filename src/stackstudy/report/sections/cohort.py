"""Who was studied, with which columns, and what was left out."""

import pandas as pd

from stackstudy.report.blocks import Block, Section, Table
from stackstudy.report.contents import Contents
from stackstudy.serving.schema import counted


def lead(contents: Contents) -> str:
    outcome, rows = contents.outcome, sum(part.rows for part in contents.parts)
    finished = [trial for trial in contents.trials if trial.status == "FINISHED"]
    families = len({trial.family for trial in finished})
    return (
        f"Outcome “{outcome.column}”, {outcome.wording.summary}. {counted(rows, 'row')}, "
        f"{counted(len(contents.predictors), 'predictor')}, {counted(len(finished), 'trial')} "
        f"of {families} model {'family' if families == 1 else 'families'}."
    )


def cohort(contents: Contents) -> Section:
    findings, training_rows = contents.findings, contents.parts[0].rows
    sizes = {"count": ["patients", "rows", *(f"rows with “{name}”" for name in contents.parts[0].counts)]} | {
        part.name: [part.patients, part.rows, *part.counts.values()] for part in contents.parts
    }
    patients = f"Patients are told apart by “{findings.group}”." if findings.group else "Each row is a patient."
    caption = f"{patients} Copies of a row count as one patient."
    blocks: list[Block] = [Table("cohort", "Rows and outcomes", caption, pd.DataFrame(sizes)), _study_size(contents)]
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


def _study_size(contents: Contents) -> str:
    training, parameters = contents.parts[0], sum(predictor.parameters for predictor in contents.predictors)
    enough = contents.outcome.study_size(training.counts, training.patients, parameters)
    return f"The predictors amount to {counted(parameters, 'candidate parameter')}. {enough}"

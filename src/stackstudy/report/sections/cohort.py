"""Who was studied, with which columns, and what was left out."""

import pandas as pd

from stackstudy.evaluation.sample_size import minimum_patients
from stackstudy.report.blocks import Block, Section, Table
from stackstudy.report.contents import Contents
from stackstudy.serving.schema import counted


def lead(contents: Contents) -> str:
    outcome, rows = contents.outcome, sum(sum(part.class_rows) for part in contents.parts)
    classes = f"{len(outcome.classes)} classes" if outcome.positive is None else f"positive class “{outcome.positive}”"
    finished = [trial for trial in contents.trials if trial.status == "FINISHED"]
    families = len({trial.family for trial in finished})
    return (
        f"Outcome “{outcome.column}”, {classes}. {counted(rows, 'row')}, "
        f"{counted(len(contents.predictors), 'predictor')}, {counted(len(finished), 'trial')} "
        f"of {families} model {'family' if families == 1 else 'families'}."
    )


def cohort(contents: Contents) -> Section:
    findings, training_rows = contents.findings, sum(contents.parts[0].class_rows)
    sizes = {"count": ["patients", "rows", *(f"rows of class “{label}”" for label in contents.outcome.classes)]} | {
        part.name: [part.patients, sum(part.class_rows), *part.class_rows] for part in contents.parts
    }
    patients = f"Patients are told apart by “{findings.group}”." if findings.group else "Each row is a patient."
    caption = f"{patients} Copies of a row count as one patient."
    blocks: list[Block] = [Table("cohort", "Rows and outcomes", caption, pd.DataFrame(sizes)), *_study_size(contents)]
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


def _study_size(contents: Contents) -> list[str]:
    training, positive = contents.parts[0], contents.outcome.positive_index
    parameters = sum(predictor.parameters for predictor in contents.predictors)
    text = (
        f"The predictors amount to {counted(parameters, 'candidate parameter')}, and the rarest class has "
        f"{min(training.class_rows) / parameters:,.1f} training rows for each."
    )
    if positive is not None:
        needed = minimum_patients(parameters, training.class_rows[positive] / sum(training.class_rows))
        text += (
            f" By the criteria of Riley et al. (2020), assuming a Cox-Snell R² of 15% of its maximum, a regression "
            f"model needs at least {needed:,} patients. The training rows hold {training.patients:,}, which "
            f"{'meets' if training.patients >= needed else 'falls short of'} that. Flexible learners need more."
        )
    return [text]

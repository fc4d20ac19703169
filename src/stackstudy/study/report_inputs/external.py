"""Brings together the report of an external validation."""

from dataclasses import replace

import numpy as np
import pandas as pd

from stackstudy.evaluation.bands import MIN_BAND_PATIENTS
from stackstudy.evaluation.external import Validation
from stackstudy.evaluation.paired import Comparison
from stackstudy.evaluation.verdict import performance
from stackstudy.report.contents import Performance
from stackstudy.report.page import performance_sections, render_page
from stackstudy.report.sections.comparison import comparison_section
from stackstudy.report.sections.estimate import estimate
from stackstudy.report.sections.external import DEVELOPMENT, VALIDATION, Cohorts, cohorts
from stackstudy.serving.notes import counted
from stackstudy.serving.reference import Reference
from stackstudy.serving.schema import Schema
from stackstudy.study.models import LoadedModel
from stackstudy.study.new_cohort import NewCohort
from stackstudy.study.report_inputs.characteristics import by_part
from stackstudy.study.report_inputs.contents import MOST_DESCRIBED
from stackstudy.tracking.studies.stored import StoredStudy

REMEMBERED = (
    "The study's table is not at hand, so the development cohort is shown as the model remembers it: a number's "
    "rounded middle with the range of nearly all rows, and a category's commonest level."
)
FORGOTTEN = "The study's table is not at hand, and a model of an earlier release remembers nothing of it."


def write_validation_report(
    validation: Validation,
    found: Performance,
    against: Comparison | None,
    loaded: LoadedModel,
    cohort: NewCohort,
    study: StoredStudy | None,
) -> dict[str, bytes]:
    outcome, name = found.outcome, loaded.served.manifest["study"]
    lead = (
        f"External validation of {name}{validation.title} in {validation.cohort}. Outcome “{outcome.column}”, "
        f"{outcome.wording.summary}. {counted(len(cohort.rows), 'row')}, {counted(len(loaded.columns), 'predictor')}."
    )
    sections = [
        estimate([replace(found.estimate, metrics=found.estimate.metrics | validation.calibration)], outcome, "model"),
        comparison_section(against),
        cohorts(_cohorts(loaded, cohort, study)),
        *performance_sections(found),
    ]
    verdict = [performance(found.estimate, outcome, "The model"), validation.calibration_finding]
    return render_page(f"{name} in {validation.cohort}", lead, verdict, cohort.cautions, sections)


def _cohorts(loaded: LoadedModel, cohort: NewCohort, study: StoredStudy | None) -> Cohorts:
    schema, outcome, rows = loaded.schema, cohort.outcome, cohort.rows
    counts = ({DEVELOPMENT: study.record.counts} if study else {}) | {VALIDATION: outcome.counts(rows.targets)}
    columns, remarks = range(min(len(schema.columns), MOST_DESCRIBED)), []
    if len(columns) < len(schema.columns):
        remarks.append(f"Of {len(schema.columns):,} predictors, the first {len(columns):,} are described.")
    parts = ({DEVELOPMENT: cohort.development} if cohort.development else {}) | {VALIDATION: rows}
    means = {
        name: {f"mean “{outcome.columns[-1]}”": float(amounts.mean())}
        for name, part in parts.items()
        if (amounts := outcome.observed(part.targets).amounts) is not None and len(part) >= MIN_BAND_PATIENTS
    }
    described = by_part(schema, columns, parts)[["characteristic", *parts]]
    if not cohort.development:
        remarks.append(REMEMBERED if loaded.reference else FORGOTTEN)
        if loaded.reference:
            described.insert(1, DEVELOPMENT, _remembered(described["characteristic"], schema, loaded.reference))
    return Cohorts(cohort.flow, counts, means, described, " ".join(remarks), cohort.notes)


def _remembered(lines: pd.Series, schema: Schema, reference: Reference) -> pd.Series:
    """For each line of the characteristics, what the model knows of the same in its training rows."""
    known = {}
    for feature, (name, source) in enumerate(zip(schema.feature_names, schema.sources, strict=True)):
        column, typical, (low, high) = schema.columns[source], reference.typical[feature], reference.usual[:, feature]
        if column.kind == "category" and not np.isnan(typical):
            known[f"{name}: {column.levels[int(typical)]}"] = "the commonest"
        elif column.kind == "number" and not np.isnan(typical + low):
            known[f"{name}, mean (SD)"] = f"about {typical:.3g} ({low:g} to {high:g})"
            known[f"{name}: {typical:.12g}"] = "the middle value"
    return lines.map(known).fillna("")

"""Puts the sections together as one HTML file, with each figure and table as files of their own beside it."""

import base64
import io
import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import jinja2
import pandas as pd

from stackstudy.data.writing import write_csv
from stackstudy.evaluation.paired import Comparison
from stackstudy.evaluation.verdict import caveats, comparison, performance
from stackstudy.report.blocks import FULL_WIDTH, Block, Figure, Section, Table
from stackstudy.report.cells import shown_rows
from stackstudy.report.contents import Contents, Performance
from stackstudy.report.names import FIGURES, PAGE, SIGNATURE, TABLES
from stackstudy.report.plots.canvas import render, render_narrow
from stackstudy.report.sections import (
    calibration,
    checklist,
    classes,
    cohort,
    column_counts,
    decisions,
    discrimination,
    elsewhere,
    estimate,
    explanation,
    external,
    methods,
    models,
    numbers,
    regression,
    risk_groups,
    search,
    subgroups,
)
from stackstudy.report.sections.comparison import comparison_section

MEDIA_TYPES = {"svg": "image/svg+xml", "png": "image/png", "csv": "text/csv;charset=utf-8"}
# An outcome names those of these that suit it.
OUTCOME_SECTIONS: dict[str, Callable[[Performance], Section | None]] = {
    "risk_groups": risk_groups.risk_groups,
    "discrimination": discrimination.discrimination,
    "calibration": calibration.calibration,
    "decisions": decisions.decisions,
    "predicted_classes": classes.predicted_classes,
    "predicted_against_observed": numbers.predicted_against_observed,
    "residuals": numbers.residuals,
    "coverage": numbers.coverage,
}


def performance_sections(found: Performance) -> list[Section]:
    """Those that judge a model's predictions, as far as they suit its outcome."""
    makers = (*(OUTCOME_SECTIONS[name] for name in found.outcome.report_sections), subgroups.subgroups)
    return [section for make in makers if (section := make(found))]


def _sections(contents: Contents) -> list[Section]:
    made = (
        estimate.estimate(contents.estimates, contents.outcome),
        elsewhere.elsewhere(contents),
        comparison_section(contents.against),
        external.validations(contents.external, contents.outcome),
        cohort.cohort(contents),
        *performance_sections(contents.performance),
        explanation.reliance(contents),
        column_counts.column_counts(contents),
        regression.regression(contents),
        explanation.selection(contents),
        models.leaderboard(contents),
        models.ensembles(contents),
        search.search(contents),
        methods.methods(contents),
    )
    sections = [section for section in made if section]
    return [*sections, checklist.checklist(sections)]


def write_report(contents: Contents) -> dict[str, bytes]:
    headline = contents.estimates[0]
    return render_page(
        contents.name,
        cohort.lead(contents),
        [performance(headline, contents.outcome), comparison(headline, contents.outcome)],
        [*caveats(headline, contents.findings.follow_up), *contents.notes],
        _sections(contents),
    )


def write_comparison(found: Comparison) -> dict[str, bytes]:
    lead = "The champions of two studies of the same patients."
    return render_page(" and ".join(found.names), lead, [found.verdict], [], [comparison_section(found)])


def render_page(
    name: str, lead: str, verdict: Sequence[str], cautions: Sequence[str], sections: Iterable[Section | None]
) -> dict[str, bytes]:
    """The files by their paths: the page, then what is under `figures/` and `tables/`."""
    files: dict[str, bytes] = {}
    counters = {Table: itertools.count(1), Figure: itertools.count(1)}

    def view(block: Block) -> dict[str, Any]:
        if isinstance(block, str):
            return {"text": block}
        own = {} if block.frame is None else {"csv": _csv(block.frame)}
        if isinstance(block, Figure):
            own = render(block) | own
        for suffix, content in own.items():
            files[f"{TABLES if suffix == 'csv' else FIGURES}/{block.name}.{suffix}"] = content
        links = {suffix: _address(suffix, content) for suffix, content in own.items()}
        shown = {"block": block, "number": next(counters[type(block)]), "links": links}
        if isinstance(block, Table):
            return shown | {"rows": shown_rows(block)}
        is_half = block.size[0] < FULL_WIDTH
        return shown | {"is_half": is_half, "narrow": None if is_half else _address("svg", render_narrow(block))}

    viewed = [(one.title, [view(block) for block in one.blocks]) for one in sections if one]
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__), autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True
    )
    page = environment.get_template(PAGE).render(
        signature=SIGNATURE, name=name, lead=lead, verdict=verdict, cautions=cautions, sections=viewed
    )
    return {PAGE: page.encode(errors="replace")} | files


def _address(suffix: str, content: bytes) -> str:
    return f"data:{MEDIA_TYPES[suffix]};base64,{base64.b64encode(content).decode()}"


def _csv(frame: pd.DataFrame) -> bytes:
    stream = io.StringIO()
    write_csv(frame, stream)
    return stream.getvalue().encode(errors="replace")

"""Puts the sections together as one HTML file, with each figure and table as files of their own beside it."""

import base64
import io
import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import jinja2
import pandas as pd

from stackstudy.data.writing import write_csv
from stackstudy.evaluation.paired import Comparison
from stackstudy.evaluation.verdict import caveats, comparison, performance
from stackstudy.outcomes.metrics import decimals
from stackstudy.report.blocks import FULL_WIDTH, Block, Figure, Section, Table
from stackstudy.report.contents import Contents
from stackstudy.report.names import FIGURES, PAGE, SIGNATURE, TABLES
from stackstudy.report.plots.canvas import render
from stackstudy.report.sections import (
    classes,
    cohort,
    elsewhere,
    estimate,
    explanation,
    methods,
    models,
    numbers,
    risk_groups,
    risks,
    search,
    subgroups,
)
from stackstudy.report.sections.comparison import comparison_section

MAX_SHOWN_ROWS = 60
MEDIA_TYPES = {"svg": "image/svg+xml", "png": "image/png", "csv": "text/csv;charset=utf-8"}
# An outcome names those of these that suit it.
OUTCOME_SECTIONS: dict[str, Callable[[Contents], Section | None]] = {
    "risk_groups": risk_groups.risk_groups,
    "discrimination": risks.discrimination,
    "calibration": risks.calibration,
    "decisions": risks.decisions,
    "predicted_classes": classes.predicted_classes,
    "predicted_against_observed": numbers.predicted_against_observed,
    "residuals": numbers.residuals,
    "coverage": numbers.coverage,
}


def _sections(contents: Contents) -> list[Section]:
    makers: tuple[Callable[[Contents], Section | None], ...] = (
        estimate.estimate,
        elsewhere.elsewhere,
        lambda contents: comparison_section(contents.against),
        cohort.cohort,
        models.leaderboard,
        models.ensembles,
        *(OUTCOME_SECTIONS[name] for name in contents.outcome.report_sections),
        subgroups.subgroups,
        explanation.reliance,
        explanation.coefficients,
        explanation.selection,
        search.search,
        methods.methods,
    )
    return [section for make in makers if (section := make(contents))]


@dataclass(frozen=True)
class Cell:
    text: str
    detail: str = ""  # an interval or a spread
    is_number: bool = False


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
        links = {
            suffix: f"data:{MEDIA_TYPES[suffix]};base64,{base64.b64encode(content).decode()}"
            for suffix, content in own.items()
        }
        shown = {"block": block, "number": next(counters[type(block)]), "links": links}
        if isinstance(block, Figure):
            return shown | {"is_half": block.size[0] < FULL_WIDTH}
        return shown | {"columns": _columns(block.frame.head(MAX_SHOWN_ROWS)), "most": MAX_SHOWN_ROWS}

    viewed = [(one.title, [view(block) for block in one.blocks]) for one in sections if one]
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__), autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True
    )
    page = environment.get_template(PAGE).render(
        signature=SIGNATURE, name=name, lead=lead, verdict=verdict, cautions=cautions, sections=viewed
    )
    return {PAGE: page.encode(errors="replace")} | files


def _csv(frame: pd.DataFrame) -> bytes:
    stream = io.StringIO()
    write_csv(frame, stream)
    return stream.getvalue().encode(errors="replace")


def _columns(frame: pd.DataFrame) -> dict[str, list[Cell]]:
    within = {f"{name} {part}" for name in frame for part in ("low", "high", "SD")}
    rows = frame.to_dict("records")
    return {name: [_cell(row, name) for row in rows] for name in frame if name not in within}


def _cell(row: Mapping[str, Any], name: str) -> Cell:
    value = row[name]
    if isinstance(value, str):
        return Cell(value)
    detail, places = "", decimals([value, *(row.get(f"{name} {part}") for part in ("low", "high"))])
    if pd.notna(row.get(f"{name} low")):
        detail = f"({_number(row[f'{name} low'], places)} to {_number(row[f'{name} high'], places)})"
    elif pd.notna(row.get(f"{name} SD")):
        detail = f"± {_number(row[f'{name} SD'], places)}"
    return Cell("\N{EN DASH}" if pd.isna(value) else _number(value, places), detail, is_number=True)


def _number(value: float, places: int) -> str:
    return (f"{value:,}" if isinstance(value, int) else f"{value:z,.{places}f}").replace("-", "\N{MINUS SIGN}")

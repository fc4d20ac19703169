import re
import shlex
from pathlib import Path

import pandas as pd
import pytest
from cohorts import stackstudy

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_commands_of_the_readme_and_the_first_study_run_as_shown(tmp_path):
    text = (ROOT / "docs/first-study.md").read_text() + (ROOT / "README.md").read_text()
    blocks = re.findall(r"```sh\n(.*?)```", text, re.DOTALL)
    commands = [shlex.split(line, comments=True) for block in blocks for line in block.splitlines()]

    for program, *words in commands:
        if program == "stackstudy":
            stackstudy(*words, cwd=tmp_path)
        elif program == "make":
            assert f"\n{words[0]}:" in (ROOT / "Makefile").read_text()

    predicted, cohort = (pd.read_csv(tmp_path / name) for name in ("risks.csv", "breast_cancer_demo.csv"))
    assert (predicted["prediction"] == cohort["diagnosis"]).mean() > 0.95
    assert (tmp_path / "biopsy-report.html").exists()
    assert (tmp_path / "biopsy-model/MLmodel").exists()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]

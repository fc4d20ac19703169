"""The manual's commands run, and its reference is complete."""

import json
import re
import shlex
import signal
from pathlib import Path

import pandas as pd
import pytest
from cohorts import patients, stackstudy
from processes import launch
from typer.main import get_command
from typer.testing import CliRunner

from stackstudy.cli.commands import app
from stackstudy.study.demo import DEMOS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
REFERENCE = (ROOT / "docs/commands.md").read_text()
PROGRAM = get_command(app)
QUICKLY = ["--trials", "1", "--families", "logistic"]
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def command_lines(page, program="stackstudy"):
    """The words after the program's name, in each line of a page's code blocks that begins with it."""
    blocks = "".join(page.read_text().split("```")[1::2]).replace("\\\n", "")
    blocks = re.sub(r"docker compose run .*? study ", "stackstudy ", blocks)
    return [shlex.split(line, comments=True) for line in re.findall(rf"^{program} ([^>\n]*)", blocks, re.MULTILINE)]


def follow(words):
    """In this process, and with the least search."""
    done = CliRunner().invoke(app, [*words, *QUICKLY * (words[0] in ("run", "demo"))], catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


def test_the_readme_runs_as_shown(folder):
    patients().to_excel("patients.xlsx", index=False)
    patients(5, seed=1).drop(columns="outcome").to_csv("new.csv", index=False)

    for words in command_lines(PAGES[0]):
        if words[0] != "ui":
            follow(words)
            continue
        with launch(*words, cwd=folder) as ui:
            ui.until(lambda: re.search(r"Open http://127\.0\.0\.1:\S+\n", ui.stdout))
            ui.popen.send_signal(signal.SIGINT)
            ui.ends(130)

    assert len(pd.read_csv("risks.csv")) == 5
    assert (folder / "patients-report.html").exists()
    for target, *_ in command_lines(PAGES[0], "make"):
        assert f"\n{target}:" in (ROOT / "Makefile").read_text()


def test_the_first_study_runs_as_shown(folder):
    demo, *others = command_lines(ROOT / "docs/first-study.md")
    stackstudy(*demo, cwd=folder)  # whole, since it is the first thing that anyone tries
    for words in others:
        follow(words)

    predicted, cohort = (pd.read_csv(name) for name in ("risks.csv", "breast_cancer_demo.csv"))
    assert (predicted["prediction"] == cohort["diagnosis"]).mean() > 0.95
    assert (folder / "biopsy-report.html").exists()
    assert (folder / "biopsy-model/MLmodel").exists()


@every_page
def test_every_command_line_parses(page):
    for name, *words in command_lines(page):
        PROGRAM.commands[name].make_context(name, words)


def test_the_reference_has_every_command_and_option_and_no_other():
    assert set(re.findall(r"^\| `([a-z]+)[ `]", REFERENCE.partition("\n## ")[0], re.MULTILINE)) == {*PROGRAM.commands}
    options = [option for command in (PROGRAM, *PROGRAM.commands.values()) for option in command.params]
    flags = {flag for option in options for flag in (*option.opts, *option.secondary_opts) if flag.startswith("--")}
    assert set(re.findall(r"--[a-z][a-z-]*", REFERENCE)) == flags | {"--help"}


@pytest.mark.parametrize("kind", DEMOS)
def test_the_reference_has_every_json_key(folder, kind):
    demo = DEMOS[kind]
    study = json.loads(follow(["demo", "--outcome", kind, "--no-report", "--json"]))
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in demo.options.items()]
    checked = json.loads(follow(["check", str(demo.path), *flags, "--json"]))
    evaluated = json.loads(follow(["evaluate", study["study"], str(demo.path), "--json"]))
    (listed,) = json.loads(follow(["list", "--json"]))["studies"]
    assert {*study, *checked, *evaluated, *listed} <= set(re.findall(r"`(\w+)`", REFERENCE.partition("\n## JSON")[2]))


def test_the_readme_lists_every_page():
    assert {f"docs/{page.name}" for page in PAGES[1:]} <= set(re.findall(r"\| \[.*?\]\((.*?)\)", PAGES[0].read_text()))


@every_page
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]

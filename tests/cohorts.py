"""Made-up patients, and short ways to study them."""

import html
import io
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd

from stackstudy.data.preparation import make_cohort
from stackstudy.data.reading import read_table
from stackstudy.families import BUILT_IN, find_family
from stackstudy.outcomes.classes import Classes
from stackstudy.search.recipes import settings_from
from stackstudy.study import reporting
from stackstudy.study.listener import Listener
from stackstudy.study.options import ReportOptions

CLASSIFIERS = [name for name in BUILT_IN if "log_loss" in find_family(name).losses]


def patients(rows=200, *, classes=2, seed=0, mixed=True):
    """Age and a marker carry the signal. With `mixed` there are a category and gaps as well."""
    rng = np.random.default_rng(seed)
    age, marker, noise = rng.normal(60, 10, rows).round(1), rng.lognormal(0, 0.5, rows).round(3), rng.normal(size=rows)
    site = rng.choice(["north", "south", "east"], rows)
    liability = (age - 60) / 10 + 2 * np.log(marker) + 0.7 * mixed * (site == "east") + rng.logistic(0, 0.6, rows)
    labels = np.digitize(liability, np.quantile(liability, [0.65] if classes == 2 else np.arange(1, classes) / classes))
    frame = pd.DataFrame({"age": age, "marker": marker, "noise": noise.round(3)})
    if mixed:
        frame["site"] = site
        frame.loc[rng.random(rows) < 0.1, "marker"] = np.nan
    names = ["no", "yes"] if classes == 2 else [f"stage {label}" for label in range(classes)]
    return frame.assign(outcome=np.array(names)[labels])


def followed_patients(rows=200, seed=0, *, events=1):
    """Age and a marker hasten the first kind of event, and only age the second. A status of 0 is censored."""
    rng, frame = np.random.default_rng([seed, 1]), patients(rows, seed=seed).drop(columns="outcome")
    age, marker = (frame["age"] - 60) / 10, np.log(frame["marker"].fillna(1))
    rates = [np.full(rows, 0.5), np.exp(0.6 * age + 1.2 * marker), 0.5 * np.exp(0.5 * age)]
    times = 1000 * rng.exponential(1 / np.array(rates[: events + 1]))
    return frame.fillna({"marker": 1}).assign(days=times.min(axis=0), status=times.argmin(axis=0))


def costs(rows=200, *, seed=0):
    """The same patients with a skewed number, which their columns multiply."""
    frame, error = patients(rows, seed=seed), np.random.default_rng(seed + 1000).normal(0, 0.55, rows)
    logs = (frame["age"] - 60) / 12 + 0.3 * frame["marker"].fillna(1).clip(upper=2) + 0.4 * (frame["site"] == "east")
    return frame.assign(outcome=(1000 * np.exp(logs + error)).round(2))


def classes_of(count=2, positive=1, threshold=None):
    return Classes("outcome", tuple(map(str, range(count))), str(positive) if count == 2 else None, threshold)


def settings_of(**options):
    return classes_of().with_metric(settings_from({"target": "outcome", **options})[0])


def cohort_of(frame, **options):
    settings = settings_of(**options)
    return make_cohort(read_table(frame, settings.reading), settings.columns, settings.validation)


class Notes(Listener):
    def __init__(self):
        self.text = ""

    def note(self, text):
        self.text += text + "\n"


def report_of(name, **options):
    path = reporting.report(name, None, ReportOptions.of(output=Path("all.zip"), **options), Notes())
    with zipfile.ZipFile(path) as archive:
        text = html.unescape(re.sub(r"<[^>]*>", "", archive.read("report.html").decode()))
        names = (name for name in archive.namelist() if name.endswith(".csv"))
        return text, {Path(name).stem: pd.read_csv(io.BytesIO(archive.read(name))) for name in names}


def stackstudy(*words, cwd, status=0):
    """The command as a user runs it."""
    done = subprocess.run(
        [sys.executable, "-m", "stackstudy", *map(str, words)], cwd=cwd, capture_output=True, text=True
    )
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done

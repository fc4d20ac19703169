"""What tracking costs on the embedded store, and how a study of many trivial trials holds up.

Run on an idle machine: python benchmarks/tracking.py [--trials 5000]
"""

import argparse
import json
import tempfile
import time
from contextlib import chdir
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil
from measuring import STACKSTUDY, measure
from sklearn.datasets import load_breast_cancer

from stackstudy.study import running
from stackstudy.study.listener import Listener
from stackstudy.tracking import keys
from stackstudy.tracking.store.opening import open_store
from stackstudy.tracking.studies.ledger import StoreLedger
from stackstudy.tracking.studies.stored import StoredStudy
from stackstudy.trials.records import Result
from stackstudy.versions import library_versions

# It learns nothing, so what is left is TPE, the hand-over, scoring and tracking.
TRIVIAL = {"estimator": "sklearn.dummy.DummyClassifier", "ranges": {"random_state": {"low": 0, "high": 10**9}}}
TRACKED = 300


class Watcher(Listener):
    def __init__(self):
        self.samples = []  # trials, seconds, resident bytes

    def progress(self, progress):
        if not self.samples or progress.trials >= self.samples[-1][0] + 20:
            self.samples.append((progress.trials, time.monotonic(), psutil.Process().memory_info().rss))


def milliseconds_to_track():
    """A real trial's parameters, metrics and risks, over and over, until the last is in the store."""
    options = {"target": "target", "name": "cost", "families": "lightgbm", "trials": 1}
    running.run("table.csv", options, Listener(), builds=False)
    with open_store(None) as store:
        ledger = StoreLedger(StoredStudy.open(store, "cost"))
        [trial] = ledger.trials
        fold_scores = {metric: np.zeros(5) for metric in trial.scores if not metric.endswith("_std")}
        result = Result(trial, fold_scores, ledger.risks(trial), None, library_versions())
        started = time.monotonic()
        with ledger:
            for number in range(1, TRACKED + 1):
                ledger.add(replace(result, trial=replace(trial, number=number)))
        return (time.monotonic() - started) / TRACKED * 1000


def main(trials):
    load_breast_cancer(as_frame=True).frame.iloc[:, -6:].to_csv("table.csv", index=False)
    Path("spaces").mkdir()
    Path("spaces/trivial.yaml").write_text(json.dumps(TRIVIAL))
    print(f"Tracking one trial: {milliseconds_to_track():.1f} ms", flush=True)

    options = {"target": "target", "name": "many", "families": "trivial", "search_spaces": "spaces", "folds": 2}
    running.run("table.csv", options | {"trials": trials}, watcher := Watcher(), builds=False)
    samples, tenth = np.array(watcher.samples), max(len(watcher.samples) // 10, 1)
    done, seconds, grown = samples[-1] - samples[tenth]  # the first tenth pays for imports
    late_done, late_seconds, _ = samples[-1] - samples[-1 - tenth]
    print(f"Coordinator: {done / seconds:.0f} trials a second, and {late_done / late_seconds:.0f} over the last tenth")
    print(f"Coordinator memory: {grown / done / 1000:.1f} KB a trial", flush=True)

    def timed(label, *words):
        print(f"{label}, at {trials:,} trials: {measure([*STACKSTUDY, *words], Path.cwd()).seconds:.2f} s", flush=True)

    timed("list", "list")
    timed("leaderboard", "leaderboard", "many")
    with open_store(None) as store:
        StoredStudy.open(store, "many").set_tags({keys.SEARCHING_TAG: "true"})
    timed("leaderboard of a running or killed search", "leaderboard", "many")
    flags = [f"--{key.replace('_', '-')}={value}" for key, value in options.items()]
    timed("Resuming for one more trial", "search", "table.csv", *flags, f"--trials={trials + 1}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=5000)
    count = parser.parse_args().trials
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        main(count)

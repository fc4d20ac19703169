"""The same trials on one Dask worker and on two, with the scheduler and the coordinator on the same machine.

Run on an idle machine with two cores or more: python benchmarks/dask_scaling.py [--trials 28]
"""

import argparse
import json
import tempfile
import time
from contextlib import chdir
from pathlib import Path

from distributed import LocalCluster
from sklearn.datasets import load_breast_cancer

from stackstudy.study import running
from stackstudy.study.listener import Listener

# Trials of nearly equal cost, so that the count of them measures the work done.
SPACE = {"fixed": {"n_estimators": 500}, "ranges": {"max_samples": {"low": 0.8, "high": 0.9}}}
WARM_UP = 4  # trials, by which each worker has imported its libraries


class Watcher(Listener):
    def __init__(self):
        self.reached = {}

    def progress(self, progress):
        self.reached.setdefault(progress.trials, time.monotonic())

    def trials_a_second(self):
        first, last = min(count for count in self.reached if count >= WARM_UP), max(self.reached)
        return (last - first) / (self.reached[last] - self.reached[first])


def main(trials):
    load_breast_cancer(as_frame=True).frame.to_csv("table.csv", index=False)
    Path("spaces").mkdir()
    Path("spaces/random_forest.yaml").write_text(json.dumps(SPACE))
    options = {"target": "target", "families": "random_forest", "search_spaces": "spaces", "trials": trials}
    rates, leaderboards = {}, {}
    for count in (1, 2):
        local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
        with LocalCluster(n_workers=count, threads_per_worker=1, **local) as cluster:
            where = {"name": f"on-{count}", "scheduler": cluster.scheduler_address}
            study = running.run("table.csv", options | where, watcher := Watcher(), builds=False)
            while any(name.startswith("stackstudy") for name in cluster.scheduler.worker_plugins):
                time.sleep(0.1)
            time.sleep(0.5)  # for the workers to drop the study, or closing them logs errors
        rates[count], leaderboards[count] = watcher.trials_a_second(), study.models
        print(f"Workers: {count}. Trials a second: {rates[count]:.2f}", flush=True)
    print(f"Two workers give {rates[2] / rates[1]:.2f} times the throughput of one.")
    if leaderboards[1] != leaderboards[2]:
        raise SystemExit("The scores differ.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=28)
    count = parser.parse_args().trials
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        main(count)

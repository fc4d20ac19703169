"""A study killed at random moments must end as an unbroken one does. Also times Ctrl-C and a server that is down.

Run on an idle machine: python benchmarks/kills.py [--kills 20] [--seed 0]
"""

import argparse
import random
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import chdir, suppress

import psutil
from measuring import STACKSTUDY
from sklearn.datasets import load_breast_cancer

import stackstudy
from stackstudy.tracking.store.opening import open_store
from stackstudy.tracking.studies.ledger import StoreLedger
from stackstudy.tracking.studies.stored import StoredStudy

FAMILIES, TRIALS = ("logistic", "decision_tree", "lightgbm"), 40
RUN = [*STACKSTUDY, "run", "table.csv", "--target=target", f"--families={','.join(FAMILIES)}", "--no-report"]


def start(uri, trials=TRIALS):
    return subprocess.Popen(
        [*RUN, f"--trials={trials}", f"--tracking-uri={uri}"],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job inherits it ignored
    )


def state(uri):
    """The finished trials' runs, and the aliases."""
    with suppress(stackstudy.InputError), open_store(uri) as store:
        runs = store.read.runs(StoredStudy.open(store, "table").experiment_id, "trial")
        registered = store.read.registered_model("table")
        return {run.id for run in runs if run.status == "FINISHED"}, registered.aliases if registered else {}
    return set(), {}


def outcome(uri):
    with open_store(uri) as store:
        study = StoredStudy.open(store, "table")
        trials = [(one.key, one.status, one.params, one.scores) for one in StoreLedger(study).trials]
        return trials, study.result.estimates, {alias: one.scores for alias, one in study.result.models.items()}


def await_progress(process, uri, trials=0, aliases=0):
    while process.poll() is None:
        runs, pointed = state(uri)
        if len(runs) >= trials and len(pointed) >= aliases:
            return
        time.sleep(0.02)


def kill(process):
    """Gives how many of its workers are still there five seconds later."""
    if process.poll() is not None:
        raise SystemExit(f"The study ended with status {process.returncode} before it was killed.")
    workers = psutil.Process(process.pid).children(recursive=True)
    process.kill()
    process.wait()
    return sum(one.status() != psutil.STATUS_ZOMBIE for one in psutil.wait_procs(workers, 5)[1])


def main(kills, rng):
    load_breast_cancer(as_frame=True).frame.iloc[:, -9:].to_csv("table.csv", index=False)
    unbroken, broken = "sqlite:///unbroken/mlflow.db", "sqlite:///broken/mlflow.db"
    started, process = time.monotonic(), start(unbroken)
    await_progress(process, unbroken, trials=1)
    start_up = time.monotonic() - started
    print(f"From the command to its first trial in the store: {start_up:.1f} s", flush=True)
    process.wait()

    # Moments are drawn within each phase, since by the clock alone most would fall on imports.
    edge, total = max(kills // 5, 1), TRIALS * len(FAMILIES)
    moments = [(delay, 0, 0) for delay in sorted(rng.uniform(0.3, 1) * start_up for _ in range(edge))]
    moments += [(rng.uniform(0, 0.05), count, 0) for count in sorted(rng.sample(range(1, total), kills - 2 * edge))]
    moments += [(rng.uniform(0, 0.01), total, rng.randint(0, 3)) for _ in range(edge)]
    finished, left_behind, lost = set(), 0, 0
    for delay, trials, aliases in moments:
        await_progress(process := start(broken), broken, trials, aliases)
        time.sleep(delay)
        left_behind += kill(process)
        runs, pointed = state(broken)
        lost, finished = lost + len(finished - runs), runs
        for alias in pointed:
            stackstudy.load(f"table@{alias}", broken).predict("table.csv")
        print(f"Killed with {len(runs)} of {total} trials logged and {len(pointed)} aliases", flush=True)
    start(broken).wait()
    is_same = outcome(broken) == outcome(unbroken)
    print(f"{kills} kills. Same trials and scores: {is_same}. Trials lost: {lost}. Workers left: {left_behind}.")

    await_progress(process := start(broken, 10 * TRIALS), broken, total + 20)
    started = time.monotonic()
    process.send_signal(signal.SIGINT)
    print(f"Ctrl-C: status {process.wait()} after {time.monotonic() - started:.1f} s")
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        for how in ("refuses", "never answers"):
            started, process = time.monotonic(), start(f"http://127.0.0.1:{server.getsockname()[1]}")
            print(f"A server that {how}: status {process.wait()} after {time.monotonic() - started:.1f} s")
            server.listen()
    if not is_same or lost or left_behind:
        raise SystemExit(1)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        main(arguments.kills, random.Random(arguments.seed))

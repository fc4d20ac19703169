"""Time and peak memory of each command, Python call and served model, on made-up tables of several shapes.

python commands.py [ROWSxCOLUMNS:SECONDS[:number|:time_to_event] ...]
"""

import os
import socket
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from statistics import median

import pandas as pd
import psutil
import requests
from generated import followed, made_up
from measuring import STACKSTUDY, measure

import stackstudy

# For each outcome: how its tables are made, and its follow-up column.
OUTCOMES = {
    "classes": (made_up, None),
    "number": (partial(made_up, is_number=True), None),
    "time_to_event": (followed, "days"),
}
SIZES = ("300x20:12", "50000x30:40", "250x750:20")
SHAPES = (*(f"{size}:{outcome}" for outcome in OUTCOMES for size in SIZES), "500000x30:300")
PREDICTED_CELLS = 3_000_000  # 100,000 rows of 30 columns
OTHER_COHORT_ROWS = 5000
PYTHON_RUN = (
    "import pandas, stackstudy; "
    "stackstudy.run(pandas.read_csv('cohort.csv'), 'target', follow_up={!r}, families='logistic', trials=1, "
    "no_report=True)"
)


def show(name: str, seconds: float, gigabytes: float | None = None) -> None:
    print(f"  {name:34}{seconds:8.3f} s" + (f"{gigabytes:7.2f} GB" if gigabytes else ""), flush=True)


def usual_seconds(call: Callable[[], object], repeats: int = 21) -> float:
    return median(timeit.repeat(call, number=1, repeat=repeats))


@contextmanager
def server(name: str, command: list[str], folder: Path) -> Iterator[str]:
    """Times it until it answers, and gives its address."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    address, started = f"http://127.0.0.1:{port}", time.monotonic()
    path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}", "DO_NOT_TRACK": "true"}
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = psutil.Popen([*command, "--port", str(port)], cwd=folder, env=os.environ | path, **quiet)
    try:
        while process.poll() is None:
            with suppress(requests.ConnectionError):
                requests.get(f"{address}/health", timeout=60)
                break
            time.sleep(0.1)
        else:
            raise RuntimeError(f"{command} ended at once.")
        memory = sum(one.memory_info().rss for one in [process, *process.children(recursive=True)])
        show(name, time.monotonic() - started, memory / 1e9)
        yield address
    finally:
        for one in [*process.children(recursive=True), process]:
            with suppress(psutil.NoSuchProcess):
                one.kill()


def time_model(new: pd.DataFrame, folder: Path) -> None:
    model, one = stackstudy.load(folder / "pulled"), new.head(1)
    show("load, once imported", usual_seconds(lambda: stackstudy.load(folder / "pulled"), 3))
    show("predict_table, 1 row", usual_seconds(lambda: model.predict_table(one)))
    show(f"predict_table, {len(new):,} rows", usual_seconds(lambda: model.predict_table(new), 1))
    serve = [sys.executable, "-m", "mlflow", "models", "serve", "-m", "pulled", "--env-manager", "local"]
    with server("served: start", serve, folder) as address:
        for count, repeats in ((1, 21), (1000, 3)):
            body = {"data": new.head(count).to_csv(index=False), "headers": {"Content-Type": "text/csv"}}

            def ask(body: dict = body) -> None:
                requests.post(f"{address}/invocations", **body, timeout=600).raise_for_status()

            show(f"served: {count:,} rows", usual_seconds(ask, repeats))


def time_shape(shape: str, folder: Path) -> None:
    size, seconds, outcome = f"{shape}:classes".split(":")[:3]
    rows, columns = map(int, size.split("x"))
    make, follow_up = OUTCOMES[outcome]
    cohort = ["cohort.csv", "--target", "target", *(["--follow-up", follow_up] if follow_up else [])]
    make(rows, columns).to_csv(folder / "cohort.csv", index=False)
    new = make(min(PREDICTED_CELLS // columns, 100_000), columns)
    for name, count in (("many", len(new)), ("one", 1)):
        new.head(count).to_csv(folder / f"{name}.csv", index=False)
    other = make(min(PREDICTED_CELLS // columns, OTHER_COHORT_ROWS) + 1, columns).iloc[1:]  # its size seeds it
    # Every fifth patient does as badly as most that do badly, so that there is something to update.
    worse = other["target"].mask(other.index % 5 == 0, other["target"].quantile(0.9, interpolation="higher"))
    other.assign(target=worse).to_csv(folder / "other.csv", index=False)
    header, _, lines = (folder / "many.csv").read_text().partition("\n")
    (folder / "more.csv").write_text(f"{header}\n{lines * 4}")

    def command(name: str, *words: str, program: list[str] = STACKSTUDY) -> None:
        measured = measure([*program, *words], folder)
        show(name, measured.seconds, measured.peak_gb)

    print(f"\n{rows:,} rows, {columns} columns, {outcome}")
    command("check", "check", *cohort)
    command(f"run --time {seconds}", "run", *cohort, "--time", seconds, "--no-report")
    command("list", "list")
    command("leaderboard", "leaderboard", "cohort")
    command("pull", "pull", "cohort", "pulled")
    for name, count in (("one", 1), ("many", len(new)), ("more", 4 * len(new))):
        command(f"predict, {count:,} rows", "predict", "cohort", f"{name}.csv")
    command("predict --explain, 1 row", "predict", "cohort", "one.csv", "--explain")
    for verb in ("evaluate", "update"):
        command(f"{verb}, {len(other):,} rows", verb, "cohort", "other.csv")
    command("report", "report", "cohort")
    command("ensemble", "ensemble", "cohort")
    command("stackstudy.run, one trial", "-c", PYTHON_RUN.format(follow_up), program=[sys.executable])
    time_model(new, folder)
    with server("ui", [*STACKSTUDY, "ui", "cohort"], folder):
        pass
    command("delete", "delete", "cohort", "--yes")


def main() -> None:
    show("--help", median(measure([*STACKSTUDY, "--help"], Path()).seconds for _ in range(9)))
    for shape in sys.argv[1:] or SHAPES:
        with tempfile.TemporaryDirectory() as folder:
            time_shape(shape, Path(folder))


if __name__ == "__main__":
    main()

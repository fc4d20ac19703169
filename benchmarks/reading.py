"""What it costs to read a table into a cohort, and to encode rows for a prediction.

Usage: python benchmarks/reading.py [--rows 1000000] [--columns 20000]
"""

import argparse
import io
import resource
import sys
import tempfile
import time
import timeit
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path


def make_frame(rows: int, seed: int = 0):
    """50 columns: a repeating patient identifier, 40 numbers with 5% gaps, 7 categories, a date and the outcome."""
    import numpy as np
    import pandas as pd

    random = np.random.default_rng(seed)
    columns = {"patient_id": [f"P{seed}-{number:07}" for number in random.integers(rows, size=rows)]}
    for at in range(40):
        columns[f"lab_{at}"] = np.where(random.random(rows) < 0.05, np.nan, random.normal(50, 15, rows).round(2))
    for at in range(7):
        columns[f"grade_{at}"] = random.choice(["low", "medium", "high"], rows)
    columns["admitted"] = (np.datetime64("2015-01-01") + random.integers(3000, size=rows)).astype(str)
    return pd.DataFrame(columns | {"outcome": random.integers(2, size=rows)})


def write_table(path: Path, rows: int, european: bool) -> None:
    form = {"sep": ";", "decimal": ",", "na_rep": "NA"} if european else {}
    for start in range(0, rows, 100_000):
        make_frame(min(100_000, rows - start), start).to_csv(path, mode="a", header=not start, index=False, **form)


def cohort_of(source):
    from stackstudy.data.preparation import make_cohort
    from stackstudy.data.reading import read_table
    from stackstudy.settings import Columns, Reading, Validation

    return make_cohort(read_table(source, Reading()), Columns(target="outcome"), Validation())


def measure_check(path: Path) -> str:
    cohort = cohort_of(path)
    cohort.fingerprint()
    usage = resource.getrusage(resource.RUSAGE_SELF)
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return f"{len(cohort.train):,} rows: {usage.ru_utime + usage.ru_stime:.1f} s of CPU, {peak / 1e9:.2f} GB at most"


def measure_serving() -> str:
    from stackstudy.data.writing import write_csv

    frame = make_frame(100_000)
    schema = cohort_of(frame.iloc[:2000]).schema
    row = frame.iloc[:1]
    jobs = {
        "encode 1 row": (lambda: schema.encode(row), 50),
        "encode 1 row of text": (lambda text=row.astype(str): schema.encode(text), 50),  # noqa: B008
        "encode 100,000 rows": (lambda: schema.encode(frame), 1),
        "write 100,000 rows of 3 columns": (lambda: write_csv(frame.iloc[:, :3], io.StringIO(), True), 1),
    }
    return "\n".join(
        f"{name}: {1000 * min(timeit.repeat(job, timer=time.process_time, number=calls, repeat=3)) / calls:.1f} ms"
        for name, (job, calls) in jobs.items()
    )


def write_wide_table(path: Path, rows: int, columns: int) -> None:
    import numpy as np

    random = np.random.default_rng(0)
    values = np.column_stack([random.normal(size=(rows, columns)), random.integers(2, size=rows)])
    names = ",".join([*(f"gene_{at}" for at in range(columns)), "outcome"])
    np.savetxt(path, values, fmt="%.5g", delimiter=",", header=names, comments="")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--columns", type=int, default=20_000, help="of the wide table, which has 200 rows")
    options = parser.parse_args()
    rows = options.rows
    # A fresh process for each job, so that its time includes the imports and its memory is its own.
    with (
        tempfile.TemporaryDirectory() as folder,
        ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool,
    ):
        for count, european in ((rows // 10, False), (rows, False), (rows, True)):
            path = Path(folder) / f"{count}-{european}.csv"
            pool.submit(write_table, path, count, european).result()
            print(
                "decimal commas," if european else "plain CSV,", pool.submit(measure_check, path).result(), flush=True
            )
        pool.submit(write_wide_table, path := Path(folder) / "wide.csv", 200, options.columns).result()
        print(f"{options.columns:,} columns,", pool.submit(measure_check, path).result(), flush=True)
        print(pool.submit(measure_serving).result())


if __name__ == "__main__":
    main()

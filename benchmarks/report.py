"""Time and peak memory of `stackstudy report`, after a search of every family, on public tables.

python report.py [TABLE:SEARCH_SECONDS ...]
"""

import sys
import tempfile
from pathlib import Path
from statistics import median

from measuring import STACKSTUDY, TABLES, measure

STUDIES = ("pima:120", "adult:120", "vehicle:60", "parkinson_speech:60")
REPEATS = 3


def time_report(study: str, folder: Path) -> str:
    name, seconds = study.split(":")
    table = TABLES / f"{name}.csv"
    measure([*STACKSTUDY, "run", table, "--target", "target", "--time", seconds, "--no-report"], folder)
    runs = [measure([*STACKSTUDY, "report", name], folder) for _ in range(REPEATS)]
    times, megabytes = [run.seconds for run in runs], (folder / f"{name}-report.html").stat().st_size / 1e6
    peak = max(run.peak_gb for run in runs)
    return f"| `{name}` | {seconds} | {median(times):.1f} | {max(times):.1f} | {peak:.2f} | {megabytes:.1f} |"


def main() -> None:
    print("| Table | Search, s | Report, median s | Slowest, s | Peak GB | Page, MB |\n|---|---|---|---|---|---|")
    for study in sys.argv[1:] or STUDIES:
        with tempfile.TemporaryDirectory() as folder:
            print(time_report(study, Path(folder)), flush=True)


if __name__ == "__main__":
    main()

"""Time and peak memory of each command and Python call, on made-up tables of several shapes.

python commands.py [ROWSxCOLUMNS:SECONDS ...]
"""

import sys
import tempfile
import timeit
from pathlib import Path
from statistics import median

from generated import made_up
from measuring import STACKSTUDY, measure

import stackstudy

SHAPES = ("300x20:12", "50000x30:40", "250x750:20", "500000x30:300")
PREDICTED_ROWS = 100_000


def time_shape(shape: str, folder: Path) -> None:
    size, seconds = shape.split(":")
    rows, columns = map(int, size.split("x"))
    made_up(rows, columns).to_csv(folder / "cohort.csv", index=False)
    new = made_up(PREDICTED_ROWS if columns < 100 else PREDICTED_ROWS // 100, columns)
    new.to_csv(folder / "many.csv", index=False)
    new.head(1).to_csv(folder / "one.csv", index=False)
    commands = {
        "check": ["check", "cohort.csv", "--target", "target"],
        f"run --time {seconds}": ["run", "cohort.csv", "--target", "target", "--time", seconds, "--no-report"],
        "ensemble": ["ensemble", "cohort"],
        "report": ["report", "cohort"],
        "list": ["list"],
        "leaderboard": ["leaderboard", "cohort"],
        "pull": ["pull", "cohort", "pulled"],
        "predict, 1 row": ["predict", "cohort", "one.csv"],
        f"predict, {len(new):,} rows": ["predict", "cohort", "many.csv"],
    }
    print(f"\n{rows:,} rows, {columns} columns")
    for name, words in commands.items():
        measured = measure([*STACKSTUDY, *words], folder)
        print(f"  {name:24}{measured.seconds:8.2f} s{measured.peak_gb:7.2f} GB", flush=True)
    model = stackstudy.load(folder / "pulled")
    one_row = median(timeit.repeat(lambda: model.predict_proba(new.head(1)), number=1, repeat=21))
    print(f"  {'loaded model, 1 row':24}{one_row:8.3f} s")


def main() -> None:
    print(f"--help: {median(measure([*STACKSTUDY, '--help'], Path()).seconds for _ in range(9)):.2f} s, median of 9")
    for shape in sys.argv[1:] or SHAPES:
        with tempfile.TemporaryDirectory() as folder:
            time_shape(shape, Path(folder))


if __name__ == "__main__":
    main()

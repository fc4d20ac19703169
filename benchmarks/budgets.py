"""How closely --time is kept, how busy the workers are, and the memory of all processes.

python budgets.py [TABLE...]
"""

import json
import sys
import tempfile
from pathlib import Path

from generated import followed, made_up
from measuring import STACKSTUDY, TABLES, measure

from stackstudy.tracking.store.opening import open_store
from stackstudy.tracking.studies.ledger import StoreLedger
from stackstudy.tracking.studies.stored import StoredStudy
from stackstudy.trials.capacity import default_count

SLOW = ("--families", "svm,ft_transformer")
RUNS = (
    ("large.csv", 10),
    ("large.csv", 10, *SLOW),
    ("large.csv", 20, "--families", "svm,ft_transformer,lightgbm,logistic"),
    (TABLES / "pima.csv", 60),
    (TABLES / "adult.csv", 60),
    ("costs.csv", 120),
    ("followed.csv", 120, "--follow-up", "days"),
)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        made_up(60_000, 30).to_csv(Path(folder, "large.csv"), index=False)
        made_up(100_000, 30, is_number=True).to_csv(Path(folder, "costs.csv"), index=False)
        followed(100_000, 30).to_csv(Path(folder, "followed.csv"), index=False)
        for number, (table, seconds, *options) in enumerate(RUNS):
            if sys.argv[1:] and Path(table).stem not in sys.argv[1:]:
                continue
            words = [table, "--target", "target", "--time", seconds, "--name", number, "--no-report", "--json"]
            run = measure([*STACKSTUDY, "run", *words, *options], Path(folder))
            with open_store(f"sqlite:///{folder}/mlruns/mlflow.db") as store:
                trials = StoreLedger(StoredStudy.open(store, str(number))).trials
            in_trials = sum(trial.seconds for trial in trials) / (default_count() * run.seconds)
            study = json.loads(run.output)
            metric, estimate = next(iter(study["estimate"].items()))
            print(
                f"{Path(table).stem} --time {seconds} {' '.join(options)}: {run.seconds:.1f} s, {run.peak_gb:.1f} GB, "
                f"workers busy {run.running / default_count():.0%}, and {in_trials:.0%} in {len(trials)} trials, "
                f"{len(study['not_reached'])} families not reached, "
                f"{metric} {estimate['value']:.4f}",
                flush=True,
            )


if __name__ == "__main__":
    main()

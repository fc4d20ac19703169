"""The recipes on public tables: each model's metrics on the hold-out, with 95% bootstrap intervals, as Markdown."""

import json
import tempfile
from pathlib import Path

import yaml
from measuring import STACKSTUDY, TABLES, measure

from stackstudy.evaluation.estimate import estimate_untouched
from stackstudy.outcomes.metrics import label
from stackstudy.search.recipes import recipe_file
from stackstudy.study.restoring import restore
from stackstudy.tracking.store.opening import open_store
from stackstudy.tracking.studies.stored import StoredStudy

RUNS = [
    ("pima", "pca-smote"),
    *((table, recipe) for table in ("fetal_health", "parkinson_speech") for recipe in ("anova-stack", "no-anova.yaml")),
]


def run(table: str, recipe: str, folder: Path) -> None:
    unselected = yaml.safe_load(recipe_file("anova-stack").read_text(encoding="utf-8"))
    del unselected["preprocessing"]["select_k"]
    (folder / "no-anova.yaml").write_text(yaml.safe_dump(unselected))
    options = ["--target", "target", "--recipe", recipe, "--no-report", "--json"]
    measured = measure([*STACKSTUDY, "run", TABLES / f"{table}.csv", *options], folder)
    study = json.loads(measured.output)
    with open_store(f"sqlite:///{folder}/mlruns/mlflow.db") as store:
        stored = StoredStudy.open(store, table)
        cohort, risks = restore(stored)[1], stored.read_arrays(stored.result.risks_file)
        metrics = stored.record.settings.ensembles.metrics
    print(f"\n{table}, {recipe}: {study['trials']} cells, {measured.seconds:.0f} s, {measured.peak_gb:.1f} GB\n")
    print(f"| Model | {' | '.join(label(metric) for metric in metrics)} |\n|---|{'---|' * len(metrics)}")
    for model in (line["model"] for line in study["leaderboard"]):
        found = estimate_untouched(
            "holdout", cohort.holdout, risks[f"holdout/{model}"], None, cohort.outcome, 0
        ).metrics
        cells = (f"{one.value:.3f} ({one.low:.2f} to {one.high:.2f})" for one in map(found.get, metrics))
        print(f"| `{model}` | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    for table, recipe in RUNS:
        with tempfile.TemporaryDirectory() as name:
            run(table, recipe, Path(name))

"""stackstudy beside AutoGluon and FLAML: two thirds of each table to fit, one third to score.

Results are appended to build/bench/OUTCOME.jsonl, and a fit that is already there is not repeated. So it
can be stopped and started again. The fit `stackstudy`, with no seconds, is the default study, report and all.
"""

import argparse
import io
import json
import sys
import tempfile
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from generated import GENERATED
from measuring import STACKSTUDY, TABLES, measure
from scipy import stats
from sklearn.metrics import log_loss, r2_score, roc_auc_score, root_mean_squared_error
from sklearn.model_selection import KFold, StratifiedKFold

ROOT = Path(__file__).resolve().parents[1]
PEER = [ROOT / ".venv-peers" / "bin" / "python", ROOT / "benchmarks" / "peers" / "fit.py"]
REFERENCE = "autogluon:120"
FITS = "stackstudy,stackstudy:12,stackstudy:30,stackstudy:120,autogluon:120,flaml:12,flaml:120"


def score_classes(labels: pd.Series, answers: pd.DataFrame) -> dict[str, float]:
    risks = answers[[f"probability_{label}" for label in np.unique(labels)]].to_numpy()
    risks = risks / risks.sum(axis=1, keepdims=True)
    auc = roc_auc_score(labels, risks[:, 1] if risks.shape[1] == 2 else risks, multi_class="ovr")
    return {"log_loss": log_loss(labels, risks), "auc": auc}


def score_number(values: pd.Series, answers: pd.DataFrame) -> dict[str, float]:
    predicted = answers["prediction"]
    scores = {"rmse": root_mean_squared_error(values, predicted), "r2": r2_score(values, predicted)}
    if "low" in answers:
        scores["coverage"] = np.mean((answers["low"] <= values.to_numpy()) & (values.to_numpy() <= answers["high"]))
    return scores


# For each outcome: how tables are split, how predictions are scored, and the score that is compared.
OUTCOMES = {"classes": (StratifiedKFold, score_classes, "log_loss"), "number": (KFold, score_number, "rmse")}


def fit_and_score(fit: str, outcome: str, tables: Path, table: str, split: int, many_rows: int) -> dict[str, object]:
    tool, _, seconds = fit.partition(":")
    splitter, score, loss = OUTCOMES[outcome]
    frame = GENERATED[table]() if table in GENERATED else pd.read_csv(tables / f"{table}.csv")
    train, test = list(splitter(3, shuffle=True, random_state=0).split(frame, frame["target"]))[split]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        frame.iloc[train].to_csv(folder / "train.csv", index=False)
        frame.iloc[test].to_csv(folder / "test.csv", index=False)
        if tool == "stackstudy":
            options = ["--target", "target", "--outcome", outcome, "--json"]
            options += ["--time", seconds, "--no-report"] if seconds else []
            if outcome == "classes" and frame["target"].nunique() == 2:  # labels such as 1 and 2 do not say
                options += ["--positive", frame["target"].value_counts().idxmin()]
            fitted = measure([*STACKSTUDY, "run", "train.csv", *options], folder)
            predict = [*STACKSTUDY, "predict", "train", "test.csv"]
            study = json.loads(fitted.output)
            extra = {
                f"claimed_{loss}": study["estimate"][loss]["value"],
                "trials": study["trials"],
                "weights": study["weights"],
            }
        else:
            fitted = measure([*PEER, "fit", tool, seconds, outcome], folder)
            predict, extra = [*PEER, "predict", tool, outcome], {}
        predicted = measure(predict, folder)
        if many_rows:
            frame.iloc[np.resize(test, many_rows)].to_csv(folder / "test.csv", index=False)
            many = measure(predict, folder)
            extra |= {"many_rows_s": many.seconds, "many_rows_gb": many.peak_gb}
    scores = score(frame["target"].iloc[test], pd.read_csv(io.StringIO(predicted.output)))
    costs = {"wall_s": fitted.seconds, "peak_gb": fitted.peak_gb, "predict_s": predicted.seconds}
    return {"fit": fit, "table": table, "split": split} | scores | costs | extra


def read_lines(path: Path) -> list[dict[str, object]]:
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


def summarise(results: pd.DataFrame, loss: str, plot: Path) -> None:
    reference = results[results["fit"] == REFERENCE].set_index(["table", "split"])
    reference = reference.reindex(results.set_index(["table", "split"]).index).set_axis(results.index)
    results["ratio"] = results[loss] / reference[loss]
    times = results.filter(["wall_s", "many_rows_s"])
    log_times = np.log(times / reference[times.columns])
    shown = results.filter(
        [loss, "ratio", "auc", "r2", "coverage", "wall_s", "peak_gb", "trials", "many_rows_s"]
    ).columns
    print(results.groupby(["table", "fit"])[shown].mean().round(4).to_string())
    if "coverage" in results:
        print(
            f"\nMean coverage of the 95% intervals:\n{results.groupby('fit')['coverage'].mean().dropna().to_string()}"
        )

    print(f"\nGeometric mean of {loss} over {REFERENCE}'s, with a 95% t-interval over tables:")
    curves: dict[str, list[tuple[float, float]]] = {}
    for fit, rows in results.dropna(subset="ratio").groupby("fit"):
        logs = np.log(rows["ratio"]).groupby(rows["table"]).mean()
        margin = stats.t.ppf(0.975, len(logs) - 1) * logs.sem()
        low, mean, high = np.exp(logs.mean() + np.array([-margin, 0, margin]))
        shares = np.exp(log_times.loc[rows.index].groupby(rows["table"]).mean().mean()).dropna()
        print(
            f"  {fit:16} {mean:.3f} ({low:.3f} to {high:.3f}), {len(logs)} tables, {len(rows)} fits;",
            f"worst {np.exp(logs.max()):.3f} ({logs.idxmax()})",
            *(f"; {name} {share:.2f} of its" for name, share in shares.items()),
        )
        tool, _, seconds = fit.partition(":")
        curves.setdefault(tool if seconds else f"{tool}, by default", []).append(
            (float(seconds or rows["wall_s"].median()), mean)
        )
    for tool, points in curves.items():
        plt.semilogx(*zip(*sorted(points), strict=True), marker="o", label=tool)
    plt.xlabel("Budget (s)"), plt.ylabel(f"Test {loss} over {REFERENCE}'s"), plt.legend()
    plt.savefig(plot)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fits", default=FITS, help="TOOL:SECONDS or stackstudy, with commas between")
    parser.add_argument("--outcome", default="classes", choices=OUTCOMES)
    parser.add_argument("--folder", type=Path, default=TABLES, help="of CSV files whose outcome is named target")
    parser.add_argument("--tables", help="with commas between. By default all in the folder")
    parser.add_argument("--splits", default="0,1,2")
    parser.add_argument("--stored-peers", action="store_true", help="reuse ../shared/peers, from another machine")
    parser.add_argument("--peers-from", type=Path, help="reuse the peers' fits in this file of results")
    parser.add_argument("--many-rows", type=int, default=0, help="also time a prediction of so many rows")
    parser.add_argument("--results", type=Path)
    arguments = parser.parse_args()
    arguments.results = arguments.results or ROOT / "build" / "bench" / f"{arguments.outcome}.jsonl"
    arguments.results.parent.mkdir(parents=True, exist_ok=True)
    results = read_lines(arguments.results)
    if arguments.stored_peers:
        stored = read_lines(TABLES.parent / "peers" / "results.jsonl")
        results = [line | {"fit": f"autogluon:{line['limit_s']:.0f}"} for line in stored] + results
    if arguments.peers_from:
        earlier = read_lines(arguments.peers_from)
        results = [line for line in earlier if not line["fit"].startswith("stackstudy")] + results
    done = {(line["fit"], line["table"], line["split"]): line for line in results}
    tables = sorted(path.stem for path in arguments.folder.glob("*.csv"))
    tables += GENERATED if arguments.folder == TABLES else []
    failures = []
    for split in map(int, arguments.splits.split(",")):
        for table in arguments.tables.split(",") if arguments.tables else tables:
            for fit in arguments.fits.split(","):
                if (fit, table, split) in done:
                    continue
                try:
                    line = fit_and_score(fit, arguments.outcome, arguments.folder, table, split, arguments.many_rows)
                except RuntimeError as error:  # hours of other fits need not wait for this one
                    failures.append(f"{fit} on {table}, split {split}: {error}")
                    continue
                done[fit, table, split] = line
                with arguments.results.open("a") as stream:
                    print(json.dumps(line), file=stream)
    if done:
        summarise(pd.DataFrame(done.values()), OUTCOMES[arguments.outcome][2], arguments.results.with_suffix(".png"))
    if failures:
        sys.exit("\n".join(["These fits failed, and are not in the figures:", *failures]))


if __name__ == "__main__":
    main()

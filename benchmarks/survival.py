"""Times to an event: stackstudy beside scikit-survival's Cox model and mlsurv, with two thirds of each table to fit.

The Brier score is scikit-survival's, integrated over nine times from the 10th to the 80th percentile of follow-up.
Results are appended to build/bench/survival.jsonl, and a fit that is already there is not repeated.
"""

import argparse
import json
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from accuracy import ROOT, read_lines
from measuring import STACKSTUDY, TABLES, measure
from sklearn.model_selection import StratifiedKFold
from sksurv.metrics import concordance_index_ipcw, integrated_brier_score
from sksurv.util import Surv

ALL_TABLES = "veteran,lung,ova,liver,cost,uis,tumor,kidtran,metabric,gbsg,aids2,flchain,support,colrec"


def fit_and_score(fit: str, table: str, split: int, peers: Path) -> dict[str, object]:
    frame = pd.read_csv(TABLES / "survival" / f"{table}.csv")
    train, test = list(StratifiedKFold(3, shuffle=True, random_state=0).split(frame, frame["status"]))[split]
    times = np.percentile(frame["time"], np.linspace(10, 80, 9))
    horizons, extra = ",".join(np.format_float_positional(time, trim="-") for time in times), {}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        frame.iloc[train].to_csv(folder / "train.csv", index=False)
        frame.iloc[test].to_csv(folder / "test.csv", index=False)
        tool, _, seconds = fit.partition(":")
        if tool == "stackstudy":
            options = ["--target", "status", "--follow-up", "time", "--time", seconds, "--no-report", "--json"]
            fitted = measure([*STACKSTUDY, "run", "train.csv", *options], folder)
            measure([*STACKSTUDY, "predict", "train", "test.csv", "--horizon", horizons, "-o", "risks.csv"], folder)
            extra = {key: json.loads(fitted.output)[key] for key in ("trials", "weights")}
        else:
            script = ROOT / "benchmarks" / "peers" / "fit_survival.py"
            fitted = measure([peers.absolute() / "bin" / "python", script, tool, horizons], folder)
        risks = pd.read_csv(folder / "risks.csv").filter(like="risk_").to_numpy()
    outcomes = Surv.from_arrays(frame["status"].iloc[test] == 1, frame["time"].iloc[test])
    scores = {
        "integrated_brier": integrated_brier_score(outcomes, outcomes, 1 - risks, times),
        "c_index": concordance_index_ipcw(outcomes, outcomes, risks[:, -1], tau=times[-1])[0],
    }
    costs = {"wall_s": fitted.seconds, "peak_gb": fitted.peak_gb}
    return {"fit": fit, "table": table, "split": split} | scores | costs | extra


def summarise(results: pd.DataFrame) -> None:
    cox = results[results["fit"] == "cox"].set_index(["table", "split"])["integrated_brier"].rename("of_cox")
    results = results.join(cox, on=["table", "split"]).dropna(subset="of_cox")
    results["ratio"] = np.log(results["integrated_brier"] / results["of_cox"])
    by_table = results.groupby(["table", "fit"])[["integrated_brier", "ratio", "c_index", "wall_s"]].mean()
    print(by_table.assign(ratio=np.exp(by_table["ratio"])).round(4).to_string())
    print("\nIntegrated Brier score over Cox's, as geometric means:")
    for fit, logs in by_table["ratio"].groupby("fit"):
        worst = f"{np.exp(logs.max()):.3f} on {logs.idxmax()[0]}"
        print(f"  {fit:16} {np.exp(logs.mean()):.4f} over {len(logs)} tables, at worst {worst}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fits", default="cox,stackstudy:20", help="cox, mlsurv or stackstudy:SECONDS")
    parser.add_argument("--tables", default=ALL_TABLES)
    parser.add_argument("--splits", default="0,1,2")
    parser.add_argument("--peers", type=Path, default=ROOT / ".venv-survival-peers", help="their virtual environment")
    parser.add_argument("--results", type=Path, default=ROOT / "build" / "bench" / "survival.jsonl")
    arguments = parser.parse_args()
    arguments.results.parent.mkdir(parents=True, exist_ok=True)
    done = {(line["fit"], line["table"], line["split"]): line for line in read_lines(arguments.results)}
    for split in map(int, arguments.splits.split(",")):
        for table in arguments.tables.split(","):
            for fit in arguments.fits.split(","):
                if (fit, table, split) not in done:
                    done[fit, table, split] = fit_and_score(fit, table, split, arguments.peers)
                    with arguments.results.open("a") as stream:
                        print(json.dumps(done[fit, table, split]), file=stream)
    summarise(pd.DataFrame(done.values()))


if __name__ == "__main__":
    main()

"""Tables with far more columns than rows: stackstudy beside a tuned SelectKBest pipeline and the elastic net.

Results are appended to build/bench/wide.jsonl, and a fit that is already there is not repeated.
"""

import argparse
import io
import json
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from accuracy import ROOT, read_lines, score_classes
from measuring import STACKSTUDY, TABLES, measure
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from unseen_tables import COMMON_DATASETS, download

FRESH_ROWS = 1000
Parts = tuple[pd.DataFrame, pd.DataFrame]  # to fit, and to score


def genes(rows: int, columns: int, informative: int, shift: float, pathway: int, seed: int) -> Parts:
    """The informative genes differ between the classes by about `shift` standard deviations.

    Genes come in pathways of so many, which share half their variance.
    """
    rng, everyone = np.random.default_rng([seed, columns, informative]), rows + FRESH_ROWS
    labels = (rng.random(everyone) < 0.4).astype(int)
    values = rng.standard_normal((everyone, columns), dtype=np.float32)
    if pathway > 1:
        values = (values + rng.normal(size=(everyone, columns // pathway)).repeat(pathway, axis=1)) / np.sqrt(2)
    shifts = shift * rng.uniform(0.5, 1.5, informative) * rng.choice([-1, 1], informative)
    values[:, rng.choice(columns, informative, replace=False)] += labels[:, None] * shifts
    frame = pd.DataFrame((8 + values).astype(float).round(3)).add_prefix("gene").assign(target=labels)
    return frame[:rows], frame[rows:]


def _thirds(frame: pd.DataFrame, seed: int) -> Parts:
    return train_test_split(frame, test_size=1 / 3, stratify=frame["target"], random_state=seed)


def _read(package: str, files: list[str], **options: object) -> list[pd.DataFrame]:
    with tempfile.TemporaryDirectory() as scratch, download(package, Path(scratch)) as wheel:
        paths = {Path(path).name: path for path in wheel.namelist()}
        return [pd.read_csv(io.BytesIO(wheel.read(paths[name])), **options) for name in files]


def khan(seed: int) -> Parts:
    """83 childhood tumours of four kinds, by 2,308 genes (Khan et al. 2001)."""
    parts = _read("islp==0.6.0", [f"Khan_{axis}{part}.csv" for axis in "xy" for part in ("train", "test")])
    return _thirds(pd.concat(parts[:2]).assign(target=pd.concat(parts[2:])["x"].to_numpy()), seed)


def hiva(seed: int) -> Parts:
    """The compounds of the HIVA challenge that act against HIV and three times as many others, by 1,617 descriptors."""
    values, labels = _read(COMMON_DATASETS, ["hiva_train.data", "hiva_train.labels"], header=None, sep=r"\s+")
    frame = values.add_prefix("x").assign(target=(labels[0] > 0).astype(int))
    active = frame[frame["target"] == 1]
    return _thirds(pd.concat([active, frame.drop(active.index).sample(3 * len(active), random_state=0)]), seed)


WIDE: dict[str, Callable[[int], Parts]] = {
    "few_of_2000": partial(genes, 100, 2000, 6, 1.0, 1),
    "few_of_15000": partial(genes, 220, 15_000, 12, 0.75, 1),
    "few_in_pathways": partial(genes, 500, 5000, 10, 0.5, 50),
    "some_in_pathways": partial(genes, 200, 5000, 60, 0.35, 20),
    "many_of_2000": partial(genes, 300, 2000, 400, 0.15, 1),
    "many_of_20000": partial(genes, 200, 20_000, 1000, 0.18, 1),
    "khan": khan,
    "hiva": hiva,
    "parkinson_speech": lambda seed: _thirds(pd.read_csv(TABLES / "parkinson_speech.csv"), seed),
}
PEERS = {
    "select_k_best": GridSearchCV(
        make_pipeline(StandardScaler(), SelectKBest(), LogisticRegression(max_iter=1000)),
        {"selectkbest__k": [5, 10, 20, 50, 100, 200, 500], "logisticregression__C": [0.01, 0.1, 1, 10]},
        scoring="neg_log_loss",
        n_jobs=-1,
    ),
    "elastic_net": make_pipeline(
        StandardScaler(),
        LogisticRegressionCV(
            Cs=np.geomspace(0.01, 10, 7),
            l1_ratios=[0.1, 0.5, 1],
            solver="saga",
            tol=1e-3,
            scoring="neg_log_loss",
            use_legacy_attributes=False,
            random_state=0,
            n_jobs=-1,
        ),
    ),
}


def fit_peer(name: str, train: pd.DataFrame, test: pd.DataFrame) -> dict[str, float]:
    started = time.monotonic()
    model = PEERS[name].fit(train.drop(columns="target").to_numpy(), train["target"])
    answers = pd.DataFrame(model.predict_proba(test.drop(columns="target").to_numpy()), columns=model.classes_)
    return score_classes(test["target"], answers.add_prefix("probability_")) | {"wall_s": time.monotonic() - started}


def fit_stackstudy(options: list[str], train: pd.DataFrame, test: pd.DataFrame) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for file, frame in {"train": train, "test": test, "one": test[:1]}.items():
            frame.to_csv(folder / f"{file}.csv", index=False)
        commands = {
            "check_s": ["check", "train.csv", "--target", "target"],
            "wall_s": ["run", "train.csv", "--target", "target", "--no-report", "--json", *options],
            "report_s": ["report", "train"],
            "one_row_s": ["predict", "train", "one.csv"],
            "predict_s": ["predict", "train", "test.csv"],
        }
        done = {key: measure([*STACKSTUDY, *words], folder) for key, words in commands.items()}
    scores = score_classes(test["target"], pd.read_csv(io.StringIO(done["predict_s"].output)))
    claimed = json.loads(done["wall_s"].output)["estimate"]["roc_auc"]["value"]
    return scores | {"claimed_auc": claimed} | {key: one.seconds for key, one in done.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fits", default=",".join(["stackstudy:60", *PEERS]), help="with commas between")
    parser.add_argument("--tables", default=",".join(WIDE))
    parser.add_argument("--seeds", default="0")
    parser.add_argument("--results", type=Path, default=ROOT / "build" / "bench" / "wide.jsonl")
    arguments = parser.parse_args()
    arguments.results.parent.mkdir(parents=True, exist_ok=True)
    done = {(line["fit"], line["table"], line["seed"]): line for line in read_lines(arguments.results)}
    for seed in map(int, arguments.seeds.split(",")):
        for table in arguments.tables.split(","):
            parts = WIDE[table](seed)
            for fit in (fit for fit in arguments.fits.split(",") if (fit, table, seed) not in done):
                tool, _, seconds = fit.partition(":")
                options = ["--time", seconds] if seconds else []
                found = fit_peer(tool, *parts) if tool in PEERS else fit_stackstudy(options, *parts)
                done[fit, table, seed] = {"fit": fit, "table": table, "seed": seed} | found
                with arguments.results.open("a") as stream:
                    print(json.dumps(done[fit, table, seed]), file=stream)
    print(pd.DataFrame(done.values()).drop(columns="seed").groupby(["table", "fit"]).mean().round(3).to_string())


if __name__ == "__main__":
    main()

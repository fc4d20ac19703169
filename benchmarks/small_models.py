"""--max-columns 5: its estimate on noise, and its test loss beside a regression on a lasso's five columns."""

import argparse
import tempfile

import numpy as np
import pandas as pd
from measuring import TABLES
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split

import stackstudy
from stackstudy.study.summary import Study

COLUMNS = 5


def study(frame: pd.DataFrame, target: str, store: str, seed: int, options: argparse.Namespace) -> Study:
    search = {"families": options.families, "trials": options.trials, "workers": 1, "seed": seed}
    return stackstudy.run(frame, target, max_columns=COLUMNS, tracking_uri=store, no_report=True, **search)


def estimate_on_noise(seed: int, store: str, options: argparse.Namespace) -> float:
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(200, 500)).round(3)).add_prefix("x").assign(target=rng.integers(2, size=200))
    estimate = study(frame, "target", store, seed, options).estimate
    assert estimate
    return estimate["roc_auc"]["value"]


def lasso_risks(train: pd.DataFrame, labels: pd.Series, test: pd.DataFrame) -> np.ndarray:
    """The first five columns to enter the lasso's path, with all of a category's levels, and then a plain fit."""
    terms = pd.get_dummies(pd.concat([train, test]), prefix_sep="\0", dtype=float)
    terms = terms.fillna(terms[: len(train)].median())
    terms = ((terms - terms[: len(train)].mean()) / terms[: len(train)].std()).fillna(0)
    columns, entered = terms.columns.str.split("\0").str[0], []
    for weight in np.geomspace(1 / len(train), 1, 120):
        lasso = LogisticRegression(C=weight, l1_ratio=1, solver="liblinear", intercept_scaling=100, random_state=0)
        sizes = pd.Series(np.abs(lasso.fit(terms[: len(train)], labels).coef_[0]), columns)
        entered = list(sizes[sizes > 0].groupby(level=0).max().nlargest(COLUMNS).index)
        if len(entered) == COLUMNS:
            break
    terms = terms.loc[:, columns.isin(entered)]
    return LogisticRegression(max_iter=1000).fit(terms[: len(train)], labels).predict_proba(terms[len(train) :])


def losses_on_support2(seed: int, store: str, options: argparse.Namespace) -> dict[str, float]:
    frame, target = pd.read_csv(TABLES / "support2.csv"), "target"
    train, test = train_test_split(frame, test_size=0.25, stratify=frame[target], random_state=seed)
    found = study(train, target, store, seed, options)
    print(f"Split {seed} chose {found.chosen_columns}", flush=True)
    risks = {
        alias: stackstudy.load(f"{found.name}@{alias}", store).predict_proba(test) for alias in ("champion", "baseline")
    }
    candidates = list(found.cohort.kinds)
    risks["lasso"] = lasso_risks(train[candidates], train[target], test[candidates])
    return {name: log_loss(test[target], one) for name, one in risks.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--noise", type=int, default=10, help="how many tables of noise")
    parser.add_argument("--splits", type=int, default=3, help="of support2")
    parser.add_argument("--families", default="logistic,lightgbm")
    parser.add_argument("--trials", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        store = f"sqlite:///{scratch}/mlflow.db"
        if aucs := [estimate_on_noise(seed, store, options) for seed in range(options.noise)]:
            print(f"Estimated AUC on noise: mean {np.mean(aucs):.3f}, from {min(aucs):.3f} to {max(aucs):.3f}")
        if losses := [losses_on_support2(seed, store, options) for seed in range(options.splits)]:
            print(f"Test log loss on support2:\n{pd.DataFrame(losses).round(4)}")


if __name__ == "__main__":
    main()

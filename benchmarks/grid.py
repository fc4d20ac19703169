"""A 124-cell grid on pima: `stackstudy search`, tracking everything, beside GridSearchCV, tracking nothing."""

import json
import sys
import tempfile
from pathlib import Path

import yaml
from measuring import STACKSTUDY, TABLES, measure

TREES = {"n_estimators": [100, 200, 400]}
GRIDS = {
    "logistic": {"C": [0.01, 0.1, 1, 10]},
    "svm": {"C": [0.1, 1, 10, 100], "gamma": [0.001, 0.01, 0.1, 1]},
    "knn": {"n_neighbors": [5, 11, 21, 41, 81], "weights": ["uniform", "distance"], "p": [1, 2]},
    "decision_tree": {"max_depth": [2, 3, 5, 8], "min_samples_leaf": [5, 15, 40]},
    "random_forest": TREES | {"max_depth": [4, 8, None], "min_samples_leaf": [1, 5]},
    "xgboost": TREES | {"learning_rate": [0.01, 0.03, 0.1], "max_depth": [2, 4, 6]},
    "lightgbm": TREES | {"learning_rate": [0.01, 0.03, 0.1], "num_leaves": [7, 15, 31]},
}
COMPONENTS = 6


def cell_name(family: str, params: dict[str, object]) -> str:
    return f"{family} {[str(params[name]) for name in GRIDS[family]]}"


def grid_search_cv() -> None:
    import pandas as pd
    from imblearn.over_sampling import SMOTE
    from imblearn.pipeline import Pipeline
    from lightgbm import LGBMClassifier
    from sklearn.calibration import CalibratedClassifierCV
    from sklearn.decomposition import PCA
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import GridSearchCV, StratifiedKFold
    from sklearn.neighbors import KNeighborsClassifier
    from sklearn.preprocessing import StandardScaler
    from sklearn.svm import SVC
    from sklearn.tree import DecisionTreeClassifier
    from xgboost import XGBClassifier

    models = {
        "logistic": LogisticRegression(),
        "svm": CalibratedClassifierCV(SVC(), ensemble=False),
        "knn": KNeighborsClassifier(),
        "decision_tree": DecisionTreeClassifier(random_state=0),
        "random_forest": RandomForestClassifier(random_state=0),
        "xgboost": XGBClassifier(random_state=0, n_jobs=1),
        "lightgbm": LGBMClassifier(random_state=0, n_jobs=1, verbose=-1),
    }
    frame, scores = pd.read_csv(TABLES / "pima.csv"), {}
    for family, model in models.items():
        steps = [("scale", StandardScaler()), ("pca", PCA(COMPONENTS)), ("smote", SMOTE(random_state=0))]
        prefix = "model__estimator__" if family == "svm" else "model__"
        grid = {prefix + name: values for name, values in GRIDS[family].items()}
        folds = StratifiedKFold(5, shuffle=True, random_state=0)
        search = GridSearchCV(
            Pipeline([*steps, ("model", model)]), grid, scoring="neg_log_loss", cv=folds, n_jobs=-1, refit=False
        )
        results = search.fit(frame.drop(columns="target").to_numpy(), frame["target"]).cv_results_
        for params, score in zip(results["params"], results["mean_test_score"], strict=True):
            scores[cell_name(family, {name.removeprefix(prefix): value for name, value in params.items()})] = -score
    print(json.dumps(scores))


def main() -> None:
    from stackstudy.tracking.store.opening import open_store
    from stackstudy.tracking.studies.ledger import StoreLedger
    from stackstudy.tracking.studies.stored import StoredStudy

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for family, grid in GRIDS.items():
            space = {"grid": grid, "fixed": {"pca": COMPONENTS, "smote": True}}
            (folder / f"{family}.yaml").write_text(yaml.safe_dump(space))
        options = ["--target", "target", "--sampler", "grid", "--search-spaces", ".", "--families", ",".join(GRIDS)]
        ours = measure([*STACKSTUDY, "search", TABLES / "pima.csv", *options], folder)
        theirs = measure([sys.executable, Path(__file__).resolve(), "peer"], folder)
        with open_store(f"sqlite:///{folder}/mlruns/mlflow.db") as store:
            trials = StoreLedger(StoredStudy.open(store, "pima")).trials
    expected = json.loads(theirs.output)
    gap = max(abs(trial.scores["log_loss"] - expected[cell_name(trial.family, trial.params)]) for trial in trials)
    print(f"stackstudy search: {ours.seconds:.1f} s, {len(trials)} cells")
    print(f"GridSearchCV:      {theirs.seconds:.1f} s, {len(expected)} cells")
    print(f"Ratio {ours.seconds / theirs.seconds:.2f}; largest difference in a cell's log loss {gap:.1e}")


if __name__ == "__main__":
    grid_search_cv() if sys.argv[1:] == ["peer"] else main()

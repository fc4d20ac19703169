import io
import json
import subprocess
import sys
from dataclasses import replace

import mlflow
import numpy as np
import pandas as pd
import pytest
from cohorts import CLASSIFIERS, patients, stackstudy
from pandas.testing import assert_frame_equal

from stackstudy import load
from stackstudy.cli import main
from stackstudy.cli.printing import print_study
from stackstudy.data.reading import read_in_chunks
from stackstudy.settings import Reading
from stackstudy.study import browsing

SEARCH = ["cohort.csv", "--target", "outcome", "--trials", "1", "--folds", "2", "--families", ",".join(CLASSIFIERS)]


@pytest.fixture(scope="module")
def studied(tmp_path_factory):
    """A folder in which all families have run on three classes, and what `run --json` printed."""
    folder = tmp_path_factory.mktemp("studied")
    patients(classes=3).to_csv(folder / "cohort.csv", index=False)
    new = patients(20, classes=3, seed=1).assign(patient=[f"{number:03d}" for number in range(20)])
    new.to_csv(folder / "new.csv", index=False)
    return folder, json.loads(stackstudy("run", *SEARCH, "--no-report", "--json", cwd=folder).stdout)


@pytest.fixture
def here(studied, monkeypatch):
    monkeypatch.chdir(studied[0])
    return studied[0]


@pytest.fixture
def command(monkeypatch, capsys):
    """Runs a command in this process, which spares the imports, and gives what it printed."""

    def call(*words, status=0):
        monkeypatch.setattr(sys, "argv", ["stackstudy", *map(str, words)])
        with pytest.raises(SystemExit) as ending:
            main()
        printed = capsys.readouterr()
        assert ending.value.code == status, printed.err
        return printed

    return call


def test_run_prints_one_json_object_with_the_designed_keys(studied):
    printed = studied[1]
    assert {key: printed[key] for key in ("rows", "positive", "left_out", "group", "study", "trials", "report")} == {
        "rows": 200,
        "positive": None,
        "left_out": {},
        "group": None,
        "study": "cohort",
        "trials": 17,
        "report": None,
    }
    assert printed["kinds"] == {"age": "number", "marker": "number", "noise": "number", "site": "category"}
    assert {line["model"] for line in printed["leaderboard"]} == {*CLASSIFIERS, "champion", "stack", "super_learner"}
    assert not any(line["failed"] for line in printed["leaderboard"])
    losses = [line["cv_log_loss"] for line in printed["leaderboard"]]
    assert losses == sorted(losses)
    auc = printed["estimate"]["roc_auc"]
    assert 0.6 < auc["low"] < auc["value"] < auc["high"] < 1


def test_leaderboard_list_and_check_agree_with_run(here, studied, command):
    assert json.loads(command("leaderboard", "cohort", "--json").out) == studied[1]
    (listed,) = json.loads(command("list", "--json").out)["studies"]
    assert (listed["study"], listed["trials"], listed["estimate"]) == ("cohort", 17, studied[1]["estimate"])
    checked = json.loads(command("check", "cohort.csv", "--target", "outcome", "--json").out)
    assert all(checked[key] == studied[1][key] for key in ("rows", "features", "kinds", "classes", "positive", "group"))


def test_check_takes_the_header_row_and_sums_up_a_very_wide_table(tmp_path, command):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 1200)).round(2)).assign(y=[0, 1] * 15)
    (tmp_path / "wide.csv").write_text("Spectra\n\n" + frame.to_csv(index=False))
    text = command("check", tmp_path / "wide.csv", "--target", "y", "--header-row", 3).out
    assert "30 rows, 1,200 predictors" in text
    assert "and 1,180 more" in text


def test_the_leaderboard_is_plain_when_piped_and_says_what_its_figures_are(here, command):
    text = command("leaderboard", "cohort").out
    assert "\x1b" not in text
    for words in ("tuning scores", "corrected for selection", "hold patients' rows", "stackstudy predict cohort"):
        assert words in text


@pytest.mark.parametrize(
    ("members", "words"),
    [(0, "the same answer"), (1, "is the trial logistic-0,"), (2, "a calibrated blend of 2 trials")],
)
def test_the_summary_counts_in_plain_english(here, capsys, members, words):
    study = browsing.leaderboard("cohort", None)
    line = next(line for line in study.models if line["model"] == "logistic")
    weights = {f"logistic-{number}": 0.5 for number in range(members)}
    print_study(replace(study, models=[line], weights=weights), False, None, is_brief=True)
    text = capsys.readouterr().out
    assert "1 trial of 1 model family." in text
    assert words in text


@pytest.mark.parametrize("alias", [*CLASSIFIERS, "champion", "stack", "super_learner"])
def test_every_alias_loads_with_mlflow_and_agrees_with_predict(here, command, monkeypatch, alias):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{here}/mlruns/mlflow.db")
    written = pd.read_csv(io.StringIO(command("predict", f"cohort@{alias}", "new.csv").out), keep_default_na=False)
    served = mlflow.pyfunc.load_model(f"models:/cohort@{alias}").predict(pd.read_csv("new.csv"))
    assert list(written) == ["prediction", *(f"probability_stage {label}" for label in range(3)), "note"]
    assert_frame_equal(served, written, check_dtype=False, atol=1e-12)


def test_search_then_ensemble_in_another_process_gives_the_models_of_run(here, studied):
    store = ["--tracking-uri", "sqlite:///apart/store.db", "--workers", "1"]
    assert "stackstudy ensemble cohort --tracking-uri" in stackstudy("search", *SEARCH, *store, cwd=here).stdout
    assert json.loads(stackstudy("ensemble", "cohort", *store, "--json", cwd=here).stdout) == studied[1]
    for line in studied[1]["leaderboard"]:
        apart, together = (load(f"cohort@{line['model']}", uri).predict_table("new.csv") for uri in (store[1], None))
        assert_frame_equal(apart, together, check_exact=True)


def test_a_pulled_folder_predicts_without_a_store_and_carries_the_identifier(here, command, tmp_path, monkeypatch):
    expected = command("predict", "models:/cohort@champion", "new.csv").out
    command("pull", "cohort", tmp_path / "model")
    assert "not an empty folder" in command("pull", "cohort", tmp_path / "model", status=2).err
    monkeypatch.chdir(tmp_path)

    command("predict", "model", here / "new.csv", "--id", "Patient", "-o", "risks.csv")

    identifiers, _, rest = zip(
        *(line.partition(",") for line in (tmp_path / "risks.csv").read_text().splitlines()), strict=True
    )
    assert identifiers[:3] == ("patient", "000", "001")
    assert list(rest) == expected.splitlines()
    assert not (tmp_path / "mlruns").exists()


def test_predict_takes_rows_as_they_come(here, command, tmp_path):
    new = pd.read_csv("new.csv")
    whole = command("predict", "cohort@stack", "new.csv").out.splitlines()

    def predict(frame, status=0):
        frame.to_csv(tmp_path / "rows.csv", index=False)
        return command("predict", "cohort@stack", tmp_path / "rows.csv", status=status)

    assert predict(new[new.columns[::-1]].rename(columns=str.upper)).out.splitlines() == whole
    assert predict(new.head(0)).out.splitlines() == whole[:1]
    assert len(predict(new.head(1).assign(age=None, site=None)).out.splitlines()) == 2
    assert "19 rows" in predict(new.assign(site="west")[1:]).err
    assert "--exclude 'site'" in predict(new.assign(site="west"), status=2).err
    assert "effect_site" in command("predict", "cohort", tmp_path / "rows.csv", "--exclude", "site", "--explain").out
    assert "'marker'" in predict(new.drop(columns="marker"), status=2).err
    assert "'age'" in predict(new.assign(age="old"), status=2).err


def test_notes_on_a_file_of_many_chunks_come_once_with_the_total(here, command, tmp_path):
    rows = pd.read_csv("new.csv").assign(site="west", padding="x" * 2000)
    pd.concat([rows] * 1000).to_csv(tmp_path / "large.csv", index=False)
    assert len(list(read_in_chunks(tmp_path / "large.csv", Reading()))) > 1
    (note,) = command("predict", "cohort@logistic", tmp_path / "large.csv", "--keep", "site").err.splitlines()
    assert "in 20,000 rows" in note


def test_a_refused_prediction_leaves_an_earlier_output_and_the_table_alone(here, command, tmp_path):
    (tmp_path / "risks.csv").write_text("earlier")
    (tmp_path / "bad.csv").write_text("age,site\n50,north\n")
    command("predict", "cohort", tmp_path / "bad.csv", "-o", tmp_path / "risks.csv", status=2)
    assert (tmp_path / "risks.csv").read_text() == "earlier"
    assert "overwrite the table" in command("predict", "cohort", "new.csv", "-o", "new.csv", status=2).err


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("leaderboard cohrot", "Did you mean 'cohort'"),
        ("predict cohort@champoin new.csv", "Did you mean 'champion'"),
        ("predict nobody new.csv", "no study 'nobody'"),
        ("predict models:/cohort/999 new.csv", "no version 999"),
        ("predict cohort new.csv --threshold 0.3", "two classes"),
    ],
)
def test_a_wrong_name_is_refused_with_the_nearest(here, command, words, message):
    assert message in command(*words.split(), status=2).err


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("absent.csv --target outcome", "absent.csv"),
        ("cohort.csv", "--target is required"),
        ("cohort.csv --target outcme", "Did you mean 'outcome'"),
        ("cohort.csv --target outcome --exclude sight", "Did you mean 'site'"),
        ("cohort.csv --target outcome --families xgbost", "Did you mean 'xgboost'"),
        ("cohort.csv --target noise --outcome classes", "'noise'"),
        ("cohort.csv --target study", "one class"),
        ("cohort.csv --target outcome --search-spaces .", "Did you mean 'grid'"),
        ("cohort.csv --target outcome --time soon", "90s, 5m or 2h"),
        ("cohort.csv --target outcome --folds 1", "--folds cannot be 1"),
        ("cohort.csv --target outcome --metric auroc", "'roc_auc'"),
        ("cohort.csv --target outcome --recipe pca", "pca-smote"),
        ("cohort.csv --target outcome --name a/b", "cannot name a model"),
        ("cohort.csv --target outcome --tracking-uri ./store", "not a tracking store"),
    ],
)
def test_bad_input_exits_2_before_anything_is_stored(folder, command, words, message):
    patients().assign(study="A").to_csv("cohort.csv", index=False)
    (folder / "svm.yaml").write_text("gird: {C: [1]}")
    assert message in command("run", *words.split(), status=2).err
    assert sorted(path.name for path in folder.iterdir()) == ["cohort.csv", "svm.yaml"]


def test_help_loads_no_heavy_library():
    script = "import sys, stackstudy.cli.commands; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert not {"numpy", "pandas", "mlflow", "pydantic"} & set(loaded)
    assert "typer" in loaded

"""A registered model and new rows, by every route."""

import json
import shutil
import stat
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
import pytest
import xgboost
from cohorts import Notes, patients
from mlflow.exceptions import MlflowException
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy.special import logit

import stackstudy
from stackstudy import InputError, StudyError, versions
from stackstudy.study import models, predicting
from stackstudy.study.options import PredictOptions

QUICK = {"target": "outcome", "trials": 1, "folds": 2, "families": "logistic", "no_report": True}
NEW = patients(30, seed=1)
IN_MONTHS = NEW.assign(age=12 * NEW.age)


@pytest.fixture(scope="module")
def pulled(tmp_path_factory):
    folder = tmp_path_factory.mktemp("predicting")
    store = f"sqlite:///{folder}/mlflow.db"
    stackstudy.run(patients(), **QUICK | {"families": "logistic,xgboost", "tracking_uri": store, "workers": 1})
    models.pull("study@stack", folder / "model", store, Notes())
    return folder / "model"


def predict(model, frame, output=Path("risks.csv"), **options):
    frame.to_csv("new.csv", index=False)
    predicting.predict(str(model), Path("new.csv"), PredictOptions.of(output=output, **options), Notes())
    return pd.read_csv("risks.csv", keep_default_na=False)


@pytest.fixture
def routes(pulled, folder):
    loaded, served = stackstudy.load(pulled), mlflow.pyfunc.load_model(str(pulled))
    return [
        lambda frame, **options: predict(pulled, frame, **options),
        loaded.predict_table,
        lambda frame, **options: served.predict(frame, params=options),
    ]


def test_every_route_asks_about_another_scale_and_can_go_on_without_the_column(routes):
    blank = routes[0](NEW.assign(age=None))
    for route in routes:
        with pytest.raises((InputError, MlflowException), match=r"(?s)'age' seems to be on another scale.*exclude"):
            route(IN_MONTHS)
        assert_frame_equal(route(IN_MONTHS, exclude="age"), blank, check_dtype=False)
        kept = route(IN_MONTHS, keep="age")
        assert set(kept.iloc[:, -1]) == {"age is far outside the training range"}
        assert_frame_equal(route(IN_MONTHS[:1]), kept[:1])


def test_a_refused_table_gives_no_line_of_output(pulled, folder, capsys):
    with pytest.raises(InputError, match="'site' has a value that training lacked"):
        predict(pulled, NEW.assign(site="west"), output=None)
    assert capsys.readouterr().out == ""


def test_evaluate_and_a_test_file_ask_too(pulled, folder):
    IN_MONTHS.to_csv("months.csv", index=False)
    with pytest.raises(InputError, match="'age' seems to be on another scale"):
        stackstudy.evaluate(str(pulled), "months.csv")
    assert stackstudy.evaluate(str(pulled), "months.csv", exclude="age").validation.estimate.rows == 30
    with pytest.raises(InputError, match="In the test file: 'age' seems"):
        stackstudy.run(patients(), test="months.csv", **QUICK)
    assert not Path("mlruns/artifacts").exists()


def test_the_estimator_never_asks(folder):
    frame = patients(80)
    fitted = stackstudy.StackStudyClassifier(trials=1, folds=2, families="logistic").fit(
        frame.iloc[:, :-1], frame.outcome
    )
    assert fitted.predict_proba(IN_MONTHS.iloc[:, :-1]).shape == (30, 2)


def test_effects_add_up_and_are_the_same_by_every_route(routes):
    table = routes[0](NEW, explain=True)
    parts = table.loc[:, "base":"effect_site"]
    assert list(table)[3:] == ["base", "effect_age", "effect_marker", "effect_noise", "effect_site", "note"]
    assert_allclose(parts.sum(axis=1), logit(table.probability_yes), atol=1e-9)
    assert np.corrcoef(parts.effect_age, NEW.age)[0, 1] > 0.8
    assert parts.effect_noise.abs().mean() < parts.effect_age.abs().mean() / 2
    for route in routes:
        assert_allclose(route(NEW[7:8], explain=True)[list(parts)], parts[7:8], atol=1e-6)


def test_only_earlier_predictions_are_replaced(pulled, folder):
    for options in ({"id": "noise", "explain": True}, {}, {}):
        earlier = predict(pulled, NEW, **options)
    for own in (NEW, earlier.assign(died=0), pd.DataFrame({"id": [1], "risk_5": [0.1]})):
        own.to_csv("risks.csv", index=False)
        with pytest.raises(InputError, match="is not an earlier output of predict"):
            predict(pulled, NEW)
        assert Path("risks.csv").read_text() == own.to_csv(index=False)


@pytest.mark.parametrize(
    "header",
    ["prediction,probability_0,probability_1", "id,prediction,low,high,note", "risk_relapse_0.5,risk_death_0.5,note"],
)
def test_predictions_of_any_outcome_or_release_are_known(tmp_path, header):
    (tmp_path / "risks.csv").write_text(f"{header}\n")
    assert predicting.PREDICTIONS.may_replace(tmp_path / "risks.csv")


def test_predictions_are_as_private_as_their_table(pulled, folder):
    Path("new.csv").touch(0o600)
    predict(pulled, NEW)
    assert stat.S_IMODE(Path("risks.csv").stat().st_mode) == 0o600


def test_a_bare_name_is_refused_once_its_table_was_studied_again(folder):
    def run(frame, **options):
        frame.to_csv("p.csv", index=False)
        return stackstudy.run("p.csv", **QUICK, **options).name

    assert [run(patients(60)), run(patients(61))] == ["p", "p-2"]
    with pytest.raises(InputError, match="Give p-2 for the new model, or p@champion"):
        predict("p", NEW)
    models.load("p@champion", None, notes := Notes())
    assert "'p-2'" in notes.text

    assert run(patients(60)) == "p"
    models.load("p", None, notes := Notes())
    assert notes.text == ""


def test_a_model_pins_the_library_that_trained_it_under_a_name_that_every_system_has(pulled):
    assert f"xgboost=={xgboost.__version__}" in (pulled / "requirements.txt").read_text().split()
    assert versions.pins(["xgboost", "xgboost==3.10.0", "xgboost==3.9.1"]) == ["xgboost==3.10.0"]


def test_a_stale_record_of_xgboost_is_not_believed(tmp_path, monkeypatch):
    (tmp_path / "xgboost-2.0.3.dist-info").mkdir()
    (tmp_path / "xgboost-2.0.3.dist-info/METADATA").write_text("Name: xgboost\nVersion: 2.0.3\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert versions.installed.__wrapped__("xgboost") == xgboost.__version__


def test_a_model_refuses_a_library_that_gives_other_numbers(pulled, monkeypatch):
    own = xgboost.Booster.inplace_predict
    monkeypatch.setattr(xgboost.Booster, "inplace_predict", lambda *given, **named: own(*given, **named) ** 1.01)
    with pytest.raises(InputError, match=rf"gives other numbers.*xgboost=={xgboost.__version__}"):
        stackstudy.load(pulled)
    with pytest.raises(RuntimeError, match="gives other numbers"):
        mlflow.pyfunc.load_model(str(pulled))


def test_a_model_that_was_cut_short_says_so(pulled, tmp_path):
    copy = shutil.copytree(pulled, tmp_path / "copy")
    member = copy / "data" / json.loads((copy / "data/manifest.json").read_text())["members"][0]["file"]
    member.write_bytes(member.read_bytes()[:50])
    with pytest.raises(StudyError, match="cannot be loaded"):
        stackstudy.load(copy)

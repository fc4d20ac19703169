import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from cohorts import cohort_of, costs, followed_patients, patients, report_of

import stackstudy
from stackstudy.ensemble.baseline import Equation, fit_baseline
from stackstudy.errors import InputError
from stackstudy.preprocessing.cache import FoldCache
from stackstudy.report.sections.regression import equation_table
from stackstudy.serving import predictors
from stackstudy.serving.stored import unpack
from stackstudy.study import models
from stackstudy.study.listener import Listener

QUICK = {"families": "logistic", "trials": 1, "folds": 3, "no_report": True, "name": "cohort"}
FOLLOWED = {"target": "status", "follow_up": "days", "horizon": "200,700"}
KINDS = {
    "two classes": (patients, {"target": "outcome"}),
    "three classes": (lambda rows: patients(rows, classes=3), {"target": "outcome"}),
    "number": (costs, {"target": "outcome"}),
    "one event": (followed_patients, FOLLOWED),
    "two events": (lambda rows: followed_patients(rows, events=2), FOLLOWED | {"censored": "0"}),
}


def with_awkward_columns(frame):
    rng, rows = np.random.default_rng(5), len(frame)
    ward = rng.choice(["medical", "surgical", None], rows)
    ward[:4] = "isolation"
    born = pd.Timestamp("1950-01-01") + pd.to_timedelta(rng.integers(9000, size=rows), "D")
    platelets = rng.normal(250_000, 60_000, rows).round(-3)
    return frame.assign(smoker=rng.integers(2, size=rows), ward=ward, born=born, platelets=platelets)


def by_hand(equation, frame):
    """The predictions, as someone with only the table and its caption would work them out."""
    coefficients = equation.filter(like="coefficient").to_numpy()
    constants = dict(zip(equation["term"][equation["column"].isna()], coefficients, strict=False))
    scores = np.tile(constants.pop("intercept"), (len(frame), 1))
    for column, lines in equation.groupby("column"):
        cells, listed = frame[column], lines["term"].str.extract(r"^is (\w+)")[0]
        for at, term in lines["term"].items():
            if term.startswith("is "):
                values = ~cells.isin(listed) if listed[at] == "blank" else cells == listed[at]
            elif cells.dtype.kind == "M":
                days = (cells - pd.Timestamp("1970-01-01")).dt.days
                values = {"days": days, "month,": cells.dt.month, "weekday,": cells.dt.day_of_week}[term.split()[0]]
            else:
                values = cells
            scores += values.astype(float).fillna(lines["if blank"][at]).to_numpy()[:, None] * coefficients[at]
    ratios = np.exp(scores.clip(max=50))
    if not constants:
        return ratios / (1 + ratios.sum(axis=1, keepdims=True))
    if "lowest prediction" in constants:
        return scores.clip(*constants.values())
    if scores.shape[1] == 1:
        return np.hstack([1 - (1 - risk) ** ratios for risk in constants.values()])
    surviving, risks, by_horizon = 1, 0, []
    for period, baseline in constants.items():
        total = (baseline * ratios).sum(axis=1, keepdims=True)
        risks = risks + surviving * (1 - np.exp(-total)) * baseline * ratios / total
        surviving = surviving * np.exp(-total)
        by_horizon += [risks] * ("ends at" in period)
    return np.stack(by_horizon, axis=2).reshape(len(frame), -1)


def assert_gives(equation, frame, served):
    expected, served = by_hand(equation, frame), served.select_dtypes(float)
    served = served[["prediction"]] if "prediction" in served else served.iloc[:, -expected.shape[1] :]
    np.testing.assert_allclose(served, expected, atol=1e-5, rtol=0)


@pytest.mark.parametrize("rows", [150, 600])  # with the penalty, and mostly without
@pytest.mark.parametrize("kind", KINDS)
def test_the_equation_gives_the_baselines_predictions(kind, rows):
    make, options = KINDS[kind]
    frame = with_awkward_columns(make(rows + 60))
    cohort, new = cohort_of(frame[:rows], **options), frame[rows:].reset_index(drop=True)
    new.loc[0, ["age", "smoker", "born", "site"]] = None
    new.loc[1, ["site", "ward"]] = "west", "isolation"
    model = unpack(fit_baseline(FoldCache(cohort, 0)))
    text = equation_table(Equation.of(model), cohort.outcome.regression).frame.to_csv(index=False)

    predictions = predictors.load(model)(cohort.schema.encode(new))
    answers = np.resize(predictions.T, (cohort.outcome.answer_width, len(new))).T
    assert_gives(pd.read_csv(io.StringIO(text)), new, cohort.outcome.table(answers))
    assert "isolation" not in text


@pytest.mark.parametrize("kind", ["two classes", "number", "one event"])
def test_every_model_asks_for_the_chosen_columns_alone(folder, kind):
    make, options = KINDS[kind]
    frame = with_awkward_columns(make(400))
    frame = frame[frame.columns[::-1]]
    frame[:300].to_csv("cohort.csv", index=False)
    frame[300:].to_csv("test.csv", index=False)
    options = QUICK | options | {"families": "logistic,lightgbm", "test": "test.csv"}
    study = stackstudy.run("cohort.csv", **options, max_columns=2)

    chosen = study.to_json()["chosen_columns"]
    assert len(chosen) == 2 and "age" in chosen
    for alias in ("champion", "stack", "super_learner", "logistic", "lightgbm", "baseline"):
        model = stackstudy.load(f"cohort@{alias}")
        assert {column.name for column in model.schema.columns} == set(chosen)
        assert model.predict_table(frame[chosen]).select_dtypes(float).std().max() > 0
    few = frame[300:][[*chosen, *study.cohort.outcome.columns]]
    loss = study.cohort.outcome.loss
    assert stackstudy.evaluate("cohort", few).estimate[loss]["value"] == pytest.approx(study.estimate[loss]["value"])

    models.pull("cohort", pulled := Path("pulled"), None, Listener())
    assert set(json.loads((pulled / "input_example.json").read_text())["columns"]) == set(chosen)
    assert "platelets" not in (pulled / "MLmodel").read_text() + (pulled / "data/manifest.json").read_text()
    text, tables = report_of("cohort")
    assert_gives(tables["equation"], frame, stackstudy.load("cohort@baseline").predict_table(frame[chosen]))
    assert all(f"{value:.10g}" in text for value in tables["equation"]["coefficient"])
    assert tables["chosen_columns"]["column"].tolist() == chosen
    assert set(tables["equation"]["column"].dropna()) == set(chosen)
    assert {1, 2, 8} <= set(tables["loss_by_columns"]["columns"])
    with pytest.raises(InputError, match="--max-columns was 2 and is now 3"):
        stackstudy.run("cohort.csv", **options, max_columns=3)


def test_choosing_among_noise_does_not_flatter_the_estimate(folder):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(150, 500)).round(2)).add_prefix("x").assign(outcome=rng.integers(2, size=150))
    study = stackstudy.run(frame, "outcome", **QUICK, max_columns=5, outer_folds=2)

    assert all(estimate.metrics["roc_auc"].value < 0.62 for estimate in study.estimates)
    assert len(study.estimates) == 2

"""Awkward tables, through every family and back out of the registry."""

import numpy as np
import pandas as pd
import pytest
from cohorts import CLASSIFIERS, Notes, patients

import stackstudy
from stackstudy.study import running


def odd_names_and_columns():
    frame = patients(100, classes=3)
    frame["outcome"] = frame["outcome"].map({"stage 0": ">=65", "stage 1": "III (a,b)", "stage 2": "None"})
    frame.loc[:2, "outcome"] = None
    rng = np.random.default_rng(0)
    frame = frame.rename(columns={"age": "dose, mg", "marker": "bp[sys]", "noise": "年齢"})
    for name in ("a:b", "a_b"):
        frame[name] = rng.normal(size=100)
    frame = frame.assign(
        empty=np.nan, constant=1, infinite=np.where(rng.random(100) < 0.1, np.inf, rng.normal(size=100))
    )
    frame = frame.assign(
        once=[7.5] + [np.nan] * 99,
        twice=[1.5, 2.5] * 2 + [np.nan] * 96,
        seen=pd.date_range("2020-01-01", periods=100)[rng.permutation(100)],
    )
    frame["remark"] = [f"patient felt {row} out of 100 today" for row in rng.permutation(100)]
    return pd.concat([frame, frame[["a_b"]] * rng.normal(size=(100, 1))], axis=1)


def six_classes_one_of_them_in_two_patients():
    frame = patients(120, classes=5).assign(patient_id=np.arange(120) // 3)
    frame["outcome"] = frame["outcome"].str[-1].astype(int) + 1
    frame.loc[:5, "outcome"] = 6
    return frame


def six_events():
    frame = patients(100)
    return frame.assign(outcome=(frame["age"] + 10 * frame["noise"]).rank() > 94)


def wide():
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(250, 746))).add_prefix("gene")
    return pd.concat([patients(250), noise], axis=1)


def many_levels():
    frame = patients(15_000)
    return frame.assign(
        diagnosis=[f"condition {level}" for level in np.random.default_rng(0).permutation(15_000) % 5000]
    )


@pytest.mark.parametrize(
    ("make", "folds"),
    [
        (odd_names_and_columns, 2),
        (six_classes_one_of_them_in_two_patients, 3),
        (six_events, 5),
        (wide, 2),
        (many_levels, 2),
    ],
    ids=lambda value: getattr(value, "__name__", value),
)
def test_it_trains_and_predicts_in_every_family(folder, make, folds):
    frame = make()
    frame.to_csv("table.csv", index=False)
    options = {"target": "outcome", "families": tuple(CLASSIFIERS), "trials": 1, "folds": folds, "no_report": True}
    if make is many_levels:
        (folder / "few-rows.yaml").write_text("preprocessing: {max_rows: 1000}")
        options["recipe"] = "few-rows.yaml"

    study = running.run("table.csv", options, Notes())

    assert {line["model"]: line.get("error") for line in study.models} == dict.fromkeys(
        [*CLASSIFIERS, "champion", "stack", "super_learner"]
    )
    labels = frame["outcome"].dropna().unique()
    for alias in ("champion", "stack"):  # the stack has every family among its members
        predicted = stackstudy.load(f"table@{alias}").predict_table(frame.head(30))
        assert set(predicted) == {"prediction", *(f"probability_{label}" for label in labels), "note"}
        assert predicted["prediction"].isin(labels).all()
        assert np.allclose(predicted.iloc[:, 1:-1].sum(axis=1), 1)

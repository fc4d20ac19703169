"""Validation by site and by date, and comparisons."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from cohorts import Notes, costs, followed_patients, patients
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import log_loss, roc_auc_score

from stackstudy.cli.printing import print_study
from stackstudy.cli.validation import print_comparison
from stackstudy.errors import InputError
from stackstudy.evaluation.breakdown import break_down
from stackstudy.study import browsing, comparing, running

QUICK = {"target": "outcome", "families": "logistic", "trials": 1, "folds": 3, "no_report": True}


def run(frame, **options):
    return running.run(frame, QUICK | options, Notes())


def planned(frame, **options):
    return running.check(frame, {"target": "outcome", "folds": 3} | options, Notes())


def test_a_marker_of_the_site_alone_scores_as_noise(folder, capsys):
    rng = np.random.default_rng(0)
    site = rng.integers(5, size=1000)
    frame = pd.DataFrame({"centre": site, "marker": (site + rng.normal(0, 0.05, 1000)).round(3)})
    frame["outcome"] = (rng.random(1000) < 0.1 + 0.18 * site).astype(int)
    study = run(frame, site="centre", no_report=False)
    found = json.loads(json.dumps(study.to_json(), allow_nan=False))
    assert (found["estimate_kind"], found["features"]) == ("sites", ["marker"])
    assert found["estimates"]["corrected"]["roc_auc"]["value"] > 0.75
    assert found["estimate"]["roc_auc"]["value"] == pytest.approx(0.5, abs=0.05)
    assert [(one["site"], one["rows"]) for one in found["sites"]] == [(str(at), (site == at).sum()) for at in range(5)]
    assert found["new_site"]["roc_auc"]["low"] < 0.5 < found["new_site"]["roc_auc"]["high"]
    assert browsing.leaderboard("study", None).to_json()["sites"] == found["sites"]
    assert "Range at a new site" in study.report.read_text()
    print_study(study, False, None, is_brief=True)
    assert "At a new site, expect" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("frame", "options", "metric"),
    [(costs(240), {}, "r2"), (followed_patients(240), {"target": "status", "follow_up": "days"}, "c_index")],
    ids=["number", "time_to_event"],
)
def test_other_outcomes_are_validated_by_site_against_a_score(folder, frame, options, metric):
    study = run(frame.assign(points=frame["age"] // 5), site="site", against="points", **options)
    assert study.estimate[metric]["value"] == study.breakdown.pooled[metric].mean.value
    assert all({metric, "slope", "observed_over_expected"} <= part.metrics.keys() for part in study.breakdown.parts)
    assert study.against.second[metric].value > study.cohort.outcome.chance + 0.1


def test_many_small_sites_are_left_out_in_sets_and_joined_for_pooling():
    frame = patients(2000, mixed=False).assign(centre=np.arange(2000) % 200)
    frame.loc[frame["centre"] == 0, "outcome"] = "no"
    intake = planned(frame, site="centre", time=30)
    rows, splits = intake.cohort.train, intake.outer.splits
    assert len(splits) == 5
    assert sorted(np.concatenate([split.scored for split in splits])) == list(range(2000))
    assert not any(set(split.train % 200) & set(split.scored % 200) for split in splits)

    risk = 1 / (1 + np.exp(-(frame["age"].to_numpy() - 65) / 10))
    predictions = dict.fromkeys(("champion", "baseline"), np.column_stack([1 - risk, risk]))
    found = break_down(intake.outer, rows, predictions, intake.cohort.outcome, 0)
    assert len(found.parts) == 200 and "roc_auc" not in found.parts[0].metrics
    assert found.pooled["roc_auc"].mean.value == pytest.approx(roc_auc_score(rows.targets, risk), abs=0.04)
    assert "joined sets" in " ".join(found.notes)


@settings(max_examples=8)
@given(seed=st.integers(0, 1000), as_dates=st.booleans())
def test_no_model_sees_a_later_row_or_a_patient_that_it_scores(seed, as_dates):
    rng = np.random.default_rng(seed)
    patient = rng.integers(200, size=400)
    days = rng.integers(2000, size=200)[patient] + rng.integers(300, size=400)
    when = pd.Timestamp("2015-01-01") + pd.to_timedelta(days, "D") if as_dates else 2015 + days // 365
    frame = patients(400, seed=seed).assign(patient_id=patient, seen=when)
    intake = planned(frame, order_by="seen", group="patient_id")
    assert intake.outer.splits and "seen" in intake.cohort.findings.left_out
    for split in intake.outer.splits:
        assert frame["seen"][split.train].max() < frame["seen"][split.scored].min()
        assert not set(patient[split.train]) & set(patient[split.scored])


def test_years_of_uneven_size_still_give_three_periods():
    years = np.repeat(2010 + np.arange(10), [40, 50, 55, 60, 40, 43, 55, 55, 51, 51])
    assert len(planned(patients(500).assign(year=years), order_by="year").outer.parts) == 3


def test_drift_shows_in_later_periods(folder):
    frame = patients(1200, mixed=False).assign(year=2010 + np.arange(1200) // 120)
    frame.loc[(frame["year"] > 2017) & (np.arange(1200) % 2 == 0), "outcome"] = "yes"
    study = run(frame, order_by="year", no_report=False)
    found = study.to_json()
    assert found["estimate_kind"] == "temporal"
    assert found["estimate_rows"] == sum(period["rows"] for period in found["periods"]) < 800
    assert found["periods"][-1]["estimate"]["observed_over_expected"]["low"] > 1.3
    assert "more than chance explains" in study.report.read_text()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"site": "same"}, "needs two or more"),
        ({"site": "noise"}, "nearly every row"),
        ({"order_by": "site"}, "holds text"),
        ({"order_by": "same"}, "no earlier period"),
        ({"site": "site", "order_by": "age"}, "Run a study for each"),
        ({"against": "outcome"}, "names the outcome"),
    ],
)
def test_a_column_that_cannot_validate_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        planned(patients().assign(same=1), **options)


def test_a_risk_in_use_is_compared_as_it_stands_and_points_keep_their_order(folder):
    frame = patients(400)
    is_event, risk = frame["outcome"] == "yes", (1 / (1 + np.exp(-(frame["age"] - 60) / 10))).round(3)
    as_risk = run(frame.assign(old=risk), against="old", name="risk", no_report=False)
    assert "old" not in as_risk.to_json()["features"]
    assert as_risk.against.second["log_loss"].value == pytest.approx(log_loss(is_event, risk))
    assert as_risk.against.difference["roc_auc"].low > 0
    assert "Both decision curves" in as_risk.report.read_text()

    points = (-frame["age"] // 5).mask(frame.index < 20)  # here a low score is the bad one
    as_points = run(frame.assign(old=points), against="old", name="points").against
    assert as_points.rows == 380
    assert as_points.second["roc_auc"].value == pytest.approx(roc_auc_score(is_event[20:], -points[20:]))


def test_two_studies_differ_by_what_a_marker_adds(folder, capsys):
    frame = patients(400)
    run(frame, name="with")
    run(frame, name="without", exclude="marker")
    found = comparing.compare("with", "without", output=Path("both.html"))
    assert not found.notes  # the folds are the same
    gain = found.difference["roc_auc"]
    assert gain.low > 0 and gain.value == pytest.approx(found.first["roc_auc"].value - found.second["roc_auc"].value)
    assert np.mean(found.decision_curves[0].first) > np.mean(found.decision_curves[0].second)
    assert "Both decision curves" in Path("both.html").read_text()
    print_comparison(found)
    assert "'with' is better in log loss" in capsys.readouterr().out

    run(patients(400, seed=1), name="others")
    with pytest.raises(InputError, match="did not score the same patients"):
        comparing.compare("with", "others")

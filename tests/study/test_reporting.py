import base64
import html
import io
import itertools
import re
import time
import zipfile
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
import pytest
from cohorts import Notes, patients
from scipy.special import logit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import confusion_matrix, roc_auc_score

import stackstudy
from stackstudy.errors import InputError
from stackstudy.report import page
from stackstudy.report.plots.lettering import FONT_POINTS
from stackstudy.report.sections.methods import SAMPLERS
from stackstudy.study import deleting, reporting, running
from stackstudy.study.options import ReportOptions
from stackstudy.tracking import keys
from stackstudy.tracking.store.opening import open_store
from stackstudy.tracking.studies.ledger import StoreLedger
from stackstudy.tracking.studies.stored import StoredStudy
from stackstudy.tracking.ui.reports import unboxed
from stackstudy.trials.records import Result, Trial

MARKUP, DOLLARS = "<script>alert(1)</script>", "=cost $_ per $ 年"


def study_of(frame, **options):
    frame.to_csv("cohort.csv", index=False)
    options = {"target": "outcome", "families": "logistic", "trials": 1, "folds": 3, "no_report": True} | options
    return stackstudy.run("cohort.csv", **options)


class Report:
    def __init__(self, **options):
        path = reporting.report("cohort", None, ReportOptions.of(output=Path("all.zip"), **options), Notes())
        with zipfile.ZipFile(path) as archive:
            self.files = {name: archive.read(name) for name in archive.namelist()}
        self.page = self.files["report.html"].decode()
        self.text = html.unescape(re.sub(r"<[^>]*>", "", self.page))

    def table(self, name):
        return pd.read_csv(io.BytesIO(self.files[f"tables/{name}.csv"]))

    @property
    def figures(self):
        return {Path(name).stem for name in self.files if name.endswith(".svg")}


def logged():
    (page,) = Path("mlruns").rglob("report.html")
    files = [page, *page.parent.glob("figures/*"), *page.parent.glob("tables/*")]
    return {path.relative_to(page.parent).as_posix(): unboxed(path.read_bytes()) for path in files}


def test_a_binary_report_is_whole_inert_private_and_true_to_the_test_file(folder):
    def table(rows, seed):
        frame = patients(rows, seed=seed).rename(columns={"marker": MARKUP, "age": DOLLARS})
        return frame.assign(ward=np.where(np.arange(rows) < 4, "Zyxwich", np.where(np.arange(rows) % 2, "A", "B")))

    training, test = table(300, 0), table(200, 1)
    training.loc[:3, "site"] = "Quillton"
    test.loc[0, MARKUP], test.loc[1, "noise"] = 987654.321, -4242.42
    unlabelled = table(7, 2).assign(outcome=None)
    pd.concat([test, unlabelled[:3], training[50:62]]).to_csv("test.csv", index=False)
    training = pd.concat([training, unlabelled[3:]])
    options = {"trials": 8, "exclude": "ward", "threshold": 0.3, "subgroups": ("ward", MARKUP)}
    study = study_of(training, test="test.csv", **options)
    settings, state = dict(dict.items(matplotlib.rcParams)), np.random.get_state()[1].copy()  # noqa: NPY002

    report = Report()

    assert dict(dict.items(matplotlib.rcParams)) == settings
    assert (np.random.get_state()[1] == state).all()  # noqa: NPY002
    assert logged() == report.files
    assert report.figures == {
        *("heatmap", "weights", "roc", "precision_recall", "confusion", "calibration_plot", "decision_curve"),
        *("by_threshold", "subgroups", "permutation_importance", "shap_importance", "shap_summary"),
        *("shap_dependence", "coefficients", "search_history", "parameter_importance"),
    }
    assert all(f"figures/{name}.png" in report.files for name in report.figures)
    links = dict(re.findall(r'download="([^"]+)" href="data:[^,]+,([^"]*)"', report.page))
    assert {name: base64.b64decode(content) for name, content in links.items()} == {
        Path(name).name: content for name, content in report.files.items() if "/" in name
    }
    assert all(address.startswith(("data:", "#")) for address in re.findall(r'(?:src|href)="([^"]*)"', report.page))

    assert MARKUP in report.text
    assert DOLLARS in report.files["figures/shap_summary.svg"].decode()
    assert f"'{DOLLARS}" in report.table("predictors")["column"].tolist()
    assert not [name for name, content in report.files.items() if b"<script" in content and not name.endswith(".csv")]
    readable = b"".join(content for name, content in report.files.items() if not name.endswith(".png"))
    assert [word for word in (b"Zyxwich", b"Quillton", b"987654.", b"4242.42") if word in readable] == []

    risk, is_event = stackstudy.load("cohort").predict_proba(test)[:, 1], test["outcome"] == "yes"
    assert study.verdict.split(". It")[0] in report.text
    assert "use the 200 rows of the test file" in report.text
    assert report.table("areas")["AUC"][0] == pytest.approx(roc_auc_score(is_event, risk))
    assert report.table("confusion")["rows"][:4].tolist() == confusion_matrix(is_event, risk >= 0.3).ravel().tolist()
    odds = logit(np.clip(risk, 1e-6, 1 - 1e-6))[:, None]
    slope = LogisticRegression(C=np.inf, tol=1e-9).fit(odds, is_event).coef_[0, 0]
    assert report.table("calibration")["slope"][0] == pytest.approx(slope, abs=1e-3)
    wards, in_a = report.table("subgroups_1").set_index("subgroup"), test["ward"] == "A"
    assert wards["rows"].to_dict() == {"A": 98, "B": 98}
    assert wards["AUC"]["A"] == pytest.approx(roc_auc_score(is_event[in_a], risk[in_a]))
    assert {name.lstrip("'") for name in report.table("shap_importance")["column"][:2]} == {MARKUP, DOLLARS}
    assert set(report.table("test_scores")["model"]) >= {"champion", "logistic", "plain logistic regression"}
    for phrase in ("stratified 3-fold", "logistic (8)", "risk of 0.3", "Class imbalance was not corrected"):
        assert phrase in report.text

    assert report.table("flow")["rows"].tolist() == [304, 4, 300, 215, 3, 12, 200]
    assert "used 300 of the 304 rows of the study's table and 200 of the 215 rows of the test file" in report.text
    curve = report.table("roc").query("curve == 'Champion'")
    area = np.trapezoid(curve["sensitivity"], curve["false positive rate"])
    assert area == pytest.approx(roc_auc_score(is_event, risk), abs=0.01)
    chosen = report.table("thresholds").set_index("threshold").loc[0.3]
    (_, false), (_, true) = confusion_matrix(is_event, risk >= 0.3)
    assert chosen["net benefit"] == pytest.approx((true - false * 0.3 / 0.7) / 200)
    assert report.page.count('class="finding"') == report.page.count("<section")
    answers = report.table("checklist").set_index("item")["where it is answered"]
    assert len(answers) == 52 and answers.filter(like="17.").item() == "Left to the authors"
    assert "(Subgroups)" in answers.filter(like="14.").item()

    Path("test.csv").unlink()
    later = Report(subgroups="site")
    assert "The test file has moved" in later.text
    assert "use the 300 training rows" in later.text
    assert "tables/subgroups_2.csv" not in logged()
    stated, chosen = later.table("estimate_corrected").set_index("metric"), later.table("thresholds").iloc[5]
    assert later.table("areas")["AUC"][0] == stated["champion"]["AUC"]
    for end in ("", " low", " high"):
        assert chosen[f"sensitivity{end}"] == stated[f"champion{end}"]["sensitivity"]


def test_a_multiclass_report_after_selection_and_pca_speaks_of_the_users_columns(folder):
    frame = patients(240, classes=3, mixed=False)
    frame = frame.assign(seen=pd.date_range("2018-01-01", periods=240, freq="5D")[np.arange(240) * 77 % 240])
    Path("design.yaml").write_text("preprocessing: {select_k: 2, pca: 2, smote: true, scale: standard, splines: 0}")
    study_of(frame, recipe="design.yaml", holdout=0.25, refit=True)

    report = Report(subgroups="seen")

    assert report.table("areas")["curve"].tolist() == ["stage 0", "stage 1", "stage 2"]
    selected = report.table("selected").set_index("column")["folds that selected it"]
    assert selected.to_dict() == {"age": 3, "marker": 3}
    terms = report.table("ratios").set_index(["column", "outcome"])["odds ratio"]
    assert 1 < terms["age", "stage 1"] < terms["age", "stage 2"]
    assert set(report.table("shap_importance")["column"][:2]) == {"age", "marker"}
    assert all(re.search(r"20[12]\d", band) for band in report.table("subgroups_1")["subgroup"])
    for phrase in ("60 held-out rows", "SMOTE, applied to training folds only", "ANOVA F", "principal components"):
        assert phrase in report.text


def test_new_sites_ticked_boxes_and_earlier_searches_are_reported(folder):
    def table(rows, seed):
        frame = patients(rows, seed=seed)
        return frame.assign(smoker=np.where((frame["outcome"] == "yes") ^ (frame.index % 4 == 0), "yes", None))

    table(90, 1).assign(site=np.resize(["Leeds", "York"], 90)).to_csv("test.csv", index=False)
    study_of(table(200, 0), sampler="grid", time=600)
    study_of(table(200, 0), trials=3, test="test.csv", keep="site")
    report = Report(subgroups="site")

    assert report.table("subgroups_1")["subgroup"].tolist() == ["Leeds", "York"]
    terms = report.table("ratios").set_index("column")
    assert terms["term"]["smoker"] == "yes against blank, or a level that is not listed"
    assert terms["odds ratio low"]["smoker"] > 3
    assert all(SAMPLERS[name] in report.text for name in ("grid", "tpe"))
    assert "An earlier search had a time limit" in report.text


@pytest.fixture(scope="module")
def long_named(tmp_path_factory):
    """The files of two reports of one study, the second as if the machine had all but stalled."""
    frame = patients(240, classes=3).rename(columns={"age": "Age at the first visit to the outpatient clinic, years"})
    frame["outcome"] = "Adenocarcinoma of the lung, " + frame["outcome"] + ", confirmed by histology and by imaging"
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("report"))
        study_of(frame, subgroups="site", workers=1)
        first, clock = Report(), itertools.count(time.monotonic(), 0.5)
        for name in ("monotonic", "process_time", "perf_counter"):
            patch.setattr(time, name, lambda: next(clock))
        return first, Report()


def test_the_same_study_gives_the_same_report_on_a_slow_machine(long_named):
    assert long_named[0].files == long_named[1].files


def test_classes_and_categories_keep_their_own_names(long_named):
    for name in ("calibration_plot", "decision_curve", "shap_summary"):
        text = " ".join(re.findall(r">([^<]+)</text>", long_named[0].files[f"figures/{name}.svg"].decode()))
        assert all(f"stage {stage}, confirmed" in text for stage in range(3))
    assert all(f"site: {site}" in text for site in ("north", "south", "east"))


@pytest.mark.parametrize(("width", "media"), [(390, "screen"), (1366, "screen"), (688, "print")])
def test_every_figure_can_be_read_and_no_column_is_off_the_page(long_named, chromium, width, media):
    page = chromium.new_page(viewport={"width": width, "height": 800})
    page.emulate_media(media=media)
    page.set_content(long_named[0].page.replace("<details", "<details open"))
    edges = page.eval_on_selector_all("td, img", "all => all.map(one => one.getBoundingClientRect().right)")
    scales = page.eval_on_selector_all("img", "all => all.map(one => one.width / one.naturalWidth)")
    assert max(edges) <= width
    assert min(scales) * FONT_POINTS * 96 / 72 >= 9.5  # pixels


def test_a_tiny_cohort_and_a_champion_without_members_still_get_a_report(folder):
    # Each patient's nearest neighbour has the other outcome, so no trial does better than chance.
    frame = pd.DataFrame({"dose": np.repeat([1.5, 2.5, 4.5, 7.5], 2) + np.arange(8) / 100, "outcome": [0, 1, 1, 0] * 2})
    study = study_of(frame, folds=4, families="knn", subgroups="dose", no_report=False)
    assert study.weights == {}
    page = study.report.read_text()
    assert "The champion has no members" in page
    assert "No subgroup of “dose” has 10 patients" in page
    assert not re.search(r"\bnan\b", re.sub(r"<[^>]*>", "", page))


def test_only_an_earlier_report_is_ever_overwritten(folder, monkeypatch):
    study_of(patients(60))
    monkeypatch.setattr("stackstudy.study.report_inputs.contents.gather", lambda *_: None)
    monkeypatch.setattr(page, "write_report", lambda _: {"report.html": reporting.SIGNATURE.encode()})
    Path("cohort-report.html").write_text("my notes")
    for _ in range(2):
        assert reporting.report("cohort", None, ReportOptions.of(), Notes()) == Path("cohort-report-2.html")
    for output, cause in (("cohort.csv", "is not a stackstudy report"), ("absent/out.html", "no folder")):
        with pytest.raises(InputError, match=cause):
            reporting.report("cohort", None, ReportOptions.of(output=Path(output)), Notes())
    with pytest.raises(InputError, match="Did you mean 'site'"):
        reporting.report("cohort", None, ReportOptions.of(subgroups="sitte"), Notes())
    assert Path("cohort-report.html").read_text() == "my notes"


def test_a_report_that_fails_costs_no_model(folder, monkeypatch):
    monkeypatch.setattr("stackstudy.study.report_inputs.contents.gather", lambda *_: 1 / 0)
    frame, notes = patients(60), Notes()
    study = running.run(frame, {"target": "outcome", "families": "logistic", "trials": 1}, notes)
    assert study.report is None
    assert "the report failed" in notes.text
    assert "ZeroDivisionError" in notes.text
    assert len(stackstudy.load(study.name).predict(frame)) == 60


def test_a_study_without_models_is_refused(folder):
    running.run(patients(60), {"target": "outcome", "families": "logistic", "trials": 1}, Notes(), builds=False)
    with pytest.raises(InputError, match="stackstudy ensemble"):
        reporting.report("study", None, ReportOptions.of(), Notes())


def test_the_ui_links_no_report_of_an_earlier_champion(folder):
    def is_linked():
        with open_store(None) as store:
            return "[Report]" in store.read.experiment("cohort").tags[keys.NOTE_TAG]

    study_of(patients(), no_report=False)
    study_of(patients())
    assert is_linked()
    study_of(patients(), trials=2)
    assert not is_linked()


def test_a_report_puts_nothing_back_into_a_study_that_was_deleted_meanwhile(folder, monkeypatch):
    def delete_instead(contents):
        deleting.delete("cohort", None, lambda question: True)
        return {"report.html": b"figures"}

    study_of(patients())
    monkeypatch.setattr(page, "write_report", delete_instead)
    with pytest.raises(InputError, match="no study"):
        Report()
    assert not list(folder.glob("mlruns/artifacts/*/*"))


def test_a_members_run_that_was_deleted_in_the_ui_is_named_as_the_cause(folder):
    study_of(patients())
    with open_store(None) as store:
        store.client.delete_run(next(store.read.runs(store.read.experiment("cohort").id, "trial")).id)
    with pytest.raises(InputError, match="deleted in MLflow"):
        Report()


def test_a_member_is_not_taken_for_the_killed_trial_that_had_its_number(folder):
    study_of(patients())
    with open_store(None) as store, StoreLedger(StoredStudy.open(store, "cohort")) as ledger:
        ledger.add(Result(Trial("logistic", 0, {"C": 731.0}, False, "KILLED")))
    report = Report()
    assert "logistic-0" in report.text and not re.search(r"C\W+731", report.text)

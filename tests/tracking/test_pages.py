"""What the store holds for MLflow's UI, as far as that needs no browser."""

import json

from cohorts import Notes
from hypothesis import given
from hypothesis import strategies as st
from stored import QUICK, write_table

from stackstudy.study import running
from stackstudy.tracking import keys
from stackstudy.tracking.store.opening import open_store
from stackstudy.tracking.store.writing import MAX_EXPERIMENT_TAG_CHARACTERS
from stackstudy.tracking.studies.stored import StoredStudy
from stackstudy.tracking.ui import notes, reports, view
from stackstudy.tracking.ui.refreshing import refresh_pages
from stackstudy.trials.records import Trial


def test_descriptions_follow_the_study_and_spare_what_a_user_wrote(folder):
    def described(store, number):
        return store.client.get_model_version("cohort", str(number)).description

    options = QUICK | {"families": "decision_tree"}
    running.run(write_table(folder), options, Notes())
    with open_store(None) as store:
        stored = StoredStudy.open(store, "cohort")
        first = {alias: model.version for alias, model in stored.result.models.items()}
        assert "[Report]" not in described(store, first["champion"])
        stored.files.write({keys.REPORT_FILE: b""})
        refresh_pages(stored)
        assert "[Report]" in described(store, first["champion"])
        edited = f"Approved. {described(store, first['decision_tree'])}"
        store.client.update_model_version("cohort", str(first["decision_tree"]), edited)

    running.run("cohort.csv", QUICK | {"metrics": "brier"}, Notes())

    with open_store(None) as store:
        stored = StoredStudy.open(store, "cohort")
        assert described(store, first["decision_tree"]) == edited
        earlier = described(store, first["champion"])
        assert earlier.startswith(notes.REPLACED) and f"models:/cohort/{first['champion']}" in earlier
        refresh_pages(stored)
        assert described(store, first["champion"]) == earlier
        assert "[Report]" not in earlier + described(store, stored.result.models["champion"].version)
        for run in store.client.search_runs([stored.experiment_id]):
            assert f"[Leaderboard]({stored.links.leaderboard})" in run.data.tags[keys.NOTE_TAG]
            if run.data.tags[keys.KIND_TAG] == "trial":  # those from before the new column too
                assert run.data.metrics["rounded_cv_brier"] == round(run.data.metrics["cv_brier"], 4)


@given(st.lists(st.text(min_size=1, max_size=250), max_size=200))
def test_a_view_fits_in_a_tag_whatever_the_parameters(names):
    trial = Trial("own", 0, dict.fromkeys([*names, *map(str, range(300))], 1), False, "FINISHED")
    for saved in view.saved_views(["log_loss", "roc_auc", "accuracy"], [trial], 0).values():
        assert len(saved) <= MAX_EXPERIMENT_TAG_CHARACTERS
        assert json.loads(json.loads(saved)["state"])["selectedColumns"]


def test_a_settled_value_never_hides_the_one_that_was_given():
    asked, settled = {"n_estimators": 500, "batch_size": 64}, {"n_estimators": 80, "batch_size": 64, "epochs": 3}
    shown = view.trial_parameters(Trial("own", 0, asked, False, "FINISHED", settled=settled))
    assert shown == asked | {"settled_n_estimators": 80, "epochs": 3}


def test_small_scores_keep_their_digits():
    assert view.rounded({"a": 0.123456, "b": 0.0000123456, "c": 0}) == {"a": 0.1235, "b": 0.0000123, "c": 0}


def test_only_the_page_of_a_report_is_boxed_and_that_can_be_undone():
    page = b'<head></head><body><a href="#methods">Methods</a>'
    logged = reports.for_store({"report.html": page, "figures/roc.svg": page})
    assert b" href=" not in logged["report.html"]
    assert reports.unboxed(logged["report.html"]) == logged["figures/roc.svg"] == page

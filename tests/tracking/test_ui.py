"""`stackstudy ui` in a real browser, on a study whose folder has been moved."""

import re
import shutil
import signal

import pytest
from cohorts import Notes, patients
from processes import free_port, is_gone, launch, wait_until
from stored import QUICK

from stackstudy.study import running
from stackstudy.tracking.store.opening import open_store
from stackstudy.tracking.studies.stored import StoredStudy

playwright = pytest.importorskip("playwright.sync_api")
TARGET = "<b>ill</b> *now* _or_ [later](x) @home http://a.invalid www.a.invalid"


@pytest.fixture
def browser():
    if (chromium := shutil.which("chromium")) is None:
        pytest.skip("chromium is not installed; .ci/install-services installs it")
    with playwright.sync_playwright() as driver:
        context = driver.chromium.launch(executable_path=chromium).new_context(viewport={"width": 1440, "height": 900})
        context.set_default_timeout(120_000)
        # The assistant's endpoints make the server look for other services.
        context.route(lambda url: not url.startswith("http://127.0.0.1:") or "/assistant" in url, lambda r: r.abort())
        yield context


def texts(page, selector, axis):
    """In the order shown, and of one moment, since the grid is drawn several times."""
    placed = f"all => all.map(one => [one.getBoundingClientRect().{axis}, one.innerText.trim()])"
    return [text for _, text in sorted(page.locator(selector).evaluate_all(placed)) if text]


def run_names(page):
    return texts(page, ".ag-row a[href*='/runs/']", "y")


def follow(page, name):
    with page.context.expect_page() as opened:
        page.get_by_role("link", name=name, exact=True).click()
    return opened.value


def test_the_link_opens_on_the_leaderboard_with_trials_report_and_models_at_hand(folder, browser):
    study = running.run(patients(90).rename(columns={"outcome": TARGET}), QUICK | {"target": TARGET}, Notes())
    with open_store(None) as store:
        stored = StoredStudy.open(store, study.name)
        stored.files.write({"report.html": b"<h1>The findings</h1>"})
        stored.refresh_note()
    (folder / "moved").mkdir()
    (folder / "mlruns").rename(folder / "moved" / "mlruns")

    with launch("ui", f"--port={free_port()}", cwd=folder / "moved") as ui:
        link = ui.until(lambda: re.search(r"http://127\.0\.0\.1:\S+(?=\n)", ui.stdout))[0]
        page = browser.new_page()
        page.goto(link)
        losses = {line["model"]: round(line["cv_log_loss"], 4) for line in study.models}

        def is_ranked():
            names = run_names(page)
            return sorted(names) == sorted(losses) and names == sorted(names, key=losses.get)

        wait_until(is_ranked, "the ranking")
        headers = ["Run Name", "Created", "cv_log_loss", "cv_roc_auc", "cv_accuracy"]
        wait_until(lambda: texts(page, ".ag-header-cell", "x")[:5] == headers, "the columns")
        page.get_by_text(study.verdict).wait_for()

        trials, names = follow(page, "Trials"), ["decision_tree-0", "decision_tree-1", "logistic-0", "logistic-1"]
        wait_until(lambda: sorted(run_names(trials)) == names, "the trials")
        follow(page, "Report").frame_locator("iframe").get_by_text("The findings").wait_for()

        page.goto(f"{link.partition('#')[0]}#/models/{study.name}?workflowType=machine_learning")
        description = page.get_by_text("Use the alias champion")
        assert TARGET in description.inner_text()
        assert description.locator("*").count() == 0
        newest = page.get_by_role("row").filter(has_text="Version 5").inner_text()
        assert "A calibrated blend" in newest and f"{losses['champion']:.4f}" in newest

        servers = ui.descendants()
        ui.popen.send_signal(signal.SIGINT)
        ui.ends(130)
        wait_until(lambda: all(map(is_gone, servers)))

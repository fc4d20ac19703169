"""One study in a real browser: as `stackstudy ui` serves it, from a folder that was moved, and on a plain server."""

import re
import signal
import sys
from urllib.parse import parse_qs, urlsplit

import psutil
import pytest
import requests
from cohorts import Notes, patients
from processes import Running, answers, free_port, launch, wait_until
from stored import QUICK, embedded

import stackstudy
from stackstudy.study import browsing, running
from stackstudy.tracking.store.opening import open_store
from stackstudy.tracking.studies.stored import StoredStudy

playwright = pytest.importorskip("playwright.sync_api")
TARGET = "<b>ill</b> *now* _or_ [later](x) @home http://a.invalid www.a.invalid"
SCORES = ["cv_log_loss", "cv_roc_auc", "cv_accuracy"]


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("moved")


@pytest.fixture(scope="module")
def study(tmp_path_factory, home):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder := tmp_path_factory.mktemp("first"))
        patients(90).rename(columns={"outcome": TARGET}).to_csv("cohort.csv", index=False)
        options = {"target": TARGET, "families": "logistic,lightgbm", "workers": 1, "no_report": False}
        study = running.run("cohort.csv", QUICK | options, Notes())
    (folder / "mlruns").rename(home / "mlruns")
    return study


def printed_link(ui):
    return ui.until(lambda: re.search(r"http://127\.0\.0\.1:\S+(?=\n)", ui.stdout))[0]


@pytest.fixture(scope="module")
def ui(study, home):
    with launch("ui", f"--port={free_port()}", cwd=home) as process:
        yield process
        process.popen.send_signal(signal.SIGINT)
        assert process.ends(130).stderr == ""


@pytest.fixture(scope="module")
def own_link(ui):
    return printed_link(ui)


@pytest.fixture(scope="module")
def server_link(study, home):
    address = f"http://127.0.0.1:{(port := free_port())}"
    command = [sys.executable, "-m", "mlflow", "server", f"--port={port}", "--workers=1"]
    with open_store(embedded(home)) as store:  # which mends the paths after the move
        variables = {"MLFLOW_BACKEND_STORE_URI": store.uri, "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    with Running(command, cwd=home, env=variables | {"MLFLOW_MODEL_CATALOG_URI": ""}) as server:
        server.until(lambda: answers(f"{address}/version"), pause=0.3)
        links = []
        browsing.browse(study.name, address, None, links.append)
        yield links[0]


@pytest.fixture(scope="module")
def browser(chromium):
    context = chromium.new_context(viewport={"width": 1366, "height": 768})
    context.set_default_timeout(120_000)
    # The assistant's endpoints make the server look for other services.
    context.route(lambda url: not url.startswith("http://127.0.0.1:") or "/assistant" in url, lambda r: r.abort())
    return context


@pytest.fixture
def page(browser):
    yield browser.new_page()
    for opened in browser.pages:
        opened.close()


@pytest.fixture
def stranger():
    with requests.Session() as session:
        session.trust_env = False
        yield session


def texts(page, selector, axis):
    """In the order shown, and of one moment, since the grid is drawn several times."""
    placed = f"all => all.map(one => [one.getBoundingClientRect().{axis}, one.innerText.trim()])"
    return [text for _, text in sorted(page.locator(selector).evaluate_all(placed)) if text]


def run_names(page):
    return texts(page, ".ag-row a[href*='/runs/']", "y")


def headers(page):
    return texts(page, ".ag-header-cell", "x")


def column(page, key):
    return texts(page, f'.ag-row [col-id="{key}"]', "y")


def link(page, name):
    return page.get_by_role("link", name=name, exact=True).first


def follow(page, name):
    """Links in a note open another tab, whose loading costs seconds. This goes to the same address in place."""
    page.evaluate("address => location.assign(address)", link(page, name).get_attribute("href"))


def is_in_sight(element):
    """Whether it is on top at its own place, and so not clipped away."""
    return element.evaluate(
        """one => {
            const box = one.getBoundingClientRect();
            return one.contains(document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2));
        }"""
    )


def losses(study):
    return {line["model"]: round(line["cv_log_loss"], 4) for line in study.models}


def await_ranking(page, study):
    def is_ranked():
        names = run_names(page)
        return sorted(names) == sorted(losses(study)) and names == sorted(names, key=losses(study).get)

    wait_until(is_ranked, "the ranking", pause=0.2)


def await_leaderboard(page, study):
    await_ranking(page, study)
    wait_until(lambda: headers(page)[:5] == ["Run Name", "Created", *SCORES], "the columns", pause=0.2)


def figure(study, interval=""):
    auc = study.estimate["roc_auc"]
    return f"AUC {auc['value']:.3f} ({interval}{auc['low']:.3f} to {auc['high']:.3f})"


def test_nothing_is_served_without_the_token(ui, own_link, study, home, stranger):
    parts = urlsplit(own_link)
    address, [token] = f"http://{parts.netloc}", parse_qs(parts.query)["token"]
    models = f"{address}/api/2.0/mlflow/registered-models"

    def delete(**options):
        return stranger.delete(f"{models}/delete", json={"name": study.name}, **options).status_code

    for path in ("/", "/health", "/static-files/favicon.ico", "/graphql", "/reports/1/report.html", "/?token=é"):
        assert stranger.get(address + path).status_code == 403
    assert delete() == delete(params={"token": token[:-1]}) == delete(headers={"Authorization": "Bearer "}) == 403
    assert stranger.get(f"{models}/search", headers={"Authorization": f"Bearer {token}"}).ok

    assert stranger.get(own_link).ok
    assert delete(headers={"Origin": f"http://127.0.0.1:{parts.port + 1}"}) == 403  # a page that the owner visits
    assert stranger.get(f"{models}/get", params={"name": study.name}).ok

    family = [psutil.Process(ui.popen.pid), *ui.descendants()]
    assert not [one for one in family if token in str([one.cmdline(), one.environ()])]
    listening = [found.laddr for one in family for found in one.net_connections("all") if found.status == "LISTEN"]
    assert listening == [("127.0.0.1", parts.port)]


def test_the_leaderboard_survives_a_reload_and_a_visit_to_a_run(page, own_link, study):
    page.goto(own_link)
    await_leaderboard(page, study)
    first_line = page.locator("p", has=link(page, "Trials")).inner_text()
    assert first_line.startswith(f"Publish {figure(study)}, corrected for selection · Leaderboard")
    assert is_in_sight(link(page, "Trials"))
    page.reload()
    await_leaderboard(page, study)

    link(page, "lightgbm").click()
    link(page, "Trials of lightgbm").wait_for()
    assert link(page, "Runs").is_visible() and not link(page, "Evaluation runs").is_visible()
    page.go_back()
    await_leaderboard(page, study)


def test_a_plain_server_keeps_the_scores_on_a_reload_and_every_run_leads_back(page, server_link, study):
    page.goto(server_link)
    await_leaderboard(page, study)
    assert is_in_sight(link(page, "Leaderboard"))  # and so the figure before it, even beside the assistant's panel
    page.set_viewport_size({"width": 1920, "height": 1080})
    page.reload()
    await_ranking(page, study)
    for loss in losses(study).values():
        page.get_by_text(f"log loss {loss}").first.wait_for()

    link(page, "champion").click()
    page.get_by_text("The figure to publish is above the leaderboard.").wait_for()
    follow(page, "Leaderboard")
    await_leaderboard(page, study)

    follow(page, "Report")
    box = page.frame_locator("iframe")
    box.get_by_role("heading", level=1).wait_for()
    assert box.locator("a[download]").count() > 0
    assert box.locator("a[href]:visible").count() == 0


def test_trials_show_their_family_parameters_and_rounded_scores(page, own_link, study):
    page.set_viewport_size({"width": 4000, "height": 768})  # the grid draws only the columns in sight
    page.goto(own_link)
    follow(page, "Trials")
    wait_until(lambda: sorted(run_names(page)) == ["lightgbm-0", "lightgbm-1", "logistic-0", "logistic-1"])
    wait_until(lambda: {"stackstudy.family", "C", "num_leaves", "n_estimators"} <= set(headers(page)))
    assert column(page, "tags.`stackstudy.family`") == [name.partition("-")[0] for name in run_names(page)]

    link(page, "lightgbm-1").click()
    follow(page, "Trials of lightgbm")
    wait_until(lambda: sorted(run_names(page)) == ["lightgbm-0", "lightgbm-1"] and "n_estimators" in headers(page))
    [best] = [line for line in study.models if line["model"] == "lightgbm"]
    assert "C" not in headers(page)
    assert column(page, "metrics.`rounded_cv_log_loss`")[0] == str(round(best["cv_log_loss"], 4))
    assert column(page, "params.`n_estimators`")[0] == str(best["params"]["n_estimators"])


def test_a_version_says_what_it_is_and_its_report_is_a_page_of_its_own(page, own_link, study, home, monkeypatch):
    page.goto(f"{own_link.partition('#')[0]}#/models/{study.name}")
    description = page.get_by_text("Use the alias champion")
    assert TARGET in description.inner_text()
    assert description.locator("*").count() == 0
    assert link(page, "Leaderboard").is_visible()

    page.get_by_role("row").filter(has_text="A calibrated blend").get_by_role("link").first.click()
    line = page.get_by_text("stackstudy.load(").inner_text()
    shown = page.get_by_test_id("note-editor-preview-content").inner_text()
    assert figure(study, "95% interval ") in shown and "<!--" not in shown
    assert all(f"{member}, weight {weight:.3f}" in shown for member, weight in study.weights.items())
    monkeypatch.chdir(home)
    exec(line, names := {"stackstudy": stackstudy})
    assert names["model"].version == stackstudy.load(study.name).version

    follow(page, "Report")
    page.wait_for_url("**/reports/*/report.html")
    page.locator("a[href^='#']:visible").last.click()
    wait_until(lambda: page.evaluate("scrollY") > 0, "the jump to a section")
    with page.expect_download() as download:
        page.locator("a[download$='.svg']").first.click()
    assert b"<svg" in download.value.path().read_bytes()
    link(page, "Back to the leaderboard").click()
    await_leaderboard(page, study)


def test_any_logged_page_opens_but_runs_no_script(page, own_link, study, home):
    with open_store(embedded(home)) as store:
        stored = StoredStudy.open(store, study.name)
        stored.files.write({"other.html": b"<body><h1>Inert</h1><script>document.body.remove()</script></body>"})
    page.goto(own_link.partition("#")[0] + stored.links.report(stored.run_id, ""))
    page.get_by_text("other.html", exact=True).first.click()
    page.wait_for_url("**/reports/*/other.html")
    assert page.get_by_role("heading").inner_text() == "Inert"
    assert page.evaluate("window.origin") == "null"
    assert page.goto(page.url.replace("other", "absent")).status == 404

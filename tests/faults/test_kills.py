"""Studies on the embedded store, stopped by signals."""

import signal

import pytest
from cohorts import Notes, patients
from processes import is_gone, launch, wait_until
from stored import QUICK, WITH_MISBEHAVING, embedded, flags, logged, own_family, run_ids, write_table

import stackstudy
from stackstudy.cli.printing import print_study
from stackstudy.errors import StudyError
from stackstudy.study import browsing, deleting, running
from stackstudy.tracking.store.opening import open_store


def kill(study):
    workers = study.descendants()
    study.popen.kill()
    wait_until(lambda: all(map(is_gone, workers)), "the workers to end")
    return workers


def aliases(uri):
    with open_store(uri) as store:
        registered = store.read.registered_model("cohort")
    return registered.aliases if registered else {}


def test_kills_while_creating_searching_and_registering_change_nothing(folder):
    table, options = write_table(folder), QUICK | {"trials": 25}
    uri, unbroken = embedded(folder), embedded(folder / "unbroken")
    expected = running.run(table, options | {"tracking_uri": unbroken, "workers": 2}, Notes())

    def start():
        no_cached_schema = {"XDG_CACHE_HOME": str(folder / "cache")}
        return launch("run", table, *flags(options), "--workers=1", cwd=folder, env=no_cached_schema)

    with start() as study:
        study.until(lambda: list(folder.glob("mlruns/.*-draft-*")), pause=0.01)
        assert kill(study)
    assert not (folder / "mlruns" / "mlflow.db").exists()

    with start() as study:
        study.until(lambda: len(logged(uri)) >= 15, pause=0.01)
        assert kill(study)
    finished = run_ids(uri)
    killed = browsing.leaderboard("cohort", uri)
    assert killed.trials == len(finished) and not killed.is_running

    with start() as study:
        study.until(lambda: aliases(uri), pause=0.002)
        kill(study)
    for alias in aliases(uri):
        assert len(stackstudy.load(f"cohort@{alias}").predict(patients(10))) == 10

    continued = running.run(table, options, Notes())
    assert logged(uri) == logged(unbroken)
    assert finished <= run_ids(uri)
    assert not run_ids(uri, status="RUNNING")
    assert continued.estimate == expected.estimate
    assert aliases(uri) == aliases(unbroken)
    assert not list(folder.glob("mlruns/.*-draft-*"))


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM], ids=["ctrl-c", "sigterm"])
def test_a_running_study_turns_others_away_and_stops_when_asked(folder, stop, capsys):
    table, options, uri = write_table(folder), own_family(folder, "Gated"), embedded(folder)
    with launch("run", table, *flags(options), cwd=folder, env=WITH_MISBEHAVING) as study:
        study.until(lambda: list(folder.glob("waiting-*")) and len(logged(uri)) == 2)
        finished, workers = run_ids(uri), study.descendants()
        for second in (
            lambda: running.run(table, options | {"trials": 9}, Notes()),
            lambda: running.ensemble("cohort", None, {}, Notes()),
            lambda: deleting.delete("cohort", None, lambda question: True),
        ):
            with pytest.raises(StudyError, match="'cohort' is already running"):
                second()
        assert [one["study"] for one in browsing.list_studies(uri)] == ["cohort"]
        print_study(browsing.leaderboard("cohort", uri), False, uri, is_brief=False)
        shown = capsys.readouterr().out
        assert "still running" in shown and "stackstudy ensemble" not in shown
        study.popen.send_signal(stop)
        study.ends(130)
        assert "same command" in study.stderr and "stackstudy ensemble cohort" in study.stderr
        wait_until(lambda: all(map(is_gone, workers)), "the workers to end")
    assert run_ids(uri) == finished
    assert running.ensemble("cohort", None, {}, Notes()).trials == 2
    (folder / "open").touch()
    assert running.run(table, options, Notes(), builds=False).trials == 5

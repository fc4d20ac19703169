import signal
import sys
from contextlib import closing, suppress

import joblib
import misbehaving
import psutil
import pytest
from cohorts import Notes, cohort_of, patients
from processes import Running, is_gone, wait_until
from stored import QUICK, WITH_MISBEHAVING, embedded, logged, own_family, write_table

from stackstudy.errors import InputError
from stackstudy.study import running
from stackstudy.trials import capacity, local
from stackstudy.trials.workers import WorkerLost


@pytest.fixture(scope="module")
def one():
    with closing(local.LocalWorkers(1)) as pool:
        pool.load(cohort_of(patients(60)), 0)
        yield pool


@pytest.mark.parametrize("how", ["crash", "hang", "memory"])
def test_a_lost_worker_is_replaced_and_the_call_tried_once_more(one, tmp_path, monkeypatch, how):
    monkeypatch.setattr(local, "HUNG_AFTER_SECONDS", 1.5)
    assert one.submit(misbehaving.fail, how, tmp_path, 1).result() == "done"
    assert len(list(tmp_path.iterdir())) == 2
    assert one.submit(misbehaving.describe_worker).result()["rows"] == 60


def test_there_is_no_third_try(one, tmp_path):
    with pytest.raises(WorkerLost):
        one.submit(misbehaving.fail, "memory", tmp_path, 2).result()
    assert len(list(tmp_path.iterdir())) == 2


def test_a_long_call_that_works_is_not_taken_for_hung_but_stops_at_its_limit(one, monkeypatch):
    before = one.submit(misbehaving.describe_worker).result()
    monkeypatch.setattr(local, "HUNG_AFTER_SECONDS", 1.5)
    assert one.submit(misbehaving.spin, 3).result() == "done"
    after = one.submit(misbehaving.describe_worker).result()
    assert after == before | {"calls": before["calls"] + 1, "threads": {1}}
    with pytest.raises(TimeoutError):
        one.submit(misbehaving.spin, 600, limit=0.2).result()


def test_a_worker_that_died_while_idle_costs_the_next_call_no_try(one, tmp_path):
    idle = psutil.Process(one.submit(misbehaving.describe_worker).result()["pid"])
    idle.kill()
    wait_until(lambda: is_gone(idle))
    assert one.submit(misbehaving.fail, "crash", tmp_path, 1).result() == "done"


def test_workers_are_replaced_even_if_their_template_was_killed(one):
    worker = psutil.Process(one.submit(misbehaving.describe_worker).result()["pid"])
    worker.parent().kill()
    with suppress(psutil.NoSuchProcess):
        worker.kill()
    assert one.submit(misbehaving.describe_worker).result()["rows"] == 60


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux ends a stopped process with its parent")
def test_even_a_stopped_worker_ends_with_its_coordinator():
    script = (
        "import misbehaving, time; from stackstudy.trials.local import LocalWorkers; "
        "print(LocalWorkers(1).submit(misbehaving.spin, 0).result(), flush=True); time.sleep(600)"
    )
    with Running([sys.executable, "-c", script], env=WITH_MISBEHAVING) as coordinator:
        coordinator.until(lambda: "done" in coordinator.stdout)
        template, worker = coordinator.descendants()
        worker.send_signal(signal.SIGSTOP)
        coordinator.popen.kill()
        wait_until(lambda: is_gone(worker) and is_gone(template))


def test_a_trial_that_kills_two_workers_is_logged_as_failed_and_the_study_goes_on(folder):
    table, options = write_table(folder), own_family(folder, "Crashing") | {"trials": 3}
    study = running.run(table, options, Notes())
    assert [status for _, status, *_ in logged(embedded(folder))] == ["FINISHED", "FINISHED", "FAILED"]
    assert len(list(folder.glob("crashed-*"))) == 2
    assert study.estimate is not None

    (folder / "mended").touch()
    continued = running.run(table, options, Notes(), builds=False)
    assert [(line["trials"], line["failed"]) for line in continued.models if line["model"] == "own"] == [(3, 0)]
    assert sorted(status for name, status, *_ in logged(embedded(folder)) if name == "own-2") == ["FAILED", "FINISHED"]


def test_the_same_cohort_is_not_sent_twice(one):
    one.load(cohort := cohort_of(patients(60)), 0)
    one.submit(misbehaving.describe_worker).result()
    one.load(cohort, 0)
    assert one.submit(misbehaving.describe_worker).result()["calls"] == 2


def test_a_containers_memory_limits_the_workers_and_a_cohort_that_fills_it_retires_some(tmp_path, monkeypatch):
    (limit := tmp_path / "memory.max").write_text(f"{2 * capacity.WORKER_BYTES}\n")
    monkeypatch.setattr(capacity, "CONTAINER_LIMITS", [limit])
    monkeypatch.setattr("joblib.cpu_count", lambda: 64)
    with closing(local.LocalWorkers()) as pool:
        assert pool.count == 2
        pool.load(cohort_of(patients(60)), 0)
        calls = [pool.submit(misbehaving.describe_worker) for _ in range(4)]
        assert pool.count == len({call.result()["pid"] for call in calls}) == 1


def test_fits_that_joblib_runs_side_by_side_share_the_cores():
    with joblib.parallel_config("loky", inner_max_num_threads=1):
        assert joblib.Parallel(2)(joblib.delayed(capacity.default_count)() for _ in range(2)) == [1, 1]


def test_cuda_that_is_not_there_is_refused_before_anything_is_stored(folder):
    if pytest.importorskip("torch").cuda.is_available():
        pytest.skip("this machine has CUDA")
    with pytest.raises(InputError, match="--device cpu"):
        running.run(write_table(folder), QUICK | {"device": "cuda"}, Notes())
    assert not (folder / "mlruns").exists()

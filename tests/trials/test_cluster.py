"""A real Dask scheduler and workers, on the loopback address."""

from contextlib import closing

import misbehaving
import psutil
import pytest
from cohorts import Notes, cohort_of, costs, followed_patients, patients
from processes import Running, answers, free_port, is_gone, launch, wait_until
from stored import WITH_MISBEHAVING, flags, own_family, write_table

from stackstudy.errors import InputError, StudyError
from stackstudy.settings import Compute
from stackstudy.study import running
from stackstudy.trials.starting import start_workers
from stackstudy.trials.workers import WorkerLost

distributed = pytest.importorskip("distributed")


def dask(*words, cwd, port=0):
    local = ["--host=127.0.0.1", "--no-dashboard", f"--dashboard-address=127.0.0.1:{port}"]
    return Running(["dask", *words, *local], cwd=cwd, env=WITH_MISBEHAVING)


def worker(address, cwd, threads=1):
    return dask("worker", address, f"--nthreads={threads}", "--no-nanny", cwd=cwd)


@pytest.fixture
def scheduler(tmp_path):
    port, status_port = free_port(), free_port()
    with dask("scheduler", f"--port={port}", cwd=tmp_path, port=status_port) as process:
        process.until(lambda: answers(f"http://127.0.0.1:{status_port}/health"))
        process.address = f"tcp://127.0.0.1:{port}"
        yield process


def test_workers_may_join_late_fail_and_leave_and_each_gets_the_cohort_once(scheduler, tmp_path):
    marks = {name: tmp_path / name for name in ("first", "second", "crash", "leaving")}
    for folder in marks.values():
        folder.mkdir()
    with closing(start_workers(Compute(scheduler=scheduler.address))) as pool:
        assert pool.count == 0
        pool.load(cohort_of(patients(60)), 0)
        with worker(scheduler.address, tmp_path, threads=2) as early:
            wait_until(lambda: pool.count == 2)
            for calls, meeting in enumerate(["first", "second"], 1):
                pair = [pool.submit(misbehaving.describe_worker, marks[meeting], 2) for _ in range(2)]
                found = [(one["rows"], one["threads"], one["calls"]) for one in (call.result() for call in pair)]
                assert found == [(60, {1}, calls)] * 2
            with pytest.raises(WorkerLost):
                pool.submit(misbehaving.fail, "crash", marks["crash"], 2).result()
            with pytest.raises(TimeoutError):
                pool.submit(misbehaving.spin, 600, limit=0.5).result()
            ahead = [pool.submit(misbehaving.spin, 4, limit=600) for _ in range(2)]
            wait_until(lambda: pool._timed_calls == 2)
            queued = pool.submit(misbehaving.spin, 0, limit=3)
            assert [call.result() for call in (*ahead, queued)] == ["done"] * 3
            stranded = pool.submit(misbehaving.fail, "hang", marks["leaving"], 1)
            wait_until(lambda: list(marks["leaving"].iterdir()))
            early.popen.terminate()
            wait_until(lambda: pool.count == 0)
        with worker(scheduler.address, tmp_path):
            assert stranded.result() == "done"
            assert pool.submit(misbehaving.describe_worker).result()["rows"] == 60

            pending = pool.submit(misbehaving.spin, 600)
            scheduler.kill_all()
            with pytest.raises(StudyError, match=f"{scheduler.address} has gone") as lost:
                pending.result()
            assert not isinstance(lost.value, WorkerLost)  # which would be logged as the trial's failure


def test_a_number_and_a_time_to_an_event_come_out_as_on_local_workers(scheduler, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    quick = {"families": "logistic", "trials": 1, "folds": 2, "no_report": True}
    studies = [(costs(), {"target": "outcome"}), (followed_patients(), {"target": "status", "follow_up": "days"})]
    with worker(scheduler.address, tmp_path):
        for frame, options in studies:
            local, remote = (
                running.run(frame, quick | options | where | {"name": f"{options['target']}-{len(where)}"}, Notes())
                for where in ({}, {"scheduler": scheduler.address})
            )
            assert remote.estimate == local.estimate


def test_a_killed_coordinator_leaves_no_process_and_no_rows_on_the_cluster(scheduler, tmp_path):
    options = own_family(tmp_path, "Gated") | {"scheduler": scheduler.address}
    with (
        worker(scheduler.address, tmp_path) as member,
        launch("search", write_table(tmp_path), *flags(options), cwd=tmp_path, env=WITH_MISBEHAVING) as study,
    ):
        [mark] = study.until(lambda: list(tmp_path.glob("waiting-*")))
        trial = psutil.Process(int(mark.name.removeprefix("waiting-")))
        assert trial in member.descendants()
        study.popen.kill()
        wait_until(lambda: is_gone(trial) and not member.descendants())
        with distributed.Client(scheduler.address, set_as_default=False) as client:

            def held():
                on_workers = client.run(lambda dask_worker: list(dask_worker.plugins)).values()
                on_scheduler = client.run_on_scheduler(
                    lambda dask_scheduler: [*dask_scheduler.plugins, *dask_scheduler.worker_plugins]
                )
                return [name for names in (on_scheduler, *on_workers) for name in names if "stackstudy" in name]

            wait_until(lambda: not held())


def test_a_scheduler_that_is_down_or_misspelt_is_named(monkeypatch):
    monkeypatch.setattr("stackstudy.trials.cluster.CONNECT_SECONDS", 0.5)
    address = f"tcp://127.0.0.1:{free_port()}"
    with pytest.raises(StudyError, match=f"{address} does not answer"):
        start_workers(Compute(scheduler=address))
    with pytest.raises(InputError, match="tcp://host:8786"):
        start_workers(Compute(scheduler="tpc://127.0.0.1:1"))

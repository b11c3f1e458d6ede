import itertools
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from batch.jobs import JOB, JOB_COMMAND, assert_same, start, wait_for, wait_for_a_part

import sbmlabm
from sbmlabm.batch import cores, dispatch, records, task
from sbmlabm.results.storage import layout

UNGUARDED_SCRIPT = """
import os, time, sbmlabm
from sbmlabm.batch import cores
print("started")
cores.COLD_SECONDS, ready, parent, speed = -1, cores.Cores.ready, os.getpid(), 2

def once_ready(backend, seconds):
    while backend.workers() > 1 and not ready(backend, seconds):
        time.sleep(0.01)
    return backend.workers() - 1

def kernel(cell):
    if os.getpid() != parent:
        print("in a worker", flush=True)

cores.Cores.ready = once_ready
model = sbmlabm.Model(
    agents={"Cell": {}},
    interactions={"death": {"rule": "Cell(cell) ->", "rate": lambda cell: speed, "do": kernel,
                            "sampler": {"bound": 2, "lookahead": 1}}},
    initial=[{"type": "Cell", "count": 3}],
    run={"until": 1, "seed": 1, "replicates": 40},
)
assert model.simulate(workers=2).counts.equals(model.simulate(workers=1).counts)
"""


def test_tables_do_not_depend_on_the_workers(colony, undisturbed, helped, tmp_path):
    assert_same(colony.simulate(**JOB, workers=2), undisturbed)
    assert_same(colony.simulate(**JOB, workers=2, out=tmp_path), undisturbed)
    assert len(set(helped)) == 2


def test_nor_do_they_on_roadrunner(colony, helped):
    job = {"replicates": 12, "engine": "roadrunner"}
    assert_same(colony.simulate(**job, workers=2), colony.simulate(**job, workers=1))
    assert helped


def test_a_killed_worker_loses_no_run(colony, undisturbed, helped, monkeypatch):
    submit = cores.Cores.submit

    def kill_and_submit(backend, work):
        if len(helped) == 1:
            psutil.Process(backend._processes[0]._child.pid).kill()
        return submit(backend, work)

    monkeypatch.setattr(cores.Cores, "submit", kill_and_submit)
    with pytest.warns(UserWarning, match="fewer workers"):
        assert_same(colony.simulate(**JOB, workers=2), undisturbed)


@pytest.mark.filterwarnings("error")
def test_a_small_job_starts_no_process(colony, monkeypatch):
    monkeypatch.setattr(cores, "Process", None)
    monkeypatch.setattr(cores, "_idle", {})
    monkeypatch.setattr(dispatch, "monotonic", itertools.count(step=0.001).__next__)
    assert colony.simulate(replicates=200, workers=8).complete


def test_tasks_that_are_cut_short_in_mid_run_give_the_same_tables(colony, monkeypatch):
    job = {"replicates": 6, "parameters": {"n": 2000}, "workers": 1}
    whole, perform, shares = colony.simulate(**job), dispatch.perform, []

    def note_share(job, simulations, work, watch):
        outcome = perform(job, simulations, work, watch)
        shares.append(len(outcome.records.finished) / len(work.runs))
        return outcome

    monkeypatch.setattr(dispatch, "perform", note_share)
    monkeypatch.setattr(task, "TIME_LIMIT", 0)
    monkeypatch.setattr("sbmlabm.simulation.batches._SECONDS_BETWEEN_REPORTS", 0)
    assert_same(colony.simulate(**job), whole)
    assert min(shares) < 1


def test_one_run_may_record_more_than_memory_holds(colony, monkeypatch, tmp_path):
    job = {"replicates": 2, "parameters": {"n": 10_000}, "workers": 1}
    whole = colony.simulate(**job)
    monkeypatch.setattr(records, "SPOOL_BYTES", 10_000)
    monkeypatch.setattr(records, "memory_for_records", lambda: 20_000)
    assert_same(colony.simulate(**job, out=tmp_path), whole)
    assert not (tmp_path / layout.PENDING).exists()


def test_a_script_needs_no_main_guard_and_may_have_lambdas(tmp_path):
    (tmp_path / "script.py").write_text(UNGUARDED_SCRIPT)
    done = subprocess.run([sys.executable, tmp_path / "script.py"], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "started\n"), done.stderr
    assert set(done.stderr.splitlines()) == {"in a worker"}


def test_any_executor(colony, undisturbed):
    with ThreadPoolExecutor(2) as executor:
        assert_same(colony.simulate(**JOB, executor=executor), undisturbed)


@pytest.fixture
def cluster(tmp_path):
    """A scheduler and two workers, in a folder that has none of the model's files."""
    from distributed import Client

    def dask(*arguments):
        loopback = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        command = [sys.executable, "-m", "dask", *arguments, *loopback, "--scheduler-file", "scheduler.json"]
        return subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL)

    workers = {name: dask("worker", "--name", name, "--nthreads", "1", "--no-nanny") for name in ("a", "b")}
    scheduler = dask("scheduler", "--port", "0")
    try:
        with Client(scheduler_file=str(tmp_path / "scheduler.json"), set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
            names = {address: info["name"] for address, info in client.scheduler_info()["workers"].items()}
            yield client, {address: workers[name] for address, name in names.items()}
    finally:
        for process in (*workers.values(), scheduler):
            process.kill()
            process.wait()


def test_a_dask_cluster_that_loses_a_worker(colony, undisturbed, cluster, tmp_path):
    (client, workers), out = cluster, tmp_path / "result"
    with start(*JOB_COMMAND, "--out", out, "--scheduler", client.scheduler.address) as job:
        wait_for_a_part(job, out)
        busy = wait_for(
            lambda: job.poll() is not None or [name for name, tasks in client.processing().items() if tasks]
        )
        assert job.poll() is None, job.stderr.read()
        workers[busy[0]].kill()
        assert job.wait() == 0, job.stderr.read()
    assert len(client.nthreads()) == 1
    assert_same(sbmlabm.open(out), undisturbed)
    assert_same(colony.simulate(**JOB, executor=client), undisturbed)

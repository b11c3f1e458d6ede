"""A run that was stopped goes on from its checkpoint, to the tables of an undisturbed one."""

import itertools
import os
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest
from batch import colonies
from batch.jobs import assert_same, wait_for

import sbmlabm
from sbmlabm.batch import progress, records, task
from sbmlabm.results.storage import layout

pytestmark = pytest.mark.filterwarnings("error:The checkpoint")

DIVISION = {"rule": "A(m) -> A(a) + A(b)", "rate": "hazard(gamma(3, 0.3), m.age)", "do": "a = copy(m); b = copy(m)"}
FIGHT = {"rule": "A(x) + A(y) -> x", "rate": "0.5 * exp(-(x.X - y.X)^2) / count(A)"}
CELLS = {
    "jumps": {"antimony": "=> X; 50; X => ; 4 * X; X = 0; at 0.3 after X > 19: X = 0", "mode": "gillespie"},
    "stiff": {"antimony": "G = 0.5; X = 1; G' = 1e5 * (X / (1 + X) - G); X' = 3 * G - X^2 + sin(20 * time)"},
    "diffusion": {"antimony": "X' = -X; X = 1", "noise": {"X": 1}},
    "medium": {"antimony": "S => X; 0.01 * S / (1 + X); S = 0; X = 0", "shares": {"S": "Vessel.S"}},
}
JOB = {"until": 2, "seed": 1, "replicates": 2, "workers": 1}


def tissue():
    interactions = {
        "division": {
            "rule": "A(m) -> m + A(d)",
            "rate": "m.X * vacancies(m)",
            "do": "d = copy(m, site=random_vacancy(m))",
        },
        "meal": {"rule": "B + A -> B", "where": "near", "rate": "A.X / 10"},
        "hop": {"rule": "B -> B", "rate": 5, "do": "B.site = random_neighbour(B)"},
        "death": {"rule": "A ->", "when": "A.X > 20 and count(A, near=A) > 5"},
    }
    return sbmlabm.Model(
        space={"lattice": "hexagonal", "size": [60, 60], "periodic": True, "exclusive": ["A"]},
        agents={"A": CELLS["jumps"], "B": {}},
        interactions=interactions,
        initial=[{"type": "A", "count": 300}, {"type": "B", "count": 100}],
        record={"lineage": True, "every": 0.5, "states": {"A": ["X"]}},
    )


def population(name):
    if name == "tissue":
        return tissue()
    agents, initial = {"A": CELLS[name]}, [{"type": "A", "count": 300}]
    if name == "medium":
        agents["Vessel"] = {"antimony": "=> S; 2; S = 10"}
        initial.append({"type": "Vessel"})
    record = {"lineage": True, "every": 0.5, "states": {"A": ["X"]}, "trajectories": {"A": ["X"]}}
    interactions = {"division": DIVISION, "fight": FIGHT, "dose": {"rule": "A -> A", "at": [0.7], "do": "A.X += 1"}}
    return sbmlabm.Model(agents=agents, interactions=interactions, initial=initial, record=record)


@pytest.fixture
def reports(monkeypatch):
    """The times that runs report. `reports.stop_at` is the report, counted from 1, at which Ctrl-C is pressed."""

    class Reports(list):
        stop_at = None

    def show(meter, finished, time=None, agents=0):
        if time is not None:
            times.append(time)
            if len(times) == times.stop_at:
                signal.raise_signal(signal.SIGINT)

    times = Reports()
    monkeypatch.setattr(progress.Meter, "show", show)
    monkeypatch.setattr("sbmlabm.simulation.batches._SECONDS_BETWEEN_REPORTS", 0)
    monkeypatch.setattr(task, "PAUSE_SECONDS", 1000)
    return times


def test_a_continued_sample_is_resumed_in_mid_course(reports, tmp_path):
    litters = DIVISION | {"rule": "A(m) -> A(d)", "offspring": {"d": "poisson(2)"}, "do": "d = copy(m)"}
    keys = {"agents": {"A": CELLS["jumps"]}, "interactions": {"division": litters}, "record": {"lineage": True}}
    keys |= {"initial": {"type": "A", "count": 1e6}, "sample": {"of": "A", "size": 300}}
    model = sbmlabm.Model(**keys, run={"continue_from": sbmlabm.Model(**keys).simulate(until=0.3, seed=1)})
    reports.clear()
    whole = stop_in_the_first_run(model, reports, tmp_path)
    assert_same(model.simulate(**JOB, out=tmp_path, resume=True), whole)


def stop_in_the_first_run(model, reports, folder):
    """Gives the undisturbed result, and leaves `reports` empty."""
    whole = model.simulate(**JOB)
    reports.stop_at = len(reports) // 4
    reports.clear()
    with pytest.raises(KeyboardInterrupt, match="takes up 1 more run in mid-course"):
        model.simulate(**JOB, out=folder)
    reports.stop_at = None
    reports.clear()
    return whole


@pytest.mark.parametrize("name", [*CELLS, "tissue"])
def test_a_job_that_is_stopped_again_and_again_comes_to_the_same_end(name, reports, tmp_path, monkeypatch):
    monkeypatch.setattr(records, "SPOOL_BYTES", 10_000)
    monkeypatch.setattr("sbmlabm.simulation.batches._CHUNK_WORDS", 1000)
    whole = population(name).simulate(**JOB)
    reports.stop_at = 1 + len(reports) // 5  # the first comes before any work, and no run gets to its end unsaved
    for stops in itertools.count():
        assert stops < 30
        reports.clear()
        try:
            result = population(name).simulate(**JOB, out=tmp_path, resume=True)
            break
        except KeyboardInterrupt:
            pass
    assert stops >= 3
    assert_same(result, whole)
    assert not any((tmp_path / layout.CHECKPOINTS).iterdir())


def test_saving_all_the_time_changes_nothing(reports, tmp_path, monkeypatch):
    model = population("medium")
    monkeypatch.setattr(task, "CHECKPOINT_SECONDS", (0, 0))
    assert_same(model.simulate(**JOB, out=tmp_path), model.simulate(**JOB))
    assert not any((tmp_path / layout.CHECKPOINTS).iterdir())


def flip(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


@pytest.mark.parametrize("damage", [flip, lambda path: os.truncate(path, path.stat().st_size - 8)])
@pytest.mark.parametrize("name", ["0.state", "0.rows"])
def test_a_damaged_checkpoint_is_noticed_and_its_run_made_again(reports, tmp_path, name, damage):
    model = population("medium")
    whole = stop_in_the_first_run(model, reports, tmp_path)
    damage(tmp_path / layout.CHECKPOINTS / name)
    with pytest.warns(UserWarning, match="checkpoint of run 0 is damaged"):
        assert_same(model.simulate(**JOB, out=tmp_path, resume=True), whole)


def test_so_is_the_checkpoint_of_another_build(reports, tmp_path, monkeypatch):
    model = population("medium")
    whole = stop_in_the_first_run(model, reports, tmp_path)
    monkeypatch.setattr("sbmlabm.simulation.memory.source_fingerprint", lambda: "another")
    with pytest.warns(UserWarning, match="another build"):
        assert_same(model.simulate(**JOB, out=tmp_path, resume=True), whole)


def test_another_job_in_the_folder_takes_up_no_checkpoint(reports, tmp_path):
    model, other = population("medium"), JOB | {"seed": 2}
    stop_in_the_first_run(model, reports, tmp_path)
    assert_same(model.simulate(**other, out=tmp_path, overwrite=True), model.simulate(**other))
    assert not list(tmp_path.rglob("*.state"))


@pytest.mark.parametrize("name", ["jumps", "stiff"])
def test_a_run_on_roadrunner_goes_on_in_mid_course(name, reports, tmp_path):
    job = JOB | {"engine": "roadrunner", "replicates": 1, "until": 0.6}
    whole = population(name).simulate(**job)
    reports.stop_at = len(reports) * 3 // 2
    with pytest.raises(KeyboardInterrupt, match="in mid-course"):
        population(name).simulate(**job, out=tmp_path)
    assert_same(population(name).simulate(**job, out=tmp_path, resume=True), whole)


@pytest.fixture(scope="module")
def undisturbed_colonies():
    return colonies.simulate(workers=1)


@contextmanager
def crawling(tmp_path, workers, **settings):
    """A script's process, once each of its workers is in a run."""
    (marks := tmp_path / "marks").mkdir()
    paths = os.pathsep.join(filter(None, [str(Path(__file__).parents[1]), os.environ.get("PYTHONPATH")]))
    settings = os.environ | settings | {"CRAWL_AND_MARK": str(marks), "PYTHONPATH": paths}
    command = [sys.executable, colonies.__file__, tmp_path / "out", str(workers)]
    with subprocess.Popen(command, env=settings, stderr=subprocess.PIPE, text=True) as job:
        try:
            wait_for(lambda: job.poll() is not None or len(list(marks.iterdir())) == workers)
            assert job.poll() is None, job.stderr.read()
            yield job
        finally:
            job.kill()


def assert_goes_on(tmp_path, runs, reports, undisturbed_colonies, monkeypatch):
    assert sorted(path.name for path in (tmp_path / "out" / layout.CHECKPOINTS).glob("*.state")) == runs
    splits, split = [], sbmlabm.split
    monkeypatch.setattr(sbmlabm, "split", lambda *given, **keys: splits.append(split(*given, **keys)), raising=False)
    assert_same(colonies.simulate(out=tmp_path / "out", workers=1, resume=True), undisturbed_colonies)
    assert 0 < len(splits) <= len(undisturbed_colonies.events["division"]) - len(runs)


@pytest.mark.parametrize(("number", "to_all"), [(signal.SIGINT, False), (signal.SIGTERM, True)])
def test_a_signal_saves_the_run_of_every_worker(number, to_all, tmp_path, reports, undisturbed_colonies, monkeypatch):
    with crawling(tmp_path, 2) as job:
        workers = psutil.Process(job.pid).children()
        for process in [job, *workers * to_all]:  # a cluster's time limit reaches them all
            process.send_signal(number)
        assert job.wait() in (-number, 1), job.stderr.read()
    assert not psutil.wait_procs(workers, timeout=60)[1]
    assert_goes_on(tmp_path, ["0.state", "1.state"], reports, undisturbed_colonies, monkeypatch)


def test_kill_9_loses_only_what_came_after_the_last_checkpoint(tmp_path, reports, undisturbed_colonies, monkeypatch):
    with crawling(tmp_path, 1, SAVE_EVERY="0.3") as job:
        wait_for((tmp_path / "out" / layout.CHECKPOINTS / "0.state").exists)
        job.kill()
    with (tmp_path / "out" / layout.CHECKPOINTS / "0.rows").open("ab") as rows:
        rows.write(b"half of some later rows")
    assert_goes_on(tmp_path, ["0.state"], reports, undisturbed_colonies, monkeypatch)

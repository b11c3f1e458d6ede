import itertools
import resource
import signal
from contextlib import contextmanager
from pathlib import Path

import pytest
from batch.jobs import assert_same

import sbmlabm
from sbmlabm.batch import backlog, outputs
from sbmlabm.results.storage import layout

OTHER = {"seed": 2, "replicates": 40, "record": {"states": {}}, "workers": 1}


@pytest.fixture(params=["save", "simulate"])
def write(request, colony):
    """Writes the other result to a folder."""
    if request.param == "save":
        return colony.simulate(**OTHER).save
    return lambda folder, **options: colony.simulate(**OTHER, out=folder, **options)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and ".sbmlabm" not in path.parts}


@contextmanager
def files_of_at_most(size):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_nothing_is_overwritten_unasked(write, stored, tmp_path):
    before = contents(tmp_path)
    for folder, words in (
        (stored, "already holds"),
        (tmp_path, "not empty"),
        (stored / "manifest.json", "Cannot write"),
    ):
        with pytest.raises(sbmlabm.Error, match=words):
            write(folder)
    assert contents(tmp_path) == before


def test_only_the_earlier_results_files_go(write, colony, stored):
    mine = [stored / name for name in ("notes.txt", "report.html", "counts/mine.parquet", ".pending/a", ".lock")]
    for path in mine:
        path.parent.mkdir(exist_ok=True)
        path.write_text("mine")
    before = sbmlabm.open(stored)
    write(stored, overwrite=True)
    assert_same(sbmlabm.open(stored), colony.simulate(**OTHER))
    assert {path.read_text() for path in mine} == {"mine"}
    assert not (stored / "states").exists()
    with pytest.raises(sbmlabm.Error, match="overwritten since"):
        before.states["Cell"]


def test_the_earlier_results_report_goes(write, colony, tmp_path):
    colony.simulate(
        out=tmp_path, record={"lineage": False, "trajectories": {}, "states": {}, "events": {}, "final": False}
    ).report(tmp_path / "report.html")
    write(tmp_path, overwrite=True)
    assert not (tmp_path / "report.html").exists()


@pytest.mark.parametrize("name", ["runs/part-000007.parquet", "final/Cell/part-000001.parquet", "final"])
@pytest.mark.parametrize("occupied", [False, True])
def test_a_users_file_in_the_way_is_refused(write, colony, tmp_path, name, occupied):
    if occupied:
        colony.simulate(out=tmp_path, record={"final": False})
    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / name).write_text("mine")
    before = contents(tmp_path)
    with pytest.raises(sbmlabm.Error, match=name):
        write(tmp_path, overwrite=True)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("size", [100, 6000])
def test_a_full_disk_leaves_the_earlier_result(write, stored, size):
    before = contents(stored)
    with files_of_at_most(size), pytest.raises(sbmlabm.Error, match="too large"):
        write(stored, overwrite=True)
    assert contents(stored) == before


def test_a_job_whose_runs_all_fail_leaves_the_earlier_result(colony, stored):
    before = contents(stored)
    with pytest.raises(sbmlabm.SimulationError, match="still holds the earlier result") as caught:
        colony.simulate(parameters={"birth": -1}, out=stored, overwrite=True)
    assert len(caught.value.result.failed) == 1
    assert contents(stored) == before


def test_an_interrupted_job_leaves_the_earlier_result_until_it_is_resumed(colony, stored, monkeypatch):
    add, job = outputs.InFolder.add, OTHER | {"seed": None}
    with monkeypatch.context() as patch:
        patch.setattr(backlog, "MOST_RUNS", 10)
        patch.setattr(outputs.InFolder, "add", lambda *given: signal.raise_signal(signal.SIGINT) or add(*given))
        with pytest.raises(KeyboardInterrupt, match="10 of 40 runs"):
            colony.simulate(**job, out=stored, overwrite=True)
    with pytest.warns(UserWarning, match="the earlier result"):
        assert_same(sbmlabm.open(stored), colony.simulate(replicates=5))
    assert_same(colony.simulate(**job, out=stored, resume=True), colony.simulate(**job))
    assert_same(sbmlabm.open(stored), colony.simulate(**job))
    assert not (stored / layout.REPLACEMENT).exists()


class Death(BaseException):
    pass


@pytest.mark.filterwarnings("ignore:This is the earlier result")
def test_a_death_at_any_step_leaves_one_whole_result(colony, tmp_path, monkeypatch):
    small = {"record": {"lineage": False, "trajectories": {}, "states": {}, "events": {}, "final": False}}
    old, new = colony.simulate(**small), colony.simulate(**small, seed=2)

    def mortal(method):
        def step(*given, **keys):
            if next(steps) == fatal:
                raise Death
            return method(*given, **keys)

        return step

    for fatal in itertools.count():
        old.save(folder := tmp_path / str(fatal))
        steps = itertools.count()
        with monkeypatch.context() as patch:
            for name in ("replace", "unlink", "rmdir"):
                patch.setattr(Path, name, mortal(getattr(Path, name)))
            try:
                colony.simulate(**small, seed=2, out=folder, overwrite=True)
                break
            except Death:
                pass
        if (folder / layout.MANIFEST).exists():
            found = sbmlabm.open(folder)
            assert_same(found, new if found.manifest.seed == 2 else old)
        if fatal:
            assert_same(colony.simulate(**small, seed=2, out=folder, resume=True), new)
    assert fatal > 10


def test_a_result_can_be_saved_over_its_own_folder(colony, stored):
    sbmlabm.open(stored).save(stored, overwrite=True)
    assert_same(sbmlabm.open(stored), colony.simulate(replicates=5))

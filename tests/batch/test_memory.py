"""Whether a run fits in memory depends on the machine alone."""

import gc
import itertools

import pytest
from batch.jobs import assert_same

import sbmlabm
from sbmlabm.batch import cores, dispatch, records, task
from sbmlabm.simulation.batches import Batch

GROWTH = {
    "agents": {"Cell": {}},
    "interactions": {"birth": {"rule": "Cell(m) -> m + Cell(b)", "rate": 1}},
    "initial": [{"type": "Cell", "count": 1000}],
    "run": {"until": 3, "seed": 1, "replicates": 4},
}


def give_memory(monkeypatch, size):
    monkeypatch.setattr("sbmlabm.simulation.batches.total_memory", lambda: size)


def test_many_workers_leave_a_run_all_the_memory(monkeypatch):
    model = sbmlabm.Model(**GROWTH)
    give_memory(monkeypatch, 20e6)
    monkeypatch.setattr(cores, "COLD_SECONDS", 1e9)
    assert_same(model.simulate(workers=4), model.simulate(workers=1))


def test_runs_that_outgrow_their_share_are_made_among_fewer_workers(monkeypatch):
    model, perform, shares = sbmlabm.Model(**GROWTH), dispatch.perform, []
    whole = model.simulate(workers=1)

    def perform_in_200_of_1000_bytes(job, simulations, work, watch):
        readings = itertools.chain([0], itertools.repeat(200))
        monkeypatch.setattr(task, "used_memory", readings.__next__)
        outcome = perform(job, simulations, work, watch)
        shares.append((work.memory_share, len(outcome.records.finished)))
        return outcome

    monkeypatch.setattr(dispatch, "perform", perform_in_200_of_1000_bytes)
    monkeypatch.setattr(task, "total_memory", lambda: 1000)
    monkeypatch.setattr("sbmlabm.simulation.batches._SECONDS_BETWEEN_REPORTS", 0)
    monkeypatch.setattr(cores.Cores, "ready", lambda *_: 0)
    assert_same(model.simulate(workers=4), whole)
    assert {(share, made > 0) for share, made in shares} == {(1 / 4, False), (1 / 2, True)}


def test_resume_on_a_larger_machine_makes_the_runs_that_did_not_fit(monkeypatch, tmp_path):
    model = sbmlabm.Model(**GROWTH)
    with monkeypatch.context() as patch, pytest.raises(sbmlabm.SimulationError, match="memory"):
        give_memory(patch, 1e6)
        model.simulate(out=tmp_path, workers=1)
    assert_same(model.simulate(out=tmp_path, resume=True, workers=1), model.simulate(workers=1))


@pytest.mark.parametrize("interactions", [{}, {"look": {"rule": "Cell(c) -> c", "at": [0.9], "do": "c.P += 1"}}])
@pytest.mark.parametrize("cells", [1, 500])
def test_trajectories_stream_between_few_recording_times(cells, interactions, tmp_path, monkeypatch):
    model = sbmlabm.Model(
        agents={"Cell": {"antimony": f"=> P; {3e5 / cells}; P = 0", "mode": "gillespie"}},
        interactions=interactions,
        initial=[{"type": "Cell", "count": cells}],
        record={"times": [1], "trajectories": {"Cell": ["P"]}},
    )
    sizes, add = [], records.Records.add
    monkeypatch.setattr("sbmlabm.simulation.batches._CHUNK_WORDS", 1000)
    monkeypatch.setattr(records.Records, "add", lambda *given: sizes.append(len(given[2]["run"])) or add(*given))
    model.simulate(until=1, seed=1, out=tmp_path, workers=1)
    assert max(sizes) < sum(sizes) / 8


def test_a_finished_job_is_freed_without_a_search_for_cycles():
    def batches():
        return sum(type(x) is Batch for x in gc.get_objects())

    model = sbmlabm.Model(agents={"A": {"antimony": "x = 1; x' = -x^2"}}, initial=[{"type": "A"}])
    gc.disable()
    try:
        before = batches()
        model.simulate(until=1, workers=1, progress=False)
        assert batches() == before
    finally:
        gc.enable()

"""A Dask cluster on this machine, whose worker is restarted if it dies or outgrows its memory."""

import os

import dask
import networkx as nx
import pytest
from batch.jobs import assert_same
from distributed import Client, LocalCluster

import sbmlabm

GROWTH = {
    "parameters": {"birth": 0},
    "agents": {"Cell": {"traits": {f"x{i}": "uniform(0, 1)" for i in range(40)}}},
    "interactions": {"birth": {"rule": "Cell(m) -> m + Cell(b)", "rate": "birth", "do": "b = copy(m)"}},
    "initial": [{"type": "Cell", "count": 10}],
    "run": {"until": 1, "seed": 1},
}


@pytest.fixture(scope="module")
def client():
    place = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with (
        dask.config.set({"distributed.scheduler.allowed-failures": 0}),
        LocalCluster(n_workers=1, threads_per_worker=1, memory_limit="700MB", **place) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


def failure(model, **options):
    with pytest.raises(sbmlabm.SimulationError) as caught:
        model.simulate(**options)
    return caught.value.result


@pytest.mark.parametrize(
    ("birth", "record", "words"),
    [(100, {}, "population has reached"), (8, {"every": 1e-3, "states": {"Cell": ["x0", "x1"]}}, "all its records")],
)
def test_a_run_that_explodes_fails_alone_and_kills_no_worker(client, birth, record, words):
    model, process = sbmlabm.Model(**GROWTH, record=record), client.run(os.getpid)
    result = failure(model, sweep={"birth": [0, 1, birth, 2]}, executor=client)
    assert list(result.failed["run"]) == [2]
    assert words in result.failed["error"].item()
    assert_same(result.select([0, 1]), model.simulate(sweep={"birth": [0, 1]}, workers=1))
    assert len(result.runs) == 4
    assert client.run(os.getpid) == process


def test_a_run_that_kills_its_worker_fails_alone_and_is_tried_again_on_resuming(client, tmp_path):
    flag = tmp_path / "enough memory"

    def kernel(cell, doom):
        if doom and not flag.exists():
            os._exit(1)

    rules = {"look": {"rule": "Cell(cell) -> cell", "at": [0.5], "do": kernel}}
    model = sbmlabm.Model(**GROWTH | {"parameters": {"doom": 0}, "interactions": rules}, sweep={"doom": [0, 1, 0]})
    result = failure(model, executor=client, out=tmp_path / "result")
    assert result.runs["stopped"].tolist() == ["until", "failed", "until"]
    flag.touch()
    assert_same(model.simulate(executor=client, out=tmp_path / "result", resume=True), model.simulate(workers=1))


def test_python_functions_and_continued_runs(client):
    speed = 2

    def divide(m, b, rng):
        sbmlabm.copy(m, into=b)
        b.x0 = rng.normal(m.x0)

    birth = {"rule": "Cell(m) -> m + Cell(b)", "rate": lambda m: speed * m.x1, "do": divide}
    model = sbmlabm.Model(**GROWTH | {"interactions": {"birth": birth}}, record={"lineage": True})
    first = model.simulate(replicates=3, executor=client)
    assert_same(first, model.simulate(replicates=3, workers=1))
    later = {"continue_from": first, "until": 1.5, "replicates": 2}
    assert_same(model.simulate(**later, executor=client), model.simulate(**later, workers=1))


def test_a_network_and_a_curve_travel_with_the_job(client):
    model = sbmlabm.Model(
        space={"network": nx.relabel_nodes(nx.cycle_graph(30), "n{}".format), "exclusive": ["S", "I"]},
        curves={"season": {"points": [[0, 1], [3, 4]]}},
        agents={"S": {}, "I": {}},
        interactions={"infection": {"rule": "I(i) + S -> i + I(j)", "where": "near", "rate": "season(time)"}},
        initial=[{"type": "I", "sites": ["n3"]}, {"type": "S", "sites": "all"}],
        run={"until": 3, "seed": 1, "replicates": 4},
    )
    result = model.simulate(executor=client)
    assert len(result.final["I"]) > 12
    assert_same(result, model.simulate(workers=1))

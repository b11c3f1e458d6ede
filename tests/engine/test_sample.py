"""A sample stands for the real population: its means are those of the population, whatever its weight does."""

import numpy as np
import pandas as pd
import pytest
from engine.checks import assert_mean
from engine.running import count_at, jumping, per_run, traits

import sbmlabm

DIVISION = {"rule": "Cell(m) -> Cell(a) + Cell(b)", "rate": 1, "do": "a = copy(m); b = copy(m)"}
KILLING = {"rule": "Cell ->", "rate": "4 * (time > 3)"}


def sampled(agents, interactions=None, initial=None, size=40, of=None, **keys):
    initial = [{"type": name, "count": count} for name, count in (initial or {"Cell": 10}).items()]
    sample = {"of": of or next(iter(agents)), "size": size}
    return sbmlabm.Model(agents=agents, interactions=interactions or {}, initial=initial, sample=sample, **keys)


def test_means_are_exact_through_thinning_and_cloning(engine):
    record = {"times": [3, 4, 5], "totals": {"Cell": ["P"]}, "states": {"Cell": ["P"]}}
    model = sampled({"Cell": jumping("=> P; 2; P = 0")}, {"division": DIVISION, "death": KILLING}, record=record)
    result = engine.simulate(model, until=5, replicates=engine.size(4000))
    for time, mean in {3: 10 * np.exp(3), 4: 10}.items():
        assert_mean(count_at(result, "Cell", time), mean)
        assert_mean(count_at(result, "Cell.P", time), 2 * time * mean)
    states = result.states["Cell"].groupby(["run", "time"])["weight"].agg(["size", "sum"])
    assert states["size"].max() <= 40
    assert np.allclose(states["sum"], result.counts.query("Cell > 0")["Cell"])
    assert result.counts["weight"].min() == 1


def test_a_clone_draws_its_own_future_and_keeps_its_past(engine):
    cell = jumping("=> P; 50; P = 0; late = 0; at 2 after time > 0.5: late = late + 1", traits={"old": 0})
    rules = {
        "old": {"rule": "Cell -> Cell", "when": "Cell.age > 0.2", "do": "Cell.old += 1"},
        "kill": {"rule": "Cell ->", "at": [1], "probability": 0.9},
    }
    model = sampled(
        {"Cell": cell}, rules, {"Cell": 10**6}, 100, record={"lineage": True, "trajectories": {"Cell": "P"}}
    )
    result = engine.simulate(model, until=3)
    cells = result.final["Cell"]
    assert len(cells) >= 25
    assert (cells[["old", "late", "age", "generation"]] == [1, 1, 3, 0]).all(axis=None)
    clones = result.agents.query("born_by == 'sample'")
    counts = cells.set_index("agent")["P"]
    assert (counts[clones["agent"]].to_numpy() != counts[clones["parent"]].to_numpy()).mean() > 0.5
    history = result.lineage.history(clones["agent"].iloc[-1])
    assert history["time"].is_monotonic_increasing
    assert history["P"].drop_duplicates().tolist() == list(range(int(history["P"].max()) + 1))


def test_founders_are_shared_out_in_proportion(compiled):
    table = pd.DataFrame({"x": np.arange(300.0)})
    initial = [{"type": "A", "table": table}, {"type": "B", "count": 410}, {"type": "C", "count": 7}]
    model = sbmlabm.Model(
        agents={"A": traits(x=0), "B": {}, "C": {}}, initial=initial, sample={"of": ["A", "B"], "size": 50}
    )
    result = compiled.simulate(model, until=0, replicates=2000)
    assert np.allclose(result.counts["A"] + result.counts["B"], 710)
    assert (result.counts["C"] == 7).all()
    assert (result.final["C"]["weight"] == 1).all()
    assert not result.final["A"].duplicated(["run", "x"]).any()
    assert_mean(per_run(result, result.final["A"], result.final["A"].eval("weight * x")), table["x"].sum())


@pytest.mark.parametrize(
    ("rule", "firings"),
    [
        ({"rule": "-> Cell", "rate": 2e3}, 2e3),
        ({"rule": "Cell -> Cell", "rate": "count(Cell) / 1e4"}, 1e4),
        ({"rule": "Cell(a) + Cell(b) -> a + b", "rate": 1e-4}, 0.98e4),
        ({"rule": "Cell(a) + Cell(b) -> a + b", "rate": "1e-4 * exp(-a.age)"}, 0.98e4 * (1 - np.exp(-1))),
        ({"rule": "Cell + Probe -> Cell + Probe", "rate": 0.5}, 5e4),
        ({"rule": "Probe + Cell -> Probe + Cell", "at": {"every": 0.01}}, 1000),
        ({"rule": "Probe -> Probe", "rate": "count(Cell) / 1e4"}, 10),
        ({"rule": "Probe -> Probe", "rate": lambda count: count("Cell") / 1e4}, 10),
        ({"rule": "Probe -> Probe + Cell", "rate": lambda: 100}, 1000),
    ],
)
def test_firings_refer_to_the_real_population(compiled, rule, firings):
    initial, record = {"Cell": 10_000, "Probe": 10}, {"events": {"it": []}}
    model = sampled({"Cell": {}, "Probe": {}}, {"it": rule}, initial, 50, record=record)
    result = compiled.simulate(model, until=1, replicates=200)
    assert_mean(per_run(result, result.events["it"], result.events["it"]["weight"]), firings)


def test_a_litter_from_outside_is_thinned_as_it_is_born(compiled):
    rules = {"burst": {"rule": "Host -> Cell", "at": [0.5], "offspring": {"Cell": 25_000}}}
    model = sampled({"Cell": {}, "Host": {}}, rules, {"Cell": 10**6, "Host": 4}, 100)
    assert_mean(count_at(compiled.simulate(model, until=1, replicates=500), "Cell", 1), 1.1e6)


def test_a_medium_exchanges_with_the_real_population(engine):
    cell = {"antimony": "S => ; s * S; S = 0; s' = s * S; s = 1", "shares": {"S": "Flask.G"}}
    division = {"rule": DIVISION["rule"], "when": "m.s >= 2", "do": "a, b = split(m, beta(50, 50), divide=[s])"}
    agents = {"Cell": cell, "Flask": {"antimony": "compartment v = 1e9; species G in v = 1"}}
    model = sampled(
        agents, {"division": division}, {"Cell": 10**8, "Flask": 1}, 20, record={"totals": {"Cell": "s", "Flask": "G"}}
    )
    result = engine.simulate(model, until=3)
    counts = result.counts.assign(whole=lambda x: x["Cell.s"] + 1e9 * x["Flask.G"])
    assert counts["weight"].nunique() > 2
    assert np.allclose(counts["whole"], counts.groupby("weight")["whole"].transform("first"), rtol=1e-5)
    assert counts["whole"].to_numpy() == pytest.approx(1.1e9, 0.1)


def test_a_sample_goes_on_and_can_be_begun_late(compiled, tmp_path):
    keys = {"agents": {"Cell": {"antimony": "weight' = 1; weight = 0"}}, "interactions": {"division": DIVISION}}
    whole = sbmlabm.Model(**keys, initial={"type": "Cell", "count": 30}, record={"lineage": True})
    model = sampled(**keys, initial={"Cell": 30}, record={"lineage": True})
    result = compiled.simulate(whole, until=1, replicates=300)
    compiled.simulate(model, continue_from=result, until=2, out=tmp_path)
    result = compiled.simulate(model, continue_from=tmp_path, until=3)
    assert_mean(count_at(result, "Cell", 3), 30 * np.exp(3))
    assert np.allclose(result.final["Cell"]["(weight)"], 3)
    cycles = result.lineage.cycles("Cell")
    assert_mean(per_run(result, cycles, cycles["weight"]), 30 * (2 * np.exp(3) - 1))
    with pytest.raises(sbmlabm.ModelError, match="needs the same"):
        compiled.simulate(whole, continue_from=result, until=4)


def test_cycles_are_not_biased(compiled):
    """Each run's weights add up to the numbers of real cycles, of which the long ones are thinned out more often."""
    model = sampled({"Cell": {}}, {"division": DIVISION, "death": KILLING}, {"Cell": 1000}, record={"lineage": True})
    result = compiled.simulate(model, until=4, replicates=600)
    cycles = result.lineage.cycles("Cell")
    assert {"thinned", "removed"} <= set(cycles["outcome"])
    early = cycles.query("complete and start < 1 and duration > 1 and end < 3")
    assert_mean(
        per_run(result, early, early["weight"]), 2000 * (np.exp(-1) * (np.e - 1) - np.exp(-3) * (np.e**2 - 1) / 2)
    )
    late = cycles.query("outcome == 'alive' and start < 3")
    assert_mean(per_run(result, late, late["weight"]), 1000 * np.exp(3 - 5))
    forward = result.lineage.forward("Cell", 3).merge(result.agents, on=["run", "agent"])
    assert np.average(forward["generation"], weights=forward["weight"]) == pytest.approx(3, 0.05)


def test_a_passage_picks_real_cells(compiled):
    rules = {
        "division": DIVISION,
        "passage": {"rule": "Cell ->", "when": "count(Cell) >= 1e9", "pick": "count(Cell) - 1e8"},
    }
    model = sampled({"Cell": {}}, rules, {"Cell": 10**8}, 200, record={"events": {"passage": []}})
    result = compiled.simulate(model, until=50, replicates=20)
    assert_mean(result.events["passage"].groupby(["run", "time"])["weight"].sum(), 9e8, bias=0.01)
    assert_mean(result.growth_rate(dilutions="passage"), 1, bias=0.01)


def test_no_reader_sees_a_sample_in_the_middle_of_its_thinning(compiled):
    text = "n = 0; top = 0; fell = 0; at n > top, t0=false: top = n + 1e-6; at n < 0.9 * top: fell = 1"
    agents = {"Cell": {}, "Probe": {"antimony": text, "inputs": {"n": "count(Cell)"}}}
    result = compiled.simulate(sampled(agents, {"division": DIVISION}, {"Cell": 30, "Probe": 1}), until=3)
    assert result.final["Probe"]["n"].item() == result.counts["Cell"].iloc[-1] > 200
    assert result.final["Probe"]["top"].item() > 30
    assert result.final["Probe"]["fell"].item() == 0


def test_a_sample_that_is_lost_is_reported_and_begins_anew(compiled):
    rules = {"washing": {"rule": "Cell ->", "at": [1]}, "seeding": {"rule": "-> Cell", "at": [2]}}
    with pytest.warns(UserWarning, match="whole `sample` was removed .* time 1, when each agent stood for 1e"):
        result = compiled.simulate(sampled({"Cell": {}}, rules, {"Cell": 4e9}), until=3)
    assert result.counts[["Cell", "weight"]].iloc[-1].tolist() == [1, 1]


def test_a_run_stops_at_a_real_count(compiled):
    model = sampled({"Cell": {}}, {"division": DIVISION})
    result = compiled.simulate(model, until=1e3, stop_when="count(Cell) >= 1e9", replicates=20)
    assert result.counts.groupby("run")["Cell"].last().between(1e9, 1.04e9).all()


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"of": ["Cel"]}, "no type 'Cel'"),
        ({"of": ["Cell", "Cell"]}, "only once"),
        ({"interactions": {"x": DIVISION}, "run": {"max_agents": 100}}, "counts simulated agents"),
        ({"interactions": {"x": DIVISION | {"rate": 900}}, "size": 10}, "the largest number"),
        ({"size": 3}, "at least 10"),
        ({"interactions": {"sample": KILLING}}, "has this name for thinning"),
        ({"interactions": {"x": {"rule": "Cell -> Other", "rate": 1}}}, "cannot create, remove or change the Other"),
        ({"interactions": {"x": {"rule": "Other -> Cell", "rate": 1}}}, "as `offspring`"),
        ({"interactions": {"x": {"rule": "Cell -> Other", "rate": 1, "offspring": {"Other": 2}}}}, "the Other"),
        ({"interactions": {"x": {"rule": "Cell + Other -> Other", "rate": 1, "do": lambda: None}}}, "Python kernel"),
        ({"interactions": {"x": KILLING}, "run": {"stop_when": "firings(x) > 3"}}, "cannot be counted"),
        ({"of": ["Cell", "Other"], "initial": {"Cell": 10**6, "Other": 50}}, "needs 10 to be represented"),
        ({"of": ["Cell", "Other"], "initial": {"Cell": "poisson(1e6)", "Other": 50}}, "needs 10 to be represented"),
        ({"cell": jumping("=> X; 1; X = 0", shares={"X": "Other.A"})}, "by jumps"),
        ({"cell": {"antimony": "=> X; 1; X = 0", "shares": {"X": "Other.A"}}, "of": "Other"}, "cannot be sampled"),
    ],
)
def test_misuse_is_named(compiled, keys, message):
    keys = dict(keys)
    agents = {"Cell": keys.pop("cell", {}), "Other": {"antimony": "species A = 0"}}
    with pytest.raises(sbmlabm.Error, match=message):
        compiled.simulate(sampled(agents, **keys), until=1)


def test_the_weight_does_not_hide_a_probability_above_one():
    model = sbmlabm.Model(
        sample={"of": ["Cell"], "size": 100},
        agents={"Cell": {}, "Killer": {"traits": {"p": 3}}},
        interactions={"kill": {"rule": "Killer + Cell -> Killer", "at": [0.5], "probability": "Killer.p"}},
        initial=[{"type": "Cell", "count": 5000}, {"type": "Killer"}],
    )
    with pytest.raises(sbmlabm.SimulationError, match="3 is not between 0 and 1"):
        model.simulate(until=1, seed=1, workers=1, progress=False)

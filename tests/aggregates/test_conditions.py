"""Conditions that read the population, and `pick`."""

from itertools import combinations
from math import log

import numpy as np
import pytest
from scipy import stats

import sbmlabm

both_engines = pytest.mark.parametrize("engine", ["compiled", "roadrunner"])
BIRTH = {"rule": "Cell(m) -> m + Cell(d)", "rate": 1, "do": "d = copy(m)"}
GROWING = {"antimony": "s' = s; s = 1"}


def culture(count, cell=None, run=None, **interactions):
    return sbmlabm.Model(
        agents={"Cell": cell or {}},
        interactions=interactions,
        initial=[{"type": "Cell", "count": count}],
        record={"events": {name: [] for name in interactions}},
        run={"seed": 1} | (run or {}),
    )


def test_a_culture_is_passaged_at_its_density():
    passage = {"rule": "Cell ->", "when": "count(Cell) >= 40", "pick": "count(Cell) - 10"}
    sizes = culture(10, birth=BIRTH, passage=passage).simulate(until=1000).events["passage"].groupby("time").size()
    assert (sizes == 30).all()
    assert stats.ttest_1samp(np.diff(sizes.index), sum(1 / k for k in range(10, 40))).pvalue > 1e-3


def test_a_rule_that_removes_goes_on_while_its_condition_holds():
    overflow = {"rule": "Cell ->", "when": "count(Cell) > 10", "pick": 1, "probability": 0.5}
    result = culture(25, birth=BIRTH | {"rate": None, "at": {"every": 1}}, overflow=overflow).simulate(until=4)
    assert (result.counts["Cell"] == 10).all()


def test_it_stops_when_nobody_is_left_to_act_on_and_starts_again_for_a_newcomer():
    purge = {"rule": "Cell ->", "when": "count(Cell) >= 3", "probability": "Cell.sick"}
    arrival = {"rule": "-> Cell", "at": [1, 2], "do": "Cell.sick = time < 2"}
    result = culture(5, {"traits": {"sick": 0}}, purge=purge, arrival=arrival).simulate(until=3)
    assert result.events["purge"][["time", "Cell"]].to_numpy().tolist() == [[1, 5]]


def test_another_rule_acts_once_each_time_its_condition_turns_true():
    mark = {"rule": "Cell -> Cell", "when": "count(Cell) >= 3", "pick": 2.7}
    come, go = {"rule": "-> Cell", "at": [2, 3]}, {"rule": "Cell ->", "at": [1], "pick": 1}
    assert culture(3, mark=mark, come=come, go=go).simulate(until=4).events["mark"]["time"].tolist() == [0, 0, 2, 2]


def test_a_condition_needs_no_input():
    refill = {"rule": "-> Cell", "when": "count(Cell) == 0 and time >= 2"}
    result = culture(1, death={"rule": "Cell ->", "at": [1, 3]}, refill=refill).simulate(until=4)
    assert result.events["refill"]["time"].tolist() == [2, 3]


def test_a_rule_that_never_makes_its_condition_false_is_an_error():
    with pytest.raises(sbmlabm.SimulationError, match="swap"):
        sbmlabm.Model(
            agents={"Cell": {}},
            interactions={"swap": {"rule": "Cell(a) -> Cell(b)", "when": "count(Cell) > 0"}},
            initial=[{"type": "Cell"}],
        ).simulate(until=1)


@both_engines
def test_a_threshold_on_a_moving_total_is_passed_once_though_its_kernel_divides_cells(engine):
    divide = {"rule": "Cell(m) -> m + Cell(d)", "when": "sum(Cell.s) >= 20", "pick": 2}
    divide["do"] = "m, d = split(m, 0.3, divide=[s])"
    cell = GROWING | {"set": {"s": "1 + 0 * uniform(0, 1)"}}
    times = culture(7, cell, divide=divide).simulate(until=2, engine=engine).events["divide"]["time"]
    np.testing.assert_allclose(times, [log(20 / 7)] * 2, rtol=1e-5)


@pytest.mark.parametrize(("count", "wanted"), [(5, 2), (16, 2), (4, 9), (4, -1)])
def test_every_set_of_agents_is_as_likely_to_be_picked(count, wanted):
    model = culture(count, take={"rule": "Cell ->", "at": [1], "pick": wanted})
    picked = model.simulate(until=1, replicates=2400).events["take"].groupby("run")["Cell"].agg(tuple).value_counts()
    sets = list(combinations(range(count), min(wanted, count))) if wanted > 0 else []
    assert sorted(picked.index) == sets
    assert len(sets) < 2 or stats.chisquare(picked).pvalue > 1e-3


def test_agents_that_are_due_together_fire_in_random_order_and_are_tested_again():
    model = culture(6, leave={"rule": "Cell ->", "when": "Cell.age >= 1 and count(Cell) > 2"})
    final = model.simulate(until=2, replicates=900).final["Cell"]
    assert (final.groupby("run").size() == 2).all()
    assert stats.chisquare(final["agent"].value_counts().reindex(range(6), fill_value=0)).pvalue > 1e-3


@both_engines
def test_an_agent_watches_itself_against_a_moving_mean(engine):
    cell = {"antimony": "x' = k * x^2 / (x + 0); x = 1; k = 1"}
    model = sbmlabm.Model(
        agents={"Cell": cell},
        interactions={"ahead": {"rule": "Cell -> Cell", "when": "Cell.x > 2 * mean(Cell.x)"}},
        initial=[{"type": "Cell", "count": 3}, {"type": "Cell", "set": {"k": 2}}],
        record={"events": {"ahead": []}},
    )
    fired = model.simulate(until=3, engine=engine).events["ahead"]
    np.testing.assert_allclose(fired[["time", "Cell"]], [[log(3), 3]], rtol=3e-6 if engine == "compiled" else 1e-4)


def test_a_continuation_remembers_a_condition_and_finishes_a_round():
    mark = {"rule": "Cell -> Cell", "when": "count(Cell) >= 3", "pick": 4}
    model = culture(6, mark=mark)
    assert model.simulate(continue_from=model.simulate(until=1), until=2).events["mark"].empty
    first = culture(6, run={"stop_when": "firings(mark) == 1"}, mark=mark).simulate(until=1)
    later = model.simulate(continue_from=first, until=2)
    assert len({*first.events["mark"]["Cell"], *later.events["mark"]["Cell"]}) == 4 == 1 + len(later.events["mark"])


def test_totals_and_pick_refer_to_the_real_population_of_a_sample():
    model = sbmlabm.Model(
        sample={"of": ["Cell"], "size": 400},
        agents={
            "Cell": {
                "antimony": "x' = u; x = 0; u = 0",
                "inputs": {"u": "sum(Cell.w) / count(Cell)"},
                "traits": {"w": 2},
            }
        },
        interactions={"birth": BIRTH, "cap": {"rule": "Cell ->", "when": "sum(Cell.w) > 2e6", "pick": 1}},
        initial=[{"type": "Cell", "count": 100_000}],
    )
    result = model.simulate(until=4, seed=1)
    assert result.counts["Cell"].iloc[-1] == pytest.approx(1e6, rel=0.01)
    np.testing.assert_allclose(result.final["Cell"]["x"], 8, rtol=1e-9)


@pytest.mark.parametrize(
    "env",
    [
        {"antimony": "drug = 0; at time >= 0.5: drug = 1"},
        {"antimony": "drug := piecewise(1, time >= 0.5, 0)"},
        {"antimony": "drug = 0", "inputs": {"drug": "time >= 0.5"}},
    ],
    ids=["event", "rule", "input"],
)
@pytest.mark.parametrize("when", ["Env.drug > 0", "Env.drug > 0 and count(Cell) > 0"])
def test_a_condition_belongs_to_the_input_that_it_names(env, when):
    model = sbmlabm.Model(
        agents={"Cell": {}, "Env": env},
        interactions={"kill": {"rule": "Cell + Env -> Env", "when": when}},
        initial=[{"type": "Cell", "count": 10}, {"type": "Env"}],
    )
    assert model.simulate(until=1, seed=1).counts["Cell"].iloc[-1] == 9

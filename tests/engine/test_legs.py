"""Following families apart, in legs and on threads, has to give the tables of the main loop."""

import numpy as np
import pandas as pd
import pytest
from engine.tiny import SPLIT, jumping, keys, tables_of

import sbmlabm
from sbmlabm.codegen import odes
from sbmlabm.plan import model as planning
from sbmlabm.simulation import legs
from sbmlabm.simulation.rows import sort_by
from sbmlabm.simulation.threads import Threads

GENE = jumping("J: => P; 3 * s; P => ; P; s' = s; s = 1; P = 0", bursts={"J": "geometric(mean=2)"})
CYCLE = {**SPLIT, "rate": "m.s * hazard(gamma(3, 0.3), m.age)"}
HALVE = {"rule": SPLIT["rule"], "do": "a, b = split(m, 0.5, divide=[s])"}
EVERYTHING = {"lineage": True, "states": {"Cell": ["s"]}, "totals": {"Cell": ["s", "1 / s - 1"]}}

MODELS = {
    "leaps": keys(
        {"Cell": jumping("=> P; 1e5 * s; P => ; P; s' = s; s = 1; P = 0", mode="adaptive")}, {"division": CYCLE}, 40
    ),
    "bursts": keys({"Cell": GENE}, {"division": CYCLE}, 40, record={"events": {"division": ["m.P", "a.s"]}}),
    "everything recorded": keys(
        {"Cell": GENE, "Spore": {}},
        {
            "division": CYCLE,
            "death": {"rule": "Cell ->", "rate": 0.2},
            "sporulation": {"rule": "Cell -> Spore", "when": "Cell.P > 9", "probability": 0.5},
            "waking": {"rule": "Spore(x) -> x + Cell(c)", "rate": "x.age"},
            "dose": {"rule": "Cell(c) -> c", "at": [0, 0.5, 1.7], "probability": "0.3", "do": "c.P = 0"},
        },
        40,
        record=EVERYTHING,
    ),
    "all at once": keys(
        {"Cell": "s' = 2 * s; s = 1"},
        {
            "bud": {"rule": "Cell(m) -> m + Cell(d)", "when": "m.s < 1.1 and time > 0.4", "probability": 0.2},
            "division": {**HALVE, "when": "m.s >= 2"},
            "cull": {"rule": "Cell ->", "at": {"every": 0.7}, "probability": 0.6},
        },
        33,
        record=EVERYTHING,
    ),
    "stages and doses": keys(
        {"Cell": GENE | {"traits": {"stage": 0}}, "Spore": {}},
        {
            "progress": {"rule": "Cell(c) -> c", "rate": "4 * c.s * (c.stage < 2)", "do": "c.stage += 1"},
            "division": {**SPLIT, "rate": "2 * (m.stage == 2) * (1 + m.P)"},
            "sporulation": {"rule": "Cell -> Spore", "rate": "0.1 * Cell.P * (1 + sin(3 * time))"},
            "waking": {"rule": "Spore(x) -> Cell(c)", "rate": "x.age"},
            "dose": {"rule": "Cell(c) -> c", "at": [0, 0.5, 0.7], "probability": "0.3", "do": "c.stage = 0"},
        },
        40,
        until=1.2,
        record=EVERYTHING,
    ),
    "varied": keys({"Cell": GENE | {"vary": {"s": "uniform(1, 2)"}}}, {"division": CYCLE}, 40, record=EVERYTHING),
    "stiff": keys(
        {"Cell": {"antimony": "x' = 1e5 * (s^2 - x); s' = x / (1 + x); x = 0; s = 1", "set": {"s": "uniform(1, 2)"}}},
        {"division": {**SPLIT, "when": "m.s >= 2"}},
        32,
        until=1,
        record={"states": {"Cell": ["x"]}},
    ),
    "noise": keys(
        {"Cell": {"antimony": "s' = 0.5; s = 1", "noise": {"s": 0.1}}}, {"division": {**SPLIT, "when": "m.s > 1.5"}}, 32
    ),
    "no interactions": keys(
        {"Cell": jumping("=> P; 5; P => ; P; P = 0")}, count=99, record={"totals": {"Cell": ["P"]}}
    ),
    "dying out": keys({"Cell": GENE}, {"death": {"rule": "Cell ->", "rate": "9 * Cell.s"}}, 50, until=9),
    "too many": keys({"Cell": GENE}, {"division": CYCLE}, 32, until=1e4, record={"every": 1e3}, max_agents=700),
    "failing": keys(
        {"Cell": GENE},
        {"division": CYCLE, "wrong": {"rule": "Cell(c) -> c", "rate": "c.age * (time > 1.5)", "do": "c.s = ln(-1)"}},
        40,
        record={"lineage": True},
    ),
}
MODELS["all at once"]["interactions"]["bud"]["do"] = "d = new(s=1.3)"


@pytest.fixture
def made(monkeypatch):
    """Has even the smallest runs go in legs, and lists the time at which each leg has ended."""
    monkeypatch.setattr(planning, "legs_from", lambda _: 1)
    ends, merge = [], legs.Legs._merge
    monkeypatch.setattr(legs.Legs, "_merge", lambda self: (merge(self), ends.append(self._state.now)))
    return ends


def in_one_queue(monkeypatch, model_keys, **options):
    with monkeypatch.context() as patch:
        patch.setattr(planning, "legs_from", lambda _: None)
        return tables_of(model_keys, **options)


def assert_same(found, expected):
    assert list(found) == list(expected)
    for name, table in expected.items():
        pd.testing.assert_frame_equal(found[name], table, check_exact=True, obj=name)


@pytest.mark.parametrize("workers", [1, 3])
@pytest.mark.parametrize("name", MODELS)
def test_the_tables_are_those_of_the_main_loop(monkeypatch, made, name, workers):
    expected = in_one_queue(monkeypatch, MODELS[name])
    assert not made and expected["runs"]["error"].notna().all() == (name == "failing")
    assert_same(tables_of(MODELS[name], workers=workers), expected)
    assert made


def test_one_run_gets_a_thread_for_each_worker(monkeypatch, made):
    counts, new_part = [], legs.Legs._new_part
    monkeypatch.setattr(legs.Legs, "_new_part", lambda self, *args: counts.append(args[1]) or new_part(self, *args))
    tables_of(MODELS["bursts"], workers=3)
    assert set(counts) == {3}


def test_they_are_the_same_for_any_length_of_leg(monkeypatch, made):
    expected = in_one_queue(monkeypatch, MODELS["everything recorded"])
    monkeypatch.setattr(legs, "_GROWTH", 1.05)
    monkeypatch.setattr(legs, "_LEEWAY", 1.1)
    assert_same(tables_of(MODELS["everything recorded"]), expected)
    assert len(made) > 10


def test_cells_that_have_turned_stiff_go_on_in_the_lanes_of_a_new_leg(monkeypatch, made):
    model = keys(MODELS["stiff"]["agents"], {"death": {"rule": "Cell ->", "rate": 0.1}}, 2000)
    monkeypatch.setattr(legs.Legs, "_time_scale", 0.05)
    monkeypatch.setattr(odes, "ATTEMPTS_WORTH_LANES", 0)
    assert_same(tables_of(model), in_one_queue(monkeypatch, model))
    assert len(made) > 2


def test_firings_that_follow_at_once_have_one_order(monkeypatch, made):
    sudden = {"rule": "Cell(m) -> m + Mark", "rate": "1e30 * (m.marks < 2)", "do": "m.marks += 1"}
    division = {**CYCLE, "do": SPLIT["do"].replace("[s]", "[s], marks=0")}
    model = keys(
        {"Cell": GENE | {"traits": {"marks": 2}}, "Mark": {}}, {"a": division, "b": sudden}, 40, record=EVERYTHING
    )
    expected = tables_of(model)
    monkeypatch.setattr(legs, "_GROWTH", 1.2)
    monkeypatch.setattr(legs, "_COHORT", 3)
    assert_same(tables_of(model, workers=2), expected)
    agents = expected["agents"]
    assert (agents["parent"] < agents["agent"]).all() and (agents["type"] == "Mark").sum() > 100


def test_a_run_goes_on_from_legs_as_from_the_main_loop(monkeypatch, made):
    def continued():
        model = sbmlabm.Model(**MODELS["everything recorded"])
        first = model.simulate(until=1, progress=False, workers=1)
        return model.simulate(continue_from=first, progress=False, workers=1).agents

    found = continued()
    monkeypatch.setattr(planning, "legs_from", lambda _: None)
    pd.testing.assert_frame_equal(found, continued(), check_exact=True)
    assert min(made) <= 1 < max(made)


@pytest.mark.parametrize(
    "change",
    [
        {"rule": "Cell(a) + Cell(b) -> a", "rate": "0.01 * a.s"},
        {"rule": "Cell ->", "rate": "Cell.s * count(Cell) / 100"},
        {"rule": "Cell(c) -> c", "rate": "c.s", "do": "c.P = count(Cell)"},
        {"rule": "-> Cell", "rate": 3},
    ],
)
def test_agents_that_meet_stay_in_one_queue(made, change):
    tables_of(keys({"Cell": GENE}, {"division": CYCLE, "other": change}, 40))
    assert not made


LITTER = {"rule": "Cell(m) -> Cell(d)", "offspring": {"d": "poisson(2)"}, "do": "d = copy(m, s=1)"}
FEATURES = {
    "a recorded count": {"record": {"states": {"Cell": ["s / count(Cell)"]}, "totals": {"Cell": ["count(Cell)"]}}},
    "a recorded mean": {"record": {"states": {"Cell": ["s - mean(Cell.s)"]}}},
    "a recorded id": {"record": {"events": {"division": ["m.id"]}}},
    "offspring": {"interactions": {"burst": LITTER | {"rate": "m.s"}}},
    "offspring at once": {"interactions": {"burst": LITTER | {"when": "m.s > 2"}}},
    "pick": {"interactions": {"cull": {"rule": "Cell ->", "at": [1], "pick": 5}}},
    "an input": {"agents": {"Cell": {"antimony": "s' = g; s = 1; g = 0", "inputs": {"g": "dose(time)"}}}},
    "feedback": {"agents": {"Cell": {"antimony": "s' = g; s = 1; g = 0", "inputs": {"g": "40 / count(Cell)"}}}},
    "leaps": {"agents": {"Cell": {"antimony": "=> P; 1e5 * s; P => ; P; s' = s; s = 1; P = 0", "mode": "adaptive"}}},
}


@pytest.mark.parametrize("name", FEATURES)
def test_no_feature_shows_whether_legs_are_used(monkeypatch, made, name):
    model = keys({"Cell": GENE}, {"division": CYCLE}, 40, until=1.5, record={"lineage": True})
    model |= {key: model[key] | value for key, value in FEATURES[name].items()}
    model |= {"curves": {"dose": {"points": [[0, 0], [1, 2]]}}} if name == "an input" else {}
    assert_same(tables_of(model, workers=2), in_one_queue(monkeypatch, model))


def test_a_recorded_aggregate_changes_no_firing():
    model = keys({"Cell": GENE}, {"division": CYCLE, "death": {"rule": "Cell ->", "rate": 0.3}}, 40)
    recorded = model | {"record": model["record"] | FEATURES["a recorded mean"]["record"]}
    pd.testing.assert_frame_equal(tables_of(recorded)["final/Cell"], tables_of(model)["final/Cell"])


@pytest.mark.parametrize("local", ["count(Cell, near=self)", "vacancies(self)", "site.x"])
def test_nor_does_what_is_recorded_of_a_space(monkeypatch, made, local):
    model = keys({"Cell": GENE}, {"division": CYCLE}, 40, until=1, record={"states": {"Cell": [local]}})
    model["space"] = {"lattice": "line", "size": [9]}
    assert_same(tables_of(model, workers=2), in_one_queue(monkeypatch, model))


@pytest.mark.parametrize("values", [3, 10**9])
@pytest.mark.parametrize("high", [1e10, 1e20])
def test_keys_in_pieces_are_sorted_exactly_however_coarsely_they_are_rounded(values, high):
    unsorted = 1 + np.random.default_rng(1).integers(values, size=300_000) / 7
    with Threads(5) as threads:
        order, tied = sort_by(np.split(unsorted, [0, 70_001]), 1, high, threads)
    assert (order == np.argsort(unsorted, kind="stable")).all()
    assert (tied == np.flatnonzero(pd.Series(unsorted[order]).duplicated(keep=False))).all()

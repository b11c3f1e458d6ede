"""`when`, `event` and `at`, the order at one instant, and how runs end."""

import math

import numpy as np
import pandas as pd
import pytest
from engine.checks import assert_law, assert_mean
from engine.running import count_at, jumping, per_run, traits
from scipy import stats

import sbmlabm

OSCILLATOR = "x = 0; y = 1; x' = y; y' = -x"


def firing_times(engine, kind, condition, kernel=None, **options):
    tick = {"rule": "A -> A", "when": condition, "do": kernel}
    return list(engine.run({"A": kind}, {"tick": tick}, record={"events": {"tick": []}}, **options).events["tick"].time)


def history(result):
    """Each firing as (interaction, id of its first agent), in order."""
    rows = [(row[2], name, row[3]) for name, table in result.events.items() for row in table.itertuples(index=False)]
    return [row[1:] for row in sorted(rows)]


TIMES = [(1, 2), (0.3, 2), (2, 2), (0, 2), (0.1, 1000), (1e-4, 10)]


@pytest.mark.parametrize(("time", "until"), TIMES)
@pytest.mark.parametrize(("relation", "fired"), [(">=", True), ("==", True), (">", False)])
def test_what_has_fired_at_the_time_named(compiled, relation, fired, time, until):
    kinds = {"A": traits(n=0), "B": f"n = 0; at time {relation} {time}, t0=false: n = n + 1"}
    tick = {"rule": "A -> A", "when": f"time {relation} {time}", "do": "A.n += 1"}
    record = {"times": [time], "totals": {"A": ["n"], "B": ["n"]}}
    result = compiled.run(kinds, {"tick": tick}, record=record, until=until)
    assert result.counts.iloc[0][["A.n", "B.n"]].tolist() == [fired, fired]
    assert [result.final[name]["n"].item() for name in "AB"] == [fired or time < until] * 2


@pytest.mark.parametrize("until", [3, 3000])
@pytest.mark.parametrize(
    ("kind", "condition", "time"),
    [
        ("x = 1; x' = 0.3", "A.age == 0.7", 0.7),
        ("x = 1; x' = 0.3", "A.x == 1.1", 1 / 3),
        ("x = 1; x' = 0.3", "3 * time == 1", 1 / 3),
        ("x = 1; x' = -x", "A.x == 0.3", -math.log(0.3)),
        ("x = 1; x' = -x^2", "A.x == 0.7", 3 / 7),
    ],
)
def test_equality_fires_once_as_a_value_passes(engine, kind, condition, time, until):
    assert firing_times(engine, kind, condition, until=until) == pytest.approx([time], rel=1e-5)


@pytest.mark.parametrize("kernel", [None, "A.n += 1", "A.y = A.y * (1 + 1e-13)"])
@pytest.mark.parametrize("condition", ["A.x > 0.5", "A.x >= 0.5", "not A.x < 0.5", "A.x == 0.5 and A.y > 0"])
def test_when_fires_once_for_each_crossing(engine, condition, kernel):
    times = firing_times(engine, {"antimony": OSCILLATOR, "traits": {"n": 0}}, condition, kernel, until=60)
    assert times == pytest.approx(math.pi / 6 + math.tau * np.arange(10), abs=1e-3)


def test_when_fires_once_for_each_crossing_of_zero(engine):
    times = firing_times(engine, {"antimony": OSCILLATOR, "traits": {"n": 0}}, "A.y < 0", "A.n += 1", until=60)
    assert times == pytest.approx(math.pi / 2 + math.tau * np.arange(10), abs=1e-3)


def test_when_sees_a_brief_excursion(engine):
    assert firing_times(engine, OSCILLATOR, "A.x > 0.9999", until=5) == pytest.approx([math.asin(0.9999)], abs=1e-3)
    assert firing_times(engine, OSCILLATOR, "abs(A.x - 0.5) < 1e-9", until=2) == pytest.approx([math.pi / 6], abs=1e-5)


@pytest.mark.parametrize(("kernel", "times"), [("A.x = 0", [1, 2, 3]), ("A.x = 1", [1]), ("A.x += 1", [1])])
def test_when_is_rearmed_only_by_being_false(engine, kernel, times):
    assert firing_times(engine, "x = 0; x' = 1", "A.x >= 1", kernel, until=3.5) == pytest.approx(times)


def test_when_on_a_periodic_condition_in_time(compiled):
    assert firing_times(compiled, {}, "time % 1 >= 0.75", until=3) == pytest.approx([0.75, 1.75, 2.75])
    assert firing_times(compiled, {}, "floor(time) == 2", until=5) == [2]
    assert firing_times(compiled, {}, "time % 1 == 0", until=3) == [0, 1, 2, 3]


def test_when_on_jumps_fires_at_each_entry(engine):
    size = engine.size(10_000)
    kind = jumping("on: => G; 2 * (1 - G); off: G => ; 2 * G; G = 0", traits={"n": 0})
    result = engine.run({"A": kind}, {"tick": {"rule": "A -> A", "when": "A.G == 1", "do": "A.n += 1"}}, {"A": size})
    assert_mean(result.final["A"]["n"], 1 + (1 - math.exp(-4)) / 4)


def test_when_fires_at_creation_for_founders_and_copies(compiled):
    interactions = {
        "greet": {"rule": "A -> A", "when": "A.w > 0"},
        "bud": {"rule": "A(m) -> m + A(b)", "at": [0.5], "do": "b = copy(m)"},
    }
    greetings = compiled.run({"A": traits(w=1)}, interactions, record={"events": {"greet": []}}).events["greet"]
    assert greetings[["time", "A"]].to_numpy().tolist() == [[0, 0], [0.5, 1]]


def test_a_write_by_another_agent_sets_off_when(compiled):
    interactions = {
        "die": {"rule": "A ->", "when": "A.hits >= 3"},
        "hit": {"rule": "B + A -> B + A", "rate": 2, "do": "A.hits += 1"},
    }
    size = compiled.size(5_000)
    result = compiled.run(
        {"A": traits(hits=0), "B": {}}, interactions, {"A": size, "B": 1}, record={"events": {"die": []}}, until=20
    )
    assert_law(result.events["die"]["time"], stats.gamma(3, scale=0.5))


def test_order_is_events_then_file_order_then_agent_id(engine):
    interactions = {
        "cull": {"rule": "A ->", "at": [0.5], "probability": "A.w == 0"},
        "first": {"rule": "A -> A", "when": "time >= 1", "do": "A.w = A.flag"},
        "second": {"rule": "A -> A", "at": [1]},
        "third": {"rule": "A -> A", "event": "A.ring"},
    }
    kind = {"antimony": "flag = 0; z = 0; at time >= 1: flag = 7; ring: at time >= 1: z = 1", "traits": {"w": 1}}
    initial = [{"type": "A", "set": {"w": 0}}, {"type": "A", "count": 3}]
    record = {"lineage": True, "totals": {"A": ["w", "z"]}}
    result = engine.run({"A": kind}, interactions, initial, record=record)
    assert history(result) == [("cull", 0), *((name, i) for name in ("first", "second", "third") for i in (1, 2, 3))]
    assert result.counts.iloc[-1][["A.w", "A.z"]].tolist() == [21, 0]


def test_rounds_repeat_until_nothing_is_due(compiled):
    interactions = {
        "last": {"rule": "C ->", "when": "C.age >= 0"},
        "middle": {"rule": "B -> C", "when": "B.age >= 0"},
        "start": {"rule": "A -> B", "at": [1]},
    }
    result = compiled.run({"A": {}, "B": {}, "C": {}}, interactions, {"A": 2}, record={"lineage": True})
    assert history(result) == [("start", 0), ("start", 1), ("middle", 2), ("middle", 3), ("last", 4), ("last", 5)]
    assert result.counts.iloc[-1][["A", "B", "C"]].tolist() == [0, 0, 0]


def test_file_order_holds_for_what_an_earlier_firing_makes_due(compiled):
    """Whether the agent was written to as a partner or as the owner makes no difference."""
    interactions = {
        "mark": {"rule": "B + A -> B + A", "at": [1], "do": "A.w = 1"},
        "react": {"rule": "A -> A", "when": "A.w == 1"},
        "clear": {"rule": "A ->", "at": [1]},
    }
    result = compiled.run({"A": traits(w=0), "B": {}}, interactions, record={"lineage": True})
    assert [name for name, _ in history(result)] == ["mark", "react", "clear"]


def test_an_sbml_event_answers_a_kernel_before_the_next_interaction(engine):
    interactions = {
        "push": {"rule": "A -> A", "at": [1], "do": "A.x = 5"},
        "note": {"rule": "A -> A", "when": "A.y == 1"},
    }
    result = engine.run({"A": "x = 0; y = 0; at x > 1: y = 1"}, interactions, record={"events": {"note": []}})
    assert result.events["note"]["time"].tolist() == [1]


def test_two_interactions_with_one_condition_choose_a_fate(engine):
    size = engine.size(20_000)
    interactions = {
        "one": {"rule": "A -> B", "when": "A.x <= 0.6", "probability": 0.3},
        "other": {"rule": "A -> C", "when": "A.x <= 0.6"},
    }
    result = engine.run({"A": "x = 1; x' = -x^2", "B": {}, "C": {}}, interactions, {"A": size})
    assert count_at(result, "A", 1) == 0
    assert_mean(np.arange(size) < count_at(result, "B", 1), 0.3)


def test_at_fixes_its_agents_and_chances_first(compiled):
    interactions = {
        "double": {"rule": "A(m) -> m + A(b)", "at": [0, 0.5]},
        "thin": {"rule": "A ->", "at": [1], "probability": "1 - 5 / count(A)"},
    }
    result = compiled.run(
        {"A": {}}, interactions, {"A": 5}, record={"times": [0, 0.5, 1]}, replicates=compiled.size(5_000)
    )
    assert set(count_at(result, "A", 0)) == {10} and set(count_at(result, "A", 0.5)) == {20}
    assert_law(count_at(result, "A", 1), stats.binom(20, 0.25))


def test_at_draws_partners_uniformly_from_the_others(compiled):
    meet = {"rule": "A(x) + A(y) -> x + y", "at": [1]}
    result = compiled.run({"A": {}}, {"meet": meet}, {"A": 4}, record={"events": {"meet": []}}, replicates=3_000)
    meetings = result.events["meet"]
    assert_law((meetings["y"] - meetings["x"]) % 4, stats.randint(1, 4))


@pytest.mark.parametrize("trigger", [{"at": [1]}, {"when": "A.age >= 1"}], ids=["at", "when"])
def test_the_partner_that_was_weighed_is_the_one_taken(compiled, trigger):
    meet = {"rule": "A + B -> A + B", "probability": "B.w", **trigger}
    initial = [{"type": "A", "count": 10_000}, {"type": "B", "count": 3}, {"type": "B", "set": {"w": 1}}]
    result = compiled.run({"A": {}, "B": traits(w=0)}, {"meet": meet}, initial, record={"events": {"meet": ["B.w"]}})
    assert set(result.events["meet"]["B.w"]) == {1}
    assert_mean(np.arange(10_000) < len(result.events["meet"]), 0.25)


def test_at_never_takes_a_partner_whose_probability_is_zero(compiled):
    eat = {"rule": "A + B -> A", "at": [1], "probability": "B.w"}
    initial = [{"type": "A", "count": 5}, {"type": "B", "count": 10}, {"type": "B", "count": 10, "set": {"w": 1}}]
    record = {"events": {"eat": ["B.w"]}}
    result = compiled.run({"A": {}, "B": traits(w=0)}, {"eat": eat}, initial, record=record, replicates=200)
    assert set(result.events["eat"]["B.w"]) == {1}


def test_at_skips_agents_that_are_gone(compiled):
    result = compiled.run(
        {"A": {}, "B": {}}, {"fuse": {"rule": "A(x) + A(y) -> B", "at": [1]}}, {"A": 10}, replicates=50
    )
    assert set(count_at(result, "B", 1)) == {5}


@pytest.mark.parametrize("trigger", [{"at": [0.5]}, {"when": "A.age > 0.5"}], ids=["at", "when"])
def test_a_missing_partner_fails_the_run(compiled, trigger):
    with pytest.raises(sbmlabm.SimulationError, match="too few agents"):
        compiled.run({"A": {}, "B": {}}, {"meet": {"rule": "A + B -> A", **trigger}}, {"A": 1})


def test_a_large_population_can_be_diluted_at_one_instant(compiled):
    dilute = {"rule": "A ->", "at": [0.5], "probability": 0.999}
    result = compiled.run({"A": {}}, {"dilute": dilute}, {"A": 1_100_000})
    assert count_at(result, "A", 1).item() == pytest.approx(1100, abs=170)


def test_event_replaces_the_assignments_and_keeps_the_delay(engine):
    kind = {"antimony": f"{OSCILLATOR}; z = 0; ring: at 0.25 after x > 0.5: z = 1", "traits": {"n": 0}}
    tick = {"rule": "A -> A", "event": "A.ring", "do": "A.n += 1"}
    result = engine.run({"A": kind}, {"tick": tick}, record={"events": {"tick": ["A.z"]}}, until=10)
    assert result.events["tick"]["time"].tolist() == pytest.approx(
        0.25 + math.pi / 6 + np.array([0, math.tau]), abs=1e-4
    )
    assert result.events["tick"]["A.z"].tolist() == [0, 0]


YULE = {"division": {"rule": "A(m) -> A(a) + A(b)", "rate": 1}}


@pytest.mark.parametrize(
    ("option", "reason"),
    [
        ({"stop_when": "count(A) >= 5"}, "stop_when"),
        ({"stop_when": "firings(division) == 4"}, "stop_when"),
        ({"max_agents": 5}, "max_agents"),
    ],
)
def test_a_stopped_run_has_rows_up_to_its_end(compiled, option, reason):
    record = {"times": list(range(101)), "totals": {"A": ["age"]}}
    result = compiled.run({"A": {}}, YULE, record=record, until=100, replicates=2_000, **option)
    ends, counts = result.runs["end_time"].to_numpy(), result.counts
    assert set(result.runs["stopped"]) == {reason}
    assert_mean(ends, 1 + 1 / 2 + 1 / 3 + 1 / 4)
    assert (per_run(result, counts) == np.floor(ends) + 2).all()
    last = counts.groupby("run").last()
    assert (last["time"] == ends).all() and set(last["A"]) == {5}
    assert set(per_run(result, result.final["A"])) == {5}


def test_final_states_are_those_at_the_stop(engine):
    result = engine.run(
        {"A": "x = 1; x' = -x^2", "B": {}},
        {"go": {"rule": "B ->", "rate": 1}},
        until=50,
        stop_when="count(B) == 0",
        replicates=5,
    )
    assert result.final["A"]["x"].to_numpy() == pytest.approx(1 / (1 + result.runs["end_time"].to_numpy()), rel=1e-5)


def test_stop_when_is_tested_at_the_start_and_after_each_firing(compiled):
    cull = {"cull": {"rule": "A ->", "at": [0.5]}}
    at_once = compiled.run({"A": {}}, cull, {"A": 9}, record={"times": [0, 0.5, 1]}, stop_when="count(A) > 0")
    assert at_once.counts[["time", "A"]].to_numpy().tolist() == [[0, 9]]
    midway = compiled.run({"A": {}}, cull, {"A": 9}, record={"times": [0, 0.5, 1]}, stop_when="count(A) == 4")
    assert midway.counts[["time", "A"]].to_numpy().tolist() == [[0, 9], [0.5, 4]]


def test_an_extinct_run_has_all_its_rows(compiled):
    result = compiled.run({"A": {}}, {"death": {"rule": "A ->", "rate": 100}}, record={"times": [0, 1, 2, 3]}, until=3)
    expected = pd.DataFrame({"time": [0.0, 1, 2, 3], "A": [1, 0, 0, 0]})
    pd.testing.assert_frame_equal(result.counts[["time", "A"]], expected)
    assert result.runs.iloc[0][["end_time", "stopped"]].tolist() == [3, "until"]


@pytest.mark.parametrize("start", [-2, -0.3, -1e6])
@pytest.mark.parametrize(("relation", "fired"), [(">=", 7), (">", 0)])
def test_a_trigger_at_time_zero_is_met_exactly(engine, start, relation, fired):
    text = f"y = 0; at time {relation} 0: y = 7; x' = -x^2 / 1e6; x = 1"
    result = engine.run({"Cell": text}, start=start, record={"times": [0, 1], "states": {"Cell": ["y"]}})
    assert result.states["Cell"]["y"].tolist() == [fired, 7]


DOSING = {"rule": "A -> A", "do": "A.doses += 1"}


def test_a_sweep_moves_the_times_of_at(engine):
    rules = {"daily": DOSING | {"at": {"every": "gap", "start": "onset", "end": "onset + 1"}}}
    rules["once"] = DOSING | {"at": [0, "2 * onset"]}
    parameters, record = {"gap": 0, "onset": 0}, {"events": {"daily": [], "once": []}}
    sweep = {"onset": [0.5, 1.5], "gap": [0.4, 1]}
    model = sbmlabm.Model(
        agents={"A": traits(doses=0)}, interactions=rules, initial={"type": "A"}, parameters=parameters, record=record
    )
    assert "every gap from onset" in model.check(parameters={"gap": 1, "onset": 1})
    first = engine.simulate(model, until=1.5, sweep=sweep, replicates=2)
    later = engine.simulate(model, until=3, continue_from=first)
    for run in first.runs.itertuples():
        daily, once = (pd.concat([first.events[x], later.events[x]]).query(f"run == {run.run}")["time"] for x in rules)
        assert daily.tolist() == pytest.approx(np.arange(run.onset, run.onset + 1.01, run.gap).tolist())
        assert once.tolist() == [0, 2 * run.onset]


@pytest.mark.parametrize(
    ("at", "words"),
    [
        ({"every": "p"}, "at, every.*above 0"),
        ({"every": "p + 1e-30"}, "limit"),
        ({"every": 1, "start": 0.5, "end": "p"}, "before `start`"),
        ([0, "p"], "listed twice"),
        ("1 / p", "finite"),
        ("q", "no top-level parameter 'q'"),
        ("p * count(A)", "only top-level parameters"),
    ],
)
def test_a_swept_time_that_is_unfit_is_refused_before_any_run(compiled, at, words):
    with pytest.raises(sbmlabm.ModelError, match=words):
        compiled.run({"A": traits(doses=0)}, {"it": DOSING | {"at": at}}, parameters={"p": 1}, sweep={"p": [1, 0]})

"""What sums and records show of inputs that a firing has just changed."""

import numpy as np
import pytest

import sbmlabm

PLACES = {
    "mixed": (None, ""),
    "well": ({"sites": 1}, ", here=self"),
    "continuum": ({"position": ["x"], "reach": 1}, ", near=self"),
}
everywhere = pytest.mark.parametrize("place", PLACES)


def watched(place, seen, interactions, **run):
    """Two agents have an input that adds up ten others, each with v = exp(-time)."""
    space, around = PLACES[place]
    return sbmlabm.Model(
        **({"space": space} if space else {}),
        agents={
            "A": {"antimony": "y' = c; y = 0; c = 0", "inputs": {"c": seen.format(around)}, "traits": {"x": 0}},
            "B": {"antimony": "v' = -v; v = 1", "traits": {"x": 0}},
        },
        interactions=interactions,
        initial=[{"type": "A", "count": 2}, {"type": "B", "count": 10}],
        record={"states": {"A": ["c"]}},
    ).simulate(until=20, seed=1, workers=1, progress=False, **run)


@everywhere
@pytest.mark.parametrize("trigger", [{"rate": 1}, {"at": [1]}])
@pytest.mark.parametrize("left", [4, 10])
@pytest.mark.parametrize(("seen", "decay"), [("count(B{})", 0), ("sum(B.v{})", 1)])
def test_the_last_records_show_the_firing_that_stopped_the_run(place, trigger, left, seen, decay):
    result = watched(place, seen, {"death": {"rule": "B ->", **trigger}}, stop_when=f"count(B) <= {left}")
    wanted = pytest.approx([left * np.exp(-decay * result.runs["end_time"][0])] * 2, rel=1e-4)
    assert result.final["A"]["c"].tolist() == wanted
    assert result.states["A"]["c"].tolist()[-2:] == wanted


@everywhere
def test_so_do_they_at_max_agents(place):
    result = watched(
        place, "count(B{})", {"birth": {"rule": "A -> A + B", "rate": 1, "do": "B = new()"}}, max_agents=15
    )
    assert result.final["A"]["c"].tolist() == [13, 13]


@everywhere
def test_a_population_condition_on_inputs_sees_its_own_rounds(place):
    result = watched(place, "count(B{})", {"cull": {"rule": "B ->", "when": "mean(A.c) > 4", "pick": 1}})
    assert len(result.final["B"]) == 4


@everywhere
def test_it_sees_the_earlier_interactions_at_its_instant(place):
    rules = {
        "cull": {"rule": "B ->", "at": [1], "pick": 8},
        "alarm": {"rule": "A ->", "when": "mean(A.c) > count(B) + 0.5"},
    }
    assert len(watched(place, "count(B{})", rules).final["A"]) == 2


def culled(place, rule, *, seen="mean(A.c)", stop_when=None, more=None):
    """Each of ten B is removed at time 1. A's input c counts them, and C's input d adds up c."""
    space, around = PLACES[place]
    agents = {
        "A": {"antimony": "y' = c; y = 0; c = 0", "inputs": {"c": f"count(B{around})"}},
        "B": {"antimony": "v' = 1; v = 0; q = 0; ripe: at v >= 1: q = 1"},
        "C": {"antimony": "y' = d; y = 0; d = 0", "inputs": {"d": f"mean(A.c{around})"}},
        "D": {"antimony": "y' = e; y = 0; e = 0", "inputs": {"e": "mean(C.d)"}},
        "Note": {"antimony": "n = 0"},
    }
    return sbmlabm.Model(
        **({"space": space} if space else {}),
        agents={name: agent | {"traits": {"x": 0}} for name, agent in agents.items()},
        interactions={"cull": {"rule": "B ->", **rule}, **(more or {})},
        initial=[{"type": name, "count": count} for name, count in {"A": 2, "B": 10, "C": 1, "D": 1}.items()],
        record={"events": {"cull": [seen.format(around.replace("self", "B"))] if seen else []}},
    ).simulate(until=20, seed=1, workers=1, progress=False, stop_when=stop_when)


AT, COUNTDOWN = {"at": [1]}, list(range(10, 0, -1))
ROUNDS = [AT, {"when": "B.v >= 1"}, {"event": "B.ripe"}, {"when": "time >= 1 and count(B) > 0"}]


@everywhere
@pytest.mark.parametrize(
    ("trigger", "seen"),
    [(trigger, "mean(A.c)") for trigger in ROUNDS] + [(AT, x) for x in ("mean(A.c{})", "mean(C.d{})", "mean(D.e)")],
)
def test_a_sum_over_inputs_sees_the_earlier_firings_of_its_round(place, trigger, seen):
    table = culled(place, trigger, seen=seen).events["cull"]
    assert table.filter(like="mean(").iloc[:, 0].tolist() == COUNTDOWN


def note_in_python(Note, mean="mean(D.e)"):
    sbmlabm.new(Note, n=mean)


@everywhere
@pytest.mark.parametrize(
    "kernel",
    [
        {"do": "Note = new(n=mean(D.e))"},
        {"do": note_in_python},
        {"do": "Note = new(n=mean(D.e))", "offspring": {"Note": 1}},
    ],
)
def test_so_does_one_in_a_kernel(place, kernel):
    result = culled(place, {"rule": "B -> Note", **AT, **kernel}, seen=None)
    assert result.final["Note"].sort_values("agent")["n"].tolist() == COUNTDOWN


@everywhere
def test_so_does_an_input_that_is_such_a_sum(place):
    assert culled(place, {"rule": "B + C -> C", **AT}, seen="C.d").events["cull"]["C.d"].tolist() == COUNTDOWN


@everywhere
@pytest.mark.parametrize(
    "trigger", [{"when": "B.v >= 1 and mean(D.e) > 4.5"}, {"when": "B.v >= 1", "probability": "mean(D.e) > 4"}]
)
def test_so_does_an_agents_own_trigger(place, trigger):
    assert len(culled(place, trigger, seen=None).final["B"]) == 4


@everywhere
def test_a_later_interaction_sees_the_whole_round(place):
    more = {
        "second": {"rule": "B ->", **AT, "pick": "mean(D.e) - 3"},
        "note": {"rule": "-> Note", **AT, "do": "Note = new(n=mean(D.e))"},
    }
    assert culled(place, {**AT, "pick": 5}, seen=None, more=more).final["Note"]["n"].tolist() == [3]


@everywhere
@pytest.mark.parametrize("trigger", [*ROUNDS, {"rate": 1}])
def test_stop_when_sees_each_firing_and_nothing_halfway(place, trigger):
    result = culled(place, trigger, seen=None, stop_when="mean(D.e) <= 4 or mean(D.e) > count(B)")
    assert len(result.final["B"]) == 4
    assert result.runs["end_time"][0] == result.events["cull"]["time"].max()


@everywhere
def test_the_last_records_show_it_through_sums_over_inputs(place):
    assert culled(place, AT, seen=None, stop_when="count(B) <= 4").final["D"]["e"].tolist() == [4]


def test_a_sum_over_a_shared_species_sees_the_earlier_writes_to_its_medium():
    result = sbmlabm.Model(
        agents={
            "Medium": {"antimony": "species S = 10"},
            "Cell": {"antimony": "species S = 0; y' = S; y = 0", "shares": {"S": "Medium.S"}},
        },
        interactions={"sip": {"rule": "Cell + Medium -> Cell + Medium", **AT, "do": "Medium.S -= 1"}},
        initial=[{"type": "Medium"}, {"type": "Cell", "count": 10}],
        record={"events": {"sip": ["mean(Cell.S)"]}},
    ).simulate(until=2, seed=1, workers=1, progress=False)
    assert result.events["sip"]["mean(Cell.S)"].tolist() == pytest.approx(COUNTDOWN)

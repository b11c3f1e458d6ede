"""Events and conditions on sums over inputs, and on sums that a firing puts exactly on their level."""

import pytest

import sbmlabm

LEVELS = {"> 4": 0, ">= 4": 1, "< 4": 0, "<= 4": 1, "== 4": 1, "!= 4": 0}  # the truth of each at 4


def simulated(agents, initial, interactions, space=None, **run):
    return sbmlabm.Model(
        **({"space": space} if space else {}), agents=agents, interactions=interactions, initial=initial
    ).simulate(until=2, seed=1, workers=1, progress=False, **run)


def counted(interactions, reader=None, seen="count(B)", **run):
    """A's input follows ten B. Each has a value u that falls from 1."""
    agents = {
        "A": {"antimony": "c = 0", "inputs": {"c": seen}},
        "B": {"antimony": "v' = 1; v = 0; u' = -1; u = 1; X = 0; at v >= 1: X = 1"},
        "C": reader or {"antimony": "n = 0"},
    }
    return simulated(
        agents, [{"type": "A", "count": 2}, {"type": "B", "count": 10}, {"type": "C"}], interactions, **run
    )


CUT = {"cut": {"rule": "B ->", "at": [1], "pick": 6}}
# A sum that moves has no error of its fit at the start.
sums = pytest.mark.parametrize(("total", "at"), [("mean(A.c)", 1), ("sum(B.u)", 0)])


@pytest.mark.parametrize("level", LEVELS)
def test_an_input_compares_a_sum_of_steps_exactly(level):
    result = counted(CUT, {"antimony": "y' = d; y = 0; d = 0", "inputs": {"d": f"mean(A.c) {level}"}})
    before = level[0] in ">!"
    assert result.final["C"]["y"].tolist() == pytest.approx([before + LEVELS[level]])


@pytest.mark.parametrize("test", ["> 1e9 + 4", ">= 1e9 + 5"])
def test_however_small_the_steps_are(test):
    result = counted({"cull": {"rule": "B ->", "when": f"B.v >= 1 and mean(A.c) {test}"}}, seen="1e9 + count(B)")
    assert len(result.final["B"]) == 4


@sums
@pytest.mark.parametrize("clock", ["B.v", "time"])
@pytest.mark.parametrize(
    ("test", "left"), [("{} > 4", 4), ("{} >= 4", 3), ("4 < {}", 4), ("not ({} <= 4)", 4), ("not ({} < 4)", 3)]
)
def test_a_round_ends_at_the_level(total, at, clock, test, left):
    rule = {"rule": "B ->", "when": f"{clock} >= {at} and {test.format(total)}"} | (
        {"pick": 1} if clock == "time" else {}
    )
    assert len(counted({"cull": rule}).final["B"]) == left


@sums
@pytest.mark.parametrize(("level", "left"), [("<= 4", 4), ("== 4", 4), ("< 4", 3)])
def test_so_does_a_run(total, at, level, left):
    assert len(counted({"cull": {"rule": "B ->", "at": [at]}}, stop_when=f"{total} {level}").final["B"]) == left


def test_a_population_condition_turns_false_at_the_level():
    rules = CUT | {
        "refill": {"rule": "-> B", "at": [1.5], "do": "B = new()"},
        "note": {"rule": "C -> C", "when": "mean(A.c) > 4", "do": "C.n += 1"},
    }
    assert counted(rules).final["C"]["n"].tolist() == [2]


def comparing(first, second):
    """The two inputs are always equal, so the event never happens and the condition never fails."""
    reader = {
        "antimony": "d = 0; e = 0; n = 0; m = 0; at d != e, t0=false: n = n + 1",
        "inputs": {"d": first, "e": second},
    }
    return reader, {"note": {"rule": "C -> C", "when": "C.d == C.e", "do": "C.m += 1"}}


@pytest.mark.parametrize(
    ("seen", "rules"),
    [
        ("count(B)", CUT),
        ("count(B)", {"death": {"rule": "B ->", "rate": 1}}),
        ("count(B)", {"meal": {"rule": "B + C -> C", "at": [1], "do": "C.n *= 2"}}),
        ("sum(B.X)", {}),
    ],
)
def test_an_input_and_a_sum_over_inputs_step_together(seen, rules):
    reader, note = comparing("mean(A.c)", seen)
    assert counted(rules | note, reader, seen).final["C"][["n", "m"]].to_numpy().tolist() == [[0, 1]]


def test_so_do_a_medium_and_a_sum_over_what_it_shares():
    reader, note = comparing("mean(Cell.S)", "Medium.S")
    agents = {
        "Medium": {"antimony": "species S = 10"},
        "Cell": {"antimony": "species S = 0; y' = S; y = 0", "shares": {"S": "Medium.S"}},
        "C": reader,
    }
    rules = {"sip": {"rule": "Medium -> Medium", "at": [1], "do": "Medium.S -= 1"}} | note
    result = simulated(agents, [{"type": name} for name in agents], rules)
    assert result.final["C"][["n", "m"]].to_numpy().tolist() == [[0, 1]]


def in_a_row(axis, agents, interactions):
    """A is at 0 and B at 1."""
    space = {"lattice": "line", "size": [3]} if axis == "site" else {"position": ["x"], "reach": 1.1}
    places = [{"sites": [i]} if axis == "site" else {"set": {"x": i}} for i in range(2)]
    initial = [{"type": name, **place} for name, place in zip("AB", places, strict=True)]
    return simulated({name: x | {"traits": {"x": 0}} for name, x in agents.items()}, initial, interactions, space)


spaces = pytest.mark.parametrize("axis", ["site", "x"])


@spaces
def test_so_do_a_local_input_and_one_over_all(axis):
    reader, note = comparing("count(B, near=self)", "count(B)")
    rules = {"cut": {"rule": "B ->", "at": [1]}, "note": {k: x.replace("C", "A") for k, x in note["note"].items()}}
    assert in_a_row(axis, {"A": reader, "B": {}}, rules).final["A"][["n", "m"]].to_numpy().tolist() == [[0, 1]]


def chained(axis, extra="", rule=None):
    agents = {
        "A": {"antimony": "u = 0", "inputs": {"u": "count(B, near=self)"}},
        "B": {
            "antimony": f"w = 0; k = 0; n = 0; {extra}",
            "inputs": {"w": "sum(A.u, near=self)", "k": "count(A, near=self)"},
        },
    }
    return in_a_row(axis, agents, {"rule": rule} if rule else {})


@spaces
@pytest.mark.parametrize("event", ["at w < 0.5, t0=false: n = n + 1", "at time >= 0, t0=false: n = w"])
def test_an_event_cannot_read_a_local_sum_over_local_inputs(axis, event):
    with pytest.raises(sbmlabm.ModelError, match=r"event .* of B cannot read a local sum over local inputs"):
        chained(axis, event)


@spaces
@pytest.mark.parametrize("when", ["B.w >= B.k", "sum(A.u, near=B) >= B.k", "mean(B.w) >= B.k"])
@pytest.mark.parametrize("rule", [{"rule": "B -> B"}, {"rule": "B ->", "probability": 0.5}])
def test_nor_can_a_condition_that_has_to_remember(axis, when, rule):
    with pytest.raises(sbmlabm.ModelError, match=r"`when` .* cannot read a local sum over local inputs"):
        chained(axis, rule=rule | {"when": when})


@spaces
@pytest.mark.parametrize(("when", "left"), [("B.w < 0.5", 1), ("B.w > 0.5", 0)])
def test_all_else_sees_it_settled(axis, when, left):
    result = chained(axis, "n' = w; at k < 0.5, t0=false: n = 100", {"rule": "B ->", "when": when})
    assert result.final["B"]["n"].tolist() == pytest.approx([2] * left)


@spaces
def test_a_kernel_sums_the_local_inputs_that_an_earlier_birth_has_changed(axis):
    agents = {"A": {"antimony": "n = 0"}, "B": {"antimony": "u = 0", "inputs": {"u": "count(C, near=self)"}}, "C": {}}
    rules = {
        "birth": {"rule": "-> C", "at": [0.5], "do": f"C = new({axis}=2)"},
        "note": {"rule": "A -> A", "at": [0.5], "do": "A.n = sum(B.u, near=A) + 10 * sum(B.u)"},
    }
    assert in_a_row(axis, agents, rules).final["A"]["n"].tolist() == [11]

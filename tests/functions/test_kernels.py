import math
import traceback

import numpy as np
import pytest
from functions.building import SWITCH, assert_mean, assert_same_law, assert_share, both_engines, model, run
from pandas.testing import assert_frame_equal

from sbmlabm import ModelError, SimulationError, copy, new, split
from sbmlabm.batch import backlog

DIVISION = "Cell(m) -> Cell(a) + Cell(b)"
FLOWING = {
    "antimony": """
        compartment V = 1; V' = g * V; species S in V = 4, $B in V = 2
        use: S -> ; V * k * S^2
        clock' = 1; clock = 0; g = 0.7; k = 0.3; y := k * S
    """,
    "traits": {"w": 1},
}
COUNTING = {"antimony": "make: -> P; 20 * s; s' = s; s = 1; P = 10", "mode": "gillespie"}
DELAYED = {"antimony": "x = 0; fired = 0; E: at 1 after time > 0.25: x = x + 1; F: at time > 0.1: fired = fired + 1"}


def _unequal(m, a, b):
    split(m, 0.3, into=(a, b), divide=["w"], clock=0)
    a.k *= 2
    b["S.amount"] += a.y + m.age


def _budding(m, a):
    split(m, 0.25, into=(a, m), keep=["S"])
    m.age = 0


def _mixed(m, a, b, time, count):
    new(a, V=m.V / 2, S=time)
    copy(m, into=b, V=1, w=count("Cell"))


def _resizing(m):
    m.V *= 0.5
    m.g = m.g + 0.1


def _discarding(m, a):
    split(m, 0.4, into=(None, a))


def _converting(m, a):
    copy(m, into=a)
    a.own += m.k


SAME = [
    (DIVISION, _unequal, "a, b = split(m, 0.3, divide=[w], clock=0); a.k *= 2; b.S.amount += a.y + m.age"),
    ("Cell(m) -> m + Cell(a)", _budding, "a, m = split(m, 0.25, keep=[S]); m.age = 0"),
    (DIVISION, _mixed, "a = new(V=m.V / 2, S=time); b = copy(m, V=1, w=count(Cell))"),
    ("Cell(m) -> m", _resizing, "m.V *= 0.5; m.g = m.g + 0.1"),
    ("Cell(m) -> Cell(a)", _discarding, "_, a = split(m, 0.4)"),
    ("Cell(m) -> Other(a)", _converting, "a = copy(m); a.own += m.k"),
]


@both_engines
@pytest.mark.parametrize(("rule", "function", "text"), SAME)
def test_a_function_does_what_its_text_does(engine, rule, function, text):
    ids = ["V", "S", "B", "clock", "k", "w", "age", "generation"]
    entries = ["m.S", "before(m.V)", *["a.S"] * ("(a)" in rule)]
    record = {
        "states": {"Cell": ids, "Other": ["S", "own"]},
        "events": {"act": entries},
        "lineage": True,
        "every": 0.25,
    }
    other = {"Other": {"antimony": "species S = 0; own = 5; S' = -S"}}

    def outcome(do):
        built = model(FLOWING, {"rule": rule, "at": [0.3, 0.6, 0.9], "do": do}, 2, other, record=record)
        result = run(built, engine=engine)
        return [*result.states.values(), result.events["act"], result.agents.sort_values("agent", ignore_index=True)]

    for found, expected in zip(outcome(function), outcome(text), strict=True):
        assert_frame_equal(found, expected, rtol=1e-5)


@both_engines
def test_counts_are_shared_binomially(engine):
    def divide(m, a, b, rng):
        split(m, rng.beta(5, 5), into=(a, b), divide=["s"])

    def events(do, seed):
        act = {"rule": DIVISION, "when": "m.s >= 2", "do": do}
        built = model(COUNTING, act, 400, record={"events": {"act": ["m.P", "a.P", "b.P", "a.s"]}})
        return run(built, engine=engine, seed=seed).events["act"]

    found, text = events(divide, 1), events("a, b = split(m, beta(5, 5), divide=[s])", 2)
    assert (found["a.P"] + found["b.P"]).equals(found["m.P"])
    share = found["a.s"] / 2
    assert_mean((found["a.P"] - share * found["m.P"]) ** 2 / (found["m.P"] * share * (1 - share)), 1)
    for column in ("time", "a.P", "a.s"):
        assert_same_law(found[column].round(6), text[column].round(6))


@both_engines
@pytest.mark.parametrize("rate", ["3", "3 * m.speed", "3 * (m.on + m.off)", lambda: 3])
def test_an_agent_is_written_to_only_sometimes(engine, rate):
    def sometimes(m, rng):
        m.on  # noqa: B018
        if rng.random() < 0.5:
            m.hits += 1

    cell = SWITCH | {"traits": {"hits": 0, "speed": 1}}
    final = run(model(cell, {"rule": "Cell(m) -> m", "rate": rate, "do": sometimes}, 1000), engine=engine).final["Cell"]
    assert_mean(final.hits, 1.5)
    assert_share(final.on.sum(), 1000, 0.2 * (1 - math.exp(-2.5)))


def test_a_write_retimes_private_triggers():
    def rejuvenate(m):
        m.age = 0

    act = {"rule": "Cell(m) -> m", "rate": "hazard(gamma(2, 0.5), m.age)", "do": rejuvenate}
    times = run(model({}, act, record={"events": {"act": []}}), until=2000).events["act"].time
    assert_mean(np.diff(times), 1)
    assert_mean((np.diff(times) - 1) ** 2, 0.5)


def test_a_diffusion_is_read_from_its_bridge_and_at_its_threshold():
    seen = []

    def mirror(m):
        seen.append(m.x)
        m.x = -m.x

    cell = {"antimony": "x' = 0; x = 0", "noise": {"x": 1}}
    final = run(model(cell, {"rule": "Cell(m) -> m", "rate": 8, "do": mirror}, 3000), sde_step=0.5).final["Cell"]
    assert_mean(final.x**2, 1)
    seen.clear()
    run(model(cell, {"rule": "Cell(m) -> m", "when": "m.x >= 1", "do": mirror}, 50))
    assert seen and np.allclose(seen, 1)


@both_engines
@pytest.mark.parametrize("heir", ["a", "b"])
def test_only_a_copy_inherits_pending_events_and_trigger_memory(engine, heir):
    def divide(m, a, b):
        copy(m, into=a if heir == "a" else b)
        new(b if heir == "a" else a)

    built = model(DELAYED, {"rule": DIVISION, "at": [0.5], "do": divide}, record={"events": {"act": []}})
    result = run(built, until=1.4, engine=engine)
    final, firing = result.final["Cell"].set_index("agent"), result.events["act"].iloc[0]
    assert list(final.loc[firing[heir], ["x", "fired"]]) == [1, 1]
    assert final.x.sum() == 1


def test_the_parent_is_the_source_of_the_copy():
    def pick(p, q, child):
        copy(max(p, q, key=lambda agent: agent.w), into=child)

    act = {"rule": "Cell(p) + Cell(q) -> p + q + Cell(child)", "rate": 0.1, "do": pick}
    record = {"events": {"act": ["p.w", "q.w"]}, "lineage": True}
    result = run(model({"traits": {"w": "uniform(0, 1)"}}, act, 10, record=record), until=5, max_agents=60)
    events, agents = result.events["act"], result.agents.set_index("agent")
    parents = np.where(events["p.w"] >= events["q.w"], events.p, events.q)
    assert list(agents.parent[events.child]) == list(parents)
    assert list(agents.generation[events.child]) == list(agents.generation[parents] + 1)


def test_a_fresh_agent_makes_its_own_draws_once():
    def arrive(a):
        a.twice = 2 * a.w

    cell = {"traits": {"w": "uniform(0, 1)", "twice": 0}}
    final = run(model(cell, {"rule": "-> Cell(a)", "rate": 500, "do": arrive}, 0)).final["Cell"]
    assert final.twice.equals(2 * final.w)
    assert_mean(final.w, 0.5)


def test_a_trajectory_shows_both_sides_of_a_write():
    def late(m, time):
        if time > 0.5:
            m.w += 1

    act = {"rule": "Cell(m) -> m", "at": [0.25, 0.75], "do": late}
    path = run(model({"traits": {"w": 0}}, act, record={"trajectories": {"Cell": ["w"]}, "times": [0]})).trajectories
    assert list(path["Cell"].query("time == 0.75").w) == [0, 1]


@pytest.mark.parametrize("rate", ["2 * m.w", "2"])
def test_a_run_depends_on_its_seed_alone(rate):
    def mutate(m, a, rng):
        copy(m, into=a)
        if rng.random() < 0.5:
            m.w = rng.uniform(0.5, 1.5)

    built = model({"traits": {"w": 1}}, {"rule": "Cell(m) -> m + Cell(a)", "rate": rate, "do": mutate}, 3)
    first = run(built, replicates=6).final["Cell"]
    assert first.groupby("run").w.sum().nunique() == 6
    assert not first.equals(run(built, replicates=6, seed=2).final["Cell"])
    assert first.equals(run(built, replicates=6).final["Cell"])


def _at_once(do, rule=DIVISION, cell=COUNTING):
    return model(cell, {"rule": rule, "at": [0], "do": do})


def _assigning(name, value):
    def do(m, a, b):
        split(m, 0.5, into=(a, b))
        a[name] = value

    return do


@pytest.mark.parametrize(
    ("do", "message"),
    [
        (_assigning("P", 1.5), "a.P would be 1.5 molecules"),
        (_assigning("P", -1), "a.P would be a negative number"),
        (_assigning("s", math.nan), "a.s would be not a number"),
        (_assigning("age", -1), "a.age would be negative"),
        (lambda m, a, b: split(m, 1.5, into=(a, b)), "share of `split` is 1.5"),
    ],
)
def test_a_bad_value_fails_the_run(do, message):
    with pytest.raises(SimulationError, match=f"'act', do: .*{message}"):
        run(_at_once(do))


@pytest.mark.parametrize(
    ("do", "message"),
    [
        (_assigning("p", 1), "Cell has no 'p'. Did you mean 'P'"),
        (_assigning("P", "3"), "a.P has to be a number, and is '3'"),
        (_assigning("make", 1), "is a reaction"),
        (_assigning("generation", 1), "cannot be assigned"),
        (lambda m: setattr(m, "P", 1), "'m' is removed by this interaction"),
        (lambda m, a: copy(m, into=a), r"what the newborn 'b' gets.*sbmlabm.new\(a\)"),
        (lambda m, a: copy(m, into=a, S=1), "Cell has no 'S'"),
        (lambda m, a: (a.P, new(a)), "'a' is used before it gets its origin"),
        (lambda m: new(m), "'m' is an input"),
        (lambda m: copy(m), r"is written `copy\(source, into=a"),
        (lambda m, a: split(m, 0.5, into=a), r"is written `split\("),
        (lambda m, a: split(m, 0.5, into=(a, a)), "must differ"),
        (lambda m, a, b: split(m, None, into=(a, b)), "The share has to be a number"),
        (lambda m, a, b: split(m, 0.5, into=(a, b), species="both"), 'species="amounts"'),
        (lambda m, a, b: split(m, 0.5, into=(a, b), divide=["z"]), "Cell has no 'z'"),
        (lambda: {"a.P": 1}, "which has no effect"),
        (lambda: (yield), "which has no effect"),
        (lambda rgn: None, "Did you mean 'rng'"),
    ],
)
def test_a_wrong_kernel_is_refused(do, message):
    with pytest.raises(ModelError, match=message):
        run(_at_once(do))


def test_state_may_be_assigned_instead_of_an_origin():
    def by_hand(m, a):
        a.w = m.w + 1

    assert list(run(_at_once(by_hand, "Cell(m) -> Cell(a)", {"traits": {"w": 1}})).final["Cell"].w) == [2]


def test_a_split_that_would_halve_a_concentration_is_refused():
    cell = {"antimony": "compartment V = 1; species S in V = 4"}
    with pytest.raises(ModelError, match="would halve it"):
        run(_at_once(lambda m, a, b: split(m, 0.5, into=(a, b)), cell=cell))
    kept = _at_once(lambda m, a, b: split(m, 0.5, into=(a, b), species="concentrations"), cell=cell)
    assert list(run(kept).final["Cell"].S) == [4, 4]


def test_an_exception_keeps_its_traceback_and_the_model_runs_again():
    faults = [KeyError("mine")]

    def faulty_kernel(m, a, b):
        copy(m, into=a)
        if faults:
            raise faults.pop()
        new(b)

    built = _at_once(faulty_kernel)
    with pytest.raises(KeyError, match="mine") as caught:
        run(built)
    assert traceback.extract_tb(caught.tb)[-1].name == "faulty_kernel"
    assert len(run(built).final["Cell"]) == 2


@both_engines
@pytest.mark.parametrize("written", [0, 1])
def test_a_function_among_cells_that_share_a_medium(engine, written):
    def sense(m, Medium, tally):
        tally.seen = m.Xe
        if written:
            m.X += m.Xe
            Medium.A /= 2

    cell = {"antimony": "species X = 5, Xe = 0; out: X -> Xe; X - 0.2 * Xe", "shares": {"Xe": "Medium.A"}}
    others = {"Medium": {"antimony": "species A = 0"}, "Tally": {"traits": {"seen": 0}}}
    initial = [{"type": name} for name in ("Cell", "Medium", "Tally")]

    def final(do):
        act = {"rule": "Cell(m) + Medium + Tally(tally) -> m + Medium + tally", "at": [0.3, 0.6], "do": do}
        return run(model(cell, act, others=others, initial=initial), engine=engine).final

    found, expected = final(sense), final("tally.seen = m.Xe" + "; m.X += m.Xe; Medium.A /= 2" * written)
    for name in expected:
        assert_frame_equal(found[name][expected[name].columns], expected[name], rtol=1e-4)


def test_an_exception_keeps_the_runs_that_had_finished(monkeypatch):
    def kernel(Cell, k):
        Cell.x = 1 / k

    monkeypatch.setattr(backlog, "MOST_RUNS", 1)
    built = model({"traits": {"x": 0}}, {"rule": "Cell -> Cell", "at": [1], "do": kernel}, parameters={"k": 1})
    with pytest.raises(ZeroDivisionError):
        run(built, sweep={"k": [1, 2, 0]})
    assert built.partial_result.final["Cell"]["x"].tolist() == [1, 0.5]

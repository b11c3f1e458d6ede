"""Draws, and what newborns get from `new`, `copy` and `split`."""

import math

import numpy as np
import pytest
from engine.checks import assert_law, assert_mean
from engine.running import jumping, traits
from scipy import stats

import sbmlabm

DISTRIBUTIONS = {
    "uniform(-1, 3)": stats.uniform(-1, 4),
    "normal(2, 3)": stats.norm(2, 3),
    "lognormal(1, 0.5)": stats.lognorm(0.5, scale=math.e),
    "lognormal(mean=2, cv2=0.3)": stats.lognorm(math.log(1.3) ** 0.5, scale=2 / 1.3**0.5),
    "exponential(4)": stats.expon(scale=0.25),
    "gamma(0.3, 2)": stats.gamma(0.3, scale=2),
    "gamma(mean=2, cv2=0.25)": stats.gamma(4, scale=0.5),
    "weibull(1.5, 2)": stats.weibull_min(1.5, scale=2),
    "beta(0.5, 2)": stats.beta(0.5, 2),
    "beta(100, 100)": stats.beta(100, 100),
    "bernoulli(0.3)": stats.bernoulli(0.3),
    "binomial(7, 0.3)": stats.binom(7, 0.3),
    "binomial(1000, 0.8)": stats.binom(1000, 0.8),
    "poisson(0.7)": stats.poisson(0.7),
    "poisson(300)": stats.poisson(300),
    "categorical(0.2, 0, 0.5, 0.3)": stats.rv_discrete(values=([0, 2, 3], [0.2, 0.5, 0.3]))(),
    "geometric(mean=3)": stats.geom(0.25, loc=-1),
    "normal(0, 3) - normal(0, 4)": stats.norm(0, 5),
}


def drawn(engine, draw, size):
    act = {"rule": "A -> A", "at": [1], "do": f"A.w = {draw}"}
    return engine.run({"A": traits(w=0)}, {"act": act}, {"A": engine.size(size)}).final["A"]["w"].to_numpy()


@pytest.mark.parametrize("draw", DISTRIBUTIONS)
def test_draws_follow_their_laws(compiled, draw):
    assert_law(drawn(compiled, draw, 30_000), DISTRIBUTIONS[draw])


@pytest.mark.parametrize(("draw", "law"), [("uniform(0, 1)", stats.uniform()), ("exponential(1)", stats.expon())])
def test_the_basic_generators_in_fine_detail(compiled, draw, law):
    x = law.cdf(drawn(compiled, draw, 500_000))
    tail = law.cdf(law.isf(1e-3))
    assert stats.chisquare(np.histogram(x, 2000, (0, 1))[0]).pvalue > 1e-6
    assert stats.chisquare(np.histogram2d(x[::2], x[1::2], 40, [(0, 1)] * 2)[0].ravel()).pvalue > 1e-6
    assert_law((x[x > tail] - tail) / (1 - tail), stats.uniform())


def test_neighbouring_seeds_and_runs_are_independent(compiled):
    first, second = (
        compiled.run({"A": traits(w="normal(0, 1)")}, replicates=20_000, seed=seed).final["A"]["w"].to_numpy()
        for seed in (1, 2)
    )
    for x in (first + second, first[::2] + first[1::2], first[1:] + second[:-1]):
        assert_law(x, stats.norm(0, math.sqrt(2)))


def test_statements_run_in_order_and_a_local_is_one_draw(compiled):
    kernel = "old = x.w; x.w = y.w; y.w = old; u = uniform(0, 1); x.v = u; y.v = u; y.v *= 2; y.v += count(A)"
    swap = {"rule": "A(x) + B(y) -> x + y + A(z)", "at": [1], "do": f"{kernel}; z = copy(x)"}
    result = compiled.run({"A": traits(w=1, v=0), "B": traits(w=2, v=0)}, {"swap": swap})
    a, b = result.final["A"], result.final["B"]
    assert a["w"].tolist() == [2, 2] and b["w"].item() == 1
    assert (2 * a["v"] + 1).tolist() == pytest.approx([b["v"].item()] * 2)


CELL = """
    compartment V = 1; V' = 1; compartment fixed = 2
    substanceOnly species M in V = 40, G in V = 1; species C in V = 3, $B in V = 5; const species K in V = 7
    species R in V = 2; R' = 0 * R + 1
    make: => M; 1e-12; copying: => G; 1e-12; decay: C => ; V * C^2 * 1e-12
    k = 4; size = 6
"""
HYBRID = {"antimony": CELL, "reactions": {"make": "gillespie", "copying": "gillespie"}, "traits": {"w": 8}}
DIVISION = "A(m) -> A(a) + A(b)"


def divide(engine, kernel, entries, kind=HYBRID, rule=DIVISION, size=1, others=None):
    kinds, split = {"A": kind} | (others or {}), {"rule": rule, "at": [1], "do": kernel}
    return engine.run(kinds, {"split": split}, {"A": size}, record={"events": {"split": entries}}).events["split"]


def check_values(engine, kernel, expected, **options):
    found = divide(engine, kernel, list(expected), **options).iloc[0]
    assert {name: found[name] for name in expected} == pytest.approx(expected, rel=1e-5)


def test_split_shares_amounts_and_growing_volumes(engine):
    expected = {"a.V": 0.5, "b.V": 1.5, "a.fixed": 2, "a.C": 1.5, "b.C.amount": 2.25, "a.R": 3, "b.R.amount": 4.5}
    expected |= {"a.M + b.M": 40, "a.G + b.G": 2, "a.size": 1.5, "b.k": 4, "b.w": 8, "a.age": 0, "b.generation": 1}
    expected |= {"a.B - m.B": 0, "b.K - m.K": 0}
    check_values(engine, "a, b = split(m, 0.25, divide=[size], keep=[G])", expected)


def test_split_gives_molecules_out_binomially(engine):
    rows = divide(
        engine, "a, b = split(m, beta(2, 3), w=uniform(0, 1))", ["a.M", "a.V", "a.w + b.w"], size=engine.size(20_000)
    )
    assert_law(rows["a.M"], stats.betabinom(40, 2, 3))
    assert_mean((rows["a.M"] - 20 * rows["a.V"]) ** 2, 40 * 0.2)
    assert_law(rows["a.w + b.w"], stats.triang(0.5, scale=2))


@pytest.mark.parametrize("litter", [False, True])
def test_langevin_counts_are_given_out_binomially_too(compiled, litter):
    text = "compartment c = 2; species X in c = 2.0125; c' = 0; X => ; k * X; k = 0"
    division = {"rule": DIVISION, "at": [1], "do": "a, b = split(m, 0.25)"}
    if litter:
        division = {"rule": "A(m) -> A(a)", "at": [1], "do": "a = split(m)", "offspring": {"a": 4}}
    kind, size = {"antimony": text, "mode": "langevin", "system_size": 10}, compiled.size(5000)
    cells = compiled.run({"A": kind}, {"it": division}, {"A": size}).final["A"].sort_values("agent")
    counts = (10 * cells["X"] * cells["c"]).to_numpy().reshape(size, -1)
    assert np.allclose(counts.sum(axis=1), 40.25)
    assert_law(np.round(counts[:, 2 * litter] - 0.25 / 4), stats.binom(40, 0.25))


def test_a_mole_of_langevin_molecules_is_shared(compiled):
    kind = {"antimony": "X => ; k * X; X = 1; k = 0", "mode": "langevin", "system_size": 6e23}
    check_values(compiled, "a, b = split(m, 0.3, species='amounts')", {"a.X": 0.3, "b.X": 0.7}, kind=kind)


def test_a_value_in_the_models_units_is_rounded_to_molecules(engine):
    kind, kernel = jumping("species X = 1", system_size=4), "a = new(); b = new(); a.X = 0.3; b.X = m.X - a.X"
    rows = divide(engine, kernel, ["a.X", "b.X"], kind, size=engine.size(4000))
    assert set(rows["a.X"]) == {0.25, 0.5} and (rows["a.X"] + rows["b.X"] == 1).all()
    assert_mean(rows["a.X"], 0.3)


@pytest.mark.parametrize(
    ("keys", "do", "words"),
    [
        ({}, "k = 5", "local name that nothing reads.*`A.k`"),
        ({}, "A.c -= 3", "A.c would be -2, and a size"),
        ({"set": {"c": "uniform(-2, -1)"}}, None, "A.c would be -1"),
        ({"growth": {"rate": 1, "dilution": "added"}, "set": {"size": 0}}, None, "A.size would be 0"),
        ({"growth": {"rate": 0, "dilution": "added"}}, "A.size -= 2", "A.size would be -1"),
        ({"set": {"X": 1, "X.amount": 2}}, None, "set the same value"),
        ({"inputs": {"k": "time"}, "noise": {"k": 1}}, None, "cannot have noise"),
    ],
)
def test_values_that_cannot_be_meant_are_refused(compiled, keys, do, words):
    kind = {"antimony": "compartment c = 1; species X in c = 1; X => ; k * X; k = 1", **keys}
    with pytest.raises(sbmlabm.Error, match=words):
        compiled.run({"A": kind}, do and {"it": {"rule": "A -> A", "at": [1], "do": do}})


def test_budding_keeps_the_mothers_age_and_identity(engine):
    expected = {"m.V": 1.5, "b.V": 0.5, "m.M + b.M": 40, "m.age": 1, "b.age": 0, "m.generation": 0, "b.generation": 1}
    check_values(engine, "m, b = split(m, 0.75)", expected | {"before(m.V)": 2}, rule="A(m) -> m + A(b)")


@pytest.mark.parametrize(
    ("rule", "kernel", "name"),
    [("A(m) -> m", "m, _ = split(m, 0.25)", "m"), ("A(m) -> A(a)", "_, a = split(m, 0.75)", "a")],
)
def test_a_share_may_be_discarded(engine, rule, kernel, name):
    rows = divide(engine, kernel, [f"{name}.M", f"{name}.V"], rule=rule, size=engine.size(6_000))
    assert_law(rows[f"{name}.M"], stats.binom(40, 0.25))
    assert rows[f"{name}.V"].to_numpy() == pytest.approx(0.5)


def test_a_share_can_be_split_again(engine):
    expected = {"a.V": 0.5, "b.V": 0.75, "c.V": 0.75, "a.M + b.M + c.M": 40, "c.generation": 1}
    check_values(engine, "a, b = split(m, 0.25); b, c = split(b, 0.5)", expected, rule=f"{DIVISION} + A(c)")


def test_dividing_an_age_is_refused(compiled):
    with pytest.raises(sbmlabm.ModelError, match="age"):
        divide(compiled, "a, b = split(m, 0.25, divide=[age])", [], kind={})


@pytest.mark.parametrize(("species", "value"), [("amounts", 1), ("concentrations", 4)])
@pytest.mark.parametrize("keys", [{}, {"mode": "gillespie", "system_size": 1e14}], ids=["continuous", "counted"])
def test_split_asks_what_a_concentration_means(engine, keys, species, value):
    kind = {"antimony": "compartment c = 2; species C in c = 4; C => ; 1e-30 * C", **keys}
    with pytest.raises(sbmlabm.ModelError, match="concentration"):
        divide(engine, "a, b = split(m, 0.25)", [], kind)
    check_values(engine, f'a, b = split(m, 0.25, species="{species}")', {"a.C": value}, kind=kind)


def test_split_counts_molecules_by_the_system_size(engine):
    kind = jumping("compartment V = 1; V' = 1; species C in V = 0.3; C => ; 1e-12 * C", system_size=100)
    rows = divide(engine, "a, b = split(m, 0.5)", ["a.C", "a.C + b.C"], kind, size=engine.size(6_000))
    assert_law(np.round(rows["a.C"] * 100, 6), stats.binom(30, 0.5))
    assert rows["a.C + b.C"].to_numpy() == pytest.approx(0.3)


def test_resizing_a_compartment_through_its_rule_keeps_amounts(engine):
    kind = {"antimony": "compartment V := 2 * s; s = 1; species R in V = 1, C in V = 3; R' = 0"}
    check_values(engine, "m.s = 2", {"m.R.amount": 2, "m.C.amount": 6}, rule="A(m) -> m", kind=kind)


def test_resizing_a_compartment_keeps_amounts(engine):
    expected = {"m.C": 0.75, "m.C.amount": 3, "m.M": 40, "m.R.amount": 6, "m.B.amount - before(m.B.amount)": 0}
    check_values(engine, "m.V = 4", expected, rule="A(m) -> m")


def test_new_redoes_all_initial_assignments_and_copy_those_of_constants(engine):
    kind = "k = 1; half = k / 2; X = 10 * k; X' = -X^2"
    expected = {"a.half": 1.5, "a.X": 30, "b.k": 3, "b.half": 1.5, "b.X": 10 / 11}
    check_values(engine, "a = new(k=3); b = copy(m, k=3)", expected, kind=kind)


def test_across_types_only_common_state_is_passed_on(engine):
    other = jumping(
        "compartment V = 9; V' = 2; substanceOnly species M in V = 0, N in V = 2; M => N; 0 * M; k = 1",
        traits={"w": 0, "v": 3},
    )
    expected = {"a.V": 0.5, "a.M + b.M": 40, "a.N": 2, "a.k": 1, "a.w": 8, "a.v": 3, "b.k": 4}
    check_values(engine, "a, b = split(m, 0.25)", expected, rule="A(m) -> B(a) + A(b)", others={"B": other})


def test_an_assigned_parameter_belongs_to_one_agent_and_its_copies(engine):
    interactions = {
        "mutate": {"rule": "A -> A", "at": [1], "probability": "A.w", "do": "A.k = 3"},
        "bud": {"rule": "A(m) -> m + A(b)", "at": [2], "do": "b = copy(m)"},
    }
    kind = {"antimony": "k = 1; X = 1; X' = -k * X^2; Y = 0; Y' = k", "traits": {"w": 0}}
    cells = engine.run({"A": kind}, interactions, [{"type": "A"}, {"type": "A", "set": {"w": 1}}], until=3).final["A"]
    assert cells[["X", "Y"]].to_numpy() == pytest.approx(np.array([[1 / 4, 3], [1 / 8, 7]] * 2), rel=1e-5)


def test_state_is_never_lost_by_omission(compiled):
    with pytest.raises(sbmlabm.ModelError, match="origin"):
        divide(compiled, None, [])


@pytest.mark.parametrize(
    ("kernel", "counts"),
    [
        ("a, b = split(m, 0.5)", [11, 11]),
        ("a = new(); b = copy(m)", [0, 11]),
        ("a = copy(m); b = new()", [11, 0]),
        ("a = copy(m); b = copy(a)", [11, 11]),
    ],
)
def test_trigger_memory_and_pending_events_are_carried_over(engine, kernel, counts):
    kind = "n = 0; s = 0; s' = 1; at s > 0.7, t0=false: n = n + 1; at 0.5 after s > 0.8, fromTrigger=false: n = n + 10"
    result = engine.run({"A": kind}, {"split": {"rule": DIVISION, "at": [1], "do": kernel}}, until=1.5)
    assert result.final["A"]["n"].tolist() == counts


def test_two_sources_keep_their_own_pending_events(engine):
    kind = {"antimony": "n = 0; k = uniform(1, 2); at 1 after time > 0.1: n = k"}
    mix = {"rule": "A(x) + A(y) -> A(a) + A(b) + A(c)", "at": [0.5], "do": "a = copy(y); b = copy(y); c = copy(x)"}
    record = {"states": {"A": ["n", "k"]}}
    cells = engine.run({"A": kind}, {"mix": mix}, {"A": 2}, record=record, until=2).states["A"]
    assert len(cells) == 3 and (cells["n"] == cells["k"]).all()


def test_hundreds_of_pending_events(engine):
    kind = jumping(
        "=> X; 150; X = 0; done = 0; at 1 after X > 0, fromTrigger=false: done = done + 1; at X > 0, priority=1: X = 0"
    )
    record = {"times": [0, 0.5, 1.5, 2], "states": {"A": ["done"]}}
    result = engine.run(
        {"A": kind},
        {"split": {"rule": DIVISION, "at": [1], "do": "a, b = split(m, 0.5)"}},
        record=record,
        until=2,
        replicates=300,
    )
    done = result.final["A"]["done"].to_numpy()
    assert (done[::2] == done[1::2]).all()
    assert_law(done[::2], stats.poisson(150))
    assert len(result.states["A"]) == 300 * 6 and len(result.counts) == 300 * 4


def test_an_agent_with_a_delayed_event_is_replaced(compiled):
    renewal = {"renewal": {"rule": "A(old) -> A(new)", "rate": 5, "do": "new = copy(old)"}}
    result = compiled.run({"A": {"antimony": "x = 0; at 0.5 after time > 0.1: x = 1"}}, renewal, {"A": 7})
    assert list(result.final["A"]["x"]) == [1] * 7


@pytest.mark.parametrize("do", ["a = copy(m, t=a.t + 1); b = new()", "a, b = split(m, b.t)"])
def test_a_newborn_cannot_be_read_while_it_is_copied(compiled, do):
    with pytest.raises(sbmlabm.ModelError, match="is read in its own origin"):
        compiled.run({"A": {"traits": {"t": 0.5}}}, {"it": {"rule": "A(m) -> A(a) + A(b)", "at": [0.5], "do": do}})


@pytest.mark.parametrize(("do", "is_noted"), [("d, _ = split(m, 0.5)", True), ("m, d = split(m, 0.5)", False)])
def test_check_notes_a_split_that_takes_nothing_from_its_source(do, is_noted):
    model = sbmlabm.Model(
        agents={"A": {"antimony": "species X = 8", "mode": "gillespie"}},
        interactions={"it": {"rule": "A(m) -> m + A(d)", "rate": 1, "do": do}},
        initial=[{"type": "A"}],
    )
    assert ("is no target of `split`" in " ".join(model.check().split())) == is_noted

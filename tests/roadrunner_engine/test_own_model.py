"""roadrunner evaluates the user's own document, so that a fault in our reading of it makes the engines disagree."""

from math import exp, tanh

import numpy as np
import pytest
import roadrunner
from engine.checks import assert_mean, assert_moments, expectation, master_equation
from engine.running import jumping

import sbmlabm
from sbmlabm.expressions.library import FUNCTIONS
from sbmlabm.sbml import reading

K = tanh(1)
WATCH = {"watch": {"rule": "A ->", "when": "A.X > 1e6"}}


@pytest.fixture
def misread(monkeypatch):
    """Makes our reading of `tanh` wrong by a factor."""

    def plant(factor):
        right = FUNCTIONS["tanh"]
        monkeypatch.setitem(FUNCTIONS, "tanh", lambda x: factor * right(x))
        reading._equations.cache_clear()

    yield plant
    reading._equations.cache_clear()


@pytest.mark.parametrize("watched", [{}, WATCH], ids=["alone", "watched"])
@pytest.mark.parametrize("factor", [0, 2])
@pytest.mark.parametrize(
    "text",
    [
        "=> X; tanh(one)",
        "X' = tanh(one)",
        "X' = k; k := tanh(one)",
        "X' = k; k = tanh(one)",
        "function f(a) tanh(a) end; => X; f(one)",
        "X' = tanh(one); n = 0; at time > 0.5: n = 1",
    ],
)
def test_a_misread_ode_is_still_solved_rightly(roadrunner_engine, compiled, misread, text, factor, watched):
    misread(factor)
    agents = {"A": f"{text}; one = 1; X = 0"}
    assert compiled.run(agents, watched).final["A"]["X"].item() == pytest.approx(factor * K)
    assert roadrunner_engine.run(agents, watched).final["A"]["X"].item() == pytest.approx(K)


@pytest.mark.parametrize(
    ("text", "keys", "mean"),
    [
        ("=> X; 20 * tanh(one)", {}, 20 * K),
        ("=> X; 2 * tanh(one)", {"system_size": 10}, 2 * K),
        ("=> X; 20 * tanh(one); at time > 0.5: X = 0", {}, 10 * K),
        ("make: => X; 20 * tanh(one)", {"bursts": {"make": "poisson(2)"}}, 40 * K),
        ("=> X; 40 * time * tanh(one)", {}, 20 * K),
        ("=> X; 20 * s * tanh(one); s' = s; s = 1", {}, 20 * K * (exp(1) - 1)),
        ("=> X; 20 * tanh(one); s' = X; s = 1", {}, 20 * K),
        ("function net(a, b) 20 * tanh(a) - b end; -> X; net(one, X)", {}, 20 * K * (1 - exp(-1))),
        ("2 Y => X; tanh(one) * Y^2; Y = 2", {}, 1 - exp(-2 * K)),
    ],
)
def test_misread_jumps_still_have_the_right_law(roadrunner_engine, compiled, misread, text, keys, mean):
    misread(2)
    agents = {"A": jumping(f"{text}; one = 1; X = 0", **keys)}
    assert compiled.run(agents, initial={"A": 400}).final["A"]["X"].mean() > 1.15 * mean
    assert_mean(roadrunner_engine.run(agents, initial={"A": 400}).final["A"]["X"], mean)


@pytest.mark.parametrize("factor", [0, 0.5])
def test_a_bound_from_a_misread_rate_is_found_out(roadrunner_engine, misread, factor):
    misread(factor)
    agents = {"A": jumping("=> X; 20 * tanh(1 + time); => Y; 1e-9 * time; X = 0; Y = 0")}
    with pytest.raises(sbmlabm.SimulationError, match="roadrunner and sbmlabm disagree"):
        roadrunner_engine.run(agents, initial={"A": 10})


@pytest.fixture
def loaded(monkeypatch):
    instances, original = [], roadrunner.RoadRunner.__init__

    def spy(self, *arguments):
        original(self, *arguments)
        instances.append(self)

    monkeypatch.setattr(roadrunner.RoadRunner, "__init__", spy)
    return instances


@pytest.mark.parametrize(
    ("more", "keys", "integrator"),
    [
        ("", {"mode": "deterministic"}, "cvode"),
        ("", {}, "gillespie"),
        ("at time > 0.5: P = 0", {}, "gillespie"),
        ("s' = P; s = 1", {}, "gillespie"),
        ("", {"bursts": {"make": "geometric(mean=3)"}}, "cvode"),
        ("k := 5 * time", {}, "cvode"),
    ],
)
def test_roadrunner_has_the_models_own_ids(roadrunner_engine, loaded, more, keys, integrator):
    text = "make: => P; k; lose: P => ; P; P = 0; " + (more if ":=" in more else f"k = 5; {more}")
    roadrunner_engine.run({"A": jumping(text) | keys})
    holders = [r for r in loaded if {"make", "lose"} <= set(r.model.getReactionIds()) and {"P", "k"} <= set(r.keys())]
    assert integrator in [r.integrator.getName() for r in holders]


@pytest.mark.parametrize("watched", [{}, WATCH], ids=["alone", "watched"])
@pytest.mark.parametrize("size", [1, 10])
def test_rewritten_laws_follow_their_master_equation(roadrunner_engine, watched, size):
    """A net law and a dimer, in a compartment, with a rule that reads the rate of one."""
    text = (
        "compartment c = 0.3; species X in c, D in c; pair: 2 X -> D; c * (2 * X^2 - 3 * D); "
        f"X = {6 / 0.3 / size}; D = 0; flux := pair; => N; 0 * flux; N = 0"
    )

    def moves(x):
        return [(x - 2, 2 * x * (x - 1) / 0.3 / size), (x + 2, 3 * (6 - x) / 2)]

    law = master_equation(6, moves, 0.3)
    result = roadrunner_engine.run({"A": jumping(text, system_size=size)}, watched, {"A": 1500}, until=0.3)
    mean = expectation(law)
    assert_moments(result.final["A"]["X"] * 0.3 * size, mean, expectation(law, lambda x: (x - mean) ** 2))


def test_a_rule_reads_a_jumping_reactions_rate_in_the_models_units(roadrunner_engine):
    text = "slow: X => ; 1e-12 * X^2; y' = 1e12 * slow; X = 3; y = 0"
    result = roadrunner_engine.run({"A": jumping(text, system_size=100)})
    assert result.final["A"]["y"].item() == pytest.approx(9)


def test_conversion_factors_count_in_jumps(roadrunner_engine):
    from sbmlabm.sbml import read_equations

    sbml = read_equations(antimony="=> X; 5; X = 0; three = 3").sbml.replace(
        "<model ", '<model conversionFactor="three" '
    )
    result = roadrunner_engine.run({"A": {"model": sbml, "mode": "gillespie"}}, initial={"A": 400})
    assert_moments(result.final["A"]["X"], 15, 45)


def test_agents_keep_their_own_constants(roadrunner_engine):
    text = "compartment c = 2; species X in c, $B in c; J: X => ; n * c * k * B * X; X = 1; B = 1; k = 1; n = 1"
    given = dict.fromkeys(("c", "B", "k"), "uniform(0.5, 1.5)")
    cells = roadrunner_engine.run({"A": {"antimony": text, "set": given}}, initial={"A": 20}).final["A"]
    assert np.allclose(cells["X"], np.exp(-cells["k"] * cells["B"]), rtol=1e-5)


def test_a_rate_that_roadrunner_cannot_know_is_refused(roadrunner_engine):
    with pytest.raises(sbmlabm.ModelError, match=r"rateOf\(X\).*`compiled`"):
        roadrunner_engine.run({"A": jumping("=> X; 5; y' = rateOf(X); X = 0; y = 0")})


def test_a_long_chain_of_rules_is_shortened_to_the_same_values(roadrunner_engine, compiled, loaded):
    chain = "; ".join(f"a{i + 1} := a{i} + {'a25 / 99' if i == 50 else 0.01}" for i in range(90))
    agents = {"A": f"X' = -X * a90; X = 1; a0 := X; {chain}"}
    wanted = compiled.run(agents).final["A"]["X"].item()
    assert roadrunner_engine.run(agents).final["A"]["X"].item() == pytest.approx(wanted, rel=1e-5)
    assert len(loaded[0].getAssignmentRuleIds()) < 30

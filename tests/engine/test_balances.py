"""Fast reactions, and algebraic rules that have no closed form."""

from math import exp, log, sqrt

import numpy as np
import pytest
from engine.checks import assert_mean
from engine.running import with_fast
from pytest import approx
from scipy import integrate, optimize, special

import sbmlabm

BINDING = "fast: A + B -> C; kon * A * B - koff * C; A = 3; B = 2; C = 0; kon = 1; koff = 0.5"


def at(engine, cell, names, time, interactions=None, **options):
    record = {"times": [time], "states": {"Cell": names}}
    states = engine.run({"Cell": cell}, interactions, record=record, until=max(time, 1), **options).states["Cell"]
    return states.loc[states["time"] == time, names].to_numpy().squeeze()


def bound(a, b, kd=0.5):
    return 2 * a * b / (a + b + kd + sqrt((a + b + kd) ** 2 - 4 * a * b))


@pytest.mark.parametrize("speed", [1e-9, 1, 1e9])
def test_a_binding_is_at_equilibrium_however_its_law_is_scaled(compiled, speed):
    cell = with_fast(f"{BINDING}; => A; 1; change := rateOf(C)", set={"kon": speed, "koff": speed / 2})
    assert at(compiled, cell, ["A", "C"], 0) == approx([3 - bound(3, 2), bound(3, 2)], rel=1e-9)
    slope = (bound(7 + 1e-5, 2) - bound(7 - 1e-5, 2)) / 2e-5
    assert at(compiled, cell, ["A", "C", "change"], 4) == approx([7 - bound(7, 2), bound(7, 2), slope], rel=5e-5)


@pytest.mark.parametrize("unit", [1e-9, 1e9])
def test_units_of_substance_do_not_matter(compiled, unit):
    cell = with_fast(f"{BINDING}; => A; {unit:e}", set={"A": 3 * unit, "B": 2 * unit, "kon": 1 / unit})
    assert at(compiled, cell, ["C"], 4) == approx(unit * bound(7, 2), rel=2e-5)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("fast: A => Y; A; Y => ; Y; => A; 1; A = 2; Y = 0", 1 + exp(-3)),
        ("fast1: A => Y; A; fast2: A => Z; 3 * A; => A; 1; A = 5; Y = 0; Z = 0", 2),
        ("fast1: 2 A => Y; A^2; fast2: A => Z; A; A = 4; Y = 0; Z = 0", 2 - log(3) / 2),
        ("fast: A + B => Y; A * B; => A; 1; A = 0; B = 2; Y = 0", 2),
        ("fast: 2 A => Y; A^2; => A; 1; A = 1; Y = 0", 2),
        ("fast1: 2 A => Y; A^2; fast2: B => A; B; => B; 1; A = 1; B = 0; Y = 0", 2),
        ("fast1: C -> 2 A; C - A^2; fast2: A + C => Y; A * C; => C; 1; A = 0; C = 0; Y = 0", 2),
        ("fast: A => Y; A / (1e-9 + A); A = 2; Y = 0", 2),
        ("fast1: A -> B; A - B; fast2: B -> Y; B - Y; fast3: Y -> A; Y - A; => A; 1; A = 3; B = 0; Y = 0", 2),
        ("fast1: => Y; 1 + time; fast2: Y => ; 2 * Y; Y = 0", 2),
        ("fast: A + Y => 2 Y; A * Y; A = 2; Y = 1e-6", 2 + 1e-6),
        ("fast: A + Y => 2 Y; A * Y; A = 2; Y = 0", 0),
        ("fast: A -> Y; E * (A - Y); E' = -20 * E; E = 1; => A; 1; A = 1; Y = 0", 2),
        ("fast: A -> Y; piecewise(1, time > 2.9, 0) * (A - Y); A = 4; Y = 0", 2),
        ("fast: A -> Y; floor(time) * A - Y; A = 4; Y = 0", 3),
        ("fast: A -> Y; A - Y; A = 0; Y = 0; n = 0; at time > 1: A = 4; at A > 3: Y = 100", 2),
        ("compartment V = 1; V' = 1; species A in V = 4; substanceOnly species Y = 0; fast: A -> Y; A - Y", 0.8),
        ("fast: A -> B; A - B; A = 4; B = 0; Y := delay(B, 4) + delay(B, 2)", 2),
    ],
)
def test_known_limits(compiled, text, expected):
    assert at(compiled, with_fast(text), ["Y"], 3) == approx(expected, rel=1e-4, abs=1e-9)


def test_it_is_the_limit_of_ever_faster_reactions(compiled):
    text = """fast1: E + S -> ES; F * (E * S - 0.3 * ES); fast2: E + I -> EI; F * (4 * E * I - EI); ES => E + P; ES
        => I; 0.2 * P; E = 1; S = 5; I = 0.5; ES = 0; EI = 0; P = 0; F = 1e7"""
    names = ["E", "S", "I", "ES", "EI", "P"]
    assert at(compiled, with_fast(text, set={"F": 1}), names, 6) == approx(at(compiled, text, names, 6), rel=1e-4)


def test_kernels_and_extensions_keep_the_equilibrium(compiled):
    dose = {"dose": {"rule": "Cell -> Cell", "at": [1], "do": "Cell.A += 4"}}
    cell = with_fast(f"{BINDING}; gone: B => ; B", extend="z' = C; z = 0", remove=["gone"])
    assert at(compiled, cell, ["C", "z"], 2, dose) == approx([bound(7, 2), bound(3, 2) + bound(7, 2)], rel=1e-5)


def test_a_growing_cell_keeps_its_equilibrium(compiled):
    text = f"compartment V = 2; species A in V, B in V, C in V; {BINDING}"
    cell = with_fast(text, growth={"rate": log(2), "dilution": "added"})
    assert at(compiled, cell, ["C"], 2) == approx(bound(3 / 4, 2 / 4), rel=1e-5)


def test_jumps_beside_a_fast_reaction(compiled):
    cell = with_fast("fast: A -> B; A - 3 * B; => A; 4; A = 0; B = 0", mode="gillespie")
    with pytest.raises(sbmlabm.ModelError, match=r"fast reaction 'fast'.*\{fast: deterministic\}"):
        compiled.run({"Cell": cell})
    cell["reactions"] = {"fast": "deterministic"}
    final = compiled.run({"Cell": cell}, initial={"Cell": compiled.size(2000)}, until=2).final["Cell"]
    assert list(4 * final["B"]) == approx(list((final["A"] + final["B"]).round()))
    assert_mean(final["B"], 2)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("0 = y * exp(y) - x", special.lambertw(4).real),
        ("0 = y^2 - x; y = -5", -2),
        ("0 = y^2 - x; y = 0", 2),
        ("0 = ln(y) + y - x; y = 0", special.lambertw(exp(4)).real),
        ("0 = atan(y) + 1e-3 * y - 1 / x; y = 500", optimize.brentq(lambda y: np.arctan(y) + 1e-3 * y - 0.25, 0, 1)),
        ("0 = y^2 + z^2 - 2 * x^2; 0 = y * z + y^3 - x^2 - z^3; y = 2; z = 0.5", 4),
        ("0 = y^3 + y - piecewise(10, time > 2.999, 2)", 2),
        ("0 = y^3 + y - k; k = 2; at time > 1: k = 10; at y > 1.5: k = 30", 3),
        ("0 = z^3 + z - 2 * x; z = 9; y := delay(z, 5)", 1),
        ("0 = y^3 + y - 10 * delay(x, 1) / 3", 2),
        ("0 = z * exp(z) - x; y' = z; y = 0", integrate.quad(lambda x: special.lambertw(x).real, 1, 4)[0]),
        ("compartment V = 1; V' = 1; species y in V = 1; 0 = y^3 + y - 2.5 * x", 2),
    ],
)
def test_implicit_rules(compiled, text, expected):
    assert at(compiled, f"x' = 1; x = 1; {text}", ["y"], 3) == approx(expected, rel=3e-5)


def test_errors_do_not_add_up(compiled):
    x, y = at(compiled, "x := 2 * sin(time); 0 = y^3 + y - x", ["x", "y"], 2000)
    assert y**3 + y == approx(x, abs=1e-4)


def test_a_rule_follows_a_medium_and_a_division(compiled):
    cell = {"antimony": "species S = 0; x' = 0.1; x = 4; 0 = y^3 + y - x * S", "shares": {"S": "Flask.S"}}
    division = {"rule": "Cell(m) -> Cell(a) + Cell(b)", "when": "m.y > 2", "do": "a, b = split(m, 0.3, divide=[x])"}
    final = compiled.run({"Cell": cell, "Flask": "species S = 1; => S; S"}, {"division": division}, until=3).final[
        "Cell"
    ]
    assert len(final) > 4 and (final["y"] <= 2).all()
    assert list(final["y"] ** 3 + final["y"]) == approx(list(final["x"] * exp(3)), rel=1e-3)


@pytest.mark.parametrize(
    ("cell", "error", "words"),
    [
        (with_fast("fast: => A; 1; A = 0"), sbmlabm.SimulationError, "'fast' comes to no equilibrium"),
        (with_fast(BINDING, noise=[{"A": 1}]), sbmlabm.ModelError, "cannot follow 'A'"),
        (with_fast(BINDING, engine="roadrunner"), sbmlabm.ModelError, "'fast': roadrunner cannot"),
        (
            with_fast("; ".join(f"fast{i}: X{i} -> X{i + 1}; X{i} - X{i + 1}" for i in range(31))),
            sbmlabm.ModelError,
            "30",
        ),
        ({"antimony": "0 = y^2 + y + 1"}, sbmlabm.SimulationError, "no solution of .*y"),
        ({"antimony": "0 = y^2 + y + 1; const z = y"}, sbmlabm.ModelError, "No solution was found at the start"),
    ],
)
@pytest.mark.filterwarnings("ignore:The model lacks initial values")
def test_what_cannot_be_simulated_is_named(compiled, cell, error, words):
    with pytest.raises(error, match=words):
        compiled.run({"Cell": cell}, engine=cell.get("engine", "compiled"))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("0 = y^3 + y - x; x' = 1; x = 10; const z = 3 * y", 6),
        ("0 = y^3 + y - x; x' = 1; x = 4 * y + 2; y = 5; const z = x", 10),
        ("0 = y^3 + y - 1e-9 * (1 + time); const z = 1e9 * y", 1),
        ("0 = exp(y) + y - exp(20) - 20; const z = y", 20),
        ("0 = y^2 + y^4 - 20; y = 0; const z = y", 2),
        ("0 = y^2 + y - 6; y = -5; const z = y", -3),
        ("0 = y^3 + w^3 + y * w - 41; 0 = y^3 + y - w - w^2 + 2; y = 1; w = 2; const z = y * w", 6),
        ("compartment V; 0 = V^3 + V - 10; species S in V = 4; S => ; 0; substanceOnly species z; z = S * V", 8),
    ],
)
@pytest.mark.filterwarnings("ignore:The model lacks initial values")
def test_an_initial_assignment_reads_an_implicit_rule(compiled, text, expected):
    assert at(compiled, {"antimony": text}, ["z"], 1) == approx(expected, rel=1e-9)


def test_each_founder_solves_its_own_rule_at_the_start(compiled):
    cell = {"antimony": "0 = y^3 + exp(y) - x; x' = 0; x = 2; z = y; z' = 0", "set": {"x": "uniform(-50, 500)"}}
    final = compiled.run({"Cell": cell}, initial={"Cell": 50}).final["Cell"]
    assert list(final["z"] ** 3 + np.exp(final["z"])) == approx(list(final["x"]), rel=1e-9)


def test_a_kernel_cannot_read_a_rule_that_it_has_unsettled(compiled):
    cell = {"antimony": "0 = y^3 + y - x; x' = 0; x = 2", "traits": {"seen": 0}}
    write = {"rule": "Cell -> Cell", "at": [0.5], "do": "Cell.seen = Cell.y; Cell.x = 10"}
    assert at(compiled, cell, ["seen", "y"], 1, {"write": write}) == approx([1, 2])
    with pytest.raises(sbmlabm.ModelError, match="solved only after the kernel"):
        compiled.run({"Cell": cell}, {"write": write | {"do": "Cell.x = 10; Cell.seen = Cell.y"}})
    swap = {"rule": "Cell(a) + Cell(b) -> a + b", "at": [0.5], "do": "a.x = b.x; a.seen = a.y"}
    with pytest.raises(sbmlabm.ModelError, match="solved only after the kernel"):
        compiled.run({"Cell": cell}, {"swap": swap}, initial={"Cell": 2})


@pytest.mark.parametrize("law", ["A + B => Y; A * B", "A => Y; A * (1 + Y)"])
def test_an_uneven_contest_for_a_steady_supply_is_refused(compiled, law):
    cell = with_fast(f"fast1: {law}; fast2: A => Z; A; => A; 1; A = 0; B = 2; Y = 0; Z = 0")
    with pytest.raises(sbmlabm.ModelError, match="Cannot share 'A' between the fast reaction 'fast1' and"):
        at(compiled, cell, ["Y"], 1)

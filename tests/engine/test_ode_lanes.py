"""Cells whose ODEs are stepped in lanes have the paths, firings and faults that they have alone, to the bit."""

import math

import numpy as np
import pandas as pd
import pytest

import sbmlabm
from sbmlabm.codegen import odes
from sbmlabm.codegen.lanes import LanesFunction
from sbmlabm.native.runtime import call

OSCILLATOR = "x' = y; y' = 30 * k * ((1 - x^2) * y - x / 3)"
BINDINGS = [(i, (7 * i + 3) % 60, (i + 1) % 60) for i in range(60)]
NETWORK = "; ".join(f"s{a} + s{b} -> s{c}; 10^{a % 5} * (s{a} * s{b} - s{c} / 2); s{a} = k" for a, b, c in BINDINGS)
ANGLES = [*np.linspace(-50, 50, 400), *np.arange(-99, 99) * np.pi / 2, *np.geomspace(1e-200, 1e13, 500)]
CELLS = {
    "changes of method": OSCILLATOR,
    "functions": "x' = exp(-y) + x^k / (2^k + x^k) - tanh(x) + sin(k * time); y' = ln(1 + x) - y * log10(9 + y)",
    "running out": "x => y; 10 * k * x / (1e-9 + x); y => z; y^0.5; z => ; z; z = 0",
    "windows": "x' = 0.3 * k * sqrt(x); y' = exp(-((x - 2.5) / 0.01)^2) + piecewise(1, abs(x - 2) < 0.01, 0)",
    "regrowth": "x' = piecewise(-30 * k, time < 2, 20) * x - x^2; y' = x - 40 * y; z = 0; z' = y * z + y",
    "switches and closed forms": "z = 0; z' = k; x' = floor(z) - x^2; y' = (time % 1 < 0.3) * x - y * z",
    "events": "x' = k * x^1.5 / 3; y' = x - y^2; at x > 2: x = 1; at 0.4 after y > 1.1: y = y / 2, k = k + 0.1",
    "a large network": f"x' = -x * s0; y' = 0; {NETWORK}",
}


@pytest.fixture
def both(compiled, monkeypatch):
    """Runs a model without lanes and then with them."""

    def run(equations, count=21, cell=None, others=(), lanes=True, **keys):
        outcomes, written, initial = [], [], {"A": count} | dict.fromkeys(others, 1)
        monkeypatch.setattr(LanesFunction, "__init__", _noting(LanesFunction.__init__, written))
        for attempts in (math.inf, 0) if lanes else (math.inf,):
            monkeypatch.setattr(odes, "ATTEMPTS_WORTH_LANES", attempts)
            agent = {"antimony": f"k = 1; x = 1; y = 1; {equations}", "set": {"k": "uniform(0.5, 2)"}} | (cell or {})
            try:
                outcomes.append(compiled.run({"A": agent, **dict(others)}, initial=initial, until=6, **keys))
            except sbmlabm.SimulationError as error:
                outcomes.append(error.result)
            assert bool(written) == (attempts == 0)
        alone, together = outcomes[0], outcomes[-1]
        for name, table in alone.tables.items():
            pd.testing.assert_frame_equal(together.tables[name], table, check_exact=True, obj=name)
        return alone

    return run


def _noting(function, calls):
    return lambda *args: calls.append(function(*args))


@pytest.mark.parametrize("times", [[6], np.linspace(0, 6, 41).tolist()], ids=["at the end", "often"])
@pytest.mark.parametrize("name", CELLS)
def test_paths(both, name, times):
    result = both(CELLS[name], record={"times": times, "states": {"A": ["x", "y"]}})
    assert not len(result.failed)
    assert result.final["A"].drop(columns=["agent", "k"]).nunique().max() > 1


def test_paths_that_read_parameters(both):
    result = both("K = 1; x' = k * K^0.3 - x^K", sweep={"A.K": [2.2, 3]})
    assert result.final["A"]["x"].max() < 2


def test_paths_in_a_medium(both):
    cell, medium = {"shares": {"Se": "Medium.S"}}, {"Medium": "=> S; 9; S => ; S; S = 5"}
    rules = {"dose": {"rule": "A -> A", "when": "A.x > 1.2", "do": "A.y += 1"}}
    equations = "species Se = 0; Se => x; k * Se / (9 + Se); x => ; x^2 / 9"
    assert both(equations, cell=cell, others=medium, interactions=rules).final["A"]["y"].nunique() > 1


IN_A_CHEMOSTAT = {
    "several steps in each exchange step": "x' = 300 * k * (u - x); y' = x - y^2",
    "changes of method": f"{OSCILLATOR} + u",
    "events": "x' = k * x^1.5 * u; y' = 90 * (x - y); at x > 2: x = 1; at 0.4 after y > 1.1: k = k + 0.1",
    "jumps": "on: => G; 9 * (1 - G); off: G => ; 9 * G * x; G = 0; x' = 80 * (G * u - k * x^2)",
}


@pytest.mark.parametrize("name", IN_A_CHEMOSTAT)
def test_remembered_steps_are_those_that_solving_gives(both, name):
    """A type with trajectories solves its paths anew for each look along them."""
    equations = (
        f"species Se = 0; u := Se / (9 + Se); Se => z; k * u * (1 + y^2); z => ; z; z = 0; {IN_A_CHEMOSTAT[name]}"
    )
    cell = {"shares": {"Se": "Medium.S"}, "traits": {"n": 0}}
    cell |= {"reactions": {"on": "gillespie", "off": "gillespie"}} if name == "jumps" else {}
    rules = {
        "mark": {"rule": "A -> A", "rate": "3 * A.z", "do": "A.n += 1"},
        "dose": {"rule": "A -> A", "when": "A.z > 0.3", "do": "A.y += 1"},
        "renewal": {"rule": "A(old) -> A(young)", "rate": 0.3, "do": "young = copy(old, z=0)"},
    }
    keys = {"cell": cell, "others": {"Medium": "=> S; 9; S => ; S; S = 5"}, "interactions": rules}
    remembered = both(equations, **keys)
    anew = both(equations, **keys, record={"trajectories": {"A": ["x"]}}, lanes=False)
    assert remembered.final["A"]["n"].sum() > 20
    for table in ("A", "Medium"):
        pd.testing.assert_frame_equal(remembered.final[table], anew.final[table], check_exact=True)


def test_paths_with_jumps(both):
    cell = {"reactions": {"on": "gillespie", "off": "gillespie"}}
    result = both("on: => G; 1 - G; off: G => ; G * x; G = 0; x' = 3 * G - k * x^2", cell=cell)
    assert result.final["A"]["G"].nunique() == 2


@pytest.mark.parametrize("trigger", [{"when": "m.s > 2"}, {"rate": "m.s^3 / 6 * (1 + m.x^2)"}])
@pytest.mark.parametrize("equations", [OSCILLATOR, "x' = 1 - x^2; at s > 1.5: x = 0"])
def test_firings_that_are_found_by_running_ahead(both, equations, trigger):
    do = "a, b = split(m, uniform(0.4, 0.6), divide=[s])"
    interactions = {
        "division": {"rule": "A(m) -> A(a) + A(b)", "do": do, **trigger},
        "death": {"rule": "A ->", "rate": 0.3},
        "kick": {"rule": "A(a) + A(b) -> a + b", "rate": 0.002, "do": "a.k = b.k"},
    }
    record = {"times": [1, 3.5], "states": {"A": ["x"]}, "events": {"division": ["m.x"]}}
    cell = f"{equations}; s = 1; s' = 0.4 * k * s / (1 + x^2 / 10)"
    result = both(cell, count=100, interactions=interactions, record=record, replicates=2)
    assert len(result.events["division"]) > 300


@pytest.mark.parametrize("rules", [{}, {"end": {"rule": "A ->", "when": "A.x < 0"}}], ids=["reached", "seen ahead"])
def test_the_same_fault_is_reported(both, rules):
    result = both("x' = x^2 * (k - 1.2) / 2", count=100, interactions=rules)
    assert "'x'" in result.runs["error"].item()


@pytest.mark.parametrize(
    ("name", "exact", "points"),
    [
        ("exp", np.exp, [*np.linspace(-708, 709.7, 499), 1e-20, -1e-9]),
        ("log", np.log, [*np.geomspace(5e-324, 1.7e308, 499), *np.linspace(0.7, 1.5, 100), 1 + 1e-12]),
        ("tanh", np.tanh, [*np.linspace(-25, 25, 300), *np.geomspace(1e-200, 1, 300)]),
        ("sin", np.sin, ANGLES),
        ("cos", np.cos, ANGLES),
    ],
)
def test_the_functions_of_lanes_are_accurate(name, exact, points):
    found = np.array([call(f"{name}_of_one", x) for x in points])
    assert (abs(found - exact(points)) <= 3 * np.spacing(abs(found))).all()
    edges = [0, -1, 1, 710, -740, -800, np.inf, -np.inf, np.nan]
    with np.errstate(all="ignore"):
        np.testing.assert_allclose([call(f"{name}_of_one", x) for x in edges], exact(edges), rtol=1e-15)


def test_powers_in_lanes_have_the_usual_special_cases():
    bases, exponents = np.meshgrid(
        [0, 1e-300, 0.3, 1, 7, -1, -2.5, np.inf, np.nan], [0, 1, 2, 3, -3, 2.7, -0.4, np.nan]
    )
    with np.errstate(all="ignore"):
        found = np.vectorize(lambda x, y: call("pow_of_one", x, y))(bases, exponents)
        np.testing.assert_allclose(found, bases**exponents, rtol=2e-13)

"""Rate laws and initial values that were written for ODEs, run as jumps."""

import numpy as np
import pytest
from engine.checks import assert_mean, assert_moments, expectation, master_equation
from engine.running import jumping

import sbmlabm
from sbmlabm.expressions.tree import num, substitute
from sbmlabm.plan.model import Plan
from sbmlabm.plan.symbols import PARAMETER


def propensities(cell, counts, varied=None):
    """Of each jump, at these counts of X."""
    model = sbmlabm.Model(agents={"Cell": cell})
    plan = Plan(model.spec, model._loaded.equations, {name: [value] for name, value in (varied or {}).items()})
    values = {PARAMETER + name: num(value) for name, value in (varied or {}).items()}
    jumps = plan.type_plans["Cell"].motion.jumps
    return [[substitute(j.propensity, values | {"X": num(n), "D": num(1)}).value for n in counts] for j in jumps]


@pytest.mark.parametrize(
    "law",
    [
        *("k * X * X", "X * k * X", "k * X^2", "k * pow(X, 2)", "k * X^n", "(2 * X)^2 * k / 4", "X * (X + 2 * X)"),
        *(
            "X^2 + 2 * X * X",
            "pair(k, X)",
            "k * square; square := X^2",
            "piecewise(k * X^2, k > 0, 0)",
            "X / (1 / k) * X",
        ),
        *("k * X * (X - 1)", "k * X^2 - k * X", "k * X^3 / max(X, 1) * (X - 1) / max(X, 1)"),
    ],
)
def test_a_square_counts_pairs(law):
    text = f"function pair(c, x) c * x * x end\nk = 3; n = 2; X = 3; D = 0\n2 X -> D; {law}"
    assert propensities(jumping(text), range(4)) == [pytest.approx([0, 0, 6, 18])]


@pytest.mark.parametrize(
    ("reaction", "wanted"),
    [
        ("3 X => D; X^3", [0, 0, 0, 6, 24]),
        ("X + X + X => X; X^3", [0, 0, 0, 6, 24]),
        ("2 X + D => ; D * X^2 / (1 + X)", [0, 0, 2 / 3, 6 / 4, 12 / 5]),
        ("X => D; X^2", [0, 1, 4, 9, 16]),
        ("2 X => X; X^2", [0, 1, 4, 9, 16]),
        ("2 X => D; X", [0, 1, 2, 3, 4]),
        ("2 X => D; X^2 * (X > 1)", [0, 0, 4, 9, 16]),
    ],
)
def test_only_the_molecules_that_are_used_up_are_counted_down(reaction, wanted):
    assert propensities(jumping(f"{reaction}; X = 3; D = 1"), range(5)) == [pytest.approx(wanted)]


@pytest.mark.parametrize(("power", "wanted"), [(3, [0, 0, 0, 6]), (2, [0, 1, 4, 9])])
def test_a_power_that_is_swept(power, wanted):
    cell = jumping("3 X => D; X^n; n = 1; X = 3; D = 0")
    assert propensities(cell, range(4), {"Cell.n": power}) == [pytest.approx(wanted)]


@pytest.mark.parametrize("size", [1e-6, 3, 6.022e14])
@pytest.mark.parametrize("one", ["u", "{}", "1 / (size * V)"])
def test_pairs_that_are_counted_in_other_units_are_no_net_law(size, one):
    text = f"compartment V = 7; species X in V = 0; size = {size}; u = 1 / (7 * size); 2 X -> ; X * (X - {one})"
    (jump,) = propensities(jumping(text.format(1 / (7 * size)), system_size=size), [2, 3])
    assert jump[1] / jump[0] == pytest.approx(3)


@pytest.mark.parametrize("arrow", ["=> ", "-> D"])
@pytest.mark.parametrize("rule", ["{0} + {0}", "{0} * {0}", "{0} - {0} / 2 + {0}"])
def test_rules_that_use_each_other_twice_are_not_written_out(arrow, rule):
    rules = "; ".join(f"a{i + 1} := {rule.format(f'a{i}')}" for i in range(40))
    (jump,) = propensities(jumping(f"X {arrow}; X * a40; X = 5; D = 0; a0 := 1 / (1 + X); {rules}"), [0])[:1]
    assert jump == [0]


def test_a_dimer_in_concentrations_and_in_both_directions(engine):
    """A volume of 2 at 5 molecules a unit holds 10 molecules at concentration 1."""
    text = "compartment V = 2; species X in V, D in V; D -> 2 X; V * (D - 4 * X^2); X = 0.5; D = 0"
    final = engine.run({"Cell": jumping(text, system_size=5)}, initial={"Cell": engine.size(20_000)}).final["Cell"]
    law = master_equation(5, lambda x: [(x - 2, 0.4 * x * (x - 1)), (x + 2, (5 - x) / 2)], 1)
    assert_mean(10 * final["X"], expectation(law))
    assert final["X"].min() == pytest.approx(0.1)


def test_any_other_negative_count_is_an_error(compiled):
    with pytest.raises(sbmlabm.SimulationError, match="count of X negative"):
        compiled.run({"Cell": jumping("2 X => ; 100 * X; X = 3")})


@pytest.mark.parametrize("mode", ["gillespie", "langevin"])
@pytest.mark.parametrize(
    ("text", "mean", "variance"),
    [("A => B; A - B; A = 200; B = 0", 100, 50), ("A -> ; 2 * (A - 100); A = 100", 100, 100)],
)
def test_a_net_law_keeps_its_noise(compiled, mode, text, mean, variance):
    result = compiled.run({"Cell": {"antimony": text, "mode": mode}}, initial={"Cell": compiled.size(2000)}, until=5)
    assert_moments(result.final["Cell"]["A"], mean, variance, bias=0.01)


def test_a_fractional_count_is_rounded_at_random(engine):
    cell = jumping("species E, W; S => ; 0 * E * S; E = 0.0004; S = 0.0023; W = 0.007", system_size=1000)
    rules = {"arrival": {"rule": "Cell(old) -> old + Cell(young)", "at": [0.5], "do": "young = new()"}}
    final = engine.run({"Cell": cell}, rules, {"Cell": engine.size(10_000)}).final["Cell"]
    for _, agents in final.groupby("generation"):
        assert_mean(1000 * agents["E"], 0.4)
        assert_mean(1000 * agents["S"], 2.3)
    assert set(np.round(1000 * final["S"], 9)) == {2, 3} and np.allclose(final["W"], 0.007)


@pytest.mark.parametrize("size", [None, 10])
def test_a_square_counts_pairs_of_a_mediums_molecules(compiled, size):
    unit = size or 1
    cell = jumping(f"2 Xe => D; {unit} * Xe * Xe; Xe = 0; D = 0", shares={"Xe": "Flask.A"}, system_size=size)
    flask = jumping(f"compartment f = 2; species A in f; A = {1.5 / unit}", system_size=size)
    result = compiled.run({"Cell": cell, "Flask": flask}, replicates=compiled.size(4000))
    molecules = (result.final["Flask"]["A"] * 2 * unit).round()
    assert molecules.min() == 1
    assert_mean(molecules == 3, np.exp(-1.5))

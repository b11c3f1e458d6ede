import pytest
from pytest import approx

from sbmlabm.sbml import directions, read_equations

MODEL = """
function net(a, b, x, y) a * x - b * y end
compartment V = 2
species S in V, P in V, Q in V
S = 3; P = 1; Q = 2; k = 5; r = 7; K = 4; n = 2
"""


@pytest.mark.parametrize(
    ("law", "forward", "backward"),
    [
        ("k * S - r * P", 15, 7),
        ("-r * P + k * S", 15, 7),
        ("-V * (r * P - k * S)", 30, 14),
        ("V * net(k, r, S, P)", 30, 14),
        ("k * (S - P / K) / (2 + P + Q)", 3, 0.25),
        ("k * S * (1 - P / (S * K))", 15, 1.25),
        ("k * S^2 * (1 - (P / S)^2 / K)", 45, 1.25),
        ("k * S - r * P^n - Q", 15, 9),
        ("k * (K - P) * S - r * P", 45, 7),
        ("(K - Q) * (k * S - r * P)", 30, 14),
        ("k * (S - P) + r * (S - Q)", 36, 19),
        ("piecewise(k * S - r * P, time < 1, 0)", 15, 7),
    ],
)
def test_two_jumps(evaluate, law, forward, backward):
    equations = read_equations(antimony=f"{MODEL} J: S -> P + Q; {law}")
    rates = directions(equations, "J")
    assert [evaluate(equations, rate) for rate in rates] == approx([forward, backward])
    assert [evaluate(equations, rate, S=0) for rate in rates] == approx([0, backward])


@pytest.mark.parametrize(
    ("reaction", "forward", "backward"),
    [
        ("S => P; k * S - r * P", 15, 7),
        ("S => P; k * S * (1 - P / (S * K))", 15, 1.25),
        ("S + Q => P + Q; Q * (S - P)", 6, 2),
        ("$S => P; k * (S - P)", 15, 5),
        ("S + P => 2 S; k * S * P - S * (S - 1)", 15, 6),
        ("S + P -> 2 S; k * S * (P - S / K)", 15, 11.25),
        ("S -> 2 S; k * S - S^2", 15, 9),
        ("S -> 2 S; (r - k) * S", 21, 15),
        ("S -> 2 S; (r - k) * S * (1 - S / K)", 6, 4.5),
        ("S -> 3 S; k * S - S^2", 15, 9),
        ("S -> ; k * (S - K)", 15, 20),
        ("2 S -> ; k * S * (S - 1) - r", 30, 7),
        ("S -> $P; k * S - r", 15, 7),
        ("-> P; k - r * P", 5, 7),
    ],
)
def test_two_jumps_of_other_reactions(evaluate, reaction, forward, backward):
    equations = read_equations(antimony=f"{MODEL} J: {reaction}")
    assert [evaluate(equations, rate) for rate in directions(equations, "J")] == approx([forward, backward])


@pytest.mark.parametrize(
    "reaction",
    [
        *("S -> P; k * S - r", "S -> P; k * S - r * Q", "S -> P; -P", "S -> 3 S; k * S - r * S"),
        *(
            "=> P; 1 - P",
            "S => P; S * (10 - P)",
            "S => 2 S; k * S - S^2",
            "S => ; k * S - r",
            "S + Q => P; S * Q * (K - P)",
        ),
        *("2 S -> ; k * S * (S - 1)", "2 S -> 3 S; k * S * (S - 1) / 2", "3 S -> 2 S; S * (S - 1) * (S - 2)"),
        *("2 S -> ; k * S^2 - k * S", "2 S -> ; k * S * (S - 1 / V)", "2 S + Q -> 3 S; Q * S * (S - 1)"),
        *("S -> 2 S; k * S * (1 - r / 100)", "S -> ; k * S * (1 - Q)", "S -> ; k * S * free; free := 9 - Q"),
    ],
)
def test_one_jump(reaction):
    equations = read_equations(antimony=f"{MODEL} J: {reaction}")
    assert directions(equations, "J") == (equations.reactions["J"].rate, None)

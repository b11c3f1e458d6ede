"""Doses at the multiples of an interval."""

import numpy as np
import pytest
from pytest import approx

from sbmlabm.expressions.parse import parse
from sbmlabm.sbml import read_equations

SOLVED = "x = 1; x' = -0.1 * x^2"


@pytest.mark.parametrize("form", ["{} % {}", "rem({}, {})"])
def test_a_remainder_has_the_right_sign(form):
    for a, b, expected in ((1.7, 0.1, 0), (7, 3, 1), (7.5, 2, 1.5)):
        text = form.format(a, b)
        assert parse(text).value == read_equations(antimony=f"y := {text}").readings["y"].value == expected
    assert [parse(text).value for text in ("rem(-7, 3)", "rem(7, -3)", "-7 % 3", "7 % -3")] == [-1, 1, 2, -2]
    assert read_equations(antimony="y := -7 % 3").readings["y"].value == -1


@pytest.mark.parametrize(
    ("trigger", "doses"),
    [
        ("time % 0.1 == 0", 100),
        ("rem(time, T) == 0", 100),
        ("time % T <= 0", 100),
        ("!(time % 0.1 > 0)", 100),
        ("time % 0.3 == 0.07", 34),
        ("(time - 5) % 0.7 == 0", 15),
        ("(time % 1) % 0.3 == 0", 40),
        ("time - floor(time / T) * T == 0", 100),
        ("time / T == floor(time / T)", 100),
        ("time % 0.1 == 0 && time > 5.05", 50),
        ("time % 0.1 == 0 && time <= 0.3", 3),
        ("time % T == 0 && time < 5", 49),
        ("time % (1 / 3) - 0.1 == 0", 30),
        ("(1 / x) % 0.013 == 0", 78),
        ("(3 * floor(time)) % 2 == 0", 5),
    ],
)
def test_a_remainder_meets_a_value_once_in_each_period(engine, trigger, doses):
    result = engine.run({"Cell": f"n = 0; T = 0.1; {SOLVED}; at ({trigger}): n = n + 1"}, until=10.05)
    assert result.final["Cell"]["n"].tolist() == [doses]


@pytest.mark.parametrize("unit", [1e-7, 1, 3e7])
def test_doses_that_restart_the_solver_in_any_unit_of_time(compiled, unit):
    cell = f"n = 0; x = 1; x' = -x^2 / {unit}; at (time % {0.1 * unit} == 0): n = n + 1, x = x + 1"
    assert compiled.run({"Cell": cell}, until=50.05 * unit).final["Cell"]["n"].tolist() == [500]


@pytest.mark.parametrize("interval", [0.1, 0.07, 1.1])
def test_a_record_at_a_multiple_has_its_dose(compiled, interval):
    cell, times = f"n = 0; T = {interval}; at (time % T == 0): n = n + 1", np.round(interval * np.arange(300), 2)
    result = compiled.run({"Cell": cell}, record={"times": times, "states": {"Cell": ["n"]}}, until=times[-1])
    assert result.states["Cell"]["n"].tolist() == list(range(300))


@pytest.mark.parametrize("clock", ["time", "cell.age"])
def test_an_interaction_at_every_multiple(compiled, clock):
    dose = {"rule": "Cell(cell) -> cell", "when": f"{clock} % 0.1 == 0 and time > 0", "do": "cell.x += 1"}
    result = compiled.run({"Cell": SOLVED}, {"dose": dose}, record={"events": {"dose": []}}, until=20.05)
    assert result.events["dose"]["time"].to_numpy() == approx(0.1 * np.arange(1, 201), rel=1e-14)


@pytest.mark.parametrize(
    "when",
    [
        "A.x^2 == 5",
        "A.x^2 == 5 + (time > 9)",
        "A.x^2 == floor(time / 50) + 5",
        "not (A.x^2 != 5)",
        "not (A.x^2 - 5)",
        "time == A.x^2 / 2",
        "time - A.x^2 / 2 == 0",
        "time == 0.7 * A.age + A.w",
    ],
)
def test_any_equality_fires_once_as_its_sides_pass(compiled, when):
    kind = {"antimony": "x' = 0.31 * x / (0.2 + x)", "set": {"x": "w"}, "traits": {"w": "uniform(1, 1.3)"}}
    result = compiled.run(
        {"A": kind}, {"it": {"rule": "A -> A", "when": when}}, {"A": 200}, {}, {"events": {"it": []}}, until=8
    )
    assert sorted(result.events["it"]["A"]) == list(range(200))


def test_a_step_across_a_value_is_no_meeting(compiled):
    meeting = {"rule": "A -> A", "when": "A.x + 10 * (time > 0.5) == 5"}
    assert compiled.run({"A": "x' = x; x = 1"}, {"it": meeting}, record={"events": {"it": []}}).events["it"].empty

"""SBML constraints."""

import math
import re

import pytest
from engine.running import jumping
from pytest import approx

import sbmlabm

SOLVED = "x = 1; x' = -0.1 * x^2"


def failure(engine, cell, **options):
    with pytest.raises(sbmlabm.SimulationError, match="constraint") as error:
        engine.run({"Cell": cell}, **{"until": 10} | options)
    return str(error.value), float(re.search(r"time ([^,]+), agent", str(error.value))[1])


def test_a_failed_constraint_ends_the_run_when_it_fails(engine):
    message, time = failure(engine, 'x = 1; x\' = x; constraint: x > 0; constraint small: x < 5; small is "Too large"')
    assert "'_constraint2' of Cell" in message and 'x < 5 ("Too large")' in message
    assert time == approx(math.log(5), rel=1e-4)
    assert failure(engine, f"{SOLVED}; constraint: x >= 0.8")[1] == approx(2.5, rel=1e-3)
    assert failure(engine, "k = 2; constraint: k < 2")[1] == 0
    assert failure(engine, "y := abs(time - 3); constraint: y > 1e-6")[1] == approx(3 - 1e-6, abs=1e-9)


def test_jumps_and_kernels_can_break_a_constraint(compiled):
    assert "X < 3" in failure(compiled, jumping("=> X; 5; X = 0; constraint: X < 3"))[0]
    change = {"change": {"rule": "Cell(cell) -> cell", "at": 2, "do": "cell.k = -1"}}
    assert failure(compiled, {"antimony": "k = 1", "extend": "constraint: k > 0"}, interactions=change)[1] == 2


@pytest.mark.parametrize(
    "cell",
    [
        "A => B; 50 * A^1.5 + 50 * A; A = 1; B = 0; constraint: A > 0; constraint: B < 1; constraint: A == 1 - B",
        "x = 0; x' = 100 * (1 - x); constraint: x < 1",
        "x = 0; x' = 1; at (x > 1): x = 0; constraint: x <= 1",
        {"antimony": "k = 1; constraint: k > 0; constraint: k > 2", "remove": ["_constraint2"]},
    ],
)
def test_constraints_that_hold_let_the_run_end(engine, cell):
    assert engine.run({"Cell": cell}, until=10).runs["end_time"].tolist() == [10]

"""Histories are renumbered now and then, which must not show wherever a cursor is at that moment."""

from fractions import Fraction
from math import factorial

import numpy as np
import pytest
from engine.checks import assert_mean
from pytest import approx

import sbmlabm

LINE = {"position": "x", "reach": 1}


def simulate(cell, rule, initial, until, record=None, **keys):
    record = {"times": [0]} | (record or {})
    model = sbmlabm.Model(agents={"A": cell}, interactions={"rule": rule}, initial=initial, record=record, **keys)
    return model.simulate(until=until, seed=1, workers=1, progress=False)


def test_partners_with_a_delay_meet_at_the_reach():
    text = "x' = -delay(x, 1) * 1.6 * (1 - x^2 / 4); x = 1.5; y = 0; seen = 0"
    cell = {"antimony": text, "inputs": {"seen": "count(A, near=self)"}}
    pairs = [{"type": "A", "set": {"y": 10 * pair, "x": x}} for pair in range(100) for x in (1.5, -1.5)]
    rule, plane = {"rule": "A -> A", "when": "A.seen >= 1"}, LINE | {"position": ["x", "y"]}
    meetings = simulate(cell, rule, pairs, 100, {"events": {"rule": ["A.x"]}}, space=plane).events["rule"]
    assert len(meetings) == 10_000
    np.testing.assert_allclose(abs(meetings["A.x"]), 0.5, atol=1e-6)


def test_a_sampled_bound_reads_the_past():
    cell = {"antimony": "x' = 1; x = 1; late := delay(x, 0.05); y' = -delay(y, 0.1); y = 1"}
    rule = {"rule": "A -> A", "rate": "A.late", "sampler": {"bound": "sampled", "lookahead": 2}}
    firings = simulate(cell, rule, [{"type": "A", "count": 200}], 4, {"events": {"rule": []}}).events["rule"]
    assert_mean(np.bincount(firings["A"], minlength=200), 4 + 3.95**2 / 2)


@pytest.mark.parametrize(
    ("space", "traits", "places"),
    [
        (LINE, {"x": "uniform(0, 30)"}, {"count": 100}),
        ({"lattice": "line", "size": [100]}, {}, {"sites": [*range(100)]}),
    ],
    ids=["continuous", "lattice"],
)
def test_a_kernel_that_gathers_neighbours_hands_on_the_past(space, traits, places):
    text = "v' = -1.6 * delay(v, 1); v = 1; late := delay(v, 0.5); u = 0"
    rule = {"rule": "A(m) -> A(d)", "rate": 0.3, "do": "d = copy(m, u=sum(A.v, near=m) if m.late > 0 else 0)"}
    result = simulate({"antimony": text, "traits": traits}, rule, [{"type": "A", **places}], 30, space=space)
    exact = sum((Fraction(-8, 5) * (31 - n)) ** n / factorial(n) for n in range(31))  # by the method of steps
    assert list(result.final["A"]["v"]) == approx([float(exact)] * 100, abs=1e-5)

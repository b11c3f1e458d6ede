"""Inputs reach roadrunner as they do the compiled engine."""

import numpy as np
import pytest
from engine.checks import assert_mean

import sbmlabm

POINTS = [[0.2, 0], [0.5, 3], [0.5001, 900], [0.5002, 1], [1.3, 2], [1.7, 0]]


def final(engine, text, followed, between, count=1, points=POINTS, **keys):
    model = sbmlabm.Model(
        agents={
            "A": {"antimony": f"{text}; X = 0; u = 0", "inputs": {"u": followed}, **keys},
            "B": {"antimony": "y' = 1; y = 0"},
        },
        curves={"dose": {"points": points, "between": between}},
        initial=[{"type": "A", "count": count}, {"type": "B"}],
    )
    return engine.simulate(model, until=2).final["A"]["X"]


@pytest.mark.parametrize("between", ["linear", "steps"])
@pytest.mark.parametrize(
    "followed", ["dose(time)", "dose(2 - time)^2 / 99", "dose(dose(time) + 0.6)", "dose(0.6 + sum(B.y))"]
)
def test_odes_follow_curves(roadrunner_engine, compiled, followed, between):
    ours, theirs = (final(x, "X' = u - X^2", followed, between).item() for x in (compiled, roadrunner_engine))
    assert theirs == pytest.approx(ours, rel=1e-3 if "sum" in followed else 1e-5)


@pytest.mark.parametrize("between", ["linear", "steps"])
def test_jumps_follow_curves(roadrunner_engine, compiled, between):
    mean = final(compiled, "=> X; 3 * u", "dose(time)", between).item()
    assert_mean(final(roadrunner_engine, "=> X; 3 * u", "dose(time)", between, 300, mode="gillespie"), mean)


def test_only_a_curve_of_time_may_be_long(roadrunner_engine):
    points = np.linspace([0, 0], [2, 2], 300).tolist()
    assert final(roadrunner_engine, "X' = u", "dose(time)", "linear", points=points).item() == pytest.approx(
        2, rel=1e-5
    )
    with pytest.raises(sbmlabm.ModelError, match="at most 200"):
        final(roadrunner_engine, "X' = u", "dose(B.y)", "linear", points=points)

"""Exact jumps in a growing cell that makes many of them, which go in sprints."""

import math

import numpy as np
import pytest
from engine.checks import assert_law, assert_mean
from engine.running import Engine
from scipy import stats

import sbmlabm

ENGINE = Engine("compiled", 1)


def growing(antimony, rate):
    return {"C": {"antimony": antimony, "mode": "gillespie", "growth": {"rate": rate, "dilution": "added"}}}


@pytest.mark.parametrize("rate", ["1", "1 / size"])
def test_no_firing_is_lost_to_the_growth_within_a_sprint(rate):
    made = ENGINE.run(growing("=> P; 5e3; P = 0", rate), None, {"C": 1000}, record={"states": {"C": ["P.amount"]}})
    assert_law(made.states["C"]["P.amount"].round(), stats.poisson(5e3 * (math.e - 1 if rate == "1" else 1.5)))


def test_a_size_that_follows_a_count_is_its_integral():
    kind = growing("=> X; 2e4; X => ; 4e3 * X; X = 5", "X / 5")
    record = {"trajectories": {"C": ["X.amount", "size"]}, "times": [0.13]}
    result = ENGINE.run(kind, record=record, until=0.5)
    path = result.trajectories["C"]
    time, count = path["time"].to_numpy(), path["X.amount"].to_numpy().round()
    assert set(np.diff(count)) == {-1, 0, 1} and not np.diff(count)[np.diff(time) > 0].any()
    assert path["size"].to_numpy()[1:] == pytest.approx(1 + np.cumsum(count[:-1] * np.diff(time)) / 5, rel=1e-9)
    assert time[-1] > 0.499
    assert ENGINE.run(kind, until=0.5).final["C"].equals(result.final["C"])


def test_division_comes_at_its_very_size():
    kind = growing("=> X; 2e4; X => ; 4e3 * X; X = 5", "size")
    end = {"end": {"rule": "C ->", "when": "C.size >= 2"}}
    firings = ENGINE.run(kind, end, {"C": 200}, record={"events": {"end": ["C.size", "C.X.amount"]}}).events["end"]
    assert firings["C.size"].to_numpy() == pytest.approx(2, rel=1e-9)
    assert firings["time"].to_numpy() == pytest.approx(0.5, rel=1e-6)
    assert_mean(firings["C.X.amount"], 10, 1e-3)


def test_a_rate_that_turns_negative_is_an_error():
    with pytest.raises(sbmlabm.SimulationError, match="negative"):
        ENGINE.run(growing("=> X; 1e5; X => ; 1e3 * X; X = 100; => Y; 50 * (0.5 - time); Y = 0", "1"))

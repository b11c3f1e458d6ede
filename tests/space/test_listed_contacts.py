"""A listing in continuous space has tuples that are out of reach for a time, where a rate need not be valid."""

import numpy as np
import pytest
from engine.checks import assert_mean
from engine.running import count_at
from space.placing import run

import sbmlabm

LINE = {"position": "x", "reach": 1}
AGENTS = {"A": {"antimony": "x' = 1; x = -3"}, "B": {"traits": {"x": 0}}, "C": {"traits": {"x": 0}}}
STATED = {"bound": "1", "lookahead": 0.7}


def passage(rule, rate, sampler, replicates=1):
    hit = {"rule": rule, "where": "near", "rate": rate, "sampler": sampler}
    return run(LINE, AGENTS, {"hit": hit}, [{"type": name} for name in AGENTS], until=6, replicates=replicates)


@pytest.mark.parametrize(
    ("rule", "rate", "sampler"),
    [
        ("A + B -> A", "1 - abs(A.x - B.x)", STATED),
        ("A + B -> A", "abs(A.x - B.x)", STATED),
        ("A + B -> A", lambda A, B, distance: 1 - distance(A, B), STATED),
        ("A + B + C -> A + C", "1 - abs(A.x - B.x)", {}),
    ],
)
def test_a_rate_only_has_to_hold_within_reach(rule, rate, sampler):
    assert_mean(count_at(passage(rule, rate, sampler, replicates=400), "B", 6), np.exp(-1))


def test_a_bound_that_is_too_low_within_reach_is_still_found():
    with pytest.raises(sbmlabm.SimulationError, match="bound"):
        passage("A + B -> A", "1e-6 * (2 - abs(A.x - B.x))", STATED | {"bound": "1e-6"})

"""The reference simulator against closed forms."""

import math
import random

import pytest
from engine.checks import assert_mean
from generated.variants import UNTIL
from reference.models import CellType, Interaction, Population

ONE, TWO = {"x": "A"}, {"x": "A", "y": "A"}


def firing_times(cell, interaction, runs=1):
    model = Population({"A": cell}, {"A": 3}, {"it": interaction})
    return [
        [time for name, time in run.firings if name == "it"] for run in model.reference_runs(runs, random.Random(1))
    ]


def test_a_rate_between_two_agents():
    times = firing_times(
        CellType(switching=1.5), Interaction(TWO, TWO, {"rate": "x.G * exp(-y.age)"}, ceiling=1), 1_000
    )
    assert_mean([len(run) for run in times], 3 * (-math.expm1(-UNTIL) + math.expm1(-4 * UNTIL) / 4))


def test_a_condition_fires_each_time_that_it_turns_true():
    (times,) = firing_times(CellType(growth=1), Interaction(ONE, ONE, {"when": "x.s > 0.5"}, "x.s = 0.2"))
    assert times == pytest.approx([math.log(4)] * 3 + [2 * math.log(4)] * 3)

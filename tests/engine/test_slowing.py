"""Fast jumps among few molecules in the mode `adaptive`. Most of these would take exact jumps for minutes."""

import math

import numpy as np
import pytest
from engine.checks import assert_law, assert_mean
from engine.test_adaptive import MEAN, VARIANCE, adaptive, assert_promised, final, paths, run
from scipy import stats

from sbmlabm.expressions.elasticities import elasticity
from sbmlabm.expressions.parse import parse
from sbmlabm.plan.leaps import Flow
from sbmlabm.plan.slowing import sensitive


@pytest.mark.parametrize(("unit", "more"), [(1e-6, ""), (1e6, ""), (1, "s' = -s^2; s = 1")])
def test_a_saturated_removal_keeps_its_skewed_law(compiled, unit, more):
    model = f"=> X; {6e7 / unit}; X => ; {1e8 / unit} * X / (7 + X); X = 0; => Y; {20 / unit} * X; Y = 0; {more}"
    times = np.geomspace(0.01, 100, 3000) * unit
    assert_law(paths(compiled, adaptive(model), 1, times, "X")[0], stats.nbinom(8, 0.4))
    made, means = np.diff(paths(compiled, adaptive(model), 1, times, "Y")[0]), 240 * np.diff(times) / unit
    assert_mean(made[1500:] / means[1500:], 1, MEAN)
    assert_mean((made - means)[1500:] ** 2 / means[1500:], 1, VARIANCE)


def test_an_enzyme_of_few_molecules(compiled):
    model = "E + S -> C; 1e7 * E * S - 2e8 * C; C => E + P; C; E = 3; S = 12; C = 0; P = 0"
    ways = [[math.comb(3, c) * math.perm(left, c) / 20**c for c in range(4)] for left in range(1, 13)]
    rates = np.array([np.average(range(4), weights=row) for row in ways])
    left = 12 - final(compiled, adaptive(model), 60, until=4)["P"]
    generator = np.diag(-np.append(0, rates)) + np.diag(rates, -1)
    chances = np.linalg.matrix_power(np.eye(13) + generator * 4 / 2**20, 2**20)[12]
    assert_mean(left, chances @ np.arange(13), MEAN)


def test_a_fast_count_follows_a_slow_switch_at_once(compiled):
    model = "G => ; G; G = 1; => X; 1e8 * G; X => ; 1e7 * X; X = 10"
    result = run(
        compiled,
        adaptive(model),
        40,
        record={"times": list(np.arange(1000) / 500), "states": {"C": ["G", "X"]}},
        until=2,
    )
    states = result.states["C"]
    assert states["G"].eq(0).any() and not states.query("G == 0")["X"].any()


def test_a_fast_count_follows_an_event_at_once(compiled):
    model = "=> X; 1e8; X => ; 1e7 * X; X = 10; at time >= 0.1: X = 0"
    assert_law(paths(compiled, adaptive(model), 240, [0.1 + 1e-7], "X")[:, 0], stats.poisson(10 * (1 - 1 / math.e)))


def test_a_first_passage_is_not_slowed(compiled):
    end = {"end": {"rule": "C ->", "when": "C.X >= 13"}}
    result = run(
        compiled,
        adaptive("=> X; 3; X => ; X; X = 0; s' = -s^2; s = 1"),
        250,
        end,
        record={"events": {"end": []}},
        until=1e9,
    )
    law = stats.poisson(3)
    assert_mean(result.events["end"]["time"], sum(law.cdf(n) / (3 * law.pmf(n)) for n in range(13)), MEAN)


def test_a_fast_switch_with_two_states_is_not_slowed(compiled):
    model = "=> A; 30 / (1 + (B / 3.3)^2); A => ; A; => B; 30 / (1 + (A / 3.3)^2); B => ; B; A = 30; B = 0"
    counts = [
        paths(compiled, adaptive(model, mode=x), 1, range(0, 400_000, 50), "A") for x in ("adaptive", "gillespie")
    ]
    found, exact = (np.count_nonzero(np.diff(x > 10)) for x in counts)
    assert exact > 100 and abs(found - exact) < 6 * math.sqrt(found + exact)


def test_what_a_fast_count_makes_gains_no_noise(compiled):
    model = "=> X; 5e5; X => ; 1e5 * X; X = 5; => Y; 200 * X * s; Y => ; 20 * Y; Y = 50; s' = 1e-9; s = 1"
    y = paths(compiled, adaptive(model), 1, np.arange(1, 1500) / 8, "Y")[0]
    assert_promised(y, 50, 50 * (1 + 200 / 1e5))


@pytest.mark.parametrize("law", ["1000 / (1 + X / 0.02)", "10 / (0.01 + X)", "1000 / (1 + (X + W) / 0.02)"])
def test_a_gene_that_fires_while_its_repressor_is_away_gains_no_noise(compiled, law):
    fast = "=> X; 3e4; X => ; 6e3 * X; X = 5" if "W" not in law else "=> X; 2e4; X => ; 6e3 * X; X = 3"
    model = f"{fast}; => W; {1e4 * ('W' in law)}; W => ; 6e3 * W; W = 0; => Y; {law}; Y = 0"
    made = np.diff(paths(compiled, adaptive(model), 8, np.arange(200, 500) / 4, "Y"))
    assert made.var() / made.mean() < 1.3  # it is several times as much if only slopes are heeded


def test_an_integral_that_begins_later_gains_no_noise(compiled):
    model = "=> X; 5e4; X => ; 1e4 * X; X = 5; => G; (1 - G) / 2; G = 0; z' = G * (X - 5); z = 0; w' = G; w = 0"
    cells = final(compiled, adaptive(model), 200, until=3).query("w > 0.01")
    assert 0.5 < (cells["z"] ** 2 / cells["w"]).mean() / 1e-3 < 1.6


@pytest.mark.parametrize(
    ("rate", "watched", "names"),
    [
        ("k / (1 + Y)", [], set()),
        ("k", ["Y", "size"], {"Y"}),
        ("k / (1 + Y^2)", [], {"Y"}),
        ("k * Y", [], {"Y"}),
        ("k * size^3", [], set()),
    ],
)
def test_variables_whose_rare_excursions_matter(rate, watched, names):
    jumps = [Flow(parse(rate), {"Y": 1.0}), Flow(parse("Y"), {"Y": -1.0})]
    assert sensitive(jumps, [Flow(parse("size"), {"size": 1.0})], watched, lambda x: True) == names


@pytest.mark.parametrize(
    ("rate", "bounds"),
    [
        ("3 * X / (7 + X)", (0, 1)),
        ("X * (X - 1) * k", (2, 2)),
        ("k / (1 + (X / 5)^4)", (-4, 0)),
        ("k * (1 - X)", (-1, -1)),
        ("max(X - 50, 0)", (-math.inf, math.inf)),
        ("exp(X)", (-math.inf, math.inf)),
    ],
)
def test_elasticities(rate, bounds):
    assert elasticity(parse(rate), "X", lambda x: True) == bounds

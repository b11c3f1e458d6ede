"""Draws between two bounds, against densities that are summed or integrated."""

import numpy as np
import pytest
from scipy import integrate, stats

import sbmlabm

SAMPLES = 4000
CONTINUOUS = {
    "normal(0, 1": (stats.norm(), [(-1, 2), (6, 10), (-50.2, -50), (1e5, 1e5 + 1e-4), (1e-12, 3e-12)]),
    "lognormal(1, 0.1": (stats.lognorm(0.1, scale=np.e), [(2, 3), (1e3, 1.02e3), (0.009, 0.01)]),
    "exponential(2": (stats.expon(scale=0.5), [(0.1, 1), (1000, 1003)]),
    "rayleigh(2": (stats.rayleigh(scale=2), [(1, 3), (200, 200.1), (1e-9, 1e-8)]),
    "laplace(1, 2": (stats.laplace(1, 2), [(-2, 3), (-1000, -990)]),
    "cauchy(1, 2": (stats.cauchy(1, 2), [(-2, 9), (1e12, 5e12), (-5e12, -1e12)]),
    "gamma(500, 2": (stats.gamma(500, scale=2), [(950, 1100), (9.9, 10), (1e4, 1e4 + 9)]),
    "chisquare(1": (stats.chi2(1), [(0.01, 3), (3000, 3010), (1e-30, 1e-29)]),
}
DISCRETE = {
    "poisson(3": (stats.poisson(3), [(1.5, 6), (400, 500)]),
    "poisson(2000": (stats.poisson(2000), [(0, 600), (2010, 2100)]),
    "binomial(5000, 0.5": (stats.binom(5000, 0.5), [(2480, 2540), (4000, 9000), (-5, 1000)]),
}


def drawn(compiled, start, bounds):
    cell = "\n".join(f"x{i} = {start}, {low}, {high})" for i, (low, high) in enumerate(bounds))
    record = {"states": {"Cell": [f"x{i}" for i in range(len(bounds))]}}
    table = compiled.run({"Cell": cell}, initial={"Cell": SAMPLES}, record=record).states["Cell"]
    return [table[name].to_numpy() for name in record["states"]["Cell"]]


def assert_distribution(samples, points, cumulative):
    """By the inequality of Dvoretzky, Kiefer and Wolfowitz, a right law fails once in a million."""
    assert points[0] <= samples.min() and samples.max() <= points[-1]
    found = np.searchsorted(np.sort(samples), points, "right") / len(samples)
    assert np.abs(found - cumulative / cumulative[-1]).max() < np.sqrt(np.log(2e6) / 2 / len(samples))


@pytest.mark.parametrize("start", CONTINUOUS)
def test_continuous_draws(compiled, start):
    law, bounds = CONTINUOUS[start]
    for samples, (low, high) in zip(drawn(compiled, start, bounds), bounds, strict=True):
        points = np.linspace(low, high, 20_001)
        density = np.exp(law.logpdf(points) - law.logpdf(points).max())
        assert_distribution(samples, points, integrate.cumulative_trapezoid(density, initial=0))


@pytest.mark.parametrize("start", DISCRETE)
def test_discrete_draws(compiled, start):
    law, bounds = DISCRETE[start]
    for samples, (low, high) in zip(drawn(compiled, start, bounds), bounds, strict=True):
        points = np.arange(np.ceil(low), high + 1)
        assert np.all(samples % 1 == 0)
        assert_distribution(samples, points, np.exp(law.logpmf(points) - law.logpmf(points).max()).cumsum())


def test_open_ends_drawn_parameters_and_own_expressions(compiled):
    cell = {
        "antimony": "m = uniform(0, 1); x = normal(m, 1, m + 40, inf); g = gamma(1, 1, 900, inf); y = 0",
        "set": {"y": "normal(0, 1, -1e9, -40)"},
    }
    record = {"states": {"Cell": ["x - m", "-y", "g"]}}
    table = compiled.run({"Cell": cell}, initial={"Cell": SAMPLES}, record=record).states["Cell"]
    points = np.linspace(40, 41, 1000)
    for name in ("x - m", "-y"):
        assert_distribution(table[name].to_numpy(), points, stats.truncnorm(40, np.inf).cdf(points))
    points = np.linspace(900, 930, 1000)
    assert_distribution(table["g"].to_numpy(), points, stats.expon(900).cdf(points))


@pytest.mark.parametrize("draw", ["normal(0, 1, 2, 1)", "poisson(3, 1.2, 1.8)", "exponential(1, -2, -1)"])
def test_bounds_with_nothing_between_them_are_an_error(compiled, draw):
    with pytest.raises(sbmlabm.Error, match="X"):
        compiled.run({"Cell": {"antimony": f"X => ; X; X = {draw}", "mode": "gillespie"}})

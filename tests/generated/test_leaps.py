"""Random models of many molecules in the mode `adaptive`, against their master equation."""

from functools import partial
from itertools import combinations

import numpy as np
import pytest
from generated.leaps import linear_moments, nonlinear_moments, random_linear, random_nonlinear
from generated.variants import TIMES, check_variants, draw_decided, random_variant

MEAN, VARIANCE = 0.01, 0.03  # the errors that the manual promises


def assert_near(what, sample, expected, share):
    rare = 8 * np.ptp(np.append(sample, expected)) / len(sample)  # where few values differ from the rest
    allowed = 5 * sample.std() / np.sqrt(len(sample)) + rare + share * abs(expected) + 1e-2
    assert abs(sample.mean() - expected) <= allowed, f"{what}: {sample.mean():.6g}, not {expected:.6g} +- {allowed:.2g}"


def check(network, moments, tables, variant):
    """Sums and differences show the covariances, and with them the slow and the fast noise of a stiff pair."""
    names = list(network.start)
    unit = dict(zip(names, np.eye(len(names)), strict=True))
    mixes = {
        f"{x} {'+-'[sign < 0]} {y}": unit[x] + sign * unit[y] for x, y in combinations(names, 2) for sign in (1, -1)
    }
    for time, (means, covariances) in zip(TIMES, moments, strict=True):
        values = tables["Cell"].query(f"time == {time}")[names].to_numpy()
        counts = values.round()
        assert len(counts) == network.cells * network.replicates(variant)
        assert (abs(values - counts) <= 1e-14 * counts + 1e-9).all() and counts.min() >= 0, "a value is not a count"
        for name, column, mean in zip(names, counts.T, means, strict=True):
            assert_near(f"the mean of {name} at {time}", column, mean, MEAN)
        for name, mix in (unit | mixes).items():
            variance, rounding = mix @ covariances @ mix, 1e-9 * abs(covariances).max()
            squares = (counts @ mix - (counts @ mix).mean()) ** 2
            assert_near(f"the variance of {name} at {time}", squares + rounding, variance + rounding, VARIANCE)


def check_random(seed, generate, solve):
    network, moments, stream = draw_decided(seed, generate, solve)
    check_variants(network, partial(check, network, moments), random_variant(stream, engine="compiled"))


@pytest.mark.models(2)
def test_linear_networks_of_any_size(seed):
    check_random(seed, random_linear, linear_moments)


@pytest.mark.models(2)
def test_nonlinear_networks(seed):
    check_random(seed, random_nonlinear, nonlinear_moments)

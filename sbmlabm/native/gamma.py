"""The hazard of the unit-scale gamma distribution and its inverse, accurate where the survival underflows."""

import math

import numpy as np

from sbmlabm.native.primitives import bits, external, from_bits, inlined, native
from sbmlabm.native.workspace import Run

_log_gamma = external("lgamma", float, float)
_LARGEST_ERLANG, _FURTHEST_ERLANG = 64, 1e4  # so that no term overflows
_RECIPROCALS = 1 / np.arange(1, _LARGEST_ERLANG)
# The grid has 64 points from x to 2 x. Up to this shape, they are within half a standard deviation of each other.
_BITS_OFF_GRID, _LARGEST_ON_GRID = 46, 1024
_POINTS, _ENTRY = 2048, 3  # that are remembered, each as a shape, x and the hazard
_SCATTER = 36_353  # gives the points of each shape other places
HAZARD_WORDS = _POINTS * _ENTRY


@native
def _log_density(shape: float, x: float) -> float:
    return (shape - 1) * math.log(x) - x - _log_gamma(shape)


@native
def _lower_share(shape: float, x: float) -> float:
    """The distribution function over the density, by its power series (DLMF 8.7.1)."""
    term = total = x / shape
    while term > 1e-17 * total:
        shape += 1
        term *= x / shape
        total += term
    return total


@native
def _tail_hazard(shape: float, x: float) -> float:
    """Legendre's continued fraction (DLMF 8.9.2), by Lentz's method."""
    b = x + 1 - shape
    fraction, c, d = b, b, 0.0
    for i in range(1, 100_000):
        a = i * (shape - i)
        b += 2
        c, d = b + a / c, 1 / (b + a * d)
        fraction *= c * d
        if abs(c * d - 1) < 4e-16:
            break
    return fraction / x


@native
def _any_hazard(shape: float, x: float) -> float:
    if not (0 < shape < math.inf and x >= 0):
        return math.nan
    if x == 0:
        return 0.0 if shape > 1 else 1.0 if shape == 1 else math.inf
    if x > shape + 1:
        return _tail_hazard(shape, x) if x < math.inf else 1.0
    density = math.exp(_log_density(shape, x))
    return density / (1 - density * _lower_share(shape, x))


@inlined
def gamma_hazard(shape: float, x: float) -> float:
    """For a whole shape, it is the share of the last term in that many of the series for exp(x)."""
    if not (1 <= shape <= _LARGEST_ERLANG and 0 <= x < _FURTHEST_ERLANG and shape == int(shape)):
        return _any_hazard(shape, x)
    term = total = 1.0
    for i in range(int(shape) - 1):
        term *= x * _RECIPROCALS[i]
        total += term
    return term / total


@native
def gamma_hazard_bound(run: Run, shape: float, x: float, side: float) -> float:
    """The hazard at the nearest point of a grid where it is greater, if `side` is positive, or less, if negative.

    Those values are remembered, so a bound costs a look-up for any shape.
    """
    if not (0 < shape <= _LARGEST_ON_GRID and 0 < x < 1e300 and side):
        return gamma_hazard(shape, x)
    point = (bits(x) >> _BITS_OFF_GRID) + int((side > 0) == (shape >= 1))
    x = from_bits(point << _BITS_OFF_GRID)
    known = run.hazards + _ENTRY * ((point + int(_SCATTER * shape)) % _POINTS)
    if known[0] != shape or known[1] != x:
        known[0], known[1], known[2] = shape, x, gamma_hazard(shape, x)
    return known[2]


@native
def cumulative_hazard(shape: float, x: float) -> float:
    if x <= 0:
        return 0.0
    if x > shape + 1:
        return math.log(gamma_hazard(shape, x)) - _log_density(shape, x)
    return -math.log1p(-math.exp(_log_density(shape, x)) * _lower_share(shape, x))


@native
def log_lower_tail(shape: float, x: float) -> float:
    if x <= 0:
        return -math.inf
    if x > shape + 1:
        return math.log1p(-math.exp(-cumulative_hazard(shape, x)))
    return _log_density(shape, x) + math.log(_lower_share(shape, x))


@native
def gamma_outlive(shape: float, start: float, exposure: float) -> float:
    """Where the cumulative hazard has grown by `exposure` since `start`."""
    if not (0 < shape < math.inf and start < math.inf and exposure < math.inf):
        return start + exposure + shape
    goal = cumulative_hazard(shape, start) + exposure
    x = max(start, shape)
    # Newton's method on log H against log x, which is nearly a straight line at both ends.
    for _ in range(200):
        reached = cumulative_hazard(shape, x)
        step = math.log(goal / reached) * reached / (x * gamma_hazard(shape, x)) if reached > 0 else 0.1
        x *= math.exp(step)
        if not abs(step) > 1e-9 / (1 + shape):
            break
    return max(x, start)

"""Variates between two bounds, by inversion. Survivals are kept as logarithms, so a far tail is as good as any part."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from sbmlabm.expressions.distributions import DISTRIBUTIONS
from sbmlabm.expressions.tree import INF, NAN, ONE, Expr, apply, draw, where

_FLAT = 1e-7  # over so little cumulative hazard the density is level, and rounding would show in an inversion
_FAR = 3000  # scales from the centre; the hazard of a normal is then constant to 1e-7 over where the variates fall


def _one_minus_exp(x: Expr) -> Expr:
    """1 - exp(-x), without cancellation."""
    half = apply("tanh", x / 2)
    return 2 * half / (1 + half)


def _exposure(width: Expr) -> Expr:
    """A standard exponential variate that is at most `width`."""
    return -apply("log1p", -draw("uniform") * _one_minus_exp(width))


def _between(low: Expr, high: Expr) -> Expr:
    return low + (high - low) * draw("uniform")


@dataclass(frozen=True)
class _Symmetric:
    """A distribution about 0, at unit scale."""

    cumulative_hazard: Callable[[Expr], Expr]
    inverse: Callable[[Expr], Expr]
    far_hazard: Callable[[Expr], Expr] | None  # if its tails are exponential

    def __call__(self, centre: Expr, scale: Expr, low: Expr, high: Expr) -> Expr:
        """Bounds that lie mainly below the centre are mirrored, since the survival is accurate in the upper tail."""
        mirrored = low - centre < centre - high
        step, near, far = where(mirrored, -scale, scale), where(mirrored, high, low), where(mirrored, low, high)
        start = (near - centre) / step
        reached = self.cumulative_hazard(start)
        width = self.cumulative_hazard((far - centre) / step) - reached
        value = where(width < _FLAT, _between(low, high), centre + step * self.inverse(reached + _exposure(width)))
        if self.far_hazard is not None:
            hazard = self.far_hazard(start)
            value = where(start > _FAR, near + step * _exposure(hazard * (high - low) / scale) / hazard, value)
        return where(scale > 0, value, NAN)


_NORMAL = _Symmetric(lambda z: -apply("log_ndtr", -z), lambda h: -apply("ndtri_exp", -h), lambda z: z)
_LAPLACE = _Symmetric(
    lambda z: where(z > 0, z + math.log(2), -apply("log1p", -apply("exp", z) / 2)),
    lambda h: where(h > math.log(2), h - math.log(2), apply("log", 2 * _one_minus_exp(h))),
    lambda z: ONE,
)
_CAUCHY = _Symmetric(
    lambda z: -apply("log", where(z > 0, apply("atan", 1 / z), math.pi / 2 - apply("atan", z)) / math.pi),
    lambda h: 1 / apply("tan", math.pi * apply("exp", -h)),
    None,
)


def _from_zero(invert: Callable[..., Expr]) -> Callable[..., Expr]:
    """For a continuous distribution with no values below zero."""
    return lambda *args: where(args[-1] > 0, invert(*args[:-2], apply("max", args[-2], 0), args[-1]), NAN)


def _uniform(least: Expr, most: Expr, low: Expr, high: Expr) -> Expr:
    low, high = apply("max", low, least), apply("min", high, most)
    return where(low <= high, _between(low, high), NAN)


def _lognormal(mu: Expr, sigma: Expr, low: Expr, high: Expr) -> Expr:
    return apply("exp", _NORMAL(mu, sigma, apply("log", low), apply("log", high)))


def _exponential(rate: Expr, low: Expr, high: Expr) -> Expr:
    return low + _exposure(rate * (high - low)) / rate


def _weibull(shape: Expr, scale: Expr, low: Expr, high: Expr) -> Expr:
    reached = (low / scale) ** shape
    return scale * (reached + _exposure((high / scale) ** shape - reached)) ** (1 / shape)


def _gamma(shape: Expr, scale: Expr, low: Expr, high: Expr) -> Expr:
    return scale * apply("gamma_within", shape, low / scale, high / scale, draw("uniform"))


def _binomial(n: Expr, p: Expr, low: Expr, high: Expr) -> Expr:
    odds = p / (1 - p)
    return apply("count_within", n * odds, odds, low, apply("min", high, n), draw("uniform"))


# Each takes the distribution's parameters, and then the bounds.
INVERSIONS: dict[str, Callable[..., Expr]] = {
    "uniform": _uniform,
    "normal": _NORMAL,
    "laplace": _LAPLACE,
    "cauchy": _CAUCHY,
    "lognormal": _from_zero(_lognormal),
    "exponential": _from_zero(_exponential),
    "weibull": _from_zero(_weibull),
    "rayleigh": _from_zero(lambda scale, low, high: _weibull(2 * ONE, math.sqrt(2) * scale, low, high)),
    "gamma": _from_zero(_gamma),
    "chisquare": _from_zero(lambda df, low, high: _gamma(df / 2, 2 * ONE, low, high)),
    "poisson": lambda mean, low, high: apply("count_within", mean, 0, low, high, draw("uniform")),
    "binomial": _binomial,
    "bernoulli": lambda p, low, high: _binomial(ONE, p, low, high),
}


def truncated(name: str, parameters: Sequence[Expr], low: Expr, high: Expr) -> Expr:
    """A new variate from `low` to `high`, both included. It is NaN if the distribution has no values there.

    A plain variate that lands inside has the right law too, and costs less.
    """
    plain = DISTRIBUTIONS[name](*parameters)
    value = where((plain < low) | (plain > high), INVERSIONS[name](*parameters, low, high), plain)
    inside = apply("min", high, apply("max", low, value))  # against rounding; NaN passes both
    return where((low <= high) & (low < INF) & (high > -INF), inside, NAN)

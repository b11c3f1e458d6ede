"""Quantiles of truncated distributions whose distribution functions have no inverse in closed form."""

import math

from sbmlabm.native.gamma import cumulative_hazard, log_lower_tail
from sbmlabm.native.primitives import bits, from_bits, native

_NEGLIGIBLE = 1e-18  # of a count's weight, beside that of the likeliest
_LARGEST_COUNT = 2.0**52


@native
def _level(shape: float, x: float, upper: bool) -> float:
    """The logarithm of one tail's share, with the sign that makes it rise with x."""
    if x == math.inf:
        return math.inf if upper else 0.0
    return cumulative_hazard(shape, x) if upper else log_lower_tail(shape, x)


@native
def gamma_within(shape: float, low: float, high: float, share: float) -> float:
    """A quantile of the unit-scale gamma distribution between two bounds, by bisection over the floats."""
    if not (0 < shape < math.inf and 0 <= low <= high):
        return math.nan
    upper = low > shape
    at_low, at_high = _level(shape, low, upper), _level(shape, high, upper)
    step = math.log1p(share * math.expm1(at_low - at_high))
    goal = at_low - step if upper else at_high + step
    below, above = bits(low + 0.0), bits(high)
    while above - below > 1:
        middle = below + (above - below) // 2
        if _level(shape, from_bits(middle), upper) < goal:
            below = middle
        else:
            above = middle
    return from_bits(above)


@native
def _walk(a: float, b: float, start: float, end: float, limit: float) -> tuple[float, float]:
    """Adds up the weights of the counts after `start`, whose own is 1, until they pass `limit`.

    Gives the last count and the sum.
    """
    count, weight, total = start, 1.0, 0.0
    while count != end and weight > _NEGLIGIBLE and total <= limit:
        if end > count:
            weight *= (a - b * count) / (count + 1)
            count += 1
        else:
            count -= 1
            weight *= (count + 1) / (a - b * count)
        total += weight
    return count, total


@native
def count_within(a: float, b: float, low: float, high: float, share: float) -> float:
    """The count between two bounds at which `share` falls, when p(k + 1) / p(k) = (a - b k) / (k + 1).

    That is so for the Poisson and binomial distributions. Counts are taken outwards from the likeliest.
    """
    if not (0 < a < math.inf and low <= high and low < _LARGEST_COUNT and high >= 0):
        return math.nan
    first, last = float(math.ceil(max(low, 0.0))), float(math.floor(min(high, _LARGEST_COUNT)))
    if first > last:
        return math.nan
    mode = float(math.ceil(min(max((a - 1) / (1 + b), first), last)))
    down, up = _walk(a, b, mode, first, math.inf)[1], _walk(a, b, mode, last, math.inf)[1]
    position = share * (down + up + 1)
    if position < down:
        return _walk(a, b, mode, first, position)[0]
    return _walk(a, b, mode, last, position - down)[0] if position < down + up else mode

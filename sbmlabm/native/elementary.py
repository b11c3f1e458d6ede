"""exp, log, pow and tanh for the derivatives of ODEs, which must be the same to the bit in lanes and out of them.

The C library has no lanes. These are within two units in the last place, and pow within |y log x| times that.
"""

import math
from typing import Any

from sbmlabm.native.basics import INF, NAN
from sbmlabm.native.lanes import larger, smaller
from sbmlabm.native.memory import Lanes
from sbmlabm.native.primitives import absolute, at_most, exponent_of, inlined, less, native, power_of_two, select

_LN2_HIGH, _LN2_LOW = 0.6931471803691238, 1.9082149292705877e-10  # the first has few enough bits for exact multiples
_LOG2_E, _ROOT_2 = 1 / math.log(2), math.sqrt(2)
_ROUNDER = 1.5 * 2.0**52
_EXP_SERIES = tuple(1 / math.factorial(n) for n in range(2, 14))
_LOG_SERIES = tuple(2 / n for n in range(3, 23, 2))


@inlined
def _rounded(x: Any) -> Any:
    return (x + _ROUNDER) - _ROUNDER


@inlined
def _series(x: Any, c: tuple[float, ...]) -> Any:
    """A polynomial with an even number of coefficients, which are taken in pairs for a shorter chain of steps."""
    square, total = x * x, c[len(c) - 2] + c[len(c) - 1] * x
    for k in range(len(c) - 4, -1, -2):
        total = (c[k] + c[k + 1] * x) + square * total
    return total


@inlined
def _split_exponential(x: Any) -> Any:
    """k and p, such that exp(x) is 2^k (1 + p)."""
    k = _rounded(x * _LOG2_E)
    r = (x - k * _LN2_HIGH) - k * _LN2_LOW
    return k, r + r * r * _series(r, _EXP_SERIES)


@inlined
def _exp(x: Any) -> Any:
    k, p = _split_exponential(larger(-750.0, smaller(710.0, x)))
    half = _rounded(0.5 * k)  # 2^k itself may be out of range
    return (1.0 + p) * power_of_two(half) * power_of_two(k - half)


@inlined
def _log(x: Any) -> Any:
    """log(1 + f) is 2 atanh(s), with s = f / (2 + f)."""
    zero = 0.0 * x
    shift = select(less(x, 1.0), zero + 64.0, zero - 64.0)  # away from the ends of the range
    scaled = x * power_of_two(shift)
    exponent = exponent_of(scaled * _ROOT_2)
    f, k = scaled * power_of_two(0.0 - exponent) - 1.0, exponent - shift
    s = f / (2.0 + f)
    finite = k * _LN2_HIGH + (f - (s * (f - s * s * _series(s * s, _LOG_SERIES)) - k * _LN2_LOW))
    return select(less(0.0, x), select(less(x, INF), finite, x), select(at_most(0.0, x), zero - INF, NAN))


@inlined
def _equals(a: Any, b: Any) -> int:
    return at_most(a, b) & at_most(b, a)


@inlined
def _pow(x: Any, y: Any) -> Any:
    size, count = _exp(y * _log(absolute(x))), smaller(absolute(y), 2.0**50)
    is_whole, is_even = _equals(_rounded(count), count), _equals(_rounded(0.5 * count), 0.5 * count)
    signed = select(less(x, 0.0), select(is_even, size, select(is_whole, 0.0 - size, NAN)), size)
    return select(_equals(y, 0.0) | _equals(x, 1.0), 1.0, signed)


@inlined
def _tanh(x: Any) -> Any:
    k, p = _split_exponential(2.0 * smaller(20.0, absolute(x)))
    rise = power_of_two(k) * p + (power_of_two(k) - 1.0)
    size = rise / (rise + 2.0)
    return select(less(x, 0.0), 0.0 - size, size)


@native
def exp_of_one(x: float) -> float:
    return _exp(x)


@native
def exp_of_lanes(x: Lanes) -> Lanes:
    return _exp(x)


@native
def log_of_one(x: float) -> float:
    return _log(x)


@native
def log_of_lanes(x: Lanes) -> Lanes:
    return _log(x)


@native
def pow_of_one(x: float, y: float) -> float:
    return _pow(x, y)


@native
def pow_of_lanes(x: Lanes, y: Lanes) -> Lanes:
    return _pow(x, y)


@native
def tanh_of_one(x: float) -> float:
    return _tanh(x)


@native
def tanh_of_lanes(x: Lanes) -> Lanes:
    return _tanh(x)

"""Elementary functions for the derivatives of ODEs, which must be the same to the bit in lanes and out of them.

The C library has no lanes. These are within three units in the last place, and pow within |y log x| times that.
"""

import math
from typing import Any

from sbmlabm.native.basics import INF, NAN
from sbmlabm.native.lanes import larger, smaller
from sbmlabm.native.memory import Lanes
from sbmlabm.native.primitives import absolute, at_most, exponent_of, fused, inlined, less, native, power_of_two, select

_LN2_HIGH, _LN2_LOW = 0.6931471803691238, 1.9082149292705877e-10  # the first has few enough bits for exact multiples
_LOG2_E, _ROOT_2 = 1 / math.log(2), math.sqrt(2)
_ROUNDER = 1.5 * 2.0**52
_EXP_SERIES = tuple(1 / math.factorial(n) for n in range(2, 14))
_LOG_SERIES = tuple(2 / n for n in range(3, 27, 2))
_SINE_SERIES = tuple((-1) ** (n // 2) / math.factorial(n) for n in range(3, 27, 2))
_PI_HIGH, _PI_MIDDLE, _PI_LOW = math.pi, 1.2246467991473532e-16, -2.9947698097183397e-33


@inlined
def _rounded(x: Any) -> Any:
    return (x + _ROUNDER) - _ROUNDER


@inlined
def _cubic(x: Any, c: tuple[float, ...], k: int) -> Any:
    return fused(x * x, fused(x, c[k + 3], c[k + 2]), fused(x, c[k + 1], c[k]))


@inlined
def _series(x: Any, c: tuple[float, ...]) -> Any:
    """A polynomial with twelve coefficients, by Estrin's scheme, since each step waits for those before it."""
    fourth = (x * x) * (x * x)
    return fused(fourth * fourth, _cubic(x, c, 8), fused(fourth, _cubic(x, c, 4), _cubic(x, c, 0)))


@inlined
def _split_exponential(x: Any) -> Any:
    """k and p, such that exp(x) is 2^k (1 + p)."""
    k = fused(x, _LOG2_E, _ROUNDER) - _ROUNDER
    r = fused(k, -_LN2_LOW, fused(k, -_LN2_HIGH, x))
    return k, fused(r * r, _series(r, _EXP_SERIES), r)


@inlined
def _exp(x: Any) -> Any:
    k, p = _split_exponential(larger(-750.0, smaller(710.0, x)))
    half = _rounded(0.5 * k)  # 2^k itself may be out of range
    return fused(p, power_of_two(half), power_of_two(half)) * power_of_two(k - half)


@inlined
def _log(x: Any) -> Any:
    """log(1 + f) is 2 atanh(s), with s = f / (2 + f)."""
    zero, is_small = 0.0 * x, less(x, 1.0)
    scaled = select(is_small, x * 2.0**64, x * 2.0**-64)  # away from the ends of the range
    exponent = exponent_of(scaled * _ROOT_2)
    k, scale = select(is_small, exponent - 64.0, exponent + 64.0), power_of_two(0.0 - exponent)
    f = fused(scaled, scale, -1.0)
    s = f / fused(scaled, scale, 1.0)
    rest = fused(s * (s * s), _series(s * s, _LOG_SERIES), fused(0.0 - s, f, k * _LN2_LOW))
    finite = fused(k, _LN2_HIGH, f + rest)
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


@inlined
def _wave(x: Any, phase: float) -> Any:
    """sin(x + pi phase), from the nearest of its zeros."""
    count = _rounded(fused(x, 1 / _PI_HIGH, phase))
    k = count - phase
    r = fused(k, -_PI_LOW, fused(k, -_PI_MIDDLE, fused(k, -_PI_HIGH, x)))
    size = larger(-1.0, smaller(1.0, fused(r * (r * r), _series(r * r, _SINE_SERIES), r)))
    return select(_equals(_rounded(0.5 * count), 0.5 * count), size, 0.0 - size)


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


@native
def sin_of_one(x: float) -> float:
    return _wave(x, 0.0)


@native
def sin_of_lanes(x: Lanes) -> Lanes:
    return _wave(x, 0.0)


@native
def cos_of_one(x: float) -> float:
    return _wave(x, 0.5)


@native
def cos_of_lanes(x: Lanes) -> Lanes:
    return _wave(x, 0.5)

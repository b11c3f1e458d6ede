"""What generated code calls for the tree's `draw` nodes. All are exact.

Those that nearly every division needs are made here, at a third of NumPy's cost. Its C library makes the others.
"""

import math

from sbmlabm.native.basics import NAN, smaller
from sbmlabm.native.gamma import gamma_outlive
from sbmlabm.native.memory import Floats
from sbmlabm.native.normals import normal_of
from sbmlabm.native.primitives import count_ones, external, inlined, native
from sbmlabm.native.random import exponential, next_word, uniform
from sbmlabm.native.state import Stream
from sbmlabm.native.workspace import BitGenerator, Run

_LARGEST_COUNT = 9e15
_MOST_TOSSED = 512  # trials, beyond which NumPy's rejection method is faster
_MOST_PLAIN_TRIES = 6  # at a gamma variate beyond some start

_numpy_gamma = external("random_standard_gamma", float, BitGenerator, float)
_numpy_beta = external("random_beta", float, BitGenerator, float, float)
_numpy_binomial = external("random_binomial", int, BitGenerator, float, int, Floats)
_numpy_poisson = external("random_poisson", int, BitGenerator, float)


@inlined
def _generator(run: Run, stream: Stream) -> BitGenerator:
    run.generator.state = stream
    return run.generator


@inlined
def _normal(stream: Stream) -> float:
    return normal_of(next_word(stream))


@inlined
def _gamma(stream: Stream, shape: float) -> float:
    """For a shape of 1 or more (Marsaglia and Tsang 2000).

    The logarithm of the chance of acceptance is -3 d times the integral of t^3 / (1 + t) from 0 to y. Bounding that
    gives a squeeze which, unlike theirs, gets tighter as the shape grows.
    """
    d = shape - 1 / 3
    step = 1 / (3 * math.sqrt(d))
    while True:
        y, u = step * _normal(stream), uniform(stream)
        root, square = 1 + y, y * y
        if (1 - u) * smaller(root, 1.0) > 0.75 * (d * square) * square:
            break
        if root > 0 and math.log(u) < d * (3 * (math.log1p(y) - y) + 1.5 * square - square * y):
            break
    return d * (root * root * root)


@inlined
def _heads(stream: Stream, tosses: int) -> int:
    """Of one or more fair coins."""
    heads = 0
    while tosses > 64:
        heads, tosses = heads + count_ones(next_word(stream)), tosses - 64
    return heads + count_ones(next_word(stream) & ~(-2 << (tosses - 1)))


@inlined
def _tossed_binomial(stream: Stream, undecided: int, p: float) -> int:
    """Compares each trial's uniform variate with p, a binary digit at a time. Those that differ from it are decided."""
    successes = 0
    while undecided:
        digit, differing = int(p >= 0.5), _heads(stream, undecided)
        successes, undecided, p = successes + digit * differing, undecided - differing, 2 * p - digit
    return successes


@native
def draw_uniform(run: Run, stream: Stream) -> float:
    return uniform(stream)


@native
def draw_exponential(run: Run, stream: Stream) -> float:
    return exponential(stream)


@native
def draw_normal(run: Run, stream: Stream) -> float:
    return _normal(stream)


@native
def draw_gamma(run: Run, stream: Stream, shape: float) -> float:
    if not 0 < shape < math.inf:
        return NAN
    return _gamma(stream, shape) if shape >= 1 else _numpy_gamma(_generator(run, stream), shape)


@inlined
def _gamma_tail(stream: Stream, shape: float, start: float) -> float:
    """For a start past a shape of 1 or more, by rejection from the best exponential (Dagpunar 1978)."""
    excess = start - shape
    spread = 2 * start / (excess + math.sqrt(excess * excess + 4 * start))
    while True:
        wait = spread * exponential(stream)
        y = (wait - spread) / (start + spread)  # from where the two densities touch
        if not exponential(stream) < (shape - 1) * (y - math.log1p(y)):
            return start + wait


@native
def draw_gamma_beyond(run: Run, stream: Stream, shape: float, start: float, weight: float) -> float:
    """Where `weight` times the hazard, accumulated from `start` on, first strikes. Inversion is the dearest way."""
    if not (weight > 0 and 0 < shape < math.inf):
        return math.inf
    if abs(weight - 1) < 1e-14 and start < math.inf:
        if start > shape >= 1:
            return _gamma_tail(stream, shape, start)
        for _ in range(_MOST_PLAIN_TRIES):
            plain = draw_gamma(run, stream, shape)
            if plain > start:
                return plain
    return gamma_outlive(shape, start, exponential(stream) / weight)


@native
def draw_beta(run: Run, stream: Stream, a: float, b: float) -> float:
    if not (0 < a < math.inf and 0 < b < math.inf):
        return NAN
    if a < 1 or b < 1:
        return _numpy_beta(_generator(run, stream), a, b)
    first = _gamma(stream, a)
    return first / (first + _gamma(stream, b))


@native
def draw_binomial(run: Run, stream: Stream, n: float, p: float) -> float:
    if not (0 <= n <= _LARGEST_COUNT and 0 <= p <= 1):
        return NAN
    whole = int(n + 0.5)
    if abs(n - whole) > 1e-9 * n:
        return NAN
    if whole <= _MOST_TOSSED:
        return float(_tossed_binomial(stream, whole, p))
    return float(_numpy_binomial(_generator(run, stream), p, whole, run.binomial_cache))


@native
def draw_poisson(run: Run, stream: Stream, mean: float) -> float:
    return float(_numpy_poisson(_generator(run, stream), mean)) if 0 <= mean <= _LARGEST_COUNT else NAN

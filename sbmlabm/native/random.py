"""Random streams. Uniform and exponential variates are made inline, and the others in `variates`.

A stream is SplitMix64 (Steele, Lea and Flood 2014). One word is all its state, so every agent and path can have one.
"""

import math
from typing import Any

import numpy as np

from sbmlabm.native.basics import as_ints
from sbmlabm.native.memory import LANES, Array, Floats, Ints
from sbmlabm.native.primitives import (
    as_float,
    at_most,
    bits,
    from_bits,
    inlined,
    load_words,
    log,
    look_up,
    native,
    store,
    store_words,
    wrapping_product,
    wrapping_sum,
)
from sbmlabm.native.state import Stream

_GOLDEN_GAMMA, _FIRST_MULTIPLIER, _SECOND_MULTIPLIER = (
    word - 2**64 for word in (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB)
)
_ROUNDED_BITS = (1 << 46) - 1  # of a float


def _ziggurat() -> np.ndarray:
    """The right edges of 256 layers of equal area under exp(-x), base first (Marsaglia and Tsang 2000)."""
    tail = 7.69711747013105
    area = (1 + tail) * math.exp(-tail)
    edges = [1 + tail, tail]
    while len(edges) < 256:
        edges.append(-math.log(math.exp(-edges[-1]) + area / edges[-1]))
    return np.array([*edges, 0.0])


_EDGES = _ziggurat()
_HEIGHTS, _INNER_EDGES = np.exp(-_EDGES), _EDGES[1:].copy()


@inlined
def _shifted(word: Any, places: Any) -> Any:
    return (word >> places) & ((1 << (64 - places)) - 1)


@inlined
def word_at(counter: Any, steps: Any) -> Any:
    """The word that a stream gives this many steps after the counter."""
    word = wrapping_sum(counter, wrapping_product(steps, _GOLDEN_GAMMA))
    word = wrapping_product(word ^ _shifted(word, 30), _FIRST_MULTIPLIER)
    word = wrapping_product(word ^ _shifted(word, 27), _SECOND_MULTIPLIER)
    return word ^ _shifted(word, 31)


@inlined
def next_word(stream: Stream) -> int:
    stream.counter = wrapping_sum(stream.counter, _GOLDEN_GAMMA)
    return word_at(stream.counter, 0)


@inlined
def unit(word: Any) -> Any:
    return (as_float(_shifted(word, 12)) + 0.5) * 2.0**-52


@inlined
def uniform(stream: Stream) -> float:
    """Strictly between 0 and 1."""
    return unit(next_word(stream))


@inlined
def below(stream: Stream, count: int) -> int:
    return int(uniform(stream) * count)


@inlined
def rounded_length(count: int) -> float:
    """Up by at most 2%, so that a place that is drawn ahead of time seldom changes with the count."""
    return from_bits((bits(float(count)) + _ROUNDED_BITS) & ~_ROUNDED_BITS)


@native
def _ziggurat_edge(stream: Stream, layer: int, x: float) -> float:
    if layer == 0:
        return _EDGES[1] - math.log(uniform(stream))
    if _HEIGHTS[layer] + uniform(stream) * (_HEIGHTS[layer + 1] - _HEIGHTS[layer]) < math.exp(-x):
        return x
    return -log(uniform(stream))


@inlined
def exponential(stream: Stream) -> float:
    word = next_word(stream)
    layer = word & 255
    x = unit(word) * _EDGES[layer]
    return x if x < _EDGES[layer + 1] else _ziggurat_edge(stream, layer, x)


@inlined
def draw_in_lanes(streams: Array[Stream], exponentials: Floats, uniforms: Floats) -> None:
    """An exponential and then a uniform variate from each of LANES streams. Those that need more words start again."""
    counters = load_words(as_ints(streams))
    word = word_at(counters, 1)
    x = unit(word) * look_up(_EDGES, word & 255)
    store(exponentials, x)
    store(uniforms, unit(word_at(counters, 2)))
    store_words(as_ints(streams), wrapping_sum(counters, wrapping_product(2, _GOLDEN_GAMMA)))
    missed = at_most(look_up(_INNER_EDGES, word & 255), x)
    if missed:
        for lane in range(LANES):
            if missed >> lane & 1:
                streams[lane].counter = wrapping_sum(streams[lane].counter, wrapping_product(-2, _GOLDEN_GAMMA))
                exponentials[lane], uniforms[lane] = exponential(streams[lane]), uniform(streams[lane])


@inlined
def spawn(child: Stream, parent: Stream) -> None:
    """Starts the child at a random place on the generator's cycle."""
    child.counter = next_word(parent)


@inlined
def seed(stream: Stream, number: int) -> None:
    stream.counter = number
    spawn(stream, stream)


# What NumPy calls.


@native
def numpy_word(stream: Stream) -> int:
    return next_word(stream)


@native
def numpy_double(stream: Stream) -> float:
    return uniform(stream)


@native
def numpy_seed(stream: Stream, sfc64: Ints) -> None:
    """Starts one of its own generators afresh, with no half of a word kept."""
    sfc64[0], sfc64[1], sfc64[2], sfc64[3], sfc64[4] = next_word(stream), next_word(stream), next_word(stream), 1, 0

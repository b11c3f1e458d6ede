"""A standard normal variate as a pure function of one random word."""

import math

import numpy as np

from sbmlabm.native.primitives import inlined, native
from sbmlabm.native.random import unit, word_at


def _ziggurat() -> np.ndarray:
    """The right edges of 256 layers of equal area under exp(-x^2 / 2), base first (Marsaglia and Tsang 2000)."""
    tail = 3.6541528853610088
    height = math.exp(-(tail**2) / 2)
    area = tail * height + math.sqrt(math.pi / 2) * math.erfc(tail / math.sqrt(2))
    edges = [area / height, tail]
    while len(edges) < 256:
        edges.append(math.sqrt(-2 * math.log(math.exp(-(edges[-1] ** 2) / 2) + area / edges[-1])))
    return np.array([*edges, 0.0])


_EDGES = _ziggurat()
_HEIGHTS = np.exp(-(_EDGES**2) / 2)


@inlined
def _point_in_layer(word: int) -> float:
    return ((word >> 11) + 0.5) * 2.0**-52 * _EDGES[word & 255]


@native
def _normal_by_rejection(word: int) -> float:
    while word & 255:
        layer, x = word & 255, _point_in_layer(word)
        height = _HEIGHTS[layer] + unit(word_at(word, 1)) * (_HEIGHTS[layer + 1] - _HEIGHTS[layer])
        if height < math.exp(-x * x / 2):
            return x
        word = word_at(word, 2)
    x = _point_in_layer(word)
    if abs(x) < _EDGES[1]:
        return x
    while True:
        beyond = -math.log(unit(word_at(word, 1))) / _EDGES[1]
        if -2 * math.log(unit(word_at(word, 2))) > beyond * beyond:
            return _EDGES[1] + beyond if x > 0 else -_EDGES[1] - beyond
        word = word_at(word, 3)


@inlined
def normal_of(word: int) -> float:
    """The standard normal variate that a random word stands for."""
    x = _point_in_layer(word)
    return x if abs(x) < _EDGES[(word & 255) + 1] else _normal_by_rejection(word)

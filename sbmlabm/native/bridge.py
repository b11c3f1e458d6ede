"""Brownian bridges as pure functions of a key and a time, so that reading one draws nothing and stores nothing.

This is Levy's construction, with each node's variate made from a hash of its place in the tree: a virtual Brownian
tree (Li, Wong, Chen and Duvenaud 2020).
"""

import math

from sbmlabm.native.memory import Floats
from sbmlabm.native.normals import normal_of
from sbmlabm.native.primitives import bits, native
from sbmlabm.native.random import word_at

_LEAVES = 1 << 24  # at least this many lie between the start of the bridge and the time that is read
_LEVEL_BITS = 11
_DEEPEST, _MOST_NODES = 60, 256  # of the tree, when a range is sought
NODE_WORDS = 2 * _MOST_NODES
_EXCURSION = 3.72  # a bridge of length 1 passes the greater of its ends by this much once in 10^12


@native
def brownian_bridge(key: float, process: float, share: float, resolution: float) -> float:
    """The standard bridge at this share of its length. Each key has one for each process, and the key 0 has none.

    With a `resolution`, it is less work, and is off by a normal error with a variance of half of that or less.
    """
    if not (key > 0 and 0 < share < 1):
        return 0.0
    root, level, size, value = word_at(bits(key), int(process)), 0, 1.0, 0.0
    while True:
        node = int(share)
        within, variate = share - node, normal_of(word_at(root, (node << _LEVEL_BITS) + level))
        if node >= _LEAVES or size * size <= resolution:  # one variate stands for all finer levels, with their variance
            return value + size * math.sqrt(within * (1 - within)) * variate
        value += size * (0.5 - abs(within - 0.5)) * variate
        share, level, size = 2 * share, level + 1, size * math.sqrt(0.5)


@native
def bridge_range(
    key: float, process: int, first: float, last: float, resolution: float, nodes: Floats
) -> tuple[float, float]:
    """The range of that bridge between two shares: of its values at about this resolution, and a margin."""
    if not (key > 0 and last > 0 and first < 1):
        return 0.0, 0.0
    root, level, size, count, low = word_at(bits(key), process), 0, 1.0, 1, 0
    values, finer, first, last = nodes, nodes + _MOST_NODES, max(first, 0.0), min(last, 1 - 2.0**-53)
    values[0] = values[1] = 0.0
    while size * size > resolution and low + count <= _LEAVES and 2 * count < _MOST_NODES - 1 and level < _DEEPEST:
        for i in range(count):
            variate = normal_of(word_at(root, ((low + i) << _LEVEL_BITS) + level))
            finer[2 * i], finer[2 * i + 1] = values[i], 0.5 * (values[i] + values[i + 1] + size * variate)
        finer[2 * count] = values[count]
        first, last, level, size = 2 * first, 2 * last, level + 1, size * math.sqrt(0.5)
        values, finer = finer + (int(first) - 2 * low), nodes + _MOST_NODES * (1 - level % 2)
        low, count = int(first), int(last) - int(first) + 1
    least = most = values[0]
    for i in range(1, count + 1):
        least, most = min(least, values[i]), max(most, values[i])
    return least - _EXCURSION * size, most + _EXCURSION * size

"""The searches in a curve's arrays, which generated code calls. `expressions/curves.py` says what they are."""

from sbmlabm.native.basics import INF, NAN, larger, smaller
from sbmlabm.native.memory import Floats
from sbmlabm.native.primitives import choose, native


@native
def curve_piece(points: Floats, count: int, x: float) -> float:
    """How many of the points are at or before x."""
    if x != x:
        return x
    first = 0
    while count > 1:
        half = count >> 1
        first, count = choose(points[first + half] <= x, first + half, first), count - half
    return float(first + int(points[first] <= x))


@native
def curve_least(minima: Floats, leaves: int, i: float, j: float) -> float:
    if i != i or j != j:
        return NAN
    left = leaves + int(smaller(larger(i, 0.0), leaves - 1.0))
    right, least = leaves + int(smaller(larger(j, 0.0), leaves - 1.0)), INF
    while left <= right:
        least = smaller(least, smaller(minima[left], minima[right]))
        left, right = (left + 1) >> 1, (right - 1) >> 1
    return least

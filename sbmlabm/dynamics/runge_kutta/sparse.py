"""A sparse LU factorisation, row by row and without pivoting.

The entries are floats or lanes. `codegen.sparse` also runs these loops on formulas, to compile those of a small matrix.
"""

from typing import Any

from sbmlabm.dynamics.runge_kutta.structs import SparseLU
from sbmlabm.native.primitives import inlined, native


@inlined
def _subtract_rows(lu: SparseLU, m: Any, entry: int, pivot: int) -> int:
    """Eliminates an entry of the row that is spread out, with the next if that is its twin. Gives the one after."""
    columns, spread, k = lu.columns, lu.entries, lu.columns[entry]
    left, first = m[spread + k], lu.diagonal[k] + 1
    m[entry] = left * m[first - 1]
    if not (lu.has_twin[k] and entry + 1 < pivot):
        for right in range(first, lu.ends[k]):
            m[spread + columns[right]] -= left * m[right]
        return entry + 1
    second, gap = m[spread + columns[first]] - left * m[first], lu.diagonal[columns[first]] - first
    m[entry + 1] = second * m[first + gap]
    for right in range(first + 1, lu.ends[k]):
        target = spread + columns[right]
        m[target] = m[target] - left * m[right] - second * m[right + gap]
    return entry + 2


@native
def factorise(lu: SparseLU, m: Any, size: int) -> None:
    """Turns the entries into those of L D U, with D inverted. Each row is spread out in the `size` words after them."""
    columns, spread = lu.columns, lu.entries
    for turn in range(size):
        i = lu.order[turn]
        for entry in range(lu.starts[i], lu.ends[i]):
            m[spread + columns[entry]] = m[entry]
        entry, pivot = lu.starts[i], lu.diagonal[i]
        while entry < pivot:
            entry = _subtract_rows(lu, m, entry, pivot)
        inverse = m[pivot] = 1.0 / m[spread + i]
        for entry in range(pivot + 1, lu.ends[i]):
            m[entry] = m[spread + columns[entry]] * inverse


@native
def solve(lu: SparseLU, m: Any, x: Any, size: int) -> None:
    """The unknown that was found last comes last in each row, so that the row need not wait for it."""
    order, columns, starts, diagonal, ends = lu.order, lu.columns, lu.starts, lu.diagonal, lu.ends
    for turn in range(size):
        i = order[turn]
        value = x[i]
        for entry in range(starts[i], diagonal[i]):
            value = value - m[entry] * x[columns[entry]]
        x[i] = value
    for turn in range(size - 1, -1, -1):
        i = order[turn]
        value = x[i] * m[diagonal[i]]
        for entry in range(ends[i] - 1, diagonal[i], -1):
            value = value - m[entry] * x[columns[entry]]
        x[i] = value

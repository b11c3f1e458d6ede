"""Follows the steps of a sparse LU factorisation that is too large to be worth compiling. There is no pivoting.

The entries are floats, or lanes.
"""

from typing import Any

from sbmlabm.dynamics.runge_kutta.structs import SparseLU
from sbmlabm.native.primitives import native


@native
def factorise(lu: SparseLU, m: Any, size: int) -> None:
    """Turns the entries into those of L D U, with D inverted."""
    updates, done = lu.updates, 0
    for k in range(size):
        pivot = lu.pivots + 4 * k
        entry, row_end, column_end = pivot[0], pivot[1], pivot[2]
        inverse = 1.0 / m[entry]
        m[entry] = inverse
        for j in range(entry + 1, row_end):
            m[j] *= inverse
        for j in range(done, pivot[3]):
            m[updates[3 * j]] -= m[updates[3 * j + 1]] * m[updates[3 * j + 2]]
        for j in range(row_end, column_end):
            m[j] *= inverse
        done = pivot[3]


@native
def solve(lu: SparseLU, m: Any, x: Any, size: int) -> None:
    lower, upper, diagonal = lu.lower, lu.upper, lu.diagonal
    for j in range(lu.lower_count):
        x[lower[3 * j]] -= m[lower[3 * j + 1]] * x[lower[3 * j + 2]]
    for i in range(size):
        x[i] *= m[diagonal[i]]
    for j in range(lu.upper_count):
        x[upper[3 * j]] -= m[upper[3 * j + 1]] * x[upper[3 * j + 2]]

"""Small dense linear systems, by Gaussian elimination with row exchanges. Matrices are stored by rows."""

from sbmlabm.native.memory import Floats
from sbmlabm.native.primitives import native


@native
def factorise(matrix: Floats, pivots: Floats, size: int) -> None:
    for k in range(size):
        best = k
        for i in range(k + 1, size):
            if abs(matrix[i * size + k]) > abs(matrix[best * size + k]):
                best = i
        pivots[k] = best
        for j in range(k, size):
            matrix[k * size + j], matrix[best * size + j] = matrix[best * size + j], matrix[k * size + j]
        for i in range(k + 1, size):
            if matrix[i * size + k]:
                factor = matrix[i * size + k] = matrix[i * size + k] / matrix[k * size + k]
                for j in range(k + 1, size):
                    matrix[i * size + j] -= factor * matrix[k * size + j]


@native
def solve(matrix: Floats, pivots: Floats, right: Floats, size: int) -> None:
    """In place. An unknown that nothing determines is 0, and one that no value suits is infinite."""
    for k in range(size):
        right[k], right[int(pivots[k])] = right[int(pivots[k])], right[k]
        for i in range(k + 1, size):
            right[i] -= matrix[i * size + k] * right[k]
    for k in range(size - 1, -1, -1):
        for j in range(k + 1, size):
            right[k] -= matrix[k * size + j] * right[j]
        if right[k]:
            right[k] /= matrix[k * size + k]

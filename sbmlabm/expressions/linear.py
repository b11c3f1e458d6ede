"""Solves a small linear system whose entries are formulas."""

from collections.abc import Sequence

from sbmlabm.expressions.tree import ZERO, Expr, apply, total, where


def _quotient(a: Expr, b: Expr) -> Expr:
    return where(apply("eq", b, 0), 0, a / b)


def solve(matrix: Sequence[Sequence[Expr]], right: Sequence[Expr]) -> list[Expr]:
    """By Gaussian elimination, with the pivots chosen as it runs. An unknown that nothing determines is 0."""
    size, rows = len(right), [[*row, value] for row, value in zip(matrix, right, strict=True)]
    for i in range(size):
        below = [j for j in range(i + 1, size) if rows[j][i] is not ZERO]
        for j in below:
            swap, pairs = abs(rows[j][i]) > abs(rows[i][i]), list(zip(rows[i], rows[j], strict=True))
            rows[i], rows[j] = [where(swap, b, a) for a, b in pairs], [where(swap, a, b) for a, b in pairs]
        for j in below:
            factor = _quotient(rows[j][i], rows[i][i])
            rows[j] = [ZERO if k <= i else rows[j][k] - factor * rows[i][k] for k in range(size + 1)]
    solution = [ZERO] * size
    for i in reversed(range(size)):
        known = total(rows[i][k] * solution[k] for k in range(i + 1, size))
        solution[i] = _quotient(rows[i][size] - known, rows[i][i])
    return solution

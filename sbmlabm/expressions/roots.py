"""Roots, which are NaN below zero."""

from collections.abc import Callable

from sbmlabm.expressions.tree import Expr, Rewriter, apply, walk


def is_root(x: Expr) -> bool:
    return x.op == "sqrt" or (x.op == "pow" and not (x.args[1].op == "num" and x.args[1].value % 1 == 0))


def rooted(guard: Callable[[Expr], Expr]) -> Rewriter:
    """Puts `guard` on everything that a root is taken of."""
    return Rewriter(lambda x: apply(x.op, guard(x.args[0]), *x.args[1:]) if is_root(x) else None)


def radicands(*formulas: Expr) -> list[Expr]:
    """What roots are taken of."""
    return list(dict.fromkeys(x.args[0] for x in walk(*formulas) if is_root(x)))

"""Conditions that allow for small errors in what they compare."""

from collections.abc import Callable

from sbmlabm.expressions.functions import LOGIC
from sbmlabm.expressions.tree import Expr, apply, total, walk

_SUMS = ("add", "sub", "neg")


def size_of_terms(*sides: Expr) -> Expr:
    """What the rounding errors of these sums are in proportion to."""
    return total(abs(x) for x in walk(*sides, leaf=lambda x: x.op not in _SUMS) if x.op not in _SUMS)


def gross(x: Expr) -> Expr:
    """What a formula would come to if none of its terms cancelled."""
    if x.op in ("add", "sub", "mul"):
        return apply("mul" if x.op == "mul" else "add", *map(gross, x.args))
    if x.op == "div":
        return gross(x.args[0]) / abs(x.args[1])
    return gross(x.args[0]) if x.op == "neg" else abs(x)


def loosened(condition: Expr, shift: Callable[[Expr, bool], Expr]) -> Expr:
    """True more often. `shift(part, True)` must be true more often than the part, and `shift(part, False)` less."""
    done: dict[tuple[Expr, bool], Expr] = {}
    for x in walk(condition, leaf=lambda x: x.op not in LOGIC):
        for looser in (True, False):
            inner = looser != (x.op == "not")
            done[x, looser] = apply(x.op, *(done[y, inner] for y in x.args)) if x.op in LOGIC else shift(x, looser)
    return done[condition, True]

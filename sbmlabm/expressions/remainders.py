"""Remainders, and the instants at which a moving one has a given value."""

from sbmlabm.expressions.tree import Expr, apply


def remainder(a: Expr, b: Expr) -> Expr:
    """For a positive b. Where a / b rounds up to a whole number, as 1.7 / 0.1 does, the difference is below zero."""
    return apply("max", 0, a - b * apply("floor", a / b))

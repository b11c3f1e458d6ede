"""Makes whole numbers of formulas."""

from sbmlabm.expressions.tree import Expr, apply, draw, where


def nearest_whole(count: Expr) -> tuple[Expr, Expr]:
    """The nearest whole number, and whether only rounding errors separate the two."""
    nearest = apply("floor", count + 0.5)
    return nearest, abs(count - nearest) <= 1e-9 * (1 + count)


def rounded_at_random(count: Expr) -> Expr:
    """Up or down, so that the mean is kept."""
    nearest, whole = nearest_whole(count)
    return where(whole, nearest, apply("floor", count + draw("uniform")))

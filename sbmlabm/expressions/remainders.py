"""Remainders, and the instants at which a moving one has a given value."""

from collections.abc import Callable

from sbmlabm.expressions.tree import ONE, ZERO, Expr, apply, fold, replace_parts, walk, where

Earlier = Callable[[Expr], Expr]  # a formula's value one float earlier in time


def remainder(a: Expr, b: Expr) -> Expr:
    """For a positive b. Where a / b rounds up to a whole number, as 1.7 / 0.1 does, the difference is below zero."""
    return apply("max", 0, a - b * apply("floor", a / b))


def modulus(x: Expr) -> Expr | None:
    """The `b` of `a - b * floor(a / b)`."""
    if x.op != "sub":
        return None
    a, multiple = x.args
    for b in multiple.args if multiple.op == "mul" else (ONE,):
        whole = apply("floor", a / b)
        if multiple is b * whole or multiple is whole * b:
            return b
    return None


def as_passing(comparison: Expr, earlier: Earlier) -> Expr | None:
    """An equality with a moving remainder, made to hold at the first float of time after its value is passed.

    `time % 0.1` is hardly ever exactly 0, but the floor of `time / 0.1` changes once at every multiple. A comparison
    with 0 by `<=` or `>` is such an equality too. Gives None for any other comparison.
    """
    left, right = comparison.args
    is_equality = comparison.op in ("eq", "ne")
    if is_equality and (left is apply("floor", right) or right is apply("floor", left)):
        left, right = (right - left if left.op == "floor" else left - right), ZERO
    if not (is_equality or ZERO in (left, right)):
        return None
    exact: dict[Expr, Expr] = {}
    for x in walk(left, right):
        if (b := modulus(x)) is not None and earlier(x) is not x:
            whole, value = apply("floor", x.args[0] / b), replace_parts(x, exact)
            wraps = apply("ne", whole, earlier(whole)) & _has_not_stepped(x.args[0] / b, earlier)
            exact[x] = where(wraps | (value * b < 0), 0, value)
    if not exact:
        return None
    sides = replace_parts(left, exact), replace_parts(right, exact)
    if not is_equality:
        return apply(comparison.op, *sides)
    meets = apply("eq", *sides) | (has_crossed_zero(left - right, earlier) & _has_not_stepped(left - right, earlier))
    return meets if comparison.op == "eq" else ~meets


def has_crossed_zero(gap: Expr, earlier: Earlier) -> Expr:
    before = earlier(gap)
    return ((gap < 0) & (before > 0)) | ((gap > 0) & (before < 0))


def _has_not_stepped(x: Expr, earlier: Earlier) -> Expr:
    steps = [y for y in walk(x) if (y.boolean or y.op in ("floor", "ceil")) and earlier(y) is not y]
    return fold("and", [apply("eq", step, earlier(step)) for step in steps], 1)

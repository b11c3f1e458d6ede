"""Remainders, and the instants at which a moving one has a given value."""

from collections.abc import Callable

from sbmlabm.expressions.steps import is_step
from sbmlabm.expressions.tree import ONE, ZERO, Expr, apply, fold, replace_parts, walk, where

Earlier = Callable[[Expr], Expr]  # a formula's value one float earlier in time
_DECIMALS = 1e9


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
    values: dict[Expr, Expr] = {}  # for each moving remainder
    zeroed: dict[Expr, Expr] = {}  # the same, but 0 at the instant at which it starts anew
    for x in walk(left, right):
        if (b := modulus(x)) is not None and earlier(x) is not x:
            a = replace_parts(x.args[0], values)
            whole, values[x] = _divided(a, b, earlier)
            wraps = apply("ne", whole, earlier(whole)) & _has_not_stepped(a / b, earlier)
            zeroed[x] = where(wraps, 0, _divided(replace_parts(x.args[0], zeroed), b, earlier)[1])
    if not values:
        return None
    sides = replace_parts(left, zeroed), replace_parts(right, zeroed)
    if not is_equality:
        return apply(comparison.op, *sides)
    meets = apply("eq", *sides) | has_passed_zero(replace_parts(left - right, values), earlier)
    return meets if comparison.op == "eq" else ~meets


def _divided(a: Expr, b: Expr, earlier: Earlier) -> tuple[Expr, Expr]:
    """The quotient and the remainder, by the multiples of b as they are written in decimals.

    3 * 0.1 lies past 0.3, so a dose that waited for it would miss a record at 0.3, and a window that ends there.
    """
    digits = apply("floor", b * _DECIMALS + 0.5)
    is_decimal = apply("eq", digits / _DECIMALS, b) & (apply("floor", b) < b) if earlier(b) is b else ZERO

    def multiple(count: Expr) -> Expr:
        return count * where(is_decimal, digits, b) / where(is_decimal, _DECIMALS, 1)

    at_most = apply("floor", a / b + abs(a / b) * 2.0**-50)
    whole = at_most - where(b > 0, a < multiple(at_most), a > multiple(at_most))
    return whole, a - multiple(whole)


def has_passed_zero(gap: Expr, earlier: Earlier) -> Expr:
    """Since the last float of time, and not by a step."""
    before = earlier(gap)
    return (((gap < 0) & (before > 0)) | ((gap > 0) & (before < 0))) & _has_not_stepped(gap, earlier)


def _has_not_stepped(x: Expr, earlier: Earlier) -> Expr:
    steps = [y for y in walk(x) if is_step(y) and earlier(y) is not y]
    return fold("and", [apply("eq", step, earlier(step)) for step in steps], 1)

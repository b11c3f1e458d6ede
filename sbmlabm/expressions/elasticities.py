"""How steeply a rate can depend on a count: bounds on d log(rate) / d log(count)."""

import math
from collections.abc import Callable

from sbmlabm.expressions.tree import ONE, ZERO, Expr, substitute, walk

Bounds = tuple[float, float]
_UNKNOWN, _FLAT = (-math.inf, math.inf), (0.0, 0.0)
_MOST_PARTNERS = 3  # the n of a factor `X - n`, beyond which it is a threshold


def _hull(a: Bounds, b: Bounds) -> Bounds:
    return min(a[0], b[0]), max(a[1], b[1])


def _times(a: Bounds, factor: float) -> Bounds:
    return min(a[0] * factor, a[1] * factor), max(a[0] * factor, a[1] * factor)


def _difference(x: Expr, a: Bounds, b: Bounds, name: str) -> Bounds:
    """`X - 1` is taken for `X`, and `N - X` for its inverse."""
    if name not in x.args[0].symbols:
        return _times(b, -1)
    partners = substitute(x.args[1] / x.args[0], dict.fromkeys(x.symbols, ONE))
    is_small = name not in x.args[1].symbols and partners.op == "num" and 0 <= partners.value <= _MOST_PARTNERS
    return a if is_small else _UNKNOWN


def _combined(x: Expr, args: list[Bounds], name: str, is_nonnegative: Callable[[Expr], bool]) -> Bounds:
    a, b = args[0], args[-1]
    match x.op:
        case "mul" | "gated":
            return a[0] + b[0], a[1] + b[1]
        case "div" if b == _FLAT or is_nonnegative(x.args[1]):
            return a[0] - b[1], a[1] - b[0]
        case "pow" if x.args[1].op == "num" and is_nonnegative(x.args[0]):
            return _times(a, x.args[1].value)
        case "sqrt":
            return _times(a, 0.5)
        case "add" if all(map(is_nonnegative, x.args)):
            return _hull(a, b)
        case "sub":
            return _difference(x, a, b, name)
        case "neg":
            return a
        case "max" if x.args[1] is ZERO:
            return a
        case "if" if name not in x.args[0].symbols:
            return _hull(args[1], b)
    return _UNKNOWN


def elasticity(rate: Expr, name: str, is_nonnegative: Callable[[Expr], bool]) -> Bounds:
    """(0, 1) for `k * X / (K + X)`. They are infinite where the form of the rate does not tell."""
    found: dict[Expr, Bounds] = {}
    for x in walk(rate, leaf=lambda x: name not in x.symbols):
        if name not in x.symbols:
            found[x] = _FLAT
        else:
            found[x] = _combined(x, [found[arg] for arg in x.args], name, is_nonnegative) if x.args else (1.0, 1.0)
    return found[rate]

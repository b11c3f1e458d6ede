"""Symbolic derivatives."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence

from sbmlabm.errors import ModelError
from sbmlabm.expressions.delays import DELAYS, slope_of_delay
from sbmlabm.expressions.functions import LOOKUPS, STAIRS
from sbmlabm.expressions.steps import is_step
from sbmlabm.expressions.tree import ONE, ZERO, Expr, apply, num, walk, where

_SLOPES: dict[str, Callable[[Expr, Expr], Expr]] = {
    "neg": lambda x, y: num(-1),
    "abs": lambda x, y: where(x < 0, -1, 1),
    "exp": lambda x, y: y,
    "log": lambda x, y: 1 / x,
    "log10": lambda x, y: 1 / (x * math.log(10)),
    "log1p": lambda x, y: 1 / (1 + x),
    "sqrt": lambda x, y: 0.5 / y,
    "sin": lambda x, y: apply("cos", x),
    "cos": lambda x, y: -apply("sin", x),
    "tan": lambda x, y: 1 + y * y,
    "asin": lambda x, y: 1 / apply("sqrt", 1 - x * x),
    "acos": lambda x, y: -1 / apply("sqrt", 1 - x * x),
    "atan": lambda x, y: 1 / (1 + x * x),
    "sinh": lambda x, y: apply("cosh", x),
    "cosh": lambda x, y: apply("sinh", x),
    "tanh": lambda x, y: 1 - y * y,
    "asinh": lambda x, y: 1 / apply("sqrt", x * x + 1),
    "acosh": lambda x, y: 1 / apply("sqrt", x * x - 1),
    "atanh": lambda x, y: 1 / (1 - x * x),
    "curve": lambda x, y: y.value.slope(y.value.piece(x)),
    "line": lambda x, y: y.value.slope(y.args[1]),
    "tgamma": lambda x, y: (apply("tgamma", x + 1e-6) - apply("tgamma", x - 1e-6)) / 2e-6,
}
_BINARY = ("add", "sub", "mul", "div", "pow", "min", "max", "snap")


def is_differentiable(x: Expr) -> bool:
    known = (*_SLOPES, *_BINARY, "if", *STAIRS, *LOOKUPS, *DELAYS)
    return all(not y.args or y.boolean or y.op in known for y in walk(x))


def _chain(y: Expr, slopes: list[Expr]) -> Expr:
    if is_step(y) or all(slope is ZERO for slope in slopes):
        return ZERO
    if y.op in _SLOPES:
        return _SLOPES[y.op](y.args[0], y) * slopes[0]
    if y.op == "if":
        return where(y.args[0], slopes[1], slopes[2])
    if y.op in DELAYS:
        return slope_of_delay(y, slopes)
    if y.op not in _BINARY:
        raise ModelError(f"{y.op} has no derivative.")
    (a, b), (da, db) = y.args, slopes
    match y.op:
        case "add" | "sub":
            return apply(y.op, da, db)
        case "mul":
            return da * b + a * db
        case "div":
            return (da - y * db) / b
        case "pow":
            return b * a ** (b - 1) * da + y * apply("log", a) * db
        case "min" | "max":
            return where(a < b if y.op == "min" else a > b, da, db)
    return da


class Derivative:
    """Differentiates along a direction: `velocity` gives each moving symbol's own derivative."""

    def __init__(self, velocity: Mapping[str, Expr]) -> None:
        self._velocity = velocity
        self._moving = frozenset(velocity)
        self._done: dict[Expr, Expr] = {}

    def _still(self, x: Expr) -> bool:
        return x.symbols.isdisjoint(self._moving)

    def __call__(self, root: Expr) -> Expr:
        done = self._done
        for y in walk(root, skip=done, leaf=self._still):
            if self._still(y):
                done[y] = ZERO
            elif y.op == "sym":
                done[y] = self._velocity[y.value]
            else:
                done[y] = _chain(y, [done[arg] for arg in y.args])
        return done[root]


def gradients(roots: Sequence[Expr], names: Collection[str]) -> list[dict[str, Expr]]:
    """Each formula's derivatives by those of the names that it reads, in one pass for all."""
    wanted, done = frozenset(names), dict[Expr, dict[str, Expr]]()
    for y in walk(*roots, leaf=lambda x: x.symbols.isdisjoint(wanted)):
        if y.symbols.isdisjoint(wanted):
            done[y] = {}
        elif y.op == "sym":
            done[y] = {y.value: ONE}
        elif y.op == "add":
            a, b = done[y.args[0]], done[y.args[1]]
            done[y] = a | b | {name: a[name] + b[name] for name in b if name in a}
        else:
            args = [done[arg] for arg in y.args]
            read = dict.fromkeys(name for arg in args for name in arg)
            done[y] = {name: _chain(y, [arg.get(name, ZERO) for arg in args]) for name in read}
    return [done[root] for root in roots]


def derivative(root: Expr, name: str) -> Expr:
    return Derivative({name: ONE})(root)

"""A bound on what a formula can do between a solver's samples, as a formula in the ranges of what it reads.

Sums and products of smooth things hide nothing. An operator such as `exp`, `/` or `<` is *resolved* while its argument
stays within a range over which a few samples show its shape. Otherwise all of its own range counts as rough.
"""

from collections.abc import Collection

from sbmlabm.expressions.delays import DELAYS
from sbmlabm.expressions.intervals import Encloser, Range, Signs, greatest
from sbmlabm.expressions.steps import is_step
from sbmlabm.expressions.tree import ONE, ZERO, Expr, apply, fold, walk, where

_WIDEST = 3  # range of an exponent or an angle that is resolved
_STEEPEST = 4  # power that is always resolved
_NEGLIGIBLE = 1e-12  # share of an argument
_ALWAYS_RESOLVED = ("sqrt", "log", "log10", "log1p", "asin", "acos", "asinh", "acosh", "atanh", "snap", "line", "item")


def _width(x: Range) -> Expr:
    return x.hi - x.lo


def _least_size(x: Range) -> Expr:
    return greatest(x.lo, -x.hi, ZERO)


def _is_exponential_gap(x: Expr) -> bool:
    """`1 - exp(u)`, as in the rates of ion channels, where the numerator vanishes with it."""
    return x.op in ("add", "sub") and {arg.op for arg in x.args} == {"num", "exp"}


class Roughness:
    """`nonnegative` says which denominators are far from zero. It need not be a proof."""

    def __init__(self, enclose: Encloser, moving: Collection[str], nonnegative: Signs) -> None:
        self._enclose, self._moving, self._nonnegative = enclose, moving, nonnegative
        self._done: dict[Expr, Expr] = {}

    def _is_still(self, x: Expr) -> bool:
        return x.symbols.isdisjoint(self._moving)

    def __call__(self, root: Expr) -> Expr:
        for x in walk(root, skip=self._done, leaf=self._is_still):
            self._done[x] = ZERO if self._is_still(x) or not x.args else self._combine(x)
        return self._done[root]

    def _times_size(self, roughness: Expr, x: Expr) -> Expr:
        return ZERO if roughness is ZERO else apply("gated", roughness, self._enclose(x).magnitude)

    def _combine(self, x: Expr) -> Expr:
        args = [self._done[arg] for arg in x.args]
        if x.op in ("add", "sub", "neg"):
            return fold("add", args, 0)
        if x.op in ("mul", "gated"):
            return self._times_size(args[0], x.args[1]) + self._times_size(args[1], x.args[0])
        if x.op == "div" and x.args[0] is not ONE:
            inverse = 1 / x.args[1]
            return self._times_size(args[0], inverse) + self._times_size(self(inverse), x.args[0])
        if x.op in ("eq", "ne") and all(arg is ZERO for arg in args):  # smooth things are equal only for an instant
            return ZERO
        if is_step(x):
            return _width(self._enclose(x))
        if x.op == "if":
            sure = self._enclose(x.args[0]).lo
            branch = where(sure, args[1], args[2]) if x.args[0].boolean else args[1] + args[2]
            return branch if args[0] is ZERO else where(args[0] > 0, _width(self._enclose(x)), branch)
        # Negations let a NaN count as rough.
        inherited = [
            ~(rough <= _NEGLIGIBLE * _least_size(self._enclose(arg)))
            for rough, arg in zip(args, x.args, strict=True)
            if rough is not ZERO
        ]
        unresolved = fold("or", [self._is_unresolved(x), *inherited], 0)
        return ZERO if unresolved is ZERO else where(unresolved, _width(self._enclose(x)), 0)

    def _is_unresolved(self, x: Expr) -> Expr:
        first, last = x.args[0], x.args[-1]
        if x.op in _ALWAYS_RESOLVED or x.op in DELAYS:  # a step reads only a few entries of a history
            return ZERO
        if x.op == "div":
            return self._nears_pole(last)
        if x.op == "pow":
            return self._is_steep(first, last)
        a = self._enclose(first)
        if x.op == "abs":
            return (a.lo < 0) & (a.hi > 0)
        if x.op == "curve":
            return x.value.piece(a.lo) < x.value.piece(a.hi)
        if x.op in ("min", "max"):
            return (a.lo < self._enclose(last).hi) & (self._enclose(last).lo < a.hi)
        if x.op == "atan":
            return _width(a) > _WIDEST + _least_size(a)
        return fold("or", [_width(self._enclose(arg)) > _WIDEST for arg in x.args if not self._is_still(arg)], 0)

    def _nears_pole(self, denominator: Expr) -> Expr:
        parts = (x for x in walk(denominator, leaf=self._is_still) if not self._is_still(x))
        if _is_exponential_gap(denominator) or all(map(self._nonnegative, parts)):
            return ZERO
        x = self._enclose(denominator)
        return _width(x) > _WIDEST * _least_size(x)

    def _is_steep(self, base: Expr, exponent: Expr) -> Expr:
        steep = ZERO
        if not self._is_still(exponent):
            steep = _width(self._enclose(exponent * apply("log", abs(base)))) > _WIDEST
        elif not (exponent.op == "num" and abs(exponent.value) <= _STEEPEST):
            x = self._enclose(base)
            steep = self._enclose(exponent).magnitude * _width(x) > _WIDEST * x.magnitude
        return steep if self._nonnegative(exponent) else steep | self._nears_pole(base)
